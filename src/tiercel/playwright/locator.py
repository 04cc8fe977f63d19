"""Locators."""

from typing import Any

from tiercel.playwright.proxy import Proxy
from tiercel.ui.api import facade

__tracebackhide__ = True


class Finding(Proxy):
    """The ways to find elements, which pages, frames and locators share."""

    _same_methods = """
        locator get_by_alt_text get_by_label get_by_placeholder get_by_role get_by_test_id get_by_text
        get_by_title
    """

    def frame_locator(self, selector: str) -> "FrameLocator":
        """The inside of an iframe."""
        return FrameLocator(self._inner.find(selector))


class Locator(Finding, of=facade.Locator):
    """Finds elements afresh for every step."""

    _same_properties = "first last"
    _same_methods = """
        all and_ filter nth or_ count all_inner_texts all_text_contents aria_snapshot bounding_box
        get_attribute inner_html inner_text input_value text_content is_checked is_disabled is_editable
        is_enabled screenshot wait_for
        blur check clear click dblclick dispatch_event drag_to fill focus hover press press_sequentially
        scroll_into_view_if_needed select_option select_text set_checked set_input_files tap type uncheck
    """

    def is_visible(self, *, timeout: object = None) -> Any:
        """It does not wait, whatever the timeout."""
        return self._inner.is_visible()

    def is_hidden(self, *, timeout: object = None) -> Any:
        """It does not wait, whatever the timeout."""
        return self._inner.is_hidden()

    def evaluate(self, expression: str, arg: object = None, *, timeout: Any = None) -> Any:
        """Call a function with the element and `arg`."""
        return self._inner.js(expression, arg, timeout=timeout)

    @property
    def content_frame(self) -> "FrameLocator":
        """The inside of this iframe."""
        return FrameLocator(self._inner)


class FrameLocator(Finding):
    """The inside of the iframe that `owner` finds."""

    def __init__(self, owner: facade.Locator) -> None:
        super().__init__(owner.content_frame)
        self.owner = Locator(owner)
