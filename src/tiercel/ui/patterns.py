"""Text and URL patterns. There is no I/O here."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from tiercel.core.secrets import mask
from tiercel.ui.connection import Wire

Text = str | re.Pattern[str]
UrlPattern = Text | Callable[[Any], object]

_FLAGS = {re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s"}
_PYTHON_ONLY = {r"\A": "^", r"\Z": "$", "(?P<": "(?<"}
_GLOB = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}


def squeeze(text: str) -> str:
    """As the page's `squeeze` does."""
    return " ".join(text.replace("\u200b", "").replace("\u00ad", "").split())


def shorten(text: str, length: int) -> str:
    """Masked first, or the cut could leave half of a secret that no longer looks like one."""
    text = mask(text) if len(text) > length else text
    return f"{text[:length]}…" if len(text) > length else text


def show(text: object) -> str:
    if isinstance(text, re.Pattern):
        return f"/{text.pattern}/"
    if isinstance(text, list | tuple):
        return f"[{', '.join(map(show, text))}]"
    return (
        json.dumps(text, ensure_ascii=False)
        if isinstance(text, str)
        else getattr(text, "__name__", str(text))
    )


def for_page(text: Text, exact: bool) -> Wire:
    if isinstance(text, str):
        return {"text": text, "exact": exact}
    if not isinstance(text, re.Pattern):
        raise TypeError(f"Expected text or a compiled pattern, not {text!r}.")
    if text.flags & re.VERBOSE:
        raise ValueError("A locator's pattern runs in the page, which has no re.VERBOSE.")
    source = re.sub(r"^\(\?[ims]+\)", "", text.pattern)
    source = re.sub(r"\\.|\(\?P<", lambda found: _PYTHON_ONLY.get(found[0], found[0]), source)
    return {
        "pattern": source,
        "flags": "".join(letter for flag, letter in _FLAGS.items() if text.flags & flag),
    }


@lru_cache(maxsize=256)
def _compile_glob(glob: str) -> re.Pattern[str]:
    def translate(found: re.Match[str]) -> str:
        if found[1]:
            return f"(?:{'|'.join(map(re.escape, found[1].split(',')))})"
        return _GLOB.get(found[0]) or re.escape(found[0])

    return re.compile(re.sub(r"\{([^{}]*,[^{}]*)\}|\*\*/?|.", translate, glob))


def url_matches(pattern: Text, url: str) -> bool:
    """A regular expression may match anywhere. A glob must match the whole URL, or its whole path if it
    starts with "/"; one with no "?" ignores the query."""
    if isinstance(pattern, re.Pattern):
        return bool(pattern.search(url))
    parts = urlsplit(url)
    whole = parts._replace(scheme="", netloc="").geturl() if pattern.startswith("/") else url
    bare = whole.partition("#")[0].partition("?")[0]
    return any(_compile_glob(pattern).fullmatch(one) for one in (whole, bare, bare.removesuffix("/")))
