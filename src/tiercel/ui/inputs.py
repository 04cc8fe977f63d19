"""`ui.keyboard` and `ui.mouse`: input for wherever the focus or the pointer is."""

from collections.abc import Callable, Sequence
from functools import partial

from tiercel.ui import devices
from tiercel.ui.actions import deliver
from tiercel.ui.connection import Reply
from tiercel.ui.devices import Button
from tiercel.ui.keys import chord, look_up
from tiercel.ui.page import Page
from tiercel.ui.window import Window

__tracebackhide__ = True


class Device:
    def __init__(self, window: Window) -> None:
        self._window = window

    def _send(self, send: Callable[[Page], Reply | Sequence[Reply]]) -> None:
        page = self._window.page()
        page.check_no_dialog()
        deliver(page, lambda: [sent] if isinstance(sent := send(page), Reply) else sent)

    def _step(self, title: str, send: Callable[[Page], Reply | Sequence[Reply]]) -> None:
        with self._window.visit.step(title):
            self._send(send)


class Keyboard(Device):
    def press(self, key: str) -> None:
        """A key or a chord, such as "Enter" or "Control+Shift+p"."""
        self._step(f"press {key}", partial(devices.press, keys=chord(key)))

    def down(self, key: str) -> None:
        self._step(f"hold {key}", partial(devices.key_down, key=look_up(key)))

    def up(self, key: str) -> None:
        self._step(f"release {key}", partial(devices.key_up, key=look_up(key)))

    def type(self, text: str) -> None:
        """Key by key. A character that a US keyboard lacks is inserted."""
        with self._window.visit.step(f"type {len(text)} characters"):
            for character in text:
                self._send(partial(devices.type_character, character=character))

    def insert_text(self, text: str) -> None:
        self._step(f"insert {len(text)} characters", partial(devices.insert, text=text))

    def compose(self, text: str) -> None:
        """Show this as an input method's unfinished text. `commit`, Enter or Escape ends the composition."""
        self._step("compose", partial(devices.compose, text=text))

    def commit(self, text: str | None = None) -> None:
        """End the composition with this text, or with the composed text as it stands."""
        self._step(
            "commit", lambda page: devices.insert(page, page.composing or "" if text is None else text)
        )


class Mouse(Device):
    """Positions are CSS pixels from the window's top left corner."""

    def move(self, x: float, y: float, *, steps: int = 1) -> None:
        start_x, start_y = self._window.page().mouse
        with self._window.visit.step(f"move the mouse to {x:g}, {y:g}"):
            for share in (step / steps for step in range(1, steps + 1)):
                self._send(
                    partial(
                        devices.move, x=start_x + (x - start_x) * share, y=start_y + (y - start_y) * share
                    )
                )

    def down(self, *, button: Button = "left", click_count: int = 1) -> None:
        self._step(f"hold the {button} button", lambda page: devices.button_down(page, button, click_count))

    def up(self, *, button: Button = "left", click_count: int = 1) -> None:
        self._step(f"release the {button} button", lambda page: devices.button_up(page, button, click_count))

    def click(self, x: float, y: float, *, button: Button = "left", click_count: int = 1) -> None:
        self._step(f"click at {x:g}, {y:g}", lambda page: devices.click(page, x, y, button, click_count))

    def dblclick(self, x: float, y: float, *, button: Button = "left") -> None:
        self.click(x, y, button=button, click_count=2)

    def wheel(self, delta_x: float, delta_y: float) -> None:
        self._step(
            f"turn the wheel by {delta_x:g}, {delta_y:g}", lambda page: devices.wheel(page, delta_x, delta_y)
        )
