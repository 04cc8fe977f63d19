"""Ids that differ only in spelling: #saveBtn, #save-btn and #save_btn."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from itertools import accumulate

from tiercel.ui.healing.elements import name_words

_TOKEN = re.compile(r"""\[\s*id\s*=\s*(["']?)([\w-]+)\1\s*\]|\[(?:"[^"]*"|'[^']*'|[^]])*+\]?|#([\w-]+)""")
_SEPARATORS = re.compile(r"(?<!\d)[-_]+|[-_]+(?!\d)")
"""Separators between digits are kept: row-1-12 is not row-11-2."""
_MINUS = re.compile(r"(?<=[-_])-(?=\d)")


def _bare(id: str) -> str:
    return _SEPARATORS.sub("", _MINUS.sub("\N{MINUS SIGN}", id)).replace("_", "-").casefold()


def _have_the_same_words(one: str, other: str) -> bool:
    """Either may run words together, but now-here is not no-where."""
    ours, theirs = (set(accumulate(map(len, name_words(id)))) for id in (one, other))
    return ours <= theirs or theirs <= ours


def ids_in(selector: str) -> list[str]:
    """The ids that a selector requires."""
    if ":not(" in selector.lower() or "\\" in selector:
        return []
    return [id for token in _TOKEN.finditer(selector) if (id := token[2] or token[3])]


def respellings(id: str, ids: Collection[str]) -> list[str]:
    """The ids that differ from this one only in spelling. A duplicated id appears twice."""
    return [one for one in ids if _bare(one) == _bare(id) and _have_the_same_words(one, id)]


def respelt(selector: str, ids: Collection[str]) -> str | None:
    """The selector with each missing id replaced, if each has exactly one respelling."""
    missing = {id: respellings(id, ids) for id in ids_in(selector) if id not in ids}
    if not missing or any(len(found) != 1 for found in missing.values()):
        return None

    def replace(token: re.Match[str]) -> str:
        id = token[2] or token[3]
        return missing[id][0].join(token[0].rsplit(id, 1)) if id in missing else token[0]

    return _TOKEN.sub(replace, selector)


def nearest(selector: str, ids: Collection[str]) -> list[str]:
    """The ids most similar to the selector's missing ones, for a message."""
    missing = [id for id in ids_in(selector) if id not in ids]
    return [one for id in missing for one in respellings(id, ids) or get_close_matches(id, set(ids))][:5]
