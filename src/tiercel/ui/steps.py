"""What a locator is made of: a path through frames, and the steps that lead to its elements."""

import sys

from msgspec import Struct

from tiercel.ui import patterns
from tiercel.ui.connection import Wire
from tiercel.ui.patterns import Text


class Origin(Struct, frozen=True):
    """A call of `find` that could heal."""

    selector: str
    description: str
    file: str
    line: int


class Step(Struct, frozen=True):
    shown: str
    wire: Wire
    """What `js/world/query.js` reads."""
    origin: Origin | None = None


Steps = tuple[Step, ...]


class Query(Struct, frozen=True):
    frames: tuple[Steps, ...] = ()
    """The steps to each iframe on the way, from the outside in."""
    steps: Steps = ()

    def __str__(self) -> str:
        frames = [f"frame {show(steps)}" for steps in self.frames]
        return " >> ".join([*frames, show(self.steps)] if self.steps else frames) or "the page"

    def then(self, *steps: Step) -> "Query":
        return Query(self.frames, (*self.steps, *steps))

    def inside(self) -> "Query":
        """The document of the iframe that this finds."""
        return Query((*self.frames, self.steps))


def show(steps: Steps) -> str:
    return " >> ".join(step.shown for step in steps)


def wire(steps: Steps) -> list[Wire]:
    return [step.wire for step in steps]


def selector(text: str) -> Step:
    """CSS, or what starts with "xpath=", "//", ".." or "text="."""
    if not isinstance(text, str):
        raise TypeError(f"A selector is text, not {text!r}.")
    if text.startswith("text="):
        wanted = text.removeprefix("text=")
        quoted = len(wanted) > 1 and wanted[0] == wanted[-1] and wanted[0] in "\"'"
        return by_text("text", wanted[1:-1] if quoted else wanted, quoted)
    if text.startswith(("xpath=", "//", "(//", "..")):
        return Step(text, {"kind": "xpath", "selector": text.removeprefix("xpath=")})
    return Step(text, {"kind": "css", "selector": text.removeprefix("css=")})


def healable(text: str, description: str) -> Step:
    """A selector that knows where the test wrote it, if it has a description or may have an id."""
    step = selector(text)
    if not isinstance(description, str):
        raise TypeError(f'A description is text, such as "save button", not {description!r}.')
    if not description and not (step.wire["kind"] == "css" and ("#" in text or "[id" in text)):
        return step
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("tiercel."):
        frame = frame.f_back
    return Step(step.shown, step.wire, Origin(text, description, frame.f_code.co_filename, frame.f_lineno))


def by_text(kind: str, text: Text, exact: bool) -> Step:
    return Step(f"{kind}={patterns.show(text)}", {"kind": kind, "match": patterns.for_page(text, exact)})


def by_attribute(name: str, text: Text, exact: bool) -> Step:
    match = patterns.for_page(text, exact)
    return Step(f"{name}={patterns.show(text)}", {"kind": "attribute", "name": name, "match": match})


def by_role(role: str, name: Text | None, exact: bool, with_hidden: bool, **states: object) -> Step:
    given = {state: value for state, value in states.items() if value is not None}
    words = [f"role={role}", *([] if name is None else [patterns.show(name)])]
    words += [f"{state}={value}" for state, value in given.items()]
    match = None if name is None else patterns.for_page(name, exact)
    fields = {"role": role.lower(), "name": match, "states": given, "withHidden": with_hidden}
    return Step(" ".join(words), {"kind": "role", **fields})


def having_text(text: Text, wanted: bool) -> Step:
    shown = f"{'has_text' if wanted else 'has_not_text'}={patterns.show(text)}"
    return Step(shown, {"kind": "hasText", "match": patterns.for_page(text, False), "wanted": wanted})


def combined(kind: str, shown: str, own: Query, other: Query, wanted: bool = True) -> Step:
    if other.frames != own.frames:
        raise ValueError(f"{own} and {other} are in different frames, so they cannot be combined.")
    return Step(
        f"{shown}=({show(other.steps)})", {"kind": kind, "steps": wire(other.steps), "wanted": wanted}
    )
