"""Puts the content, the style and the script into one file."""

import base64
import hashlib
from pathlib import Path

import msgspec

from tiercel.core.javascript import bundle
from tiercel.report.html.attachments import Attachments
from tiercel.report.html.content import Content

FOLDER = Path(__file__).with_name("page")
_STYLES = ("base", "overview", "evidence")


def _script() -> str:
    return '"use strict"; {' + bundle(FOLDER / "main.js") + "}"


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _data(name: str, value: object) -> bytes:
    """With no "<", nothing in it can end the element."""
    encoded = msgspec.json.encode(value).replace(b"<", b"\\u003c")
    return b'<script type="application/json" id="%s">%s</script>\n' % (name.encode(), encoded)


def document(content: Content, files: Attachments) -> bytes:
    """The whole HTML file."""
    style, code = "".join((FOLDER / f"{name}.css").read_text("utf-8") for name in _STYLES), _script()
    policy = (
        f"default-src 'none'; script-src {_digest(code)}; style-src {_digest(style)}; img-src data:; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    head = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tiercel: {content.verdict}</title>
<link rel="icon" href="data:,">
<style>{style}</style>
<body>
<noscript>Verdict: {content.verdict}. The rest of this report needs JavaScript.</noscript>
"""
    # The files come last, so the page works while they load. Each is parsed only when somebody looks at it.
    attached = (_data(f"file-{number}", file) for number, file in enumerate(files.all))
    return b"".join(
        [head.encode(), _data("report", content), f"<script>{code}</script>\n".encode(), *attached]
    )
