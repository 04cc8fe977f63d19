"""What can go wrong with a page. Each of these fails a test; a target that lacks a feature is `Unproven`."""

from tiercel.core.secrets import mask
from tiercel.ui.cuts import finish_cuts


class UiError(AssertionError):
    def __init__(self, message: str) -> None:
        super().__init__(mask(finish_cuts(message)))


class UiTimeout(UiError):
    """A wait ran out. The message says what it last saw."""


class JsError(UiError):
    """The page's script threw. The message has its stack."""


class DialogOpen(UiError):
    """A native dialog holds the page still."""


class Crashed(UiError):
    """The page, the browser or the app has died."""


class CdpError(UiError):
    """The target refused a command."""


class Interrupted(UiError):
    """The document, the window or the connection went away, so a command may or may not have run."""


class NeverRan(Interrupted):
    """The document had gone before the command reached it."""
