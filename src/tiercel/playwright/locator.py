"""Locators."""

from contextlib import suppress
from typing import Any

from tiercel.core.errors import UsageError
from tiercel.playwright.devices import Acting
from tiercel.playwright.proxy import Proxy, missing, unwrap
from tiercel.playwright.screenshots import Photographing
from tiercel.playwright.scripts import Scripted, argument
from tiercel.ui.api import facade
from tiercel.ui.api.element_reads import Reads
from tiercel.ui.automation import queries
from tiercel.ui.errors import UiError, UnsupportedSelector

__tracebackhide__ = True


def _by_playwrights_rules(found: facade.Locator) -> facade.Locator:
    """Patterns and attributes are compared as written, and roles are found in inert parts of the page too."""
    for step in found._query.steps:
        step.wire["likePlaywright"] = True
    return found


class Finding(Proxy):
    """The ways to find elements, which pages, frames and locators share."""

    _same_methods = "get_by_alt_text get_by_label get_by_placeholder get_by_test_id get_by_text get_by_title"

    def _find(self, selector: "str | Locator") -> facade.Locator:
        scope: facade.Scope = self._inner
        if isinstance(selector, Locator):
            return scope._then(queries.inside(scope._query, selector._inner._query))
        try:
            return _by_playwrights_rules(scope._then(queries.selector(selector)))
        except UnsupportedSelector as error:
            raise missing(f"selector {error.part}") from None

    def locator(self, selector: Any = None, *, selector_or_locator: Any = None, **conditions: Any) -> Any:
        """The elements that a selector, or another locator, finds in here."""
        found = self._find(selector_or_locator if selector is None else selector)
        return found.filter(**{key: unwrap(value) for key, value in conditions.items()})

    def get_by_role(
        self,
        role: str,
        *,
        name: Any = None,
        description: Any = None,
        exact: bool = False,
        include_hidden: bool = False,
        **states: Any,
    ) -> Any:
        """The elements with this ARIA role, and this accessible name, description and states."""
        for state in states.keys() - {"checked", "disabled", "expanded", "level", "pressed", "selected"}:
            raise missing(f"get_by_role({state}=)")
        step = queries.by_role(role, name, exact, include_hidden, description, **states)
        return self._inner._then(step)

    def frame_locator(self, selector: str) -> "FrameLocator":
        """The inside of an iframe."""
        return FrameLocator(self._find(selector))


class Locator(Finding, Acting, Scripted, Photographing, of=facade.Locator):
    """Finds elements afresh for every step."""

    _same_properties = "first last"
    _same_methods = """
        all and_ filter nth or_ count all_inner_texts all_text_contents bounding_box get_attribute inner_html
        inner_text input_value text_content is_checked is_disabled is_editable is_enabled wait_for
    """
    description: str | None = None

    def __init__(self, inner: facade.Locator) -> None:
        super().__init__(_by_playwrights_rules(inner))

    def __repr__(self) -> str:
        return _spelt(self, self._inner)

    def is_visible(self, *, timeout: object = None) -> Any:
        """It does not wait, whatever the timeout."""
        return self._inner.is_visible()

    def is_hidden(self, *, timeout: object = None) -> Any:
        """It does not wait, whatever the timeout."""
        return self._inner.is_hidden()

    def aria_snapshot(self, **options: Any) -> str:
        """The accessibility tree as text."""
        return Reads(self._inner._subject).aria_snapshot(**options)

    def wait_for_function(self, expression: str, arg: object = None, *, timeout: Any = None) -> None:
        """Wait until a function of the element and `arg` returns a truthy value."""
        Reads(self._inner._subject).wait_for_function(expression, argument(arg), timeout=timeout)

    def describe(self, description: str) -> "Locator":
        """The same locator, with a description."""
        described = Locator(self._inner)
        described.description = description
        return described

    def highlight(self, **options: object) -> None:
        """It does nothing: nobody is watching."""

    hide_highlight = highlight

    @property
    def content_frame(self) -> "FrameLocator":
        """The inside of this iframe."""
        return FrameLocator(self._inner)


class FrameLocator(Finding):
    """The inside of the iframe that `owner` finds."""

    def __init__(self, owner: facade.Locator) -> None:
        super().__init__(owner.content_frame)
        self.owner = Locator(owner)

    def __repr__(self) -> str:
        return _spelt(self, self.owner._inner)

    def nth(self, index: int) -> "FrameLocator":
        """The inside of the iframe at this index."""
        return FrameLocator(self.owner._inner.nth(index))

    @property
    def first(self) -> "FrameLocator":
        """The inside of the first iframe."""
        return self.nth(0)

    @property
    def last(self) -> "FrameLocator":
        """The inside of the last iframe."""
        return self.nth(-1)


def _spelt(proxy: Proxy, found: facade.Locator) -> str:
    """Suites read the selector from a locator's `repr`."""
    url = ""
    with suppress(UiError, UsageError):  # its page has closed
        url = found._window.page().main.url
    return f"<{type(proxy).__name__} frame=<Frame name= url={url!r}> selector={str(found._query)!r}>"
