"""Turns heals into a patch of the tests. Only string literals are changed."""

import ast
import codecs
import difflib
import io
import linecache
import re
import tokenize
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from zlib import crc32

from msgspec import Struct

from tiercel.core.files import MIB
from tiercel.core.secrets import MASK
from tiercel.ui.healing.heals import Heal

_LARGEST = 2 * MIB
_Span = tuple[int, int, int]
"""A zero-based line, and the start and end columns in UTF-8 bytes."""


class Patch(Struct, frozen=True):
    """The change to one file."""

    path: Path
    before: bytes
    after: bytes
    done: tuple[Heal, ...] = ()
    left: tuple[tuple[Heal, str], ...] = ()
    """The heals that must be applied by hand, each with the reason."""
    notes: tuple[str, ...] = ()

    def diff(self, name: str) -> str:
        """The change as a unified diff."""
        before, after = (
            [line.decode("utf-8", "replace") for line in data.splitlines(keepends=True)]
            for data in (self.before, self.after)
        )
        lines = difflib.unified_diff(before, after, f"a/{name}", f"b/{name}")
        return "".join(one if one[-1] == "\n" else f"{one}\n\\ No newline at end of file\n" for one in lines)


def _checksums(lines: Iterable[str]) -> Iterator[str]:
    function = ""
    for line in map(str.strip, lines):
        function = found[0] if (found := re.match(r"(?:async )?def \w+", line)) else function
        yield f"{crc32(f'{function} {line}'.encode('utf-8', 'replace')):08x}"


@lru_cache(maxsize=16)
def _loaded_checksums(file: str) -> list[str]:
    return list(_checksums(linecache.getlines(file)))


def checksum_of(file: str, line: int) -> str:
    """A checksum of a running line and the name of its function."""
    return "".join(_loaded_checksums(file)[line - 1 : line])


class _Source:
    """A file's string literals, and the arguments of its calls."""

    def __init__(self, tree: ast.AST, lines: Iterable[str]) -> None:
        self._lines: dict[str, list[int]] = defaultdict(list)
        for number, checksum in enumerate(_checksums(lines), 1):
            self._lines[checksum].append(number)
        nodes = list(ast.walk(tree))
        parts = {part for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
        self.strings: dict[str, list[ast.Constant]] = defaultdict(list)
        self._calls: dict[int | None, list[ast.Call]] = defaultdict(list)
        """By the line that names the method, which is the line that Python gives for a call."""
        for node in nodes:
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in parts:
                self.strings[node.value].append(node)
            elif isinstance(node, ast.Call):
                self._calls[node.func.end_lineno].append(node)

    def _arguments(self, line: int, value: str) -> list[ast.Constant]:
        given = (
            one for call in self._calls[line] for one in (*call.args[:1], *(it.value for it in call.keywords))
        )
        return [one for one in given if isinstance(one, ast.Constant) and one.value == value]

    def _passes_a_variable(self, line: int) -> bool:
        firsts = (call.args[0] for call in self._calls[line] if call.args)
        return any(not isinstance(one, ast.Constant | ast.Call) for one in firsts)

    def locate(self, heal: Heal) -> list[ast.Constant] | str:
        """The literals to change, which are none if that was already done, or why they cannot be
        identified."""
        if MASK in heal.old or MASK in heal.new:
            return "a part of the selector is masked as a secret"
        lines = self._lines[heal.source] if heal.source else [heal.line]
        if heal.line not in lines and len(lines) != 1:
            is_done = self.strings[heal.new] or not self.strings[heal.old]
            return [] if is_done else "the line has changed since the test ran"
        line = heal.line if heal.line in lines else lines[0]
        found = self._arguments(line, heal.old)
        if not found and not self._arguments(line, heal.new):
            found = self.strings[heal.old]  # a constant, or a helper's argument
            may_be_a_check_of_absence = len(found) == 1 and not self._passes_a_variable(line)
            if self.strings[heal.new] and (not found or may_be_a_check_of_absence):
                return []
            if len(found) != 1:
                return "the file has it in several places" if found else "it is not a string literal"
        is_split = any(one.lineno != one.end_lineno for one in found)
        return "it is written over several lines" if is_split else found


def _quoted(text: str, like: bytes) -> bytes:
    quote = like[-1:].decode()
    is_plain = repr(text)[1:-1] == text and quote not in text
    return (f"{quote}{text}{quote}" if is_plain else repr(text)).encode()


def patch_for(root: Path, name: str, heals: Sequence[Heal]) -> Patch:
    """The patch that applies these heals to one file. It writes nothing."""
    path, before = root / name, b""

    def unchanged(why: str) -> Patch:
        return Patch(path, before, before, left=tuple((one, why) for one in heals))

    if not path.resolve().is_relative_to(root.resolve()) or "site-packages" in Path(name).parts:
        return unchanged("the file is outside the project")
    try:
        if path.stat().st_size > _LARGEST:
            raise ValueError(f"it is larger than the limit of {_LARGEST // MIB} MiB")
        before = path.read_bytes()
        encoding = tokenize.detect_encoding(io.BytesIO(before).readline)[0]
        tree, text = ast.parse(before), before.decode(encoding)
        if text.encode(encoding) != before:
            raise ValueError(f"saving it as {encoding} would change other lines")
        lines = text.encode().splitlines(keepends=True)
        source = _Source(tree, map(bytes.decode, lines))
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return unchanged(f"it cannot be read: {error}")
    wanted: dict[_Span, list[Heal]] = {}
    left = []
    for heal in heals:
        if isinstance(found := source.locate(heal), str):
            left.append((heal, found))
            continue
        for one in found:
            wanted.setdefault((one.lineno - 1, one.col_offset, one.end_col_offset or 0), []).append(heal)
    done: list[Heal] = []
    for (row, start, end), claims in sorted(wanted.items(), reverse=True):
        if len({one.new for one in claims}) > 1:
            left += [(one, "it healed to different selectors") for one in claims]
            continue
        lines[row] = lines[row][:start] + _quoted(claims[0].new, lines[row][start:end]) + lines[row][end:]
        done[:0] = claims
    notes = [
        f"line {one.lineno} also has {old}, which did not heal there. A check of absence passes on it."
        for old in dict.fromkeys(heal.old for heal in done)
        for one in source.strings[old]
        if (one.lineno - 1, one.col_offset, one.end_col_offset) not in wanted
    ]
    after = codecs.encode(b"".join(lines).decode(), encoding, "backslashreplace")
    try:
        ast.parse(after)
    except SyntaxError:  # quotes inside an f-string, before Python 3.12
        return unchanged("the patch would not be valid Python")
    return Patch(path, before, after, tuple(done), tuple(left), tuple(notes))
