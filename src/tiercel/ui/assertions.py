"""What `expect` offers. Each `to_` has a `not_to_`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlsplit

from tiercel.core.always_true import NoCheck, must_be_called
from tiercel.core.errors import UsageError, suggest
from tiercel.core.secrets import MASK
from tiercel.ui import matching
from tiercel.ui.cuts import shorten
from tiercel.ui.errors import UiError, UiTimeout
from tiercel.ui.patterns import Text, as_written, check_url, show, url_matches
from tiercel.ui.scope import Scope
from tiercel.ui.steps import Query
from tiercel.ui.visit import Timeout
from tiercel.ui.waiter import NOTHING, Seen, Waiter

if TYPE_CHECKING:
    from tiercel.ui.snapshots import Camera, Masks

__tracebackhide__ = True

_LONGEST_SHOWN = 500
UNFINISHED = "expect() checks nothing until an assertion is called, as in expect(...).to_be_visible()."


class Assertions(NoCheck):
    def __init__(self, subject: Scope, message: str = "", *, negated: bool = False) -> None:
        self._subject = subject
        self._window, self._query = subject._window, subject._query
        self._message = message
        self._negated = negated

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
        """Unless it is `false_if_absent`, neither the claim nor its negation holds for a missing element."""
        claim = f"{self._query} {'not ' * self._negated}to {claim}"
        if wanted is not None:
            matching.check_text(wanted)
        heals = not every and not (false_if_absent and self._negated)  # counts and absence never do
        waiter = Waiter(self._window, self._query, f"check {self._query}", timeout, heals=heals)
        if not heals:
            waiter.note_count()
        last: Seen | None = None
        with self._window.visit.step(f"expect {claim}") as step:
            for last in waiter.watch(probe, argument, every=every):
                present, is_denial = last.count or every, self._negated or not last.count
                if is_denial and waiter.unloaded:  # everything is absent from an error page
                    continue
                if (present or false_if_absent) and bool(present and holds(last.value)) != self._negated:
                    break
            else:
                shown = "" if wanted is None else f" {MASK if last and last.secret else show(wanted)}"
                step.title += shown
                lines = waiter.told(*self._findings(last, tell, every))
                heading = f"{self._message}\n" if self._message else ""
                raise UiTimeout(f"{heading}Expected {claim}{shown} within {waiter.deadline}.{lines}")
            step.title += "" if wanted is None or last.secret else f" {show(wanted)}"
            if waiter.restarted and is_denial:
                raise UiError(f"Expected {claim}, but the app restarted meanwhile, so that shows nothing.")

    def _findings(self, seen: Seen | None, tell: Callable[[Any], str], every: bool) -> list[str]:
        if not seen or not (seen.count or every):
            return [NOTHING] if seen else []
        told = "its value is a password" if seen.secret else shorten(tell(seen.value), _LONGEST_SHOWN)
        return [f"found 1 element: {seen.element}", told] if seen.element else [told]


class PictureAssertions(Assertions):
    def _photographer(self, timeout: Timeout, full_page: bool, mask: "Masks") -> "Camera":
        from tiercel.ui.snapshots import Camera

        if self._negated:
            raise UsageError("A check of looks has no negation: almost any fault would pass it.")
        query = self._query
        if query.frames and not query.steps:
            query = Query(query.frames[:-1], query.frames[-1])
        return Camera(Waiter(self._window, query, f"photograph {query}", timeout), mask, full_page)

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
        """`mask` has locators, and regions of the picture as (x, y, width, height)."""
        from tiercel.ui.snapshots import Snapshot

        camera = self._photographer(timeout, full_page, mask)
        snapshot = Snapshot(camera, {"color_distance": color_distance, "allow_pixels": allow_pixels})
        with self._window.visit.step(f"expect {self._query} to match its screenshot"):
            snapshot.check(name, f"{self._message}\n" if self._message else "")

    def to_look_like(self, question: str, *, full_page: bool = False, timeout: Timeout = None) -> None:
        """Ask the vision model of [judge]. Its answer is advice: it never fails the test."""
        camera = self._photographer(timeout, full_page, ())
        if not (advise := self._window.visit.looks.advise):
            raise UsageError("to_look_like() records a check beside a test, so it needs the ui fixture.")
        with self._window.visit.step(f"ask of {self._query}: {question}"):
            advise(camera.one_picture, question)


class PageAssertions(PictureAssertions):
    def to_have_title(self, title: Text, *, timeout: Timeout = None) -> None:
        self._expect(
            "have the title", "title", lambda found: matching.reads(title, found), timeout, wanted=title
        )

    def to_have_url(self, url: Text, *, timeout: Timeout = None) -> None:
        """The whole URL, all of it from the path on, a glob with `*`, or a pattern."""
        if isinstance(url, str) and "*" in url:
            check_url(url)

        def holds(found: str) -> bool:
            if not isinstance(url, str) or "*" in url:
                return url_matches(url, found)
            whole = as_written(self._window.visit.address(url, found))
            return as_written(found) in (whole, whole if urlsplit(whole).path else f"{whole}/")

        self._expect("have the URL", "url", holds, timeout, wanted=url)


class LocatorAssertions(PictureAssertions):
    def _text(self, wanted: Any, part: bool, ignore_case: bool, inner: bool, timeout: Timeout) -> None:
        def holds(found: Any) -> bool:
            if isinstance(wanted, list | tuple):
                return matching.all_read(wanted, found, part=part, ignore_case=ignore_case)
            return matching.reads(wanted, found, part=part, ignore_case=ignore_case)

        def tell(found: Any) -> str:
            if isinstance(found, str):
                return f"its text is {show(' '.join(found.split()))}"
            return f"found {len(found)}: {show([' '.join(text.split()) for text in found])}"

        matching.check_text(wanted)
        claim, probe = f"{'contain' if part else 'have'} the text", "innerText" if inner else "text"
        self._expect(
            claim, probe, holds, timeout, wanted=wanted, tell=tell, every=isinstance(wanted, list | tuple)
        )

    def to_have_text(
        self,
        expected: Text | Sequence[Text],
        *,
        ignore_case: bool = False,
        use_inner_text: bool = False,
        timeout: Timeout = None,
    ) -> None:
        """The whole text, whatever its spacing. A list gives the text of each element."""
        self._text(expected, False, ignore_case, use_inner_text, timeout)

    def to_contain_text(
        self,
        expected: Text | Sequence[Text],
        *,
        ignore_case: bool = False,
        use_inner_text: bool = False,
        timeout: Timeout = None,
    ) -> None:
        for part in expected if expected and isinstance(expected, list | tuple) else [expected]:
            matching.check_part(part)
        self._text(expected, True, ignore_case, use_inner_text, timeout)

    def _equal(
        self, claim: str, probe: str, wanted: Text, timeout: Timeout, argument: str | None = None
    ) -> None:
        matching.check_text([wanted])
        holds = partial(matching.equals, wanted)
        self._expect(f"have {claim}", probe, holds, timeout, wanted=wanted, argument=argument)

    def to_have_value(self, value: Text, *, timeout: Timeout = None) -> None:
        self._equal("the value", "value", value, timeout)

    def to_have_values(self, values: Sequence[Text], *, timeout: Timeout = None) -> None:
        """The chosen options of a multiple select."""
        if not isinstance(values, list | tuple):
            raise TypeError(f"to_have_values() takes a list, not {values!r}.")

        def holds(found: list[str]) -> bool:
            return len(found) == len(values) and all(map(matching.equals, values, found))

        self._expect("have the values", "values", holds, timeout, wanted=values)

    def to_have_attribute(self, name: str, value: Text | None = None, *, timeout: Timeout = None) -> None:
        """Without `value`, any will do."""
        if value is not None:
            self._equal(f"the attribute {name} with", "attribute", value, timeout, name)
        else:
            self._expect(
                f"have the attribute {name}",
                "attribute",
                lambda found: found is not None,
                timeout,
                argument=name,
            )

    def to_have_id(self, id: Text, *, timeout: Timeout = None) -> None:
        self._equal("the id", "attribute", id, timeout, "id")

    def to_have_class(self, expected: Text, *, timeout: Timeout = None) -> None:
        """The whole attribute. For one class among others, use `to_contain_class`."""

        def holds(found: str | None) -> bool:
            return matching.reads(expected, found or "")

        self._expect("have the class", "attribute", holds, timeout, wanted=expected, argument="class")

    def to_contain_class(self, expected: str, *, timeout: Timeout = None) -> None:
        matching.check_part(expected)

        def holds(found: str | None) -> bool:
            return set(expected.split()) <= set((found or "").split())

        self._expect("contain the class", "attribute", holds, timeout, wanted=expected, argument="class")

    def to_have_css(self, name: str, value: Text, *, timeout: Timeout = None) -> None:
        self._equal(f"the style {name} with", "css", value, timeout, name)

    def to_have_role(self, role: str, *, timeout: Timeout = None) -> None:
        self._equal("the role", "role", role, timeout)

    def to_have_accessible_name(self, name: Text, *, timeout: Timeout = None) -> None:
        self._equal("the accessible name", "name", name, timeout)

    def to_have_count(self, count: int, *, timeout: Timeout = None) -> None:
        if not isinstance(count, int):
            raise TypeError(f"A count is a whole number, not {count!r}.")
        self._expect(
            f"have the count {count}", "count", count.__eq__, timeout, tell="found {}".format, every=True
        )

    def _state(
        self, state: str, probe: str, timeout: Timeout, *, true: object = True, false_if_absent: bool = False
    ) -> None:
        def tell(found: object) -> str:
            return (
                f"it is {state}"
                if found == true
                else "it is mixed"
                if found == "mixed"
                else f"it is not {state}"
            )

        self._expect(
            f"be {state}",
            probe,
            lambda found: found == true,
            timeout,
            tell=tell,
            false_if_absent=false_if_absent,
        )

    def to_be_attached(self, *, attached: bool = True, timeout: Timeout = None) -> None:
        self._unless(attached)._state("attached", "attached", timeout, false_if_absent=True)

    def to_be_visible(self, *, visible: bool = True, timeout: Timeout = None) -> None:
        """It has a box, and is not `visibility: hidden`. It may still be covered: see `to_be_seen`."""
        self._unless(visible)._state("visible", "visible", timeout, false_if_absent=True)

    def to_be_hidden(self, *, timeout: Timeout = None) -> None:
        self.to_be_visible(visible=False, timeout=timeout)

    def to_be_seen(self, *, timeout: Timeout = None) -> None:
        """A person could see it, scrolling if need be: it is not covered, transparent or clipped away."""

        def tell(reason: str) -> str:
            return reason or "it can be seen"

        self._expect("be seen", "unseen", lambda reason: not reason, timeout, tell=tell, false_if_absent=True)

    def to_be_in_viewport(self, *, timeout: Timeout = None) -> None:
        self._state("in the viewport", "inViewport", timeout, false_if_absent=True)

    def to_be_enabled(self, *, enabled: bool = True, timeout: Timeout = None) -> None:
        self._unless(enabled)._state("enabled", "enabled", timeout)

    def to_be_disabled(self, *, timeout: Timeout = None) -> None:
        self._state("disabled", "enabled", timeout, true=False)

    def to_be_editable(self, *, editable: bool = True, timeout: Timeout = None) -> None:
        self._unless(editable)._state("editable", "editable", timeout)

    def to_be_checked(self, *, checked: bool = True, timeout: Timeout = None) -> None:
        self._unless(checked)._state("checked", "checked", timeout)

    def to_be_focused(self, *, timeout: Timeout = None) -> None:
        self._state("focused", "focused", timeout)

    def to_be_empty(self, *, timeout: Timeout = None) -> None:
        self._state("empty", "empty", timeout)
