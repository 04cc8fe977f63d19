"""The JSON report, format 1."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from tiercel.core.verdicts import REPORT_FORMAT, Check, LayerResult, Report, Verdict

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
