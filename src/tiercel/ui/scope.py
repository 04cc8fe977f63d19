"""The ways to find elements, which a page, a frame and a locator share."""

from typing import TYPE_CHECKING

from tiercel.core.always_true import NoCheck
from tiercel.ui import steps
from tiercel.ui.patterns import Text
from tiercel.ui.steps import Query, Step
from tiercel.ui.window import Window

if TYPE_CHECKING:
    from tiercel.ui.interface import Ui
    from tiercel.ui.locator import Locator


class Scope(NoCheck):
    """Text matches as a part, whatever its case and spacing, unless it is `exact` or a compiled pattern."""

    def __init__(self, window: Window, query: Query) -> None:
        self._window = window
        self._query = query

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._query}>"

    def _why_no_check(self) -> str:
        if not (self._query.steps or self._query.frames):  # a window, which a search may fail to find
            return ""
        return f"{self!r} is true whatever the page shows. Check it with expect(...).to_be_visible()."

    def _then(self, *more: Step) -> "Locator":
        from tiercel.ui.locator import Locator

        return Locator(self._window, self._query.then(*more))

    def find(
        self,
        selector: str,
        description: str = "",
        *,
        has_text: Text | None = None,
        has_not_text: Text | None = None,
        has: "Locator | None" = None,
        has_not: "Locator | None" = None,
    ) -> "Locator":
        """By CSS, which reaches into shadow roots, or by XPath. A `description` lets it heal."""
        found = self._then(steps.healable(selector, description))
        return found.filter(has_text=has_text, has_not_text=has_not_text, has=has, has_not=has_not)

    def role(
        self,
        role: str,
        name: Text | None = None,
        *,
        exact: bool = False,
        checked: bool | None = None,
        disabled: bool | None = None,
        expanded: bool | None = None,
        level: int | None = None,
        pressed: bool | None = None,
        selected: bool | None = None,
        include_hidden: bool = False,
    ) -> "Locator":
        """By ARIA role and accessible name."""
        states = {"checked": checked, "disabled": disabled, "expanded": expanded, "pressed": pressed}
        return self._then(
            steps.by_role(role, name, exact, include_hidden, level=level, selected=selected, **states)
        )

    def text(self, text: Text, *, exact: bool = False) -> "Locator":
        """The innermost elements with this text."""
        return self._then(steps.by_text("text", text, exact))

    def label(self, text: Text, *, exact: bool = False) -> "Locator":
        """By a label, aria-label or aria-labelledby."""
        return self._then(steps.by_text("label", text, exact))

    def placeholder(self, text: Text, *, exact: bool = False) -> "Locator":
        return self._then(steps.by_attribute("placeholder", text, exact))

    def test_id(self, test_id: Text) -> "Locator":
        return self._then(steps.by_attribute(self._window.visit.settings.test_id_attribute, test_id, True))

    def get_by_alt_text(self, text: Text, *, exact: bool = False) -> "Locator":
        return self._then(steps.by_attribute("alt", text, exact))

    def get_by_title(self, text: Text, *, exact: bool = False) -> "Locator":
        return self._then(steps.by_attribute("title", text, exact))

    def frame(self, selector: str) -> "Ui":
        """The same interface, inside an iframe of any origin."""
        return self.find(selector).content_frame

    locator = find
    get_by_role = role
    get_by_text = text
    get_by_label = label
    get_by_placeholder = placeholder
    get_by_test_id = test_id
    frame_locator = frame
