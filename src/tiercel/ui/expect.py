"""`expect`, which loads the driver only when it is called."""

import sys
from typing import TYPE_CHECKING, overload

if TYPE_CHECKING:
    from tiercel.ui.api.assertions import LocatorAssertions, PageAssertions
    from tiercel.ui.api.facade import Locator, Ui


@overload
def expect(subject: "Locator", message: str = "") -> "LocatorAssertions": ...
@overload
def expect(subject: "Ui", message: str = "") -> "PageAssertions": ...
def expect(subject: object, message: str = "") -> object:
    """Assertions that wait until they hold, and raise AssertionError if they never do."""
    __tracebackhide__ = True
    from tiercel.core.always_true import is_dropped
    from tiercel.ui.api.assertions import UNFINISHED, LocatorAssertions, PageAssertions
    from tiercel.ui.api.facade import Locator, Ui

    if not isinstance(subject, Locator | Ui):
        raise TypeError(
            f"expect() takes a locator or ui, not {type(subject).__name__}. "
            "For a plain value, use assert or eventually()."
        )
    if is_dropped(sys._getframe(1)):
        raise TypeError(UNFINISHED)
    return (LocatorAssertions if isinstance(subject, Locator) else PageAssertions)(subject._subject, message)
