"""Input as the actions of W3C WebDriver, which its classic protocol and BiDi share. There is no I/O here."""

from collections.abc import Sequence

from tiercel.ui.backend import unsupported
from tiercel.ui.backend.input import Button
from tiercel.ui.backend.keys import Key
from tiercel.ui.js import Json

BUTTONS: dict[Button, int] = {"left": 0, "middle": 1, "right": 2}
_SOURCES = {"keyDown": "key", "keyUp": "key", "scroll": "wheel", "pause": "none"}


def _numbered(first: int, names: str) -> dict[str, str]:
    return {name: chr(first + place) for place, name in enumerate(names.split())}


_BY_CODE = {
    **_numbered(0xE003, "Backspace Tab Clear Enter NumpadEnter ShiftLeft ControlLeft AltLeft Pause Escape"),
    **_numbered(0xE00E, "PageUp PageDown End Home ArrowLeft ArrowUp ArrowRight ArrowDown Insert Delete"),
    **{f"Numpad{digit}": chr(0xE01A + digit) for digit in range(10)},
    **_numbered(0xE024, "NumpadMultiply NumpadAdd NumpadComma NumpadSubtract NumpadDecimal NumpadDivide"),
    **{f"F{number}": chr(0xE030 + number) for number in range(1, 13)},
    **_numbered(0xE03D, "MetaLeft"),
    **_numbered(0xE050, "ShiftRight ControlRight AltRight MetaRight"),
}
_WITHOUT_NUM_LOCK = _numbered(
    0xE054, "PageUp PageDown End Home ArrowLeft ArrowUp ArrowRight ArrowDown Insert Delete"
)


def key_value(key: Key) -> str:
    """The character that stands for a key in an action."""
    value = (_WITHOUT_NUM_LOCK.get(key.key) if key.location == 3 else None) or _BY_CODE.get(key.code)
    if not value and len(key.key) > 1:
        raise unsupported("keys such as CapsLock, ContextMenu and F13")
    return value or key.key


def sequences(actions: Sequence[Json]) -> list[Json]:
    """The `actions` parameter that performs these one after another. Each source idles while another acts."""
    kinds = [_SOURCES.get(action["type"], "pointer") for action in actions]
    return [
        {
            "type": source,
            "id": source,
            "actions": [
                action if kind == source else {"type": "pause", "duration": 0}
                for action, kind in zip(actions, kinds, strict=True)
            ],
        }
        for source in dict.fromkeys(kinds)
    ]
