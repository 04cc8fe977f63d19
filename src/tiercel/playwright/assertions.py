"""`expect`. A failure has Tiercel's message, and then the phrases of Playwright's that suites match on."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, ClassVar
from urllib.parse import urljoin

from tiercel.core.always_true import NoCheck, must_be_called
from tiercel.core.text import shorten
from tiercel.playwright.api_request import APIResponse
from tiercel.playwright.errors import Error
from tiercel.playwright.proxy import Proxy
from tiercel.playwright.run import RUN
from tiercel.ui.api import assertions, facade
from tiercel.ui.api.subject import Bound
from tiercel.ui.errors import UiError, UiTimeout
from tiercel.ui.state.current_test import Timeout
from tiercel.ui.text import matching
from tiercel.ui.text.passwords import mask_all
from tiercel.ui.text.patterns import Text
from tiercel.ui.trace import scene

__tracebackhide__ = True

_DEFAULT_TIMEOUT = 5000
_LONGEST_SHOWN = 500
_OPPOSITES = {
    "attached": "detached",
    "checked": "unchecked",
    "editable": "readonly",
    "enabled": "disabled",
    "visible": "hidden",
}
_CAPITALS = {"css": "CSS", "id": "ID", "js property": "JS Property", "value": "Value", "values": "Values"}
_POSITIONAL = """
    name value values expected count role description error_message title_or_reg_exp url_or_reg_exp
""".split()  # noqa: SIM905
_PHRASES = {
    "is not a select[multiple]": "Error: Not a select element with a multiple attribute",
    "either checked or indeterminate": "Can't assert indeterminate and checked at the same time",
}
"""For a refusal of ours, the words that suites look for in an AssertionError."""
_WITH_A_NAME = ("to_have_attribute", "to_have_css", "to_have_js_property")


class _Assertions(Proxy, NoCheck):
    _asserts = True
    _about: ClassVar[str]
    _timeout: float = _DEFAULT_TIMEOUT
    _message = ""
    _is_soft = False

    def __init_subclass__(cls, checks: type | None = None) -> None:
        for name in (one for one in dir(checks) if one.startswith("to_")):
            setattr(cls, name, _assertion(name))
            setattr(cls, f"not_{name}", _assertion(f"not_{name}"))
        super().__init_subclass__()
        for name in [one for one in vars(cls) if one.startswith(("to_", "not_to_"))]:
            setattr(cls, name, must_be_called(getattr(cls, name)))

    def _why_no_check(self) -> str:
        return assertions.UNFINISHED

    @contextmanager
    def _softened(self) -> Iterator[None]:
        try:
            yield
        except UiError as error:
            if not self._is_soft:
                raise
            if not RUN.soft_failures and isinstance(self._inner, Bound):  # the page will move on
                scene.of(self._inner._test, error, goes_on=True)
            RUN.soft_failures.append(error)

    def _phrases(self, name: str, wanted: tuple[Any, ...], options: dict[str, Any], seen: Any) -> str:
        negation, _, claim = name.replace("_", " ").partition("to ")
        verb, _, what = claim.partition(" ")
        what = _OPPOSITES[what] if options.get(what) is False else _CAPITALS.get(what, what)
        claim = f"be {what}" if verb == "be" else "be" if what in ("title", "url") else f"{verb} {what}"
        about = self._about + {"title": " title", "url": " URL"}.get(what, "")
        expected, actual = "".join(f" '{one}'" for one in wanted), seen and seen.value
        if seen and seen.secret:
            expected, actual = "", "a password"
        elif name.endswith("snapshot"):
            expected, actual = "", "see above"
        elif name.endswith("js_property"):
            actual = actual[0] if actual else None
        elif isinstance(actual, bool) and name.endswith(("visible", "hidden")):
            actual = "visible" if actual else "hidden"
        said = f"{about} expected {negation}to {claim}{expected}"
        if self._message and expected:
            said = f"Expected value:{expected}"
        timeout = options["timeout"]
        limit = f"{float(timeout[:-2]):g}ms" if timeout.endswith("ms") else timeout
        lines = (f'Expect "{name}" with timeout {limit}: {said}', f"Actual value: {mask_all(str(actual))}")
        return "".join(f"\n{shorten(mask_all(line), _LONGEST_SHOWN)}" for line in lines)


def _meant(wanted: Any, name: str, ignore_case: bool | None) -> Any:
    """An expected value as `ui` takes it. Empty text is a likely mistake there, but the claim is true."""
    if type(wanted) in (list, tuple):
        return [_meant(one, name, ignore_case) for one in wanted]
    if isinstance(wanted, re.Pattern) and ignore_case is False:
        return re.compile(wanted.pattern, wanted.flags & ~re.IGNORECASE)
    is_empty = isinstance(wanted, str) and not wanted.strip()
    return re.compile("") if is_empty and name == "to_contain_text" else wanted


def _assertion(name: str) -> Callable[..., None]:
    plain = name.removeprefix("not_")

    def check(self: _Assertions, /, *args: Any, **keywords: Any) -> None:
        if name == "not_to_be_checked" and keywords.keys() - {"timeout"}:
            raise TypeError("not_to_be_checked() takes only a timeout.")
        keywords.setdefault("timeout", f"{self._timeout:f}ms")
        args += tuple(keywords.pop(key) for key in _POSITIONAL if key in keywords)
        if plain == "to_have_role" and any(isinstance(one, re.Pattern) for one in args):
            raise Error('The "role" argument in to_have_role must be a string.')
        if plain == "to_have_js_property" and len(args) == 1:
            args += (None,)  # as a keyword, it has been dropped
        given = _meant(args, plain, keywords.get("ignore_case"))
        with self._softened():
            try:
                self._call(name, *given, **keywords)
            except UiTimeout as error:
                wanted = args[1:] if plain in _WITH_A_NAME else args
                raise UiTimeout(f"{error}{self._phrases(name, wanted, keywords, error.seen)}") from None
            except (UiError, ValueError) as error:
                if phrase := next((theirs for ours, theirs in _PHRASES.items() if ours in str(error)), None):
                    raise UiError(f"{error}\n  ({phrase})") from None
                raise

    check.__name__ = name
    return check


class _OfLocator(assertions.LocatorAssertions):
    _like_playwright = True


class _OfPage(assertions.PageAssertions):
    _like_playwright = True

    def to_have_url(self, url: Text, *, ignore_case: bool = False, timeout: Timeout = None) -> None:
        """Text is the whole URL as the browser spells it, and is relative only to a base URL."""
        base = self._test.settings.base_url and self._test.address("")
        whole = urljoin(base, url) if base and isinstance(url, str) else url
        holds = partial(matching.equals, whole, ignore_case=ignore_case)
        self._expect("have the URL", "url", holds, timeout, wanted=whole)


class PageAssertions(_Assertions, checks=assertions.PageAssertions):
    """What `expect(page)` returns."""

    _about = "Page"


class LocatorAssertions(_Assertions, checks=assertions.LocatorAssertions):
    """What `expect(locator)` returns."""

    _about = "Locator"


class APIResponseAssertions(_Assertions):
    """What `expect(response)` returns."""

    def to_be_ok(self) -> None:
        """Assert that the status is from 200 to 299."""
        self._check(True)

    def not_to_be_ok(self) -> None:
        """Assert that the status is not from 200 to 299."""
        self._check(False)

    def _check(self, wanted: bool) -> None:
        response = self._inner
        if response.ok == wanted:
            return
        lines = [
            *filter(None, [self._message]),
            f"Expected the status {'not ' * (not wanted)}to be from 200 to 299.",
            f"  → {response._inner.request.method} {response.url}",
            f"  ← {response.status} {response.status_text}",
        ]
        if re.search("^text/|json|xml", response.headers.get("content-type", "")):
            lines.append(f"Response Text: {shorten(response.body().decode(errors='replace'), 1000)}")
        with self._softened():
            raise UiError("\n".join(lines))


class Expect:
    """Makes assertions that wait until they hold."""

    _timeout: float = _DEFAULT_TIMEOUT

    def __call__(self, actual: Any, message: str | None = None) -> Any:
        return self._about(actual, message or "", is_soft=False)

    def soft(self, actual: Any, message: str | None = None) -> Any:
        """A failure of these assertions lets the test go on, and fails it at its end."""
        return self._about(actual, message or "", is_soft=True)

    def set_options(self, timeout: Any = ...) -> None:
        """Set the default timeout of assertions, in milliseconds."""
        if timeout is not ...:
            self._timeout = timeout or _DEFAULT_TIMEOUT

    def _about(self, actual: Any, message: str, is_soft: bool) -> _Assertions:
        inner = getattr(actual, "_inner", None)
        made: _Assertions
        if isinstance(inner, facade.Locator):
            made = LocatorAssertions(_OfLocator(inner._subject, message))
        elif isinstance(inner, facade.Ui):
            made = PageAssertions(_OfPage(inner._subject, message))
        elif isinstance(actual, APIResponse):
            made = APIResponseAssertions(actual)
        else:
            raise ValueError(
                f"Unsupported type: {type(actual)}. expect() takes a locator, a page or a response."
            )
        made._timeout, made._message, made._is_soft = self._timeout, message, is_soft
        return made


expect = Expect()
