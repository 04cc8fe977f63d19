"""Input that waits in a queue, because these protocols take one device's events at a time."""

from abc import abstractmethod
from collections import deque
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, Literal

from tiercel.ui.backend.input import Button, Input, Sent
from tiercel.ui.backend.keys import Key
from tiercel.ui.backend.page import Page
from tiercel.ui.errors import Interrupted, UiError
from tiercel.ui.state.pending import Pending
from tiercel.ui.webdriver.documents import Task

Kind = Literal["move", "down", "up", "keydown", "keyup", "wheel", "text"]
_DEVICES = {"move": "mouse", "down": "mouse", "up": "mouse", "keydown": "keyboard", "keyup": "keyboard"}
_INSERT = "(text) => __tiercelChannel.insertText(text)"


class Step(Task):
    """One event. `what` is its button, key, wheel deltas or text."""

    is_input = True

    def __init__(self, kind: Kind, what: Any, input: Input, count: int) -> None:
        super().__init__("the input")
        self.kind, self.what, self.count, self.guarded = kind, what, count, input.guarded
        self.device = _DEVICES.get(kind, kind)
        self.x, self.y = (int(one) for one in input.position)


class QueuedInput(Input):
    """The page calls `pump` whenever it is idle. By then, a whole click or key press is in the queue."""

    def __init__(self, page: Page) -> None:
        super().__init__(page)
        self._queue: deque[Step] = deque()
        self._steps: Sequence[Step] = ()
        self._replies: Sequence[Pending] = ()

    @abstractmethod
    def _perform(self, steps: Sequence[Step]) -> Sequence[Pending]:
        """Send steps of one device, without waiting."""

    @abstractmethod
    def _check_key(self, key: Key, *, repeated: bool) -> None:
        """Raise `Unproven` if the protocol cannot press it."""

    def _take(self, steps: Sequence[Step]) -> int:
        """How many of these steps of one device can be sent at once."""
        return len(steps)

    def _add(self, kind: Kind, what: object = None, count: int = 0) -> Sent:
        with self._page.lock:
            self._queue.append(step := Step(kind, what, self, count))
        return [step]

    def pump(self) -> None:
        """End the steps that have been answered, and send the next ones."""
        while all(one.done for one in self._replies):
            errors = [one.error for one in self._replies if one.error]
            for step in self._steps:
                step.end(errors[0] if errors else self._why_lost(step))
            self._steps = self._replies = ()
            if not self._queue:
                return
            device = self._queue[0].device
            alike = list(takewhile(lambda step: step.device == device, self._queue))  # noqa: B023
            self._steps = [self._queue.popleft() for _ in range(self._take(alike))]
            self._replies = self._insert() if device == "text" else self._perform(self._steps)

    def _why_lost(self, step: Step) -> UiError | None:
        if step.kind != "text" or any(one.value() for one in self._replies):
            return None
        return UiError("Could not insert the text: no frame has the focus. Click the field first.")

    def _insert(self) -> Sequence[Pending]:
        """Only the document that has the focus takes it."""
        worlds = [frame.own for frame in self._page.frames() if frame.own]
        return [world.run(_INSERT, step.what, gesture=True) for step in self._steps for world in worlds]

    def abandon(self, reason: str) -> None:
        """Fail the steps that have not ended."""
        for step in (*self._steps, *self._queue):
            step.end(Interrupted(reason))
        self._queue.clear()
        self._steps = self._replies = ()

    def move(self, x: float, y: float) -> Sent:
        self.position = x, y
        return self._add("move")

    def wheel(self, delta_x: float, delta_y: float) -> Sent:
        return self._add("wheel", (round(delta_x), round(delta_y)))

    def insert(self, text: str) -> Sent:
        return self._add("text", text)

    def _send_button(self, button: Button, count: int, *, down: bool) -> Sent:
        return self._add("down" if down else "up", button, count)

    def _send_key(self, key: Key, *, down: bool, repeated: bool = False) -> Sent:
        self._check_key(key, repeated=repeated)
        return self._add("keydown" if down else "keyup", key)
