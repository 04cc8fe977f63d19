"""The JSON report, format 1."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from tiercel.core.errors import Unproven, UsageError
from tiercel.core.files import MIB, shown
from tiercel.core.formats import check_format
from tiercel.core.validation import convert, read_json
from tiercel.core.verdicts import REPORT_FORMAT, Check, LayerResult, Report, Verdict
from tiercel.project.evidence import REPORT, STORE

_PENDING = f"{REPORT}.part"
_BATCH = 1000


def _check(check: Check) -> dict[str, Any]:
    fields = {
        "id": check.id,
        "verdict": check.verdict,
        "advisory": check.advisory,
        "message": check.message,
        "evidence": check.evidence,
        "seconds": round(check.seconds, 4),
    }
    if check.gates:
        fields["gates"] = check.gates
    return fields | check.extra | fields if check.extra else fields


def _layer_without_checks(layer: LayerResult) -> dict[str, Any]:
    counts = Counter(check.verdict for check in layer.checks)
    fields = {
        "name": layer.name,
        "verdict": layer.verdict,
        "cached": layer.cached,
        "advisory": layer.advisory,
        "started": round(layer.started, 3),
        "seconds": round(layer.seconds, 3),
        "reason": layer.reason,
        "counts": {verdict: counts[verdict] for verdict in Verdict},
        "output": layer.output,
        "evidence": layer.evidence,
        "leaks": [{"pid": leak.pid, "command": leak.command} for leak in layer.leaks],
        "notes": layer.notes,
    }
    return fields | (layer.extra or {}) | fields


def pieces(report: Report) -> Iterator[str]:
    """The report's text, in pieces, so that a large one is never in memory twice."""
    head = {"format": REPORT_FORMAT, "verdict": report.verdict, "reason": " ".join(report.doubts)}
    yield f'{json.dumps(head)[:-1]}, "layers": ['
    for number, layer in enumerate(report.layers):
        yield f'{"," if number else ""}\n{json.dumps(_layer_without_checks(layer))[:-1]}, "checks": ['
        for start in range(0, len(layer.checks), _BATCH):
            batch = json.dumps([_check(check) for check in layer.checks[start : start + _BATCH]])
            yield f"{', ' if start else ''}{batch[1:-1]}"
        yield "]}"
    yield "]}\n"


class Unfinished(Unproven):
    """The latest run has no report."""

    def __init__(self, number: int, layers: list[str], earlier: int | None) -> None:
        hint = f' "tiercel report {earlier}" shows the one before.' if earlier else ""
        super().__init__(f"Run {number} was killed, or is still running.{hint}")
        self.layers = layers
        """Those that it was to run."""


def begin(run: Path, layers: Iterable[str] = ()) -> None:
    """Mark a run as one that needs a report, so that an earlier one is not taken for it after a kill."""
    (run / _PENDING).write_text(json.dumps(list(layers)), "ascii")


def latest(root: Path) -> Path | None:
    """The latest run's report, or None if there has been no run. Raises `Unfinished`."""
    pending, reports = kept(root, _PENDING), kept(root)  # in this order, since one may finish now
    last = max(reports, default=None)
    if (begun := max(pending, default=0)) > (last or 0):
        layers = []
        with suppress(OSError, ValueError):
            layers = json.loads(pending[begun].read_bytes())
        raise Unfinished(begun, layers if isinstance(layers, list) else [], last)
    return None if last is None else reports[last]


def save(report: Report, run: Path) -> None:
    """Write a run's report atomically, which also marks the run as finished."""
    pending = run / _PENDING
    with pending.open("w", encoding="ascii") as file:
        file.writelines(pieces(report))
    pending.replace(run / REPORT)


def kept(root: Path, name: str = REPORT) -> dict[int, Path]:
    """The reports of a project's runs, by their numbers."""
    paths = (root / STORE / "runs").glob(f"*/{name}")
    return {int(path.parent.name): path for path in paths if path.parent.name.isdecimal()}


def read(path: Path) -> Report:
    """Load a JSON report. Unknown keys become `extra` fields."""
    data = read_json(path, limit=512 * MIB)
    where = shown(path)
    if not (isinstance(data, dict) and isinstance(data.get("layers"), list) and "format" in data):
        raise UsageError(f"{where}: is not a Tiercel report. Write one with --json.")
    check_format(data["format"], REPORT_FORMAT, where)
    layers = []
    for layer in convert(data["layers"], list[dict[str, Any]], where):
        checks = convert(layer.get("checks", []), list[dict[str, Any]], where)
        fields = _gather_extra(layer, LayerResult) | {"checks": [_gather_extra(one, Check) for one in checks]}
        layers.append(convert(fields, LayerResult, f"{where}: layer {layer.get('name')}"))
    return Report(tuple(layers), (str(data["reason"]),) if data.get("reason") else ())


def _gather_extra(fields: dict[str, Any], record: type[Check | LayerResult]) -> dict[str, Any]:
    own = (*record.__struct_fields__[:-1], "counts")  # `extra` is the last field
    return fields | {"extra": {key: value for key, value in fields.items() if key not in own} or None}
