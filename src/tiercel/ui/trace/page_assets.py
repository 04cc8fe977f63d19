"""The style sheets, images and fonts of captured pages, from what the browser already has."""

import base64
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from urllib.parse import unquote_to_bytes, urljoin

from tiercel.core.errors import Unproven
from tiercel.core.waiting import Deadline
from tiercel.ui.backend.page import Page
from tiercel.ui.backend.recording import records
from tiercel.ui.errors import UiError
from tiercel.ui.state.current_test import CurrentTest

MOST_BYTES, LARGEST = 3 << 20, 1 << 20
"""As data URLs."""
_MOST_SAVED = 16 << 20
_SECONDS = 3.0
_DEEPEST_IMPORT = 5
_STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_URL = rf"""url\(\s*(?:{_STRING}|[^"'()\s]*)\s*\)"""
_TOKEN = re.compile(
    rf"/\*.*?(?:\*/|\Z)|@import\s*(?P<sheet>{_URL}|{_STRING})(?P<when>[^;]*);?|(?P<url>{_URL})|\\.|{_STRING}",
    re.DOTALL | re.IGNORECASE,
)
_CONDITIONS = re.compile(
    r"\s*(layer(?:\((.*?)\))?)?\s*(?:supports(\((?:[^()]|\([^()]*\))*\)))?(.*)", re.DOTALL
)
_SIGNATURES = {b"\x89PNG": "image/png", b"\xff\xd8": "image/jpeg", b"GIF8": "image/gif", b"wOF": "font/woff"}


def absolute(base: str, url: str) -> str:
    """The URL that a page at `base` means, or "" if it is none."""
    try:
        return url.strip() and urljoin(base, url.strip())
    except ValueError:
        return ""


def _address(token: str) -> str:
    inner = token[4:-1].strip() if token[0] in "uU" else token
    return re.sub(r"\\([^0-9a-fA-F])", r"\1", inner[1:-1] if inner[:1] in ("'", '"') else inner)


def _ask(pages: Sequence[Page], url: str, deadline: Deadline) -> bytes | None:
    for page in pages:
        if not deadline.expired and (body := page.resource(url, deadline.remaining)):
            return body
        # A browser drops a font's file once it has decoded it, but still has the response.
        loads = [one for one in page.test.traffic.requests.copy() if one.url == url and one.status == 200]
        for request in reversed(loads[-3:]):
            with suppress(UiError, Unproven):
                if request.finished and request._page is page and not deadline.expired:
                    return request._response_body()
    return None


def save_resources(test: CurrentTest, pages: Sequence[Page]) -> None:
    """Read what the test has loaded, styles first, while its windows are there."""
    saved, deadline = records(test).resources, Deadline(_SECONDS)
    room, requests = (
        _MOST_SAVED - sum(len(one or b"") for one in saved.values()),
        test.traffic.requests.copy(),
    )
    for kind in ("stylesheet", "font", "image") if pages else ():
        for url in (one.url for one in reversed(requests) if one.resource_type == kind):
            if url not in saved and room > 0 and not url.startswith("data:"):
                saved[url] = _ask(pages, url, deadline)
                room -= len(saved[url] or b"")


class Assets:
    """`all` holds data URLs. Styles name them as `url(asset:3)`, so masking an address breaks no link."""

    def __init__(
        self, pages: Sequence[Page], saved: Mapping[str, bytes | None], mask: Callable[[str], str]
    ) -> None:
        self.all: list[str] = []
        self.too_large = 0
        self.lost_sheets: set[str] = set()
        self._pages, self._mask, self._deadline = pages, mask, Deadline(_SECONDS)
        self._room = MOST_BYTES
        self._numbers: dict[str, int | None] = {}
        self._bodies: dict[str, bytes | None] = {url: body for url, body in saved.items() if body}
        self._styles: dict[tuple[str, str], str] = {}

    def body(self, url: str) -> bytes | None:
        """What is at the URL, not yet masked."""
        if (url := url if url.startswith("data:") else url.partition("#")[0]) not in self._bodies:
            self._bodies[url] = self._read(url) if url else None
        return self._bodies[url]

    def _read(self, url: str) -> bytes | None:
        if url.startswith("data:"):
            kind, _, data = url.partition(",")
            with suppress(ValueError):
                body = unquote_to_bytes(data)
                return base64.b64decode(body + b"==") if kind.endswith(";base64") else body
            return None
        return _ask(self._pages, url, self._deadline)

    def number(self, url: str) -> int | None:
        """The index of an image or a font, unless it is lost or there is no room."""
        if url not in self._numbers:
            self._numbers[url] = self._add(body) if (body := self.body(url)) else None
        return self._numbers[url]

    def _add(self, body: bytes) -> int | None:
        kind = next((kind for start, kind in _SIGNATURES.items() if body.startswith(start)), "image/png")
        if b"\0" not in body[:200] and body.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
            if b"<svg" not in body[:4000] or b"<html" in body[:4000]:
                return None
            kind, body = "image/svg+xml", self._mask(body.decode(errors="replace")).encode()
        elif b"\0" not in body[:1000] and kind == "image/png":  # some other text, which nothing would mask
            return None
        if (size := len(body) * 4 // 3 + 40) > min(LARGEST, self._room):
            self.too_large += 1
            return None
        self._room -= size
        self.all.append(f"data:{kind};base64,{base64.b64encode(body).decode()}")
        return len(self.all) - 1

    def sheet(self, url: str, depth: int = 0) -> str:
        """The style sheet at a URL, as `style` gives it."""
        if (body := self.body(url)) is None:
            self.lost_sheets.add(url)
        return self.style((body or b"").decode("utf-8-sig", "replace"), url, depth)

    def style(self, css: str, base: str, depth: int = 0) -> str:
        """CSS with its imports written out, and with no address and no comment."""

        def replace(found: re.Match[str]) -> str:
            if found["sheet"] and depth < _DEEPEST_IMPORT:
                text = self.sheet(absolute(base, _address(found["sheet"])), depth + 1)
                conditions = _CONDITIONS.match(found["when"])
                assert conditions
                is_layer, layer, supports, media = conditions.groups()
                text = f"@layer {layer or ''}{{{text}}}" if is_layer else text
                text = f"@supports {supports}{{{text}}}" if supports else text
                return f"@media {media}{{{text}}}" if media.strip() else text
            if found["url"] and not (address := _address(found["url"])).startswith("#"):
                number = self.number(absolute(base, address))
                return "url(data:,)" if number is None else f"url(asset:{number})"
            return "" if found["sheet"] or found[0].startswith("/*") else found[0]

        if (css, base) not in self._styles:
            self._styles[css, base] = _TOKEN.sub(replace, css)
        return self._styles[css, base]
