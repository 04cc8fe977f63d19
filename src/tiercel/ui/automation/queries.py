"""What a locator is made of: a path through frames, and the steps that lead to its elements."""

import sys

from msgspec import Struct
from msgspec.structs import replace

from tiercel.ui.automation import selectors
from tiercel.ui.js import Json
from tiercel.ui.text import patterns
from tiercel.ui.text.patterns import Text


class Origin(Struct, frozen=True):
    """Where the test called `find`, for a selector that may heal."""

    selector: str
    description: str
    file: str
    line: int


class QueryStep(Struct, frozen=True):
    """One link in a locator's chain. `shown` is how messages print it."""

    shown: str
    wire: Json
    """What `js/world/query.js` reads."""
    origin: Origin | None = None
    parts: "tuple[QueryStep, ...]" = ()
    """For a selector with `>>`, the steps that a query takes in its place."""


Steps = tuple[QueryStep, ...]


class Query(Struct, frozen=True):
    """A locator as data."""

    frames: tuple[Steps, ...] = ()
    """The steps to each iframe on the way, from the outside in."""
    steps: Steps = ()

    def __str__(self) -> str:
        frames = [f"frame {show(steps)}" for steps in self.frames]
        return " >> ".join([*frames, show(self.steps)] if self.steps else frames) or "the page"

    def then(self, *steps: QueryStep) -> "Query":
        """The same query with more steps."""
        return Query(self.frames, (*self.steps, *(part for one in steps for part in one.parts or [one])))

    def inside(self) -> "Query":
        """The document of the iframe that this query finds."""
        return Query((*self.frames, self.steps))

    def frame_element(self) -> "Query":
        """The iframe whose document this is."""
        return Query(self.frames[:-1], self.frames[-1])


def show(steps: Steps) -> str:
    """The steps as messages print them."""
    return " >> ".join(step.shown for step in steps)


def wire(steps: Steps) -> list[Json]:
    """The steps as the page reads them."""
    return [step.wire for step in steps]


def selector(text: str) -> QueryStep:
    """A selector: CSS, XPath, or a form such as "text=", or several of them joined by `>>`."""
    if not isinstance(text, str):
        raise TypeError(f"A selector is text, not {text!r}.")
    steps = tuple(QueryStep(*part) for part in selectors.parse(text))
    return replace(_within(steps), parts=steps) if steps[1:] else steps[0]


def _within(steps: Steps) -> QueryStep:
    return QueryStep(f"({show(steps)})", {"kind": "within", "steps": wire(steps)})


def healable(text: str, description: str) -> QueryStep:
    """A selector that records where the test wrote it, if it has a description or may have an id."""
    step = selector(text)
    if not isinstance(description, str):
        raise TypeError(f'A description is text, such as "save button", not {description!r}.')
    if not description and not (step.wire["kind"] == "css" and ("#" in text or "[id" in text)):
        return step
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("tiercel."):
        frame = frame.f_back
    return replace(step, origin=Origin(text, description, frame.f_code.co_filename, frame.f_lineno))


def nth(index: int) -> QueryStep:
    """Keeps the element at this index."""
    return QueryStep(f"nth={index}", {"kind": "nth", "index": index})


def by_text(kind: str, text: Text, exact: bool) -> QueryStep:
    """Matches by text or by label, according to `kind`."""
    return QueryStep(f"{kind}={patterns.show(text)}", {"kind": kind, "match": patterns.for_page(text, exact)})


def by_attribute(name: str, text: Text, exact: bool) -> QueryStep:
    """Matches by the value of an attribute."""
    match = patterns.for_page(text, exact)
    return QueryStep(f"{name}={patterns.show(text)}", {"kind": "attribute", "name": name, "match": match})


def by_role(
    role: str,
    name: Text | None,
    exact: bool,
    with_hidden: bool,
    description: Text | None = None,
    /,
    **states: object,
) -> QueryStep:
    """Matches by ARIA role, accessible name and description, and states."""
    given = {state: value for state, value in states.items() if value is not None}
    words = [f"role={role}", *([] if name is None else [patterns.show(name)])]
    words += [f"{state}={value}" for state, value in given.items()]
    match = None if name is None else patterns.for_page(name, exact)
    fields = {"role": role.lower(), "name": match, "states": given, "withHidden": with_hidden}
    if description is not None:
        words.append(f"description={patterns.show(description)}")
        fields["description"] = patterns.for_page(description, exact)
    return QueryStep(" ".join(words), {"kind": "role", **fields})


def having_text(text: Text, wanted: bool) -> QueryStep:
    """Keeps the elements that contain the text, or those that do not."""
    shown = f"{'has_text' if wanted else 'has_not_text'}={patterns.show(text)}"
    return QueryStep(shown, {"kind": "hasText", "match": patterns.for_page(text, False), "wanted": wanted})


def _check_frames(own: Query, other: Query, is_relative: bool) -> None:
    """A locator that is only followed from another's elements may also start from the page."""
    if [*map(wire, other.frames)] != [*map(wire, own.frames)] and (other.frames or not is_relative):
        raise ValueError(f"{own} and {other} are in different frames, so they cannot be combined.")


def inside(own: Query, other: Query) -> QueryStep:
    """Follows another locator from each element in turn, so that its `nth` counts within each."""
    _check_frames(own, other, is_relative=True)
    return _within(other.steps)


def combined(kind: str, shown: str, own: Query, other: Query, wanted: bool = True) -> QueryStep:
    """Joins or filters by another locator, which must be in the same frame."""
    _check_frames(own, other, is_relative=kind == "has")
    fields = {"kind": kind, "steps": wire(other.steps), "wanted": wanted}
    return QueryStep(f"{shown}=({show(other.steps)})", fields)
