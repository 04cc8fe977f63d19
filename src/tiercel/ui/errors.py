"""What can go wrong in a page. Each of these fails a test; a target that lacks a feature raises
`Unproven`."""

from typing import Any

from tiercel.ui.text.cuts import finish_cuts
from tiercel.ui.text.passwords import mask_all


class UiError(AssertionError):
    """A step could not be done. Secrets and passwords in the message are masked."""

    def __init__(self, message: str) -> None:
        super().__init__(mask_all(finish_cuts(message)))


class UiTimeout(UiError):
    """A wait timed out. The message says what it last saw."""

    seen: Any = None
    """For an assertion, the last `Seen` of its wait."""


class UnsupportedSelector(UiError):
    """The selector is valid in Playwright, but has a `part` that we lack."""

    def __init__(self, part: str) -> None:
        super().__init__(f"Selectors with {part} are not supported. Use CSS, role(), text() or filter().")
        self.part = part


class JsError(UiError):
    """A script threw an exception in the page. The message has its stack."""


class DialogOpen(UiError):
    """A native dialog is blocking the page."""


class Crashed(UiError):
    """The page, the browser or the app has died."""


class ProtocolError(UiError):
    """The browser rejected a command."""


class Unreachable(UiError):
    """A request that was sent from Python got no whole response."""


class Offline(Unreachable):
    """The context has no network, so the request was not sent."""


class Interrupted(UiError):
    """The document, window or connection was lost, so a command may or may not have run."""


class NeverRan(Interrupted):
    """The document was gone before the command reached it."""


class CommandError(Exception):
    """Raise it in the stub of a Tauri command to reject the call with `value`, as Rust's `Err` does."""

    def __init__(self, value: Any) -> None:
        super().__init__(value)
        self.value = value
