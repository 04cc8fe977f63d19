"""`tiercel llm check`: one check for each recorded exchange."""

from collections.abc import Iterable
from pathlib import Path

from tiercel.core.errors import UsageError
from tiercel.core.files import shown
from tiercel.core.validation import too_deep
from tiercel.core.verdicts import Check, Verdict
from tiercel.llm.exchange import exchange_files, nothing_in, read_exchange
from tiercel.llm.faults import CAUSES, Fault
from tiercel.llm.form import UNPARSED, Json
from tiercel.llm.invariants import faults_of
from tiercel.llm.reading import Reading, read
from tiercel.project.symptoms import field, heading, stable

_MOST_OF_A_CAUSE = 3


def summary(reading: Reading) -> Json:
    """The answer as a client of the official SDK has it."""
    calls = []
    for call in reading.answer.tool_calls:
        call_id, name = reading.repeats.get(call.id, (call.id, call.name))
        arguments = {UNPARSED: call.arguments} if call.freeform else call.arguments
        calls.append({"id": call_id, "name": name, "arguments": arguments})
    return {"text": reading.answer.text, "tool_calls": calls, "stop": reading.answer.wire_stop}


def without_echoes(faults: Iterable[Fault]) -> list[Fault]:
    """Only the first few faults of each kind, since one mistake can spoil the rest of a stream."""
    kept: dict[tuple[str, str, bool], dict[str, Fault]] = {}
    for fault in faults:
        alike = kept.setdefault((fault.cause, fault.path, fault.in_request), {})
        if len(alike) < _MOST_OF_A_CAUSE:
            alike.setdefault(fault.message, fault)
    return [fault for alike in kept.values() for fault in alike.values()]


def check_paths(paths: Iterable[Path]) -> list[Check]:
    """Check exchange files, and folders of them."""
    found = {path: exchange_files(path) for path in paths}
    files = dict.fromkeys(file for inside in found.values() for file in inside)
    empty = [Check(_id(path), Verdict.UNPROVEN, nothing_in(path)) for path in found if not found[path]]
    return [*map(check_file, files), *empty]


def _id(path: Path) -> str:
    return Path(shown(path)).as_posix()


def check_file(path: Path) -> Check:
    """Validate one recorded exchange."""
    name = _id(path)
    try:
        exchange = read_exchange(path)
    except UsageError as error:
        return Check(name, Verdict.UNPROVEN, str(error))
    try:
        reading = read(exchange)
        faults = without_echoes(faults_of(reading))
    except RecursionError:
        return Check(name, Verdict.UNPROVEN, str(too_deep(name)))
    lines = [f"{fault.cause}: {fault.message}" for fault in faults]
    lines += [
        f'The id or name of the call "{call_id}" comes again in later chunks. The official SDK joins them.'
        for call_id in reading.repeats
    ]
    extra: Json = {
        "protocol": exchange.protocol,
        "answer": summary(reading),
        "error": reading.answer.error and reading.answer.error.message,
        "faults": [
            {"cause": fault.cause, "severity": CAUSES[fault.cause].severity, "message": fault.message}
            for fault in faults
        ],
    }
    if failing := [fault for fault in faults if CAUSES[fault.cause].severity != "minor"]:
        extra |= field(map(_symptom, failing))
    return Check(name, Verdict.FAILED if failing else Verdict.PASSED, "\n".join(lines), extra=extra)


def _symptom(fault: Fault) -> str:
    cause = f"{fault.cause} in the request" if fault.in_request else fault.cause
    return stable(f"{cause} at {fault.path}") if fault.path else f"{cause}: {heading(fault.message)}".strip()
