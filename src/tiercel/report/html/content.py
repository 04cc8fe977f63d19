"""What the page's script is given: the masked report, with its evidence and its history."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from tiercel.core.text import printable
from tiercel.core.verdicts import Check, LayerResult, Report, Verdict
from tiercel.report.html.attachments import Attachments
from tiercel.report.html.next_steps import NextStep, next_steps
from tiercel.report.terminal import TROUBLED, notes_of

_LETTERS: dict[Verdict | None, str] = {None: "-"} | {verdict: verdict[0] for verdict in Verdict}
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


class ShownLayer(Struct, frozen=True):
    """A layer as the page gets it. `runs` are the start times of its recent runs."""

    name: str
    verdict: Verdict
    reason: str
    started: float
    seconds: float
    cached: bool
    advisory: bool
    output: str
    notes: list[str]
    files: tuple[int, ...]
    extra: dict[str, Any]
    runs: list[float]
    checks: list[ShownCheck]


class Content(Struct, frozen=True):
    """Everything that the page shows, apart from the attachments."""

    title: str
    verdict: Verdict
    steps: list[NextStep]
    layers: list[ShownLayer]


def content(report: Report, title: str, files: Attachments, history: Mapping[str, History]) -> Content:
    """Prepare a masked report for the page, and read its evidence into `files`."""
    for layer in report.layers:  # the evidence of what went wrong gets the room first
        owners: list[Check | LayerResult] = [layer, *layer.checks]
        for owner in owners:
            if owner.verdict in TROUBLED:
                _files(owner, files)
    layers = [_layer(layer, files, history.get(layer.name, History())) for layer in report.layers]
    return Content(title, report.verdict, next_steps(report), layers)


def _files(owner: Check | LayerResult, files: Attachments) -> tuple[int, ...]:
    return tuple(map(files.number_of, owner.evidence)) if owner.evidence else ()


def _layer(layer: LayerResult, files: Attachments, history: History) -> ShownLayer:
    runs = [verdicts for _, verdicts in history.runs] if history.runs[1:] else []
    checks = [
        ShownCheck(
            check.id,
            check.verdict,
            check.message and printable(check.message),
            check.advisory or layer.advisory,
            check.seconds,
            check.gates,
            _files(check, files),
            check.extra and _fields(check.extra, files),
            "".join([_LETTERS[verdicts.get(check.id)] for verdicts in runs]),
            history.flips.get(check.id),
        )
        for check in layer.checks
    ]
    return ShownLayer(
        layer.name,
        layer.verdict,
        layer.reason,
        layer.started,
        layer.seconds,
        layer.cached,
        layer.advisory,
        printable(layer.output),
        notes_of(layer),
        _files(layer, files),
        _fields(layer.extra or {}, files),
        [started for started, _ in history.runs],
        checks,
    )


def _fields(original: dict[str, Any], files: Attachments) -> dict[str, Any]:
    """A command's JSON fields, at any depth, with what the page cannot work out by itself."""
    fields = dict(original)
    if "cause" in fields:  # as text, since JavaScript would round away a difference between long integers
        sides = [side for side in _SIDES if side in fields]
        fields["sides"] = {side: json.dumps(fields.pop(side), indent=2, ensure_ascii=False) for side in sides}
    if isinstance(picture := fields.get("picture"), str) and picture:
        fields["picture"] = files.number_of(picture)
    for key in ("nested", "groups", "heals"):
        if isinstance(items := fields.get(key), list):
            fields[key] = [_fields(item, files) if isinstance(item, dict) else item for item in items]
    return fields
