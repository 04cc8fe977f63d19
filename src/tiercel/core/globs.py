"""The patterns of `inputs` and `outputs`.

Not pathspec: its import alone would cost a fifth of a cached run.
"""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

_WILD = r"[*?\[{]"
_TOKEN = r"(?<![^/])\*\*/|\*\*|\[!?[^\]/]+\]|\{[^{}]*,[^{}]*\}|."
_MEANINGS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def normalise(pattern: str) -> str:
    """The pattern without its "!", "./" and repeated slashes."""
    normal = posixpath.normpath(pattern.removeprefix("!"))
    return "**" if normal == "." else normal


def fixed_start(pattern: str) -> str:
    """The folders, or the whole path, before the first wildcard."""
    start, *wild = re.split(_WILD, normalise(pattern), maxsplit=1)
    return posixpath.dirname(start) if wild else start


def _translate(token: re.Match[str]) -> str:
    text = token[0]
    if text in _MEANINGS or len(text) == 1:
        return _MEANINGS.get(text) or re.escape(text)
    if text[0] == "{":
        return f"(?:{'|'.join(re.sub(_TOKEN, _translate, part) for part in text[1:-1].split(','))})"
    members = re.sub(r"[\\\[^&~|]", r"\\\g<0>", text[1:-1].removeprefix("!"))
    # A folder such as "[id]" is as likely as a set of characters.
    return f"(?:[{'^/' if text[1] == '!' else ''}{members}]|{re.escape(text)})"


@cache
def compile_pattern(pattern: str, anywhere: bool = False) -> re.Pattern[str]:
    """A pattern that matches a folder matches all that is in it."""
    body = re.sub(_TOKEN, _translate, normalise(pattern), flags=re.DOTALL)
    return re.compile(f"{'(?:.*/)?' if anywhere else ''}{body}(?:/|\\Z)", re.DOTALL)


def select(paths: Sequence[str], pattern: str, *, any_depth: bool = False) -> list[str]:
    """The matches among sorted paths. With `any_depth`, "*.py" matches in every folder, as in .gitignore."""
    if pattern.isascii():
        return _select(paths, pattern, any_depth)
    from unicodedata import normalize

    # On macOS, "é" as one character or as two names the same file, and a listing may give either.
    spellings = {pattern, normalize("NFC", pattern), normalize("NFD", pattern)}
    return sorted({path for one in spellings for path in _select(paths, one, any_depth)})


def _select(paths: Sequence[str], pattern: str, any_depth: bool) -> list[str]:
    normal = normalise(pattern)
    start = fixed_start(pattern)
    if normal in ("**", "**/*"):
        return list(paths)
    if normal == f"{start}/**":
        return list(paths[bisect_left(paths, f"{start}/") : bisect_left(paths, f"{start}0")])
    nearby = paths[bisect_left(paths, start) : bisect_left(paths, f"{start}0")] if start else paths
    anywhere = any_depth and not start and "/" not in pattern
    return list(filter(compile_pattern(pattern, anywhere).match, nearby))


def select_all(paths: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """The matches of several patterns, in which a leading "!" takes away from those before it."""
    found: set[str] = set()
    for pattern in patterns:
        change = found.difference_update if pattern.startswith("!") else found.update
        change(select(paths, pattern))
    return sorted(found)
