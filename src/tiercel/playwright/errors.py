"""Playwright's exceptions, and ours for a call that we lack."""

from tiercel.core.errors import Unproven


class Error(Exception):
    """A step could not be done. Unlike `UiError`, it is no AssertionError."""

    def __init__(self, message: str, name: str = "Error", stack: str | None = None) -> None:
        super().__init__(message)
        self.message, self.name, self.stack = message, name, stack


class TimeoutError(Error):
    """A wait timed out."""


class MissingCall(Unproven, AttributeError):
    """The suite used a part of Playwright that Tiercel does not have."""

    def __init__(self, call: str) -> None:
        super().__init__(f"Tiercel does not support Playwright's {call}. Run this test with Playwright.")
        self.call = call
