"""The JSON report, format 1."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import to_builtins

from tiercel.core.errors import Unproven, UsageError
from tiercel.core.files import MIB, shown, write_atomically
from tiercel.core.formats import check_format
from tiercel.core.validation import convert, read_json
from tiercel.core.verdicts import REPORT_FORMAT, Check, LayerResult, Origin, Report, Verdict
from tiercel.project.evidence import COMMAND, PENDING, REPORT, STORE, enclosing_run, is_of_layers

_LATEST = "latest"
"""In the store: the number of the run that last began or ended, which may have outlasted a later one."""
_BATCH = 1000

begun = False
"""Whether this process has begun a run."""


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
    head |= {"origin": to_builtins(report.origin)} if report.origin else {}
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

    def __init__(self, run: Path, earlier: int | None) -> None:
        name = "tiercel run"
        with suppress(OSError):
            name = (run / COMMAND).read_text("utf-8", "replace")[:100]
        hint = f' "tiercel report {earlier}" shows the one before.' if earlier else ""
        super().__init__(f"Run {int(run.name)} was killed, or is still running: {name}.{hint}")
        self.layers = _layers_of(run)
        """Those that it was to run."""


def _layers_of(run: Path) -> list[str]:
    with suppress(OSError, ValueError):
        if isinstance(layers := json.loads((run / PENDING).read_bytes()), list):
            return layers
    return []


def begin(run: Path, layers: Iterable[str] = ()) -> None:
    """Mark a run as one that needs a report, so that an earlier one is not taken for it after a kill."""
    global begun
    begun, is_inner = True, enclosing_run(run.parents[2])
    if is_inner:
        (run / COMMAND).write_text("tiercel run", "utf-8")
    (run / PENDING).write_text(json.dumps(list(layers)), "ascii")
    if not is_inner:
        _make_latest(run)


def save(report: Report, run: Path) -> None:
    """Write a run's report atomically, which also marks the run as finished."""
    pending = run / PENDING
    with pending.open("w", encoding="ascii", newline="\n") as file:
        file.writelines(pieces(report))
    pending.replace(run / REPORT)
    if not enclosing_run(run.parents[2]):
        _make_latest(run)


def _make_latest(run: Path) -> None:
    if _latest_number(run.parents[2]) != int(run.name):
        write_atomically(run.parents[1] / _LATEST, run.name.encode())


def _latest_number(root: Path) -> int | None:
    """The number of the run that last began or ended. None in the store of an earlier release."""
    with suppress(OSError, ValueError):
        return int((root / STORE / _LATEST).read_bytes())
    return None


def latest(root: Path) -> Path | None:
    """The latest run's report, or None if there has been no run. Raises `Unfinished`."""
    pending, reports = kept(root, PENDING), kept(root)  # in this order, since one may finish now
    if not (runs := pending | reports):
        return None
    last = number if (number := _latest_number(root) or 0) in runs else max(runs)
    if last not in reports:
        raise Unfinished(runs[last].parent, max((one for one in reports if one < last), default=None))
    return reports[last]


def latest_of_layers(root: Path, name: str = REPORT) -> Path | None:
    """The report of the latest `tiercel run` or `tiercel merge` that has one."""
    paths = (path for _, path in sorted(kept(root, name).items(), reverse=True))
    return next((path for path in paths if is_of_layers(path.parent)), None)


def unfinished_layers(root: Path) -> list[str]:
    """Those of the latest `tiercel run`, if it was killed. Other commands may have run since."""
    pending, ended = latest_of_layers(root, PENDING), latest_of_layers(root)
    if not pending or (ended and int(ended.parent.name) > int(pending.parent.name)):
        return []
    return _layers_of(pending.parent)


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
    origin = convert(data["origin"], Origin, f"{where}: origin") if data.get("origin") else None
    return Report(tuple(layers), (str(data["reason"]),) if data.get("reason") else (), origin)


def _gather_extra(fields: dict[str, Any], record: type[Check | LayerResult]) -> dict[str, Any]:
    own = (*record.__struct_fields__[:-1], "counts")  # `extra` is the last field
    return fields | {"extra": {key: value for key, value in fields.items() if key not in own} or None}
