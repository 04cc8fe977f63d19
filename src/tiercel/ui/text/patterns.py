"""Text and URL patterns."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from tiercel.ui.text import regexes

Text = str | re.Pattern[str]
UrlPattern = Text | Callable[[Any], object]

_POSSIBLE_GLOB = re.compile(r"/|[^/]*(?:\*\*|://)|(?:about|blob|data):")
_ENCODED_BY_THE_BROWSER = re.compile(r"(?:%[89A-F][0-9A-F]|%20)+", re.IGNORECASE)
_GLOB = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}


def squeeze(text: str) -> str:
    """Normalize whitespace, as the page's `squeeze` does."""
    return " ".join(text.replace("\u200b", "").replace("\u00ad", "").split())


def show(text: object) -> str:
    """Text, a pattern, a function or a list of them, for a message."""
    if isinstance(text, re.Pattern):
        return f"/{text.pattern}/"
    if isinstance(text, list | tuple):
        return f"[{', '.join(map(show, text))}]"
    if text is None or isinstance(text, str | bool):
        return json.dumps(text, ensure_ascii=False)
    return getattr(text, "__name__", str(text))


def for_page(text: Text, exact: bool) -> dict[str, object]:
    """A text matcher for `js/world/query.js`."""
    if isinstance(text, str):
        return {"text": text, "exact": exact}
    if not isinstance(text, re.Pattern):
        raise TypeError(f"Expected text or a compiled pattern, not {text!r}.")
    return regexes.for_page(text)


@lru_cache(maxsize=256)
def _compile_glob(glob: str) -> re.Pattern[str]:
    def translate(found: re.Match[str]) -> str:
        if found[1]:
            return f"(?:{'|'.join(map(re.escape, found[1].split(',')))})"
        return _GLOB.get(found[0]) or re.escape(found[0])

    return re.compile(re.sub(r"\{([^{}]*,[^{}]*)\}|\*\*/?|.", translate, glob))


def check_url(pattern: UrlPattern) -> None:
    """Reject a glob that no URL can match: a stub would be skipped, and a negation would always pass."""
    if isinstance(pattern, str) and not _POSSIBLE_GLOB.match(pattern):
        raise ValueError(
            f'"{pattern}" cannot match any URL. Start it with "/" for a path, with "**/", or with "http://".'
        )


def as_written(url: str) -> str:
    """The URL with spaces and non-ASCII characters decoded. An encoded "/" or "?" stays encoded."""
    return _ENCODED_BY_THE_BROWSER.sub(lambda found: unquote(found[0]), url)


def url_matches(pattern: Text, url: str) -> bool:
    """A regular expression may match anywhere. A glob must match the whole URL, or its whole path if it
    starts with "/"; one with no "?" ignores the query."""
    return any(_matches(pattern, one) for one in {url, as_written(url)})


def _matches(pattern: Text, url: str) -> bool:
    if isinstance(pattern, re.Pattern):
        return bool(pattern.search(url))
    whole = re.sub(r"^[^/?#]*//[^/?#]*", "", url) if pattern.startswith("/") else url
    bare = whole.partition("#")[0].partition("?")[0]
    return any(_compile_glob(pattern).fullmatch(one) for one in (whole, bare, bare.removesuffix("/")))
