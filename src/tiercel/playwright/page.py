"""A tab."""

from typing import Any

from tiercel.playwright.locator import Finding
from tiercel.playwright.proxy import Proxy
from tiercel.ui.api.facade import Ui

__tracebackhide__ = True


class Page(Finding):
    """One tab of a context."""

    _same_properties = "url"
    _same_methods = (
        "goto reload go_back go_forward wait_for_load_state wait_for_url title content set_content"
    )

    def __init__(self, inner: Ui, context: Proxy) -> None:
        super().__init__(inner)
        self.context = context

    def evaluate(self, expression: str, arg: object = None) -> Any:
        """Evaluate an expression, or call a function with `arg`."""
        return self._inner.js(expression, arg)
