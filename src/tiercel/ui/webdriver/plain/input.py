"""Input as W3C actions."""

from collections.abc import Callable, Sequence

from tiercel.ui.backend.keys import Key
from tiercel.ui.backend.page import Page
from tiercel.ui.backend.w3c_actions import BUTTONS, key_value
from tiercel.ui.js import Json
from tiercel.ui.state.pending import Pending
from tiercel.ui.webdriver.input import QueuedInput, Step


def _action(step: Step) -> Json:
    place = {"x": step.x, "y": step.y, "duration": 0, "origin": "viewport"}
    match step.kind:
        case "move":
            return {"type": "pointerMove", **place}
        case "down" | "up":
            return {"type": f"pointer{step.kind.title()}", "button": BUTTONS[step.what]}
        case "wheel":
            return {"type": "scroll", "deltaX": step.what[0], "deltaY": step.what[1], **place}
    return {"type": "keyDown" if step.kind == "keydown" else "keyUp", "value": key_value(step.what)}


class PlainInput(QueuedInput):
    """`perform` sends actions, after releasing everything if its second argument is true."""

    def __init__(self, page: Page, perform: Callable[[Sequence[Json], bool], Pending]) -> None:
        super().__init__(page)
        self._send = perform
        self._held: set[object] = set()

    def _check_key(self, key: Key, *, repeated: bool) -> None:
        key_value(key)

    def _perform(self, steps: Sequence[Step]) -> Sequence[Pending]:
        # A server counts clicks by time and place, so two in a row would be a double click.
        starts_afresh = not self._held and steps[0].kind == "move" and any(one.count == 1 for one in steps)
        for step in steps:
            name = step.what.code if isinstance(step.what, Key) else step.what
            (self._held.add if step.kind.endswith("down") else self._held.discard)(name)
        return [self._send([*map(_action, steps)], starts_afresh)]
