"""The mouse, keyboard and touchscreen of one page."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Literal, get_args

from tiercel.ui.backend import unsupported
from tiercel.ui.backend.keys import LAYOUT, Key, chord
from tiercel.ui.state.pending import Pending

Button = Literal["left", "right", "middle"]
Sent = list[Pending]

_BUTTONS = get_args(Button)
_MODIFIERS = ("Alt", "Control", "Meta", "Shift")
_IME_KEY = 229


class Input(ABC):
    """Sends trusted input events without waiting, and tracks what is held down."""

    def __init__(self, page: Any) -> None:
        self._page = page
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
    def _send_key(self, key: Key, *, down: bool, repeated: bool = False) -> Sent: ...

    def pause(self, sent: Sent, seconds: float) -> Sent:
        """Hold back later input until the page has had `sent`, and then this long. Returns `sent`."""
        page, test = self._page, self._page.test
        page.attend(lambda: test.modals.blocking or all(one.done for one in sent), test.navigation_timeout)
        page.attend(lambda: page.is_gone, seconds)
        return sent

    def _send_to_input_method(self, key: Key, *, down: bool) -> Sent:
        """Send a key that types nothing itself."""
        raise unsupported("input methods")

    def _set_composition(self, text: str) -> Sent:
        """Show the unfinished text, or with none, end the composition. It sets `composing`."""
        raise unsupported("input methods")

    def compose(self, text: str) -> Sent:
        """Show this as an input method's unfinished text."""
        key = Key("Process", LAYOUT[text[-1]].code if text[-1:] in LAYOUT else "", _IME_KEY)
        sent = self._send_to_input_method(key, down=True) + self._set_composition(text)
        return sent + self._send_to_input_method(key, down=False)

    def _press_while_composing(self, key: Key, text: str) -> Sent:
        """The input method takes the key, and the page sees only key code 229."""
        sent = self._send_to_input_method(Key(key.key, key.code, _IME_KEY), down=True)
        if key.key in ("Enter", " "):
            sent += self.insert(text)
        elif key.key in ("Escape", "Backspace") or key.text:
            sent += self._set_composition(
                {"Escape": "", "Backspace": text[:-1]}.get(key.key, text + key.text)
            )
        return sent + self._send_to_input_method(key, down=False)

    def tap(self, x: float, y: float) -> Sent:
        """Touch the screen, and let go."""
        raise unsupported("touch input")

    def glide(self, x: float, y: float, steps: int = 1) -> Sent:
        """Move the mouse in this many events. The browser would merge those that it gets together."""
        (from_x, from_y), sent = self.position, []
        for share in (step / steps for step in range(1, steps)):
            sent += self.pause(self.move(from_x + (x - from_x) * share, from_y + (y - from_y) * share), 0)
        return sent + self.move(x, y)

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

    def click(self, x: float, y: float, button: Button, count: int, delay: float = 0, steps: int = 1) -> Sent:
        """Move the mouse, and click `count` times, with `delay` seconds between the events."""
        sent = self.glide(x, y, steps)
        for number in range(1, count + 1):
            sent += self._delayed(self.button_down(button, number), delay)
            sent += self._delayed(self.button_up(button, number), delay if number < count else 0)
        return sent

    def _delayed(self, sent: Sent, seconds: float) -> Sent:
        return self.pause(sent, seconds) if seconds else sent

    def holding(self, modifiers: Sequence[Key] | None, send: Callable[[], Sent]) -> Sent:
        """Send input with just these modifiers held down, or with None, those that already are."""
        if modifiers is None:
            return send()
        pressed = [key for key in modifiers if key.key not in self.keys]
        lifted = [LAYOUT[name] for name in _MODIFIERS if name in self.keys and LAYOUT[name] not in modifiers]
        sent = self.keys_up(*lifted) + self.keys_down(*pressed) + send()
        return sent + self.keys_up(*reversed(pressed)) + self.keys_down(*lifted)

    def _as_held(self, key: Key) -> Key:
        return key.shifted if key.shifted and "Shift" in self.keys else key

    def keys_down(self, *keys: Key) -> Sent:
        """Press keys, in order, and hold them."""
        sent = []
        for key in keys:
            self.keys.append(key.key)
            sent += self._send_key(self._as_held(key), down=True, repeated=self.keys.count(key.key) > 1)
        return sent

    def keys_up(self, *keys: Key) -> Sent:
        """Release keys, in order."""
        sent = []
        for key in keys:
            self.keys = [one for one in self.keys if one != key.key]
            sent += self._send_key(self._as_held(key), down=False)
        return sent

    def press(self, keys: Sequence[Key], delay: float = 0) -> Sent:
        """Press a key combination, and release it after `delay` seconds."""
        if self.composing is not None:
            return self._press_while_composing(keys[-1], self.composing)
        return self._delayed(self.keys_down(*keys), delay) + self.keys_up(*reversed(keys))

    def type(self, character: str, delay: float = 0, loose: bool = False) -> Sent:
        """Press the character's key, or insert it if a US keyboard has none."""
        if character in LAYOUT:
            return self.press(chord(character, loose), delay)
        return self._delayed(self.insert(character), delay)
