"""Reads what went wrong from a request and its response."""

import json
import re
from contextlib import suppress
from html import unescape
from typing import Any

from tiercel.ui.state.network import Request

_REASON_KEYS = ("errors", "error", "error_description", "message", "detail", "title", "reason")
_TITLE = re.compile(r"(?i)<title>([^<]*)</title>")
_MARKUP = re.compile(r"(?is)<(script|style)\b.*?(?:</\1>|$)|<[^<>]*>")


def _words(html: str) -> str:
    return " ".join(unescape(html).split())


def _text(data: bytes | None) -> str | None:
    return None if not data or b"\0" in data[:1000] else data.decode(errors="replace")


def _parsed(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return None


def _carries_errors(data: Any) -> bool:
    """As in GraphQL, JSON-RPC and many a home-made API. Either may answer a batch with a list."""
    return any(
        one.get("errors") or one.get("error") or one.get("ok") is False or one.get("success") is False
        for one in (data if isinstance(data, list) else [data])
        if isinstance(one, dict)
    )


def failed_body(request: Request) -> str | None:
    """The response's text if it reports a failure, by its status or in its JSON. A page loses its markup."""
    if not (request.response and (text := _text(request._kept))):
        return None
    if request.response.status < 400:
        return text if _carries_errors(_parsed(text)) else None
    if "html" in request.response.headers.get("content-type", "") and text.lstrip().startswith("<"):
        title = _words(found[1]) if (found := _TITLE.search(text)) else ""
        lines = [*filter(None, map(_words, _MARKUP.sub(" ", _TITLE.sub("", text, 1)).splitlines()))]
        return "\n".join(lines if title in " ".join(lines) else [title, *lines])
    return text


def sent_body(request: Request) -> str | None:
    """What was sent, if it is JSON or a form. Only in those can credentials be told by their keys."""
    text = _text(request._body)
    is_form = "x-www-form-urlencoded" in request.headers.get("content-type", "")
    return text if text and (is_form or isinstance(_parsed(text), dict | list)) else None


def has_failed(request: Request, body: str | None) -> bool:
    """Whether a reader should look at it. The browser asks for an icon by itself."""
    is_bad = (request.status or 0) >= 400 or (request.failure and not request.cancelled) or body
    return bool(is_bad) and not request.url.endswith("/favicon.ico")


def reason(body: str) -> str:
    """A masked body on one line, with the telling keys of its JSON first."""
    if isinstance(data := _parsed(body), dict):
        body = json.dumps({key: data[key] for key in _REASON_KEYS if key in data} | data, ensure_ascii=False)
    return " ".join(body.split())
