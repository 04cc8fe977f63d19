"""The assertions of `expect`. Each `to_` method has a `not_to_` counterpart."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlsplit

from tiercel.core.always_true import NoCheck, must_be_called
from tiercel.core.errors import UsageError, suggest
from tiercel.core.secrets import MASK
from tiercel.core.text import shorten
from tiercel.ui.api.subject import Bound, Subject
from tiercel.ui.automation.waiter import NOTHING, Seen
from tiercel.ui.errors import UiError, UiTimeout
from tiercel.ui.state.current_test import Timeout
from tiercel.ui.text import matching
from tiercel.ui.text.cuts import finish_cuts
from tiercel.ui.text.patterns import Text, as_written, check_url, show, url_matches

if TYPE_CHECKING:
    from tiercel.ui.screenshots.comparison import Camera
    from tiercel.visual.marks import Box

    Masks = Sequence[Bound | Box]

__tracebackhide__ = True

_LONGEST_SHOWN = 500
UNFINISHED = "expect() checks nothing until an assertion is called, as in expect(...).to_be_visible()."


class Assertions(Bound, NoCheck):
    """Each assertion retries until it passes or its timeout runs out."""

    def __init__(self, subject: Subject, message: str = "", *, negated: bool = False) -> None:
        super().__init__(subject)
        self._message, self._negated = message, negated
        self._heading = f"{message}\n" if message else ""

    def __init_subclass__(cls) -> None:
        for name, method in list(vars(cls).items()):
            if name.startswith("to_"):
                setattr(cls, name, must_be_called(method))

    def _why_no_check(self) -> str:
        return UNFINISHED

    def __getattr__(self, name: str) -> Any:
        if name.startswith("not_to_") and hasattr(type(self), name[4:]):
            return getattr(self._unless(False), name[4:])
        known = [prefix + one for one in dir(type(self)) if one.startswith("to_") for prefix in ("", "not_")]
        raise AttributeError(f'expect() has no "{name}" here. {suggest(name, known)}')

    def _unless(self, wanted: bool) -> Self:
        return type(self)(self._subject, self._message, negated=self._negated == wanted)

    def _expect(
        self,
        claim: str,
        probe: str,
        holds: Callable[[Any], object],
        timeout: Timeout,
        *,
        wanted: object = None,
        tell: Callable[[Any], str] = lambda value: "it has none" if value is None else f"it is {show(value)}",
        argument: str | None = None,
        every: bool = False,
        false_if_absent: bool = False,
    ) -> None:
        """Unless `false_if_absent` is set, a missing element fails both the assertion and its negation."""
        claim = f"{self._query} {'not ' * self._negated}to {claim}"
        if wanted is not None:
            matching.check_text(wanted)
        heals = not every and not (false_if_absent and self._negated)
        waiter = self._subject.waiter(f"check {self._query}", timeout, heals=heals)
        last: Seen | None = None
        with self._test.step(f"expect {claim}") as step:
            for last in waiter.watch(probe, argument, every=every):
                present, is_denial = last.count or every, self._negated or not last.count
                if is_denial and waiter.unloaded:  # everything is absent from an error page
                    continue
                if (present or false_if_absent) and bool(present and holds(last.value)) != self._negated:
                    break
            else:
                shown = "" if wanted is None else f" {MASK if last and last.secret else show(wanted)}"
                step.title += shown
                lines = waiter.details(*self._findings(last, tell, every))
                raise UiTimeout(f"{self._heading}Expected {claim}{shown} within {waiter.deadline}.{lines}")
            step.title += "" if wanted is None or last.secret else f" {show(wanted)}"
            if waiter.restarted and is_denial:
                raise UiError(f"Expected {claim}, but the app restarted meanwhile, so that proves nothing.")

    def _findings(self, seen: Seen | None, tell: Callable[[Any], str], every: bool) -> list[str]:
        if not seen or not (seen.count or every):
            return [NOTHING] if seen else []
        told = "its value is a password" if seen.secret else finish_cuts(tell(seen.value))
        told = shorten(told, _LONGEST_SHOWN)
        return [f"found 1 element: {seen.element}", told] if seen.element else [told]


class ScreenshotAssertions(Assertions):
    """The assertions that a page and a locator share."""

    def _camera(self, timeout: Timeout, full_page: bool, mask: "Masks") -> "Camera":
        from tiercel.ui.screenshots.comparison import Camera

        if self._negated:
            raise UsageError("A screenshot assertion has no negation: almost any bug would pass it.")
        query = self._query
        if query.frames and not query.steps:
            query = query.frame_element()
        given = [mask] if isinstance(mask, Bound) else mask
        masks = [one._query if isinstance(one, Bound) else one for one in given]
        return Camera(self._subject.at(query).waiter(f"capture {query}", timeout), masks, full_page)

    def to_match_screenshot(
        self,
        name: str | None = None,
        *,
        mask: "Masks" = (),
        full_page: bool = False,
        color_distance: float | None = None,
        allow_pixels: int | None = None,
        timeout: Timeout = None,
    ) -> None:
        """Assert that it matches its baseline image. `mask` covers locators, or (x, y, width, height)
        regions."""
        from tiercel.ui.screenshots.comparison import Comparison

        camera = self._camera(timeout, full_page, mask)
        if not (baselines := self._subject.addons.baselines):
            raise UsageError("to_match_screenshot() stores baselines for a test, so it needs the ui fixture.")
        changes = {"color_distance": color_distance, "allow_pixels": allow_pixels}
        comparison = Comparison(camera, baselines, changes)
        with self._test.step(f"expect {self._query} to match its screenshot"):
            comparison.check(name, self._heading)

    def to_look_like(self, question: str, *, full_page: bool = False, timeout: Timeout = None) -> None:
        """Ask the vision model of [judge] a yes-or-no question. The answer is advisory: it never fails the
        test."""
        camera = self._camera(timeout, full_page, ())
        if not (advise := self._subject.addons.advise):
            raise UsageError("to_look_like() adds a check to a test, so it needs the ui fixture.")
        with self._test.step(f"ask about {self._query}: {question}"):
            advise(camera.one_picture, question)


class PageAssertions(ScreenshotAssertions):
    """What `expect(ui)` returns."""

    def to_have_title(self, title: Text, *, timeout: Timeout = None) -> None:
        """Assert that the document has this title, ignoring spacing."""
        self._expect("have the title", "title", partial(matching.reads, title), timeout, wanted=title)

    def to_have_url(self, url: Text, *, timeout: Timeout = None) -> None:
        """Assert that the URL matches an absolute URL, a relative one, a glob with `*`, or a pattern."""
        if isinstance(url, str) and "*" in url:
            check_url(url)

        def holds(found: str) -> bool:
            if not isinstance(url, str) or "*" in url:
                return url_matches(url, found)
            whole = as_written(self._test.address(url, found))
            return as_written(found) in (whole, whole if urlsplit(whole).path else f"{whole}/")

        self._expect("have the URL", "url", holds, timeout, wanted=url)


class LocatorAssertions(ScreenshotAssertions):
    """What `expect(locator)` returns. Text must equal a value, and a pattern may match any part of it."""

    def _text(self, wanted: Any, part: bool, ignore_case: bool, inner: bool, timeout: Timeout) -> None:
        every = isinstance(wanted, list | tuple)
        compare: Callable[..., bool] = matching.all_read if every else matching.reads
        holds = partial(compare, wanted, part=part, ignore_case=ignore_case)

        def tell(found: Any) -> str:
            if isinstance(found, str):
                return f"its text is {show(' '.join(found.split()))}"
            return f"found {len(found)}: {show([' '.join(text.split()) for text in found])}"

        matching.check_text(wanted)
        claim, probe = f"{'contain' if part else 'have'} the text", "innerText" if inner else "text"
        self._expect(claim, probe, holds, timeout, wanted=wanted, tell=tell, every=every)

    def to_have_text(
        self,
        expected: Text | Sequence[Text],
        *,
        ignore_case: bool = False,
        use_inner_text: bool = False,
        timeout: Timeout = None,
    ) -> None:
        """Assert the element's whole text, ignoring spacing. A list gives the text of each element."""
        self._text(expected, False, ignore_case, use_inner_text, timeout)

    def to_contain_text(
        self,
        expected: Text | Sequence[Text],
        *,
        ignore_case: bool = False,
        use_inner_text: bool = False,
        timeout: Timeout = None,
    ) -> None:
        """Assert that the element's text contains this. A list is matched against the elements, in order."""
        for part in expected if expected and isinstance(expected, list | tuple) else [expected]:
            matching.check_part(part)
        self._text(expected, True, ignore_case, use_inner_text, timeout)

    def _equal(self, claim: str, probe: str, wanted: Text, timeout: Timeout, name: str | None = None) -> None:
        matching.check_text([wanted])
        holds = partial(matching.equals, wanted)
        self._expect(f"have {claim}", probe, holds, timeout, wanted=wanted, argument=name)

    def to_have_value(self, value: Text, *, timeout: Timeout = None) -> None:
        """Assert the value of an input, a textarea or a select."""
        self._equal("the value", "value", value, timeout)

    def to_have_values(self, values: Sequence[Text], *, timeout: Timeout = None) -> None:
        """Assert the values of the selected options of a multiple select."""
        if not isinstance(values, list | tuple):
            raise TypeError(f"to_have_values() takes a list, not {values!r}.")

        def holds(found: list[str]) -> bool:
            return len(found) == len(values) and all(map(matching.equals, values, found))

        self._expect("have the values", "values", holds, timeout, wanted=values)

    def to_have_attribute(self, name: str, value: Text | None = None, *, timeout: Timeout = None) -> None:
        """Assert that the element has the attribute, and has this `value` if one is given."""
        if value is not None:
            self._equal(f"the attribute {name} with", "attribute", value, timeout, name)
        else:
            claim = f"have the attribute {name}"
            self._expect(claim, "attribute", lambda found: found is not None, timeout, argument=name)

    def to_have_id(self, id: Text, *, timeout: Timeout = None) -> None:
        """Assert the element's `id` attribute."""
        self._equal("the id", "attribute", id, timeout, "id")

    def to_have_class(self, expected: Text, *, timeout: Timeout = None) -> None:
        """Assert the whole `class` attribute. For one class among others, use `to_contain_class`."""

        def holds(found: str | None) -> bool:
            return matching.reads(expected, found or "")

        self._expect("have the class", "attribute", holds, timeout, wanted=expected, argument="class")

    def to_contain_class(self, expected: str, *, timeout: Timeout = None) -> None:
        """Assert that the element has each of these space-separated classes."""
        matching.check_part(expected)

        def holds(found: str | None) -> bool:
            return set(expected.split()) <= set((found or "").split())

        self._expect("contain the class", "attribute", holds, timeout, wanted=expected, argument="class")

    def to_have_css(self, name: str, value: Text, *, timeout: Timeout = None) -> None:
        """Assert the computed value of a CSS property."""
        self._equal(f"the style {name} with", "css", value, timeout, name)

    def to_have_role(self, role: str, *, timeout: Timeout = None) -> None:
        """Assert the element's ARIA role, explicit or implicit."""
        self._equal("the role", "role", role, timeout)

    def to_have_accessible_name(self, name: Text, *, timeout: Timeout = None) -> None:
        """Assert the name that assistive technology would announce."""
        self._equal("the accessible name", "name", name, timeout)

    def to_have_count(self, count: int, *, timeout: Timeout = None) -> None:
        """Assert how many elements the locator matches."""
        if not isinstance(count, int):
            raise TypeError(f"A count must be an integer, not {count!r}.")
        claim = f"have the count {count}"
        self._expect(claim, "count", count.__eq__, timeout, tell="found {}".format, every=True)

    def _state(
        self, state: str, probe: str, timeout: Timeout, *, true: object = True, false_if_absent: bool = False
    ) -> None:
        def tell(found: object) -> str:
            return "it is mixed" if found == "mixed" else f"it is {'not ' * (found != true)}{state}"

        holds = partial(operator.eq, true)
        self._expect(f"be {state}", probe, holds, timeout, tell=tell, false_if_absent=false_if_absent)

    def to_be_attached(self, *, attached: bool = True, timeout: Timeout = None) -> None:
        """Assert that the element is in the DOM, visible or not."""
        self._unless(attached)._state("attached", "attached", timeout, false_if_absent=True)

    def to_be_visible(self, *, visible: bool = True, timeout: Timeout = None) -> None:
        """Assert that it has a box and is not `visibility: hidden`. It may be covered: see `to_be_seen`."""
        self._unless(visible)._state("visible", "visible", timeout, false_if_absent=True)

    def to_be_hidden(self, *, timeout: Timeout = None) -> None:
        """Assert that the element is missing or not visible."""
        self.to_be_visible(visible=False, timeout=timeout)

    def to_be_seen(self, *, timeout: Timeout = None) -> None:
        """Assert that a user could see it, after scrolling: it is not covered, transparent or clipped."""

        def tell(reason: str) -> str:
            return reason or "it can be seen"

        self._expect("be seen", "unseen", lambda reason: not reason, timeout, tell=tell, false_if_absent=True)

    def to_be_in_viewport(self, *, timeout: Timeout = None) -> None:
        """Assert that part of the element is in the viewport, and not scrolled out of its container."""
        self._state("in the viewport", "inViewport", timeout, false_if_absent=True)

    def to_be_enabled(self, *, enabled: bool = True, timeout: Timeout = None) -> None:
        """Assert that the element is not disabled."""
        self._unless(enabled)._state("enabled", "enabled", timeout)

    def to_be_disabled(self, *, timeout: Timeout = None) -> None:
        """Assert that the element is disabled, whether natively, by a fieldset or by `aria-disabled`."""
        self._state("disabled", "enabled", timeout, true=False)

    def to_be_editable(self, *, editable: bool = True, timeout: Timeout = None) -> None:
        """Assert that the element is enabled and not read-only."""
        self._unless(editable)._state("editable", "editable", timeout)

    def to_be_checked(self, *, checked: bool = True, timeout: Timeout = None) -> None:
        """Assert that a checkbox, radio button or switch is checked."""
        self._unless(checked)._state("checked", "checked", timeout)

    def to_be_focused(self, *, timeout: Timeout = None) -> None:
        """Assert that the element has the keyboard focus."""
        self._state("focused", "focused", timeout)

    def to_be_empty(self, *, timeout: Timeout = None) -> None:
        """Assert that a field has no value, or another element no text."""
        self._state("empty", "empty", timeout)
