"""Real input events, sent without waiting. The page keeps what is held down."""

from collections.abc import Iterable, Sequence
from typing import Literal

from tiercel.process import platform
from tiercel.ui.connection import Reply
from tiercel.ui.keys import LAYOUT, MODIFIERS, Key, chord
from tiercel.ui.page import Page
from tiercel.ui.sources import MARK

Button = Literal["left", "right", "middle"]

_BUTTONS = {"left": 1, "right": 2, "middle": 4}
_IME_KEY = 229
# On macOS these shortcuts belong to the menu bar, which synthetic keys never reach.
_META_COMMANDS = {"KeyA": "selectAll", "KeyC": "copy", "KeyV": "paste", "KeyX": "cut", "KeyZ": "undo"}


def _modifiers(page: Page) -> int:
    return sum(MODIFIERS.get(name, 0) for name in set(page.keys))


def _mouse(page: Page, type: str, button: str, **more: object) -> Reply:
    x, y = page.mouse
    buttons = sum(_BUTTONS[name] for name in set(page.buttons))
    event = {
        "type": type,
        "x": x,
        "y": y,
        "button": button,
        "buttons": buttons,
        "modifiers": _modifiers(page),
    }
    return page.send("Input.dispatchMouseEvent", {**event, "force": 0.5 if buttons else 0, **more})


def move(page: Page, x: float, y: float) -> Reply:
    page.mouse = x, y
    return _mouse(page, "mouseMoved", page.buttons[-1] if page.buttons else "none")


def button_down(page: Page, button: Button, count: int = 1) -> Reply:
    if button not in _BUTTONS:
        raise ValueError(f'The button is "left", "right" or "middle", not {button!r}.')
    page.buttons.append(button)
    return _mouse(page, "mousePressed", button, clickCount=count, twist=MARK if page.marks_presses else 0)


def button_up(page: Page, button: Button, count: int = 1) -> Reply:
    page.buttons = [one for one in page.buttons if one != button]
    return _mouse(page, "mouseReleased", button, clickCount=count)


def click(
    page: Page, x: float, y: float, button: Button, count: int, modifiers: Sequence[Key] = ()
) -> list[Reply]:
    replies = [*(key_down(page, key) for key in modifiers), move(page, x, y)]
    for number in range(1, count + 1):
        replies += [button_down(page, button, number), button_up(page, button, number)]
    return replies + [key_up(page, key) for key in reversed(modifiers)]


def wheel(page: Page, delta_x: float, delta_y: float) -> Reply:
    return _mouse(page, "mouseWheel", "none", deltaX=delta_x, deltaY=delta_y)


def _key(page: Page, type: str, key: Key, **more: object) -> Reply:
    name = key.shifted if key.shifted and "Shift" in page.keys else key.key
    event = {"type": type, "key": name, "code": key.code, "windowsVirtualKeyCode": key.number}
    place = {"location": key.location, "isKeypad": key.location == 3}
    return page.send("Input.dispatchKeyEvent", {**event, **place, "modifiers": _modifiers(page), **more})


def key_down(page: Page, key: Key) -> Reply:
    repeated = key.key in page.keys
    page.keys.append(key.key)
    held = _modifiers(page)
    if held & ~MODIFIERS["Shift"] or not key.text:
        command = _META_COMMANDS.get(key.code) if held == MODIFIERS["Meta"] else None
        menu = [command] if command and platform.MACOS else []
        return _key(page, "rawKeyDown", key, autoRepeat=repeated, commands=menu)
    text = key.shifted if held and key.shifted else key.text
    return _key(page, "keyDown", key, text=text, unmodifiedText=text, autoRepeat=repeated)


def key_up(page: Page, key: Key) -> Reply:
    page.keys = [one for one in page.keys if one != key.key]
    return _key(page, "keyUp", key)


def press(page: Page, keys: Iterable[Key]) -> list[Reply]:
    pressed = list(keys)
    if page.composing is not None:
        return _press_while_composing(page, pressed[-1], page.composing)
    return [key_down(page, key) for key in pressed] + [key_up(page, key) for key in reversed(pressed)]


def type_character(page: Page, character: str) -> list[Reply]:
    return press(page, chord(character)) if character in LAYOUT else [insert(page, character)]


def insert(page: Page, text: str) -> Reply:
    """As a paste or an input method would. It ends a composition, in place of the composed text."""
    page.composing = None
    return page.send("Input.insertText", {"text": text})


def _set_composition(page: Page, text: str) -> Reply:
    page.composing = text or None
    end = len(text.encode("utf-16-le")) // 2
    return page.send("Input.imeSetComposition", {"text": text, "selectionStart": end, "selectionEnd": end})


def compose(page: Page, text: str) -> list[Reply]:
    key = Key("Process", LAYOUT[text[-1]].code if text[-1:] in LAYOUT else "", _IME_KEY)
    return [_key(page, "rawKeyDown", key), _set_composition(page, text), _key(page, "keyUp", key)]


def _press_while_composing(page: Page, key: Key, text: str) -> list[Reply]:
    """The input method takes the key. The page hears of it with keyCode 229, and nothing more follows."""
    replies = [_key(page, "rawKeyDown", Key(key.key, key.code, _IME_KEY))]
    if key.key in ("Enter", " "):
        replies.append(insert(page, text))
    elif key.key in ("Escape", "Backspace") or key.text:
        edited = {"Escape": "", "Backspace": text[:-1]}.get(key.key, text + key.text)
        replies.append(_set_composition(page, edited))
    return [*replies, _key(page, "keyUp", key)]
