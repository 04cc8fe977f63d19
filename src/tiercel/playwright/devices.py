"""Input: the actions on an element, the keyboard, the mouse, the touchscreen and file choosers."""

import os
from collections.abc import Mapping
from typing import Any

from tiercel.playwright.proxy import Proxy, duration, wrap
from tiercel.playwright.scripts import argument
from tiercel.ui.api import devices, uploads
from tiercel.ui.api.element_actions import Actions
from tiercel.ui.errors import UiError

__tracebackhide__ = True

_PHRASES = {
    ": it is not visible": "Element is not visible",
    ": it is outside the window": "Element is outside of the viewport",
    "  it is not visible": "element is not visible",
    "  it is outside the window": "element is outside of the viewport",
    "it is disabled": "element is not enabled",
    "it is read-only": "element is not editable",
    "it is moving": "element is not stable",
    "it is covered by": "another element intercepts pointer events",
    "is not a select": "Element is not a <select> element",
    "is not a key": "Unknown key",
}
"""For a reason of ours, the words that suites look for in an error."""


def _act(job: object, name: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    delay = {"delay": duration(keywords["delay"])} if keywords.get("delay") else {}
    try:
        return Proxy(job)._call(name, *args, **keywords | delay)
    except (UiError, ValueError) as error:
        if phrase := next((theirs for ours, theirs in _PHRASES.items() if ours in str(error)), None):
            error.args = (f"{error}\n  ({phrase})",)
        raise


def _require_files(files: uploads.Files) -> None:
    for file in uploads.listed_files(files):
        if not isinstance(file, Mapping):
            os.stat(file)  # suites expect its FileNotFoundError


class _LooseActions(Actions):
    _loose = True


class Acting(Proxy):
    """The actions that locators and element handles share."""

    _same_methods = """
        blur check clear dblclick drop fill focus hover scroll_into_view_if_needed select_text set_checked tap
        type uncheck
    """

    def _call(self, name: str, /, *args: Any, **keywords: Any) -> Any:
        if name not in vars(Actions):
            return super()._call(name, *args, **keywords)
        return _act(_LooseActions(self._inner._subject), name, args, keywords)

    def _leaving(self, name: str, no_wait_after: bool, *args: Any, **options: Any) -> None:
        test = self._inner._test
        before, test.follows_input = test.follows_input, not no_wait_after
        try:
            self._call(name, *args, **options)
        finally:
            test.follows_input = before

    def click(self, *, no_wait_after: bool = False, **options: Any) -> None:
        """Click, and wait for a navigation that this starts, unless `no_wait_after`."""
        self._leaving("click", no_wait_after, **options)

    def press(self, key: str, *, no_wait_after: bool = False, **options: Any) -> None:
        """Press a key, and wait as `click` does."""
        self._leaving("press", no_wait_after, key, **options)

    def press_sequentially(self, text: str, **options: Any) -> None:
        """Type text key by key."""
        self._call("type", text, **options)

    def dispatch_event(self, type: str, event_init: object = None, **options: Any) -> None:
        """Dispatch an untrusted event, whose properties may be handles."""
        self._call("dispatch_event", type, argument(event_init), **options)

    def drag_to(self, target: Proxy, *, steps: int = 1, **options: Any) -> None:
        """Drag the element onto another, without passing over what lies between."""
        self._call("drag_to", target, steps=steps, **options)

    def select_option(
        self, value: Any = None, *, index: Any = None, element: Any = None, **options: Any
    ) -> Any:
        """Select options by value, label, index or handle."""
        handles = [element] if isinstance(element, Proxy) else element or []
        indexes = [index] if isinstance(index, int) else list(index or [])
        indexes += [one.evaluate("(option) => option.index") for one in handles]
        return self._call("select_option", value, index=indexes, **options)

    def set_input_files(self, files: uploads.Files, **options: Any) -> None:
        """Select files in a file input."""
        _require_files(files)
        self._call("set_input_files", files, **options)


class _Device(Proxy):
    def _call(self, name: str, /, *args: Any, **keywords: Any) -> Any:
        return _act(self._inner, name, args, keywords)


class Keyboard(_Device, of=devices.Keyboard):
    """Keys for whatever has the focus."""

    _same_methods = "down up press type insert_text"

    def __init__(self, inner: devices.Keyboard) -> None:
        super().__init__(devices.LooseKeyboard(inner._subject))


class Mouse(_Device, of=devices.Mouse):
    """The mouse of a page."""

    _same_methods = "move down up click dblclick wheel"


class Touchscreen(_Device, of=devices.Touchscreen):
    """The touchscreen of a page."""

    _same_methods = "tap"


class FileChooser(Proxy, of=uploads.FileChooser):
    """A file dialog that the page has opened."""

    _same_methods = "is_multiple"

    @property
    def page(self) -> Any:
        """The page that opened it."""
        return wrap(self._inner._input.page)

    def set_files(self, files: uploads.Files, *, timeout: object = None) -> None:
        """Select files. There is nothing to wait for."""
        _require_files(files)
        self._inner.set_files(files)
