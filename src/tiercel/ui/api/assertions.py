"""The assertions of `expect`. Each `to_` method has a `not_to_` counterpart."""

import json
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from textwrap import indent
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlsplit

from msgspec.structs import replace

from tiercel.core.always_true import NoCheck, must_be_called
from tiercel.core.errors import UsageError, suggest
from tiercel.core.secrets import MASK
from tiercel.core.text import shorten
from tiercel.ui.api.subject import Bound, Subject
from tiercel.ui.automation import script
from tiercel.ui.automation.waiter import NOTHING, Seen, Waiter
from tiercel.ui.errors import Interrupted, UiError, UiTimeout
from tiercel.ui.js.values import pack, unpack
from tiercel.ui.state.current_test import Timeout
from tiercel.ui.text import matching
from tiercel.ui.text.cuts import finish_cuts
from tiercel.ui.text.passwords import mask_all
from tiercel.ui.text.patterns import Text, as_written, check_url, show, url_matches

if TYPE_CHECKING:
    from tiercel.ui.screenshots.comparison import Camera
    from tiercel.visual.marks import Box

    Masks = Sequence[Bound | Box]

__tracebackhide__ = True

_LONGEST_SHOWN, _LONGEST_SNAPSHOT = 500, 20_000
UNFINISHED = "expect() checks nothing until an assertion is called, as in expect(...).to_be_visible()."
_POLL = 0.025
_PROPERTY = """(element, path) => {
  const isData = (one) => / (Object|Array|DOMStringMap|Null|Undefined)]/.test({}.toString.call(one));
  let value = element;
  for (const name of path.split(".")) {
    if (value == null || !(name in Object(value))) return isData(value) ? [] : null;
    value = value[name];
  }
  const isEmpty = Object(value) === value && !Object.keys(value).length && !value.toJSON && !value.forEach;
  const isOpaque = typeof value === "function" || (isEmpty && !isData(value) && !(value instanceof Node));
  return [isOpaque ? {}.toString.call(value) : value];
}"""
"""Returns a list, which is empty if data lacks the key, or null if a DOM object lacks the property. What
would be copied as null or {}, such as a function or `validity`, is named instead."""


def results(waiter: Waiter, function: str, *args: object, argument: str | None = None) -> Iterator[Seen]:
    """What a function returns for the element, again and again. Only the page's own world has its
    properties, and nothing tells us when they change."""
    for _ in waiter.tries():
        for seen in waiter.watch("attached", argument):
            with suppress(Interrupted):
                value = script.run_on_element(waiter, function, args) if seen.count else None
                yield replace(seen, value=value)
            if seen.count:
                waiter.window.page().wait(lambda: False, min(_POLL, waiter.deadline.remaining))
                break


class Assertions(Bound, NoCheck):
    """Each assertion retries until it passes or its timeout runs out."""

    _like_playwright = False
    """Whether to follow Playwright's rules where they differ from ours."""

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
        probe: str | Callable[[Waiter], Iterator[Seen]],
        holds: Callable[[Any], object],
        timeout: Timeout,
        *,
        wanted: object = None,
        tell: Callable[[Any], str] = lambda value: "it has none" if value is None else f"it is {show(value)}",
        argument: str | None = None,
        every: bool = False,
        false_if_absent: bool = False,
    ) -> None:
        """Unless `false_if_absent` is set, a missing element fails both the assertion and its negation.
        With `every`, no elements are an empty list, which does not prove a negation."""
        claim = f"{self._query} {'not ' * self._negated}to {claim}"
        if wanted is not None and isinstance(probe, str):
            matching.check_text(wanted)
        heals = not every and not (false_if_absent and self._negated)
        waiter = self._subject.waiter(f"check {self._query}", timeout, heals=heals)
        readings = waiter.watch(probe, argument, every=every) if isinstance(probe, str) else probe(waiter)
        last: Seen | None = None
        with self._test.step(f"expect {claim}") as step:
            for last in readings:
                is_denial = self._negated or not last.count
                if is_denial and (waiter.unloaded or last.unknown_frame):  # everything is absent from those
                    continue
                if probe == "url" and last.value == waiter.unloaded:  # it never loaded
                    continue
                present = last.count or probe == "count" or (every and not self._negated)
                if (present or false_if_absent) and bool(present and holds(last.value)) != self._negated:
                    break
            else:
                shown = "" if wanted is None else f" {MASK if last and last.secret else show(wanted)}"
                step.title += shown
                lines = waiter.details(*self._findings(last, tell, every))
                error = UiTimeout(f"{self._heading}Expected {claim}{shown} within {waiter.deadline}.{lines}")
                error.seen = last
                raise error
            step.title += "" if wanted is None or last.secret else f" {show(wanted)}"
            if waiter.restarted and is_denial:
                raise UiError(f"Expected {claim}, but the app restarted meanwhile, so that proves nothing.")

    def _reads(self, wanted: Text, found: str, **options: bool) -> bool:
        return matching.reads(wanted, found, as_written=self._like_playwright, **options)

    def _findings(self, seen: Seen | None, tell: Callable[[Any], str], every: bool) -> list[str]:
        if not seen or seen.unknown_frame:
            return []
        if not (seen.count or every):
            return [NOTHING]
        told = "its value is a password" if seen.secret else finish_cuts(tell(seen.value))
        told = shorten(told, _LONGEST_SNAPSHOT if "\n" in told else _LONGEST_SHOWN, masker=mask_all)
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

    def to_match_aria_snapshot(self, expected: str, *, timeout: Timeout = None) -> None:
        """Assert that the accessibility tree has these roles, names and states, in this order."""
        from tiercel.ui.aria import snapshots, templates

        template = templates.parse(expected)
        self._expect(
            "match the aria snapshot",
            "aria" if self._query.steps else "pageAria",
            partial(templates.matches, template),
            timeout,
            tell=lambda rows: f"its snapshot is:\n{indent(snapshots.render(rows), '    ')}",
            argument=templates.roles(template),
        )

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
        self._expect("have the title", "title", partial(self._reads, title), timeout, wanted=title)

    def to_have_url(self, url: Text, *, ignore_case: bool = False, timeout: Timeout = None) -> None:
        """Assert that the URL matches an absolute URL, a relative one, a glob with `*`, or a pattern."""
        if isinstance(url, str) and "*" in url:
            check_url(url)

        def holds(found: str) -> bool:
            if not isinstance(url, str):
                return any(matching.equals(url, one, ignore_case) for one in (found, as_written(found)))
            fold = str.casefold if ignore_case else str
            if "*" in url:
                return url_matches(fold(url), fold(found))
            whole = fold(as_written(self._test.address(url, found)))
            return fold(as_written(found)) in (whole, whole if urlsplit(whole).path else f"{whole}/")

        self._expect("have the URL", "url", holds, timeout, wanted=url)


class LocatorAssertions(ScreenshotAssertions):
    """What `expect(locator)` returns. Text must equal a value, and a pattern may match any part of it."""

    def _text(self, wanted: Any, part: bool, ignore_case: bool, inner: bool, timeout: Timeout) -> None:
        every = isinstance(wanted, list | tuple)
        reads = partial(self._reads, part=part, ignore_case=ignore_case)
        each = matching.some_in_order if part else matching.pairs
        holds = partial(each, reads, wanted) if every else partial(reads, wanted)

        def tell(found: Any) -> str:
            if isinstance(found, str):
                return f"its text is {show(' '.join(found.split()))}"
            return f"found {len(found)}: {show([' '.join(text.split()) for text in found])}"

        matching.check_text(wanted)
        claim, probe = f"{'contain' if part else 'have'} the text", "renderedText" if inner else "text"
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

    def _equal(
        self,
        claim: str,
        probe: str,
        wanted: Text,
        timeout: Timeout,
        name: str | None = None,
        ignore_case: bool = False,
    ) -> None:
        matching.check_text([wanted])
        holds = partial(matching.equals, wanted, ignore_case=ignore_case)
        self._expect(f"have {claim}", probe, holds, timeout, wanted=wanted, argument=name)

    def _spoken(self, what: str, probe: str, wanted: Text, ignore_case: bool, timeout: Timeout) -> None:
        matching.check_text([wanted])
        holds = partial(matching.reads, wanted, ignore_case=ignore_case)
        self._expect(f"have the accessible {what}", probe, holds, timeout, wanted=wanted)

    def _classes(self, verb: str, holds: Callable[[Any, str], bool], wanted: Any, timeout: Timeout) -> None:
        every = isinstance(wanted, list | tuple)

        def all_hold(found: Any) -> bool:
            classes = [one or "" for one in (found if every else [found])]
            return matching.pairs(holds, wanted if every else [wanted], classes)

        claim = f"{verb} the class"
        self._expect(claim, "attribute", all_hold, timeout, wanted=wanted, argument="class", every=every)

    def to_have_value(self, value: Text, *, timeout: Timeout = None) -> None:
        """Assert the value of an input, a textarea or a select."""
        self._equal("the value", "value", value, timeout)

    def to_have_values(self, values: Sequence[Text], *, timeout: Timeout = None) -> None:
        """Assert the values of the selected options of a multiple select."""
        if not isinstance(values, list | tuple):
            raise TypeError(f"to_have_values() takes a list, not {values!r}.")
        holds = partial(matching.pairs, matching.equals, values)
        kind = "select[multiple]" if self._like_playwright else "select"
        self._expect("have the values", "values", holds, timeout, wanted=values, argument=kind)

    def to_have_attribute(
        self, name: str, value: Text | None = None, *, ignore_case: bool = False, timeout: Timeout = None
    ) -> None:
        """Assert that the element has the attribute, and has this `value` if one is given."""
        if value is not None:
            self._equal(f"the attribute {name} with", "attribute", value, timeout, name, ignore_case)
        else:
            claim = f"have the attribute {name}"
            self._expect(claim, "attribute", lambda found: found is not None, timeout, argument=name)

    def to_have_id(self, id: Text, *, timeout: Timeout = None) -> None:
        """Assert the element's `id` attribute."""
        self._equal("the id", "attribute", id, timeout, "id")

    def to_have_class(self, expected: Text | Sequence[Text], *, timeout: Timeout = None) -> None:
        """Assert the whole `class` attribute, or with a list, that of each element. For one class among
        others, use `to_contain_class`."""
        self._classes("have", matching.equals if self._like_playwright else matching.reads, expected, timeout)

    def to_contain_class(self, expected: str | Sequence[str], *, timeout: Timeout = None) -> None:
        """Assert that the element has each of these space-separated classes. A list is for each element."""
        for names in expected if isinstance(expected, list | tuple) else [expected]:
            if not isinstance(names, str):
                raise TypeError(f"to_contain_class() takes text, not {names!r}. Use to_have_class().")
            if not self._like_playwright:
                matching.check_part(names)
        self._classes("contain", lambda names, found: {*names.split()} <= {*found.split()}, expected, timeout)

    def to_have_css(self, name: str, value: Text, *, pseudo: str = "", timeout: Timeout = None) -> None:
        """Assert the computed value of a CSS property, of the element or of a `pseudo` such as "before"."""
        name += pseudo and f"::{pseudo.lstrip(':')}"
        self._equal(f"the style {name} with", "css", value, timeout, name)

    def to_have_js_property(self, name: str, value: object, *, timeout: Timeout = None) -> None:
        """Assert a property of the element as the page's scripts see it. `name` may be a dotted path."""
        spelt = partial(json.dumps, sort_keys=True, default=str)  # unlike ==, it tells True from 1
        wanted = unpack(json.loads(pack(value)))

        def holds(found: list[object] | None) -> bool:
            may_be_misspelt = found is None and self._negated and not self._like_playwright
            return may_be_misspelt or spelt(found) == spelt([wanted])

        self._expect(
            f"have the property {name} with" + " null" * (value is None),
            lambda waiter: results(waiter, _PROPERTY, name, argument=name),
            holds,
            timeout,
            wanted=wanted,
            tell=lambda found: f"it is {show(found[0])}" if found else "it has none",
        )

    def to_have_role(self, role: str, *, timeout: Timeout = None) -> None:
        """Assert the element's ARIA role, explicit or implicit."""
        self._equal("the role", "role", role, timeout, role if isinstance(role, str) else None)

    def to_have_accessible_name(
        self, name: Text, *, ignore_case: bool = False, timeout: Timeout = None
    ) -> None:
        """Assert the name that assistive technology would announce."""
        self._spoken("name", "name", name, ignore_case, timeout)

    def to_have_accessible_description(
        self, description: Text, *, ignore_case: bool = False, timeout: Timeout = None
    ) -> None:
        """Assert the description that assistive technology would announce after the name."""
        self._spoken("description", "description", description, ignore_case, timeout)

    def to_have_accessible_error_message(
        self, error_message: Text, *, ignore_case: bool = False, timeout: Timeout = None
    ) -> None:
        """Assert the text that an invalid field's `aria-errormessage` refers to."""
        self._spoken("error message", "errorMessage", error_message, ignore_case, timeout)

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

    def to_be_in_viewport(self, *, ratio: float = 0, timeout: Timeout = None) -> None:
        """Assert that part of the element, at least `ratio` of it, is in the viewport, and not scrolled out
        of its container."""
        if not 0 <= ratio <= 1:
            raise ValueError(f"The ratio is from 0 to 1, not {ratio!r}.")

        def holds(share: float) -> bool:
            return share > 0 and share > ratio - 1e-6

        def tell(share: float) -> str:
            return f"{share:.0%} of it is in the viewport" if share else "it is not in the viewport"

        claim = f"be {f'at least {ratio:.0%} ' * bool(ratio)}in the viewport"
        self._expect(claim, "inViewport", holds, timeout, tell=tell, false_if_absent=True)

    def to_be_enabled(self, *, enabled: bool = True, timeout: Timeout = None) -> None:
        """Assert that the element is not disabled."""
        self._unless(enabled)._state("enabled", "enabled", timeout)

    def to_be_disabled(self, *, timeout: Timeout = None) -> None:
        """Assert that the element is disabled, whether natively, by a fieldset or by `aria-disabled`."""
        self._state("disabled", "enabled", timeout, true=False)

    def to_be_editable(self, *, editable: bool = True, timeout: Timeout = None) -> None:
        """Assert that the element is enabled and not read-only."""
        self._unless(editable)._state("editable", "editable", timeout)

    def to_be_checked(
        self, *, checked: bool = True, indeterminate: bool = False, timeout: Timeout = None
    ) -> None:
        """Assert that a checkbox, radio button or switch is checked, or else that it is `indeterminate`."""
        if indeterminate and not checked:
            raise ValueError("Give either checked or indeterminate.")
        state, true = ("indeterminate", "mixed") if indeterminate else ("checked", True)
        self._unless(checked)._state(state, "checked", timeout, true=true)

    def to_be_focused(self, *, timeout: Timeout = None) -> None:
        """Assert that the element has the keyboard focus."""
        self._state("focused", "focused", timeout)

    def to_be_empty(self, *, timeout: Timeout = None) -> None:
        """Assert that a field has no value, or another element no text."""
        self._state("empty", "empty", timeout)
