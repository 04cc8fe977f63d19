"""Finds known secrets, whole or in part, in time that does not grow with their number.

Test runners shorten, diff, colour and wrap what they print, each in its own way. So any 8 bytes of a
secret are masked wherever they stand, and 4 beside a cut.
"""

import re
from base64 import b64encode, urlsafe_b64encode
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import compress, count
from json import dumps

from tiercel.core.masking.escapes import EscapedForms, encode, occurrences
from tiercel.core.masking.shapes import Span
from tiercel.core.masking.words import is_ordinary, is_phrase, is_stock, is_word

_PIECE = 8
_GRAM = 4
"""Text is sampled as aligned words of this size. Every piece holds one, wherever it lies."""
_LONGEST_END = 64
_ROOM_FOR_PARTS = 1 << 16
"""Characters, of all secrets together. Further ones are found only whole."""
_WRAPPED = rb"[A-Za-z0-9+/_-]{32}"
_CUTS = (
    (b"...", rb"\.\.\.(?:<truncated>|[\[(<]?\d+ more \w+[\])>]?)?\.*"),
    ("…".encode(), "…".encode()),
    (b" chars]", rb"\[\d+ chars\]"),
    # pytest's diffs skip what both sides share. A stream may bring the line that says so on its own.
    (b"E  ", rb"E {1,20}[-+] "),
    (b"E  ", rb"E {1,20}[-+] [^\n]*()"),
    (b"identical leading", rb"(?m)^ *[-+] "),
    (b"identical trailing", rb"(?m)\r?$"),
    (b"\n", rb"\n(?:(?<=%s\n)|(?<=%s\r\n))[ \t]*" % (_WRAPPED, _WRAPPED)),
    (b"\\n", rb"\\n(?<=%s\\n)" % _WRAPPED),
)
"""Where text was left out or wrapped. Each pattern follows something that a text must hold to need it."""


class Secret:
    """One value, in all the forms in which it counts as whole."""

    def __init__(self, value: str) -> None:
        self.value = value
        self.in_names = False
        self.stock = is_stock(value)
        self._ordinary, self._phrase = is_ordinary(value), is_phrase(value)
        self.escaped = EscapedForms(value)
        self.encoded = _base64_forms(encode(value))

    def is_certain(self, data: bytes, start: int, end: int) -> bool:
        """Whether this occurrence cannot be an ordinary word, or a part of a name."""
        return not (self._ordinary or (self._phrase and _is_inside_a_name(data, start, end)))

    def find(self, data: bytes) -> Iterator[Span]:
        """Where the whole value occurs: plain, escaped or in Base64."""
        for start, end in self.escaped.find(data):
            # `postgres` is no password in `test_postgres_url`, nor `password` in `passwords`.
            if not (self.stock and _is_inside_a_name(data, start, end)):
                yield start, end
        for form in self.encoded:
            yield from occurrences(form, data)


class Index:
    """It only grows, so one thread may add while others search."""

    def __init__(self) -> None:
        self.longest = 0
        """The most bytes that a form of any secret takes."""
        self._room = _ROOM_FOR_PARTS
        self._secrets: dict[str, Secret] = {}
        self._by_gram: dict[int, list[Secret]] = defaultdict(list)
        self._unsampled: list[Secret] = []
        """Those that escaping can change beyond recognition, so that every text is searched for them."""
        self._pieces: set[bytes] = set()
        self._grams: set[int] = set()
        self._starts: dict[bytes, set[bytes]] = defaultdict(set)
        """The ways in which a secret starts, by their last 4 bytes. `_ends` is its mirror image."""
        self._ends: dict[bytes, set[bytes]] = defaultdict(set)

    def learn(self, values: Iterable[str], *, in_names: bool) -> None:
        """Add secrets. With `in_names`, they are masked in ids and paths too."""
        for value in values:
            # Streams are masked line by line, so each line of a key file is a secret of its own.
            lines = {line for line in map(str.strip, value.splitlines()) if len(line) >= _PIECE}
            for new in {*lines, value.strip()} - {""}:
                (self._secrets.get(new) or self._add(new)).in_names |= in_names

    def _add(self, value: str) -> Secret:
        secret = self._secrets[value] = Secret(value)
        self.longest = max(self.longest, secret.escaped.longest, *map(len, secret.encoded))
        samples = [form[1 - _PIECE :] for form in (secret.escaped.anchor, *secret.encoded)]
        if min(map(len, samples)) < _PIECE - 1:
            self._unsampled.append(secret)
        else:
            for gram in set().union(*map(_all_grams, samples)):
                self._by_gram[gram].append(secret)
                self._grams.add(gram)
        if not secret.stock and len(value) <= self._room:
            self._room -= len(value)
            for form in _as_shown(value):
                self._add_parts(form, _telling_pieces(form))
            for form in secret.encoded:
                self._add_parts(form, {form[at : at + _PIECE] for at in range(len(form) - _PIECE + 1)})
        return secret

    def _add_parts(self, form: bytes, pieces: set[bytes]) -> None:
        pieces = {piece for piece in pieces if piece.strip(piece[:1])}
        self._pieces |= pieces
        row = b"".join(pieces)
        for start in range(_PIECE - _GRAM + 1):
            self._grams.update(_sampled(row[start:])[:: _PIECE // _GRAM])
        for size in range(_GRAM, min(len(form), _LONGEST_END) + 1):
            self._starts[form[size - _GRAM : size]] |= {form[:size]}
            self._ends[form[-size:][:_GRAM]] |= {form[-size:]}

    def whole(self, data: bytes) -> Iterator[tuple[Span, Secret]]:
        """Each occurrence of a whole secret, and which secret it is."""
        return self._whole(data, self._grams.intersection(_sampled(data)))

    def _whole(self, data: bytes, seen: set[int]) -> Iterator[tuple[Span, Secret]]:
        likely = {secret for gram in seen for secret in self._by_gram.get(gram, ())}
        return ((span, secret) for secret in (*self._unsampled, *likely) for span in secret.find(data))

    def every_trace(self, data: bytes) -> list[Span]:
        """Whole secrets, pieces of them, and the ends that remain at a cut."""
        if not self.longest:
            return []
        sampled = _sampled(data)
        seen = self._grams.intersection(sampled)
        spans = [span for span, _ in self._whole(data, seen)]
        for at in compress(count(0, _GRAM), map(seen.__contains__, sampled)) if seen else ():
            starts = [
                one for one in range(max(0, at - _GRAM), at + 1) if data[one : one + _PIECE] in self._pieces
            ]
            if starts:
                spans.append((starts[0], starts[-1] + _PIECE))
        for sign, pattern in _CUTS:
            for cut in re.finditer(pattern, data) if sign in data else ():
                spans += self._beside(data, *cut.span(cut.lastindex or 0))
        return spans

    def _beside(self, data: bytes, start: int, end: int) -> Iterator[Span]:
        # Beside a space, as in "Waiting... ", a short word is more likely prose than the end of a secret.
        is_prose = not (data[start - 1 : start].strip() and data[end : end + 1].strip())
        start -= data[start - 1 : start] == b"\r"
        for part in tuple(self._starts.get(data[start - _GRAM : start], ())):
            if data.endswith(part, 0, start) and not (is_prose and _is_short_word(part)):
                yield start - len(part), start
        for part in tuple(self._ends.get(data[end : end + _GRAM], ())):
            if data.startswith(part, end) and not (is_prose and _is_short_word(part)):
                yield end, end + len(part)


def _is_inside_a_name(data: bytes, start: int, end: int) -> bool:
    before = re.sub(rb"\\[nrt]$|\[[\d;]*m$|%\w\w$", b" ", data[max(0, start - 16) : start])  # escapes
    return bool(re.search(rb"[A-Za-z_]", before[-1:] + data[end : end + 1]))


def _is_short_word(part: bytes) -> bool:
    return len(part) < _PIECE and part.isalpha() and (part.islower() or part.istitle())


def _sampled(data: bytes) -> memoryview:
    return memoryview(data)[: len(data) - len(data) % _GRAM].cast("I")


def _all_grams(data: bytes) -> set[int]:
    return {gram for start in range(_GRAM) for gram in _sampled(data[start:])}


def _base64_forms(value: bytes) -> set[bytes]:
    """The characters that depend on the value alone, for each of its three places in a group of bytes."""
    return {
        encoder(b"\0" * before + value)[-(-before * 4 // 3) : (before + len(value)) * 4 // 3]
        for before in range(3)
        for encoder in (b64encode, urlsafe_b64encode)
        if len(value) >= 6
    }


def _as_shown(value: str) -> set[bytes]:
    """As Python and JSON quote it, which is how a test runner shows the values that it shortens."""
    forms = {value, dumps(value)[1:-1], dumps(value, ensure_ascii=False)[1:-1]}
    shown = {text for form in forms for text in (repr(form)[1:-1], repr(encode(form))[2:-1])}
    return set(map(encode, forms | shown | {text.replace("'", "\\'") for text in shown}))


def _telling_pieces(form: bytes) -> set[bytes]:
    """Not those that are mostly words, as in `django-insecure-...`: other text has them too."""

    def marks(run: re.Match[bytes]) -> bytes:
        with suppress(UnicodeError):
            if is_word(run[0].decode()):
                return b" " * len(run[0])
        return b"x" * len(run[0])

    generated = re.sub(rb"[A-Za-z0-9\x80-\xff]+", marks, form)
    places = range(len(form) - _PIECE + 1)
    return {form[at : at + _PIECE] for at in places if generated.count(b"x", at, at + _PIECE) >= _GRAM}
