"""Translates a Python regular expression into an equivalent JavaScript one.

Untranslated, `\\w` would miss Chinese and `.` half of an emoji, and a check of absence would pass.
"""

import re
import unicodedata
from functools import partial

_FLAGS = {re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s"}
_WORD = r"\p{L}\p{N}_"
_EDGE = rf"(?<=[{_WORD}])(?![{_WORD}])|(?<![{_WORD}])(?=[{_WORD}])"
_UNICODE = {"w": f"[{_WORD}]", "W": f"[^{_WORD}]", "d": r"\p{Nd}", "D": r"\P{Nd}"}
_UNICODE |= {"b": f"(?:{_EDGE})", "B": f"(?!{_EDGE})"}
_END = r"(?![\s\S])"
"""With "$", Chromium misses a set that ends in an emoji."""
_ANCHORS = {r"\A": r"(?<![\s\S])", r"\Z": _END, r"\z": _END, "(?P<": "(?<"}
_ESCAPE = r"\\(?:N\{[^}]*\}|U\w{8}|u\w{4}|x\w{2}|0[0-7]{0,2}|[1-3][0-7]{2}|.)"
_MEMBER = re.compile(rf"({_ESCAPE}|.)(?:-({_ESCAPE}|.))?", re.DOTALL)
_TOKEN = re.compile(
    rf"\[(?P<negated>\^?+)(?P<members>\]?+(?:\\.|[^]])*+)\]|(?P<escape>{_ESCAPE})|\(\?P=(?P<group>\w+)\)"
    r"|(?P<silent>\(\?(?:#[^)]*|[aimsu]+)\))|\{(?=[\d,])(?P<least>\d*)(?P<most>,\d*)?\}|\(\?P<|[]{}$]",
    re.DOTALL,
)


def _literal(character: str) -> str:
    return f"\\u{{{ord(character):x}}}"


def _escape(escape: str, is_ascii: bool) -> str:
    letter, rest = escape[1], escape[2:]
    if letter in "Uux":
        return _literal(chr(int(rest, 16)))
    if letter == "N":
        return _literal(unicodedata.lookup(rest[1:-1]))
    if letter == "0" or rest:
        return _literal(chr(int(escape[1:], 8)))
    if letter in _UNICODE and not is_ascii:
        return _UNICODE[letter]
    is_special = letter.isascii() and letter.isalnum()
    return _ANCHORS.get(escape, escape) if is_special else _literal(letter)


def _member(member: str, is_ascii: bool) -> str:
    if len(member) == 1 or member == r"\b":
        return _literal("\b" if member[1:] else member)
    return _WORD if member == r"\w" and not is_ascii else _escape(member, is_ascii)


def _translate(token: re.Match[str], is_ascii: bool, is_multiline: bool) -> str:
    if token[0] == "$":
        return r"(?![^\n])" if is_multiline else _END
    if token["members"]:
        spans = (filter(None, span) for span in _MEMBER.findall(token["members"]))
        members = ("-".join(_member(end, is_ascii) for end in span) for span in spans)
        return f"[{token['negated']}{''.join(members)}]"
    if token["escape"]:
        return _escape(token["escape"], is_ascii)
    if token["group"]:
        return f"\\k<{token['group']}>"
    if token["least"] is not None:
        return f"{{{token['least'] or 0}{token['most'] or ''}}}"
    return "" if token["silent"] else _ANCHORS.get(token[0]) or _literal(token[0])


def for_page(pattern: re.Pattern[str]) -> dict[str, object]:
    """The JavaScript pattern and flags. The page rejects what has no equivalent, such as an atomic group."""
    if pattern.flags & re.VERBOSE:
        raise ValueError("A locator's pattern runs in the page, which has no re.VERBOSE.")
    is_ascii, is_multiline = bool(pattern.flags & re.ASCII), bool(pattern.flags & re.MULTILINE)
    source = _TOKEN.sub(partial(_translate, is_ascii=is_ascii, is_multiline=is_multiline), pattern.pattern)
    flags = "".join(letter for flag, letter in _FLAGS.items() if pattern.flags & flag)
    # Only "v" allows a set within a set, and older webviews lack it.
    return {"pattern": source, "flags": flags + ("v" if r"\W" in pattern.pattern else "u")}
