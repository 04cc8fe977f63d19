"""Puts a masked report, its evidence and history, the style and the script into one file."""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import msgspec
from msgspec import Struct

from tiercel.core.fields import FAILED_ATTEMPTS, FailedAttempt
from tiercel.core.javascript import bundle
from tiercel.core.text import printable
from tiercel.core.verdicts import Check, LayerResult, Report, Verdict, has_patch
from tiercel.report import overview
from tiercel.report.html.attachments import Attachments
from tiercel.report.html.next_steps import next_steps
from tiercel.report.html.remedies import Remedies, layers_in, update_for
from tiercel.report.terminal import TROUBLED, notes_of

FOLDER = Path(__file__).with_name("page")
_FIRST_STYLES = ("base", "overview")
"""The other styles follow by name, and may override these."""
_LETTERS: dict[Verdict | None, str] = {None: "-"} | {verdict: verdict[0] for verdict in Verdict}
_AS_THEY_ARE = ("name", "verdict", "reason", "started", "seconds", "cached", "advisory")
_SIDES = ("old", "new", "expected")


class History(Struct, frozen=True):
    """The earlier runs of one layer."""

    runs: Sequence[tuple[float, Mapping[str, Verdict]]] = ()
    """Oldest first: when each began, and each test's verdict."""
    flips: Mapping[str, tuple[int, int]] = {}
    """For each flaky test: how often its verdict flipped, and in how many repeats on the same inputs."""


class ShownCheck(Struct, frozen=True, omit_defaults=True, gc=False):
    """A check as the page gets it. `files` are indexes of attachments."""

    id: str
    verdict: Verdict
    message: str = ""
    advisory: bool = False
    seconds: float = 0.0
    gates: tuple[str, ...] = ()
    files: tuple[int, ...] = ()
    extra: dict[str, Any] | None = None
    history: str = ""
    """A letter for each of the layer's `runs`: the first of its verdict, or "-"."""
    flips: tuple[int, int] | None = None
    kind: str | None = None
    """What it is counted and filtered as, unless that is its verdict."""
    accept: str = ""
    """The command that accepts its new screenshots or snapshots."""
    has_patch: bool = False


def _content(
    report: Report, title: str, files: Attachments, history: Mapping[str, History]
) -> dict[str, Any]:
    """Prepare a masked report for the page, and read its evidence into `files`."""
    owners: list[Check | LayerResult] = [*report.layers]
    owners += (check for layer in report.layers for check in layer.checks)
    failures = [owner for owner in owners if owner.verdict in TROUBLED]
    retried = [owner for owner in owners if owner.verdict not in TROUBLED and FAILED_ATTEMPTS.of(owner)]
    files.share_out([owner.evidence for owner in (*failures, *retried)])
    remedies, origin = Remedies(report, layers_in()), report.origin
    return {
        "title": title,
        "verdict": report.verdict,
        "heading": overview.heading(report),
        "scope": overview.scope(report),
        "command": origin and printable(origin.command),
        "started": origin and origin.started,
        "circumstances": overview.circumstances(report),
        "tallies": overview.tallies(report),
        "left_out": overview.left_out(report),
        "steps": next_steps(report, remedies),
        "layers": [_layer(one, files, history.get(one.name, History()), remedies) for one in report.layers],
    }


def _files(owner: Check | LayerResult | FailedAttempt, files: Attachments) -> tuple[int, ...]:
    return tuple(map(files.number_of, owner.evidence)) if owner.evidence else ()


def _layer(layer: LayerResult, files: Attachments, history: History, remedies: Remedies) -> dict[str, Any]:
    runs = [verdicts for _, verdicts in history.runs] if history.runs[1:] else []

    def shown(check: Check) -> ShownCheck:
        advisory = check.advisory or layer.advisory
        kind, update = overview.kind_of(check.verdict, advisory), update_for(check)
        return ShownCheck(
            check.id,
            check.verdict,
            check.message and printable(check.message),
            advisory,
            check.seconds,
            check.gates,
            _files(check, files),
            check.extra and _fields(check.extra, files),
            "".join([_LETTERS[verdicts.get(check.id)] for verdicts in runs]),
            history.flips.get(check.id),
            None if kind == check.verdict else kind,
            remedies.accept_only(layer, update, [check]) if update else "",
            has_patch(check),
        )

    return {key: getattr(layer, key) for key in _AS_THEY_ARE} | {
        "output": printable(layer.output),
        "notes": notes_of(layer),
        "files": _files(layer, files),
        "extra": _fields(layer.extra or {}, files),
        "runs": [started for started, _ in history.runs],
        "checks": list(map(shown, layer.checks)),
    }


def _fields(original: dict[str, Any], files: Attachments) -> dict[str, Any]:
    """A command's JSON fields, at any depth, with what the page cannot work out by itself."""
    fields = dict(original)
    if "cause" in fields:  # as text, since JavaScript would round away a difference between long integers
        sides = [side for side in _SIDES if side in fields]
        fields["sides"] = {side: json.dumps(fields.pop(side), indent=2, ensure_ascii=False) for side in sides}
    if isinstance(picture := fields.get("picture"), str) and picture:
        fields["picture"] = files.number_of(picture)
    if attempts := FAILED_ATTEMPTS.of(SimpleNamespace(extra=original)):
        fields[FAILED_ATTEMPTS.name] = [
            {"message": printable(one.message), "seconds": one.seconds, "files": _files(one, files)}
            for one in attempts
        ]
    for key in ("nested", "groups", "heals"):
        if isinstance(items := fields.get(key), list):
            fields[key] = [_fields(item, files) if isinstance(item, dict) else item for item in items]
    return fields


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _data(name: str, value: object) -> bytes:
    """With no "<", nothing in it can end the element."""
    encoded = msgspec.json.encode(value).replace(b"<", b"\\u003c")
    return b'<script type="application/json" id="%s">%s</script>\n' % (name.encode(), encoded)


def policy(code: str, style: str) -> str:
    """Captured pages inherit it, so they can fetch nothing. Their `style` elements are empty."""
    return (
        f"default-src 'none'; script-src {_digest(code)}; style-src {_digest(style)} {_digest('')}; "
        "img-src data:; font-src data:; base-uri 'none'; form-action 'none'; "
        "require-trusted-types-for 'script'"
    )


def document(report: Report, title: str, files: Attachments, history: Mapping[str, History]) -> bytes:
    """The whole HTML file, for a masked report."""
    data = _data("report", _content(report, title, files, history))
    sheets = sorted(FOLDER.glob("*.css"), key=lambda sheet: (sheet.stem not in _FIRST_STYLES, sheet.name))
    style = "".join(sheet.read_text("utf-8") for sheet in sheets)
    code = '"use strict"; {' + bundle(FOLDER / "main.js") + "}"
    head = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy(code, style)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tiercel: {overview.heading(report)}</title>
<link rel="icon" href="data:,">
<style>{style}</style>
<body>
<noscript>Verdict: {overview.heading(report)}. The rest of this report needs JavaScript.</noscript>
"""
    # The files come last, so the page works while they load. Each is parsed only when somebody looks at it.
    attached = (_data(f"file-{number}", file) for number, file in enumerate(files.all))
    return b"".join([head.encode(), data, f"<script>{code}</script>\n".encode(), *attached])
