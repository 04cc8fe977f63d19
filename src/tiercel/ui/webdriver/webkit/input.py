"""Mouse and keyboard events, which the browser makes as if they came from GTK."""

from collections.abc import Iterator, Sequence

from tiercel.ui.backend import unsupported
from tiercel.ui.backend.keys import Key
from tiercel.ui.backend.page import Page
from tiercel.ui.state.pending import Pending
from tiercel.ui.webdriver.input import Kind, QueuedInput, Step
from tiercel.ui.webdriver.webkit.tab import Tab
from tiercel.ui.wire import Wire

_SAME = "Backspace Tab Clear Pause Escape PageUp PageDown End Home Insert Delete Space"
_SIDED = {"Shift": "Shift", "Control": "Control", "Alt": "Alternate", "Meta": "Meta"}
_BY_CODE = {
    **{name: name for name in _SAME.split()},
    **{f"Arrow{way}": f"{way}Arrow" for way in ("Left", "Up", "Right", "Down")},
    **{f"F{number}": f"Function{number}" for number in range(1, 13)},
    **{
        f"Numpad{name}": f"NumberPad{name}"
        for name in (*range(10), "Multiply", "Add", "Subtract", "Decimal", "Divide")
    },
    **{f"{code}Left": name for code, name in _SIDED.items()},
    **{f"{code}Right": f"{name}Right" for code, name in _SIDED.items()},
    "Enter": "Return",
    "NumpadEnter": "Enter",
}
_CLICKS = {
    "DoubleClick": [("down", 1), ("up", 1), ("down", 2), ("up", 2)],
    "SingleClick": [("down", 1), ("up", 1)],
}
"""The browser counts separate presses by time and place, which would make two clicks a double click."""
_SOURCES = [{"sourceId": name, "sourceType": name} for name in ("Keyboard", "Wheel")]
_OUTSIDE = 100_000


def _virtual(key: Key) -> str | None:
    if key.location == 3 and not key.text:  # without Num Lock
        return f"{_BY_CODE[key.key]}Right" if key.key in _BY_CODE else None
    return _BY_CODE.get(key.code)


def _clicks(steps: Sequence[Step]) -> Iterator[tuple[str, Step]]:
    at = 0
    while at < len(steps):
        name, size, first = steps[at].kind.title(), 1, steps[at]
        for click, shape in _CLICKS.items():
            if [
                (one.kind, one.count) for one in steps[at : at + len(shape)] if one.what == first.what
            ] == shape:
                name, size = click, len(shape)
                break
        yield name, first
        at += size


class WebKitInput(QueuedInput):
    """The input of one page."""

    def __init__(self, page: Page, tab: Tab) -> None:
        super().__init__(page)
        self._tab = tab
        self._character: Wire = {}
        self._scrolled = (0, 0)
        """A wheel's state is the sum of its turns."""

    def reset(self) -> None:
        """Move the mouse out of the window, or the next page would open with something hovered."""
        if self.position != (0, 0):
            self._page.finish(self.move(_OUTSIDE, _OUTSIDE)[0])
        self.position = (0, 0)

    def _check_key(self, key: Key, *, repeated: bool) -> None:
        if not _virtual(key) and len(key.key) > 1:
            raise unsupported("keys such as CapsLock, ContextMenu and F13")
        if repeated:
            raise unsupported("repeating a key that is held down")
        if not _virtual(key) and sum(len(name) == 1 and name != " " for name in self.keys) > 1:
            raise unsupported("holding two character keys down at once")

    def _add(self, kind: Kind, what: object = None, count: int = 0) -> list[Pending]:
        self._tab.check_automated()
        return super()._add(kind, what, count)

    def _take(self, steps: Sequence[Step]) -> int:
        """A character that stays down, or comes up later, needs a command of its own."""
        if steps[0].device != "keyboard":
            return len(steps) if steps[0].device != "wheel" else 1
        return sum(size for _, size in self._strokes(steps)) or 1

    def _strokes(self, steps: Sequence[Step]) -> Iterator[tuple[Wire, int]]:
        at = 0
        while at < len(steps):
            step, following = steps[at], steps[at + 1 : at + 2]
            if name := _virtual(step.what):
                stroke, size = (
                    {"type": "KeyPress" if step.kind == "keydown" else "KeyRelease", "key": name},
                    1,
                )
            elif step.kind == "keydown" and [(one.kind, one.what) for one in following] == [
                ("keyup", step.what)
            ]:
                stroke, size = {"type": "InsertByKey", "text": step.what.key}, 2
            else:
                return
            yield stroke, size
            at += size

    def _perform(self, steps: Sequence[Step]) -> Sequence[Pending]:
        first = steps[0]
        if first.device == "mouse":
            return self._point(steps)
        if first.device == "wheel":
            self._scrolled = self._scrolled[0] + first.what[0], self._scrolled[1] + first.what[1]
        elif strokes := [stroke for stroke, _ in self._strokes(steps)]:
            return [self._tab.automate("performKeyboardInteractions", interactions=strokes)]
        else:
            self._character = {"pressedCharKey": first.what.key} if first.kind == "keydown" else {}
        delta = dict(zip(("width", "height"), self._scrolled, strict=True))
        wheel = {"sourceId": "Wheel", "location": {"x": first.x, "y": first.y}, "delta": delta}
        states = [{"sourceId": "Keyboard", **self._character}, wheel]
        return [
            self._tab.automate(
                "performInteractionSequence", inputSources=_SOURCES, steps=[{"states": states}]
            )
        ]

    def _point(self, steps: Sequence[Step]) -> Sequence[Pending]:
        """Each command cancels the answer to the one before, but not its event."""
        if any(one.kind == "down" and not one.guarded for one in steps):
            for world in filter(None, (frame.own for frame in self._page.frames())):
                world.run("() => __tiercelWorld.expectPresses()")
        events: list[Wire] = [
            {
                "position": {"x": step.x, "y": step.y},
                "button": (step.what or "none").title(),
                "interaction": name,
                "modifiers": [],
            }
            for name, step in _clicks(steps)
        ]
        for event in events[:-1]:
            self._tab.tell("performMouseInteraction", **event)
        return [self._tab.automate("performMouseInteraction", **events[-1])]
