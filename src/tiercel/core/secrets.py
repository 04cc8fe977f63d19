"""Masks secrets before text reaches the disk or the screen.

The set is process-wide on purpose: a value that is secret to one part is secret to all. Nothing is read or
compiled before the first text is masked, so a cached run pays nothing.

- `mask` is for what people read: logs, messages and evidence. When in doubt, it masks.
- `mask_stored` is for what is compared, judged or committed. It leaves ordinary words alone.
- `mask_name` is for ids and paths. It masks only what cannot be anything but a known secret.
"""

import os
import re
import threading
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tiercel.core.masking.index import Index, Secret

MASK = "***"
TAGGED = r"\*\*\*[0-9a-f]{6}"
"""Matches what `tagged` returns."""
INHERITED = "TIERCEL_SECRET_NAMES"
"""Names the variables that hold declared secrets, for a Tiercel process started by another."""

Handover = tuple[list[str], list[dict[str, str]], list[list[str]]]

_SHORTEST_STORED = 4
_LONGEST_HELD_LINE = 1 << 16

_declared: set[str] = set()
_unread: list[tuple[Callable[[], Iterable[str]], bool]] = []
"""Each source of values, and whether they are masked in names too."""
_guessed_from: list[dict[str, str]] = []
_projects: set[tuple[Path, tuple[Path, ...]]] = set()
_reading = threading.RLock()


def add(value: str) -> None:
    """Declare a secret. It is masked however short or ordinary it is."""
    if value.strip() and value not in _declared:
        _declared.update((value, value.strip()))
        _unread.append((lambda: [value], True))


def add_from(environment: Mapping[str, str], *, in_names: bool = False) -> None:
    """Register the values that are named like secrets, and the passwords inside URLs and the like.

    `in_names` is for what is known from the start. What a test or a layer sets later must change no id.
    """
    variables = dict(environment)
    for name in variables.pop(INHERITED, "").split(","):
        add(variables.get(name, ""))

    def guess() -> Iterable[str]:
        from tiercel.core.masking.variables import secrets_in

        return [found for name, value in variables.items() for found in secrets_in(name, value)]

    if variables and variables not in _guessed_from:
        _guessed_from.append(variables)
        _unread.append((guess, in_names))


def add_project(root: Path, folders: Iterable[Path] = ()) -> None:
    """Register the secrets in a project's .env files, and in those of these folders."""
    _projects.add((root, tuple(folders)))
    reread_env_files()


def reread_env_files() -> None:
    """A command may have written one."""
    if (source := (_read_env_files, True)) not in _unread[1:]:
        _unread.append(source)


def _read_env_files() -> Iterable[str]:
    from tiercel.core.masking.env_files import secrets_under

    return [value for project in tuple(_projects) for value in secrets_under(*project)]


def handover() -> Handover:
    """What another process needs in order to mask as this one does."""
    projects = [[str(folder) for folder in (root, *folders)] for root, folders in tuple(_projects)]
    return list(_declared), list(_guessed_from), projects


def take_over(given: Handover) -> None:
    """Register the secrets that another process's `handover` returned."""
    for value in given[0]:
        add(value)
    for variables in given[1]:
        add_from(variables)
    for root, *folders in given[2]:
        add_project(Path(root), map(Path, folders))


def is_secret(value: str) -> bool:
    """Whether it was declared. Another process guesses the others by itself."""
    return value in _declared


def fresh() -> str:
    """A new random secret, already registered."""
    value = os.urandom(16).hex()
    add(value)
    return value


@cache
def _the_index() -> "Index":
    from tiercel.core.masking.index import Index

    return Index()


def _known() -> "Index":
    while _unread:
        with _reading:
            for source, in_names in _unread[:1]:
                _the_index().learn(source(), in_names=in_names)
                del _unread[0]  # only now, so that other threads wait for it
    return _the_index()


def _replaced(data: bytes, spans: list[tuple[int, int]], by: Callable[[str], str] | None = None) -> bytes:
    """Spans that overlap get one replacement."""
    if not spans:
        return data
    merged: list[list[int]] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end])
    parts, done = [], 0
    for start, end in merged:
        parts += [data[done:start], (by(_text(data[start:end])) if by else MASK).encode()]
        done = end
    return b"".join([*parts, data[done:]])


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")


def _text(data: bytes) -> str:
    return data.decode("utf-8", "replace")


@cache
def _shape_finder() -> Callable[[bytes], Iterable[tuple[int, int]]]:
    from tiercel.core.masking.shapes import credentials_in

    return credentials_in


def _mask_utf8(data: bytes) -> bytes:
    return _replaced(data, [*_known().every_trace(data), *_shape_finder()(data)])


def _in_any_encoding(data: bytes, hide: Callable[[bytes], bytes]) -> bytes:
    if b"\0" in data:
        from tiercel.core.masking import utf16

        data = utf16.rewritten(data, hide)
    return hide(data) if data else data


def mask_bytes(data: bytes) -> bytes:
    """Mask text in UTF-8 or UTF-16."""
    return _in_any_encoding(data, _mask_utf8)


def mask(text: str) -> str:
    """The text without secrets or parts of them, and without lone surrogates, which no file can hold."""
    return _text(mask_bytes(_bytes(text))) if text else text


def without(text: str, index: "Index") -> str:
    """The text without the values of another index."""
    return _text(_replaced(data := _bytes(text), index.every_trace(data)))


@cache
def tagged(secret: str) -> str:
    """A mask that tells secrets apart. Its tag is short and slow to compute, so it gives none away."""
    from hashlib import pbkdf2_hmac

    return MASK + pbkdf2_hmac("sha256", _bytes(secret), b"tiercel", 20_000, 3).hex()


def mask_name(text: str) -> str:
    """Mask what identifies something from run to run, such as a test's id. Distinct names stay distinct."""
    data = _bytes(text)
    spans = [span for span, one in _known().whole(data) if one.in_names and one.is_certain(data, *span)]
    return _text(_replaced(data, spans, tagged))


def mask_stored(text: str, *, tags: bool = False, by_shape: bool = True) -> str:
    """Mask what will be compared, judged or committed. `by_shape` adds credentials that are not known."""
    from tiercel.core.masking.words import is_ordinary

    def is_declared(secret: "Secret") -> bool:
        return secret.value in _declared and len(secret.value) >= _SHORTEST_STORED and not secret.stock

    def is_unknown(credential: str) -> bool:
        return MASK not in credential and not is_ordinary(credential.split()[-1].strip("<>[]{}$"))

    def hide(data: bytes) -> bytes:
        by = tagged if tags else None
        known = _known().whole(data)
        data = _replaced(data, [at for at, one in known if is_declared(one) or one.is_certain(data, *at)], by)
        shaped = _shape_finder()(data) if by_shape else ()
        return _replaced(data, [at for at in shaped if is_unknown(_text(data[slice(*at)]))], by)

    return _text(_in_any_encoding(_bytes(text), hide))


def mask_data(data: Any, masker: Callable[[str], str] = mask) -> Any:
    """A copy of JSON-like data with every string masked."""
    if isinstance(data, str):
        return masker(data)
    if isinstance(data, list | tuple):
        return [mask_data(item, masker) for item in data]
    if isinstance(data, Mapping):
        return {
            _mask_key(key, masker): MASK if _is_authorization(key, value) else mask_data(value, masker)
            for key, value in data.items()
        }
    return data


def _mask_key(key: object, masker: Callable[[str], str]) -> object:
    """A field called "password" keeps its name where that is also somebody's password."""
    if not isinstance(key, str) or (masked := masker(key)) == key:
        return key
    from tiercel.core.masking.words import is_stock

    return key if is_stock(key) else masked


def _is_authorization(key: object, value: object) -> bool:
    return isinstance(key, str) and isinstance(value, str) and key.lower().endswith("authorization")


class StreamMasker:
    """Masks a stream whose reads may split a secret, by holding back the unfinished line."""

    def __init__(self) -> None:
        self._held = b""
        self._after_gap = False

    def skip(self) -> int:
        """Part of the stream is left out here. Returns how many held bytes go with it."""
        held, self._held, self._after_gap = self._held, b"", True
        return len(held)

    def feed(self, chunk: bytes) -> bytes:
        """Take the next chunk, and return the masked text that is safe to write now."""
        if self._after_gap:  # its first word may be the end of a secret
            chunk, self._after_gap = re.sub(rb"\A\S{1,1024}", b"", chunk), False
        data = self._held + chunk
        cut = data.rfind(b"\n") + 1
        longest = 2 * _known().longest  # in UTF-16
        if len(data) - cut <= _LONGEST_HELD_LINE + longest:
            self._held = data[cut:]
            return mask_bytes(data[:cut])
        # Masking twice is harmless, so the end of an endless line is masked again with what follows it.
        data = mask_bytes(data)
        cut = max(0, len(data) - longest - 1024)
        self._held = data[cut:]
        return data[:cut]

    def flush(self) -> bytes:
        """At the end of the stream, return what was held back, masked."""
        data, self._held = self._held, b""
        return mask_bytes(data)

    def peek(self) -> bytes:
        """What is held back, masked. It stays held."""
        return mask_bytes(self._held)


def mask_file(path: str) -> None:
    """Mask a text file in place. A binary one, such as an image, would be damaged, and is left alone."""
    import filecmp
    import shutil

    from tiercel.core.masking.utf16 import is_text

    draft = Path(path).with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with open(path, "rb") as file:
            if not is_text(file.peek()):
                return
            with draft.open("wb") as masked:
                shutil.copymode(path, draft)
                masker = StreamMasker()
                masked.writelines(map(masker.feed, iter(lambda: file.read(_LONGEST_HELD_LINE), b"")))
                masked.write(masker.flush())
        if not filecmp.cmp(path, draft, shallow=False):
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


add_from(os.environ, in_names=True)
