"""Key names and a US keyboard's layout. There is no I/O here."""

import string

from msgspec import Struct
from msgspec.structs import replace

from tiercel.core.errors import suggest
from tiercel.process import platform


class Key(Struct, frozen=True):
    """One key. `number` is its legacy key code, and `shifted` is what it becomes with Shift held."""

    key: str
    code: str
    number: int
    text: str = ""
    shifted: "Key | None" = None
    location: int = 0


_NAMED = {
    "Backspace": 8, "Tab": 9, "Clear": 12, "Pause": 19, "CapsLock": 20, "Escape": 27, "PageUp": 33,
    "PageDown": 34, "End": 35, "Home": 36, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40,
    "PrintScreen": 44, "Insert": 45, "Delete": 46, "ContextMenu": 93, "NumLock": 144, "ScrollLock": 145,
    "AltGraph": 225, "AudioVolumeMute": 173, "AudioVolumeDown": 174, "AudioVolumeUp": 175,
    "MediaTrackNext": 176, "MediaTrackPrevious": 177, "MediaPlayPause": 179,
    **{f"F{number}": 111 + number for number in range(1, 13)},
}  # fmt: skip
_PUNCTUATION = {
    "Semicolon": (";:", 186), "Equal": ("=+", 187), "Comma": (",<", 188), "Minus": ("-_", 189),
    "Period": (".>", 190), "Slash": ("/?", 191), "Backquote": ("`~", 192), "BracketLeft": ("[{", 219),
    "Backslash": ("\\|", 220), "BracketRight": ("]}", 221), "Quote": ("'\"", 222), "Space": ("  ", 32),
}  # fmt: skip
_NUMPAD = {
    **{str(digit): (str(digit), 96 + digit) for digit in range(10)},
    "Multiply": ("*", 106), "Add": ("+", 107), "Subtract": ("-", 109), "Decimal": (".", 110),
    "Divide": ("/", 111),
}  # fmt: skip


def _layout() -> dict[str, Key]:
    printing = {
        **{f"Key{upper}": (upper.lower() + upper, ord(upper)) for upper in string.ascii_uppercase},
        **{f"Digit{digit}": (f"{digit}{shifted}", 48 + digit) for digit, shifted in enumerate(")!@#$%^&*(")},
        **_PUNCTUATION,
    }
    keys = {name: Key(name, name, number) for name, number in _NAMED.items()}
    for code, (characters, number) in printing.items():
        plain, shifted = characters[0], characters[1]
        keys[shifted] = Key(shifted, code, number, shifted)
        keys[code] = keys[plain] = Key(plain, code, number, plain, keys[shifted])
    for name, number in {"Shift": 16, "Control": 17, "Alt": 18, "Meta": 91}.items():
        keys[name] = keys[f"{name}Left"] = Key(name, f"{name}Left", number, location=1)
        keys[f"{name}Right"] = Key(name, f"{name}Right", number, location=2)
    for name, (text, number) in _NUMPAD.items():
        keys[f"Numpad{name}"] = Key(text, f"Numpad{name}", number, text, location=3)
    keys["Enter"] = keys["\n"] = keys["\r"] = Key("Enter", "Enter", 13, "\r")
    keys["NumpadEnter"] = Key("Enter", "NumpadEnter", 13, "\r", location=3)
    keys["ControlOrMeta"] = keys["Meta" if platform.MACOS else "Control"]
    return keys


def _as_in_playwright(keys: dict[str, Key]) -> dict[str, Key]:
    """Shift does not change a key that is named by its character, and Num Lock is off."""
    keys = {name: replace(key, shifted=None) if len(name) == 1 else key for name, key in keys.items()}
    moves = "Insert End ArrowDown PageDown ArrowLeft Clear ArrowRight Home ArrowUp PageUp Delete"
    for name, move in zip([*string.digits, "Decimal"], moves.split(), strict=True):
        key = keys[f"Numpad{name}"]
        keys[key.code] = Key(move, key.code, _NAMED[move], shifted=key, location=3)
    del keys["Clear"]
    return keys


_ALIASES = {"Ctrl": "Control", "Cmd": "Meta", "Esc": "Escape"}
_KEYS = _layout()
_LOOSE = _as_in_playwright(_KEYS)
LAYOUT = {
    **_KEYS,
    **{f"F{number}": Key(f"F{number}", f"F{number}", 111 + number) for number in range(13, 25)},
    **{alias: _KEYS[name] for alias, name in _ALIASES.items()},
}


def look_up(name: str, loose: bool = False) -> Key:
    """The key with this name, or if `loose`, Playwright's. Raises ValueError if there is none."""
    layout = _LOOSE if loose else LAYOUT
    if name in layout:
        return layout[name]
    if len(name) == 1 and not loose:
        return Key(name, "", 0, name)
    known = {one.lower(): one for one in layout if len(one) > 1}
    near = known.get(name.lower()) or _ALIASES.get(name)
    hint = f'Did you mean "{near}"?' if near else suggest(name, known.values())
    raise ValueError(f'"{name}" is not a key. To enter text, use type() or fill(). {hint}')


def chord(text: str, loose: bool = False) -> list[Key]:
    """The keys of a combination such as "Control+Shift+a" or "Control++"."""
    names = [*text[:-2].split("+"), "+"] if text.endswith("++") else text.split("+")
    return [look_up(name, loose) for name in (["+"] if text == "+" else names)]
