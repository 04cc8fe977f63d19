"""`trace.json`, which the HTML report reads. Every `at` counts seconds from the start of the test."""

from typing import Literal

from msgspec import Struct

from tiercel.ui.trace.page_format import Pages

NAME = "trace.json"
FORMAT = 1


class SourceLine(Struct, frozen=True):
    """A line of the project's own code."""

    file: str
    line: int
    function: str
    code: str


class Step(Struct, frozen=True, omit_defaults=True):
    """An action or an assertion. A failure between steps, such as a plain `assert`, is a step too."""

    title: str
    at: float
    seconds: float
    source: tuple[SourceLine, ...] = ()
    """The test's own line first, then those of the page objects that it went through."""
    error: str | None = None
    is_failure: bool = False
    """Its error failed the test. Any other step's error was caught."""
    text: str | None = None
    before: int | None = None
    after: int | None = None
    """Indexes of `Pages.views`."""


class Event(Struct, frozen=True, omit_defaults=True):
    """Something that the page or the network did."""

    kind: Literal[
        "console", "pageerror", "request", "socket", "navigation", "dialog", "bridge", "ipc", "flash"
    ]
    at: float
    text: str
    """A message, a URL, a frame's data, or text that the page showed only briefly."""
    label: str = ""
    """A console level, a request's method, an event's or a command's name, or what a socket did."""
    is_problem: bool = False
    context: str = ""
    """Such as "context 2". The test's first has none."""
    url: str = ""
    """The socket's, or the script's that logged it."""
    status: int | None = None
    failure: str | None = None
    seconds: float | None = None
    """How long a request took, or a flash lasted. None for a request that has not finished."""
    body: str | None = None
    """Of a failed response, or of one whose JSON carries errors. A command's result, if it returned."""
    sent: str | None = None
    """The JSON or form that such a request sent, or the arguments of a command that failed."""
    view: int | None = None
    """The page during a flash, or just before it navigated."""


class Trace(Struct, frozen=True):
    """One attempt at one test, with all of its contexts and windows."""

    format: int
    steps: list[Step]
    events: list[Event]
    """In order of time."""
    pages: Pages
    notes: list[str]
    """What was left out, and why."""
