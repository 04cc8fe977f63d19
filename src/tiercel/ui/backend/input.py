"""The mouse and keyboard of one page."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal, get_args

from tiercel.ui.backend import unsupported
from tiercel.ui.backend.keys import LAYOUT, Key, chord
from tiercel.ui.state.pending import Pending

Button = Literal["left", "right", "middle"]
Sent = list[Pending]

_BUTTONS = get_args(Button)


class Input(ABC):
    """Sends trusted input events without waiting, and tracks what is held down."""

    def __init__(self) -> None:
        self.position = (0.0, 0.0)
        self.buttons: list[Button] = []
        self.keys: list[str] = []
        self.composing: str | None = None
        """The input method's unfinished text."""
        self.guarded = False
        """Whether the guard in `js/world/guard.js` expects the input that is being sent."""

    @abstractmethod
    def move(self, x: float, y: float) -> Sent:
        """Move the mouse, and set `position`."""

    @abstractmethod
    def wheel(self, delta_x: float, delta_y: float) -> Sent:
        """Turn the mouse wheel."""

    @abstractmethod
    def insert(self, text: str) -> Sent:
        """Insert text as a paste would. It replaces any unfinished composition."""

    @abstractmethod
    def _send_button(self, button: Button, count: int, *, down: bool) -> Sent: ...

    @abstractmethod
    def _send_key(self, key: Key, *, down: bool) -> Sent: ...

    def compose(self, text: str) -> Sent:
        """Show this as an input method's unfinished text, and set `composing`."""
        raise unsupported("input methods")

    def button_down(self, button: Button, count: int = 1) -> Sent:
        """Press a mouse button. `count` is 2 for the second press of a double click."""
        if button not in _BUTTONS:
            raise ValueError(f'The button must be "left", "right" or "middle", not {button!r}.')
        self.buttons.append(button)
        return self._send_button(button, count, down=True)

    def button_up(self, button: Button, count: int = 1) -> Sent:
        """Release a mouse button."""
        self.buttons = [one for one in self.buttons if one != button]
        return self._send_button(button, count, down=False)

    def click(self, x: float, y: float, button: Button, count: int, modifiers: Sequence[Key] = ()) -> Sent:
        """Move the mouse, and click `count` times with the modifiers held down."""
        sent = self.keys_down(*modifiers) + self.move(x, y)
        for number in range(1, count + 1):
            sent += self.button_down(button, number) + self.button_up(button, number)
        return sent + self.keys_up(*reversed(modifiers))

    def keys_down(self, *keys: Key) -> Sent:
        """Press keys, in order, and hold them."""
        sent = []
        for key in keys:
            self.keys.append(key.key)
            sent += self._send_key(key, down=True)
        return sent

    def keys_up(self, *keys: Key) -> Sent:
        """Release keys, in order."""
        sent = []
        for key in keys:
            self.keys = [one for one in self.keys if one != key.key]
            sent += self._send_key(key, down=False)
        return sent

    def press(self, keys: Sequence[Key]) -> Sent:
        """Press and release a key combination."""
        return self.keys_down(*keys) + self.keys_up(*reversed(keys))

    def type(self, character: str) -> Sent:
        """Press the character's key, or insert it if a US keyboard has none."""
        return self.press(chord(character)) if character in LAYOUT else self.insert(character)
