"""`expect`, which loads the driver only when it is called."""

from typing import TYPE_CHECKING, overload

if TYPE_CHECKING:
    from tiercel.ui.assertions import LocatorAssertions, PageAssertions
    from tiercel.ui.interface import Ui
    from tiercel.ui.locator import Locator


@overload
def expect(subject: "Locator", message: str = "") -> "LocatorAssertions": ...
@overload
def expect(subject: "Ui", message: str = "") -> "PageAssertions": ...
def expect(subject: object, message: str = "") -> object:
    """Assertions that wait until they hold, and raise AssertionError if they never do."""
    __tracebackhide__ = True
    from tiercel.ui.assertions import LocatorAssertions, PageAssertions
    from tiercel.ui.interface import Ui
    from tiercel.ui.locator import Locator

    if isinstance(subject, Locator):
        return LocatorAssertions(subject, message)
    if isinstance(subject, Ui):
        return PageAssertions(subject, message)
    raise TypeError(
        f"expect() takes a locator or ui, not {type(subject).__name__}. "
        "For a plain value, use assert or eventually()."
    )
