"""Mouse and keyboard events."""

from collections import deque
from collections.abc import Callable
from typing import cast

from tiercel.ui.backend import unsupported, w3c_actions
from tiercel.ui.backend.input import Button, Input, Sent
from tiercel.ui.backend.keys import Key
from tiercel.ui.backend.page import Page
from tiercel.ui.bidi.connection import Reply
from tiercel.ui.bidi.documents import BidiWorld
from tiercel.ui.bidi.session import Session
from tiercel.ui.errors import Interrupted, ProtocolError, UiError
from tiercel.ui.state.pending import Pending
from tiercel.ui.wire import Wire

_NUDGE = 1e-3
"""Firefox skips a move to where the pointer already is."""


class _Batch(Pending):
    """Actions that go in one command, or one call of a function of `js/firefox/chrome.js`."""

    name, is_input = "input", True

    def __init__(self, call: tuple[str, list[object]] | None = None) -> None:
        self.call, self.actions = call, list[Wire]()
        self.has_unguarded_press = False

    def value(self) -> None:
        return None


class BidiInput(Input):
    """Input is queued until the page is `idle`, because Firefox counts clicks only within one command."""

    def __init__(self, session: Session, page: Page) -> None:
        super().__init__(page)
        self._session = session
        self._queue: deque[_Batch] = deque()
        self._is_sending = False
        self.is_dragging = False
        """The browser has begun a drag of its own, which it will end without a drop."""
        self._pointer = (0.0, 0.0)
        """Where Firefox has it."""

    def _add(self, type: str, **details: object) -> Sent:
        with self._page.lock:
            if not self._queue or self._queue[-1].call:
                self._queue.append(_Batch())
            batch = self._queue[-1]
            batch.actions.append({"type": type, **details})
            batch.has_unguarded_press |= type == "pointerDown" and not self.guarded
        return [batch]

    def flush(self) -> None:
        """Send the next batch, unless the last one is unfinished. The caller holds the page's lock."""
        if self._is_sending or not self._queue:
            return
        self._is_sending, batch, page = True, self._queue.popleft(), self._page
        strays = page.strays

        def end(reply: Reply) -> None:
            batch.error, batch.done, self._is_sending = reply.error, True, False
            if batch.has_unguarded_press and page.strays > strays:
                batch.error = ProtocolError("The page navigated just before the mouse button was pressed.")
            if self.is_dragging:
                self.is_dragging, batch.error = False, cast(UiError, unsupported("HTML drag and drop"))
            if isinstance(reply.error, Interrupted) and not (self.keys or self.buttons):
                self._forget_held()
            self.flush()

        if batch.has_unguarded_press:
            self._announce_presses()
        self._send(batch, end)

    def _send(self, batch: _Batch, end: Callable[[Reply], None]) -> None:
        page, session = self._page, self._session
        if not batch.call:
            actions = {"context": page.handle, "actions": w3c_actions.sequences(batch.actions)}
            session.connection.send("input.performActions", actions).afterwards = end
            return

        def await_page(reply: Reply) -> None:
            if "exceptionDetails" in reply.result:
                reply.error = ProtocolError(reply.result["exceptionDetails"]["text"])
            if reply.error or not isinstance(world := page.main.isolated, BidiWorld):
                end(reply)
            else:
                world.run("() => {}").afterwards = end

        session.privileged(batch.call[0], page.handle, *batch.call[1]).afterwards = await_page

    def _forget_held(self) -> None:
        """A navigation has cut the batch short, perhaps between a press and its release."""
        self._session.connection.send("input.releaseActions", {"context": self._page.handle})
        self._pointer = (0.0, 0.0)

    def _announce_presses(self) -> None:
        for frame in self._page.frames():
            if isinstance(world := frame.isolated, BidiWorld) and not world.expects_presses:
                world.expects_presses = True
                world.run("() => __tiercelWorld.expectPresses()")

    def pause(self, sent: Sent, seconds: float) -> Sent:
        return sent + self._add("pause", duration=round(seconds * 1000)) if seconds else sent

    def move(self, x: float, y: float) -> Sent:
        self.position = x, y
        self._pointer = x + _NUDGE * (self._pointer == (x, y)), y
        return self._add("pointerMove", x=self._pointer[0], y=y)

    def wheel(self, delta_x: float, delta_y: float) -> Sent:
        x, y = map(round, self.position)
        return self._add("scroll", x=x, y=y, deltaX=round(delta_x), deltaY=round(delta_y))

    def _call(self, name: str, *values: object) -> Sent:
        self._queue.append(batch := _Batch((name, [*values])))
        return [batch]

    def insert(self, text: str) -> Sent:
        was_composing, self.composing = self.composing is not None, None
        return self._call("useInputMethod", "commit", text) if was_composing else self._call("insert", text)

    def _set_composition(self, text: str) -> Sent:
        self.composing = text or None
        return self._call("useInputMethod", "compose" if text else "commit", text)

    def _send_to_input_method(self, key: Key, *, down: bool) -> Sent:
        described = {"key": key.key, "code": key.code, "keyCode": key.number}
        return self._call("useInputMethod", "keydown" if down else "keyup", described)

    def _send_button(self, button: Button, count: int, *, down: bool) -> Sent:
        if down and count > 1 and not self._queue:
            raise unsupported("a click count for a single press")
        is_lost = self._pointer == (0, 0) != self.position
        moved = self.move(*self.position) if is_lost else []
        return moved + self._add("pointerDown" if down else "pointerUp", button=w3c_actions.BUTTONS[button])

    def _send_key(self, key: Key, *, down: bool, repeated: bool = False) -> Sent:
        return self._add("keyDown" if down else "keyUp", value=w3c_actions.key_value(key))
