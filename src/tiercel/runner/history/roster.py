"""Which tests a layer had in its last full run, so that reports can name those that it has lost since.

Only a whole run that passed can take a test off the roster. One that failed may have stopped early.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from tiercel.core.fields import BLOCKED_BY
from tiercel.core.files import safe_name, write_atomically
from tiercel.core.formats import is_readable
from tiercel.core.verdicts import Check, LayerResult, Verdict, count
from tiercel.project.evidence import STORE
from tiercel.runner.fields import NEWLY_SKIPPED, OUTSIDE_TESTS, STOPPED_EARLY, VANISHED

FORMAT = 1
_WORDS = {VANISHED: "vanished", NEWLY_SKIPPED: "became skipped"}
_MOST_NAMED = 10


class _Roster(msgspec.Struct, frozen=True):
    format: int
    ran: list[str]
    skipped: list[str]


def with_lost_tests(root: Path, result: LayerResult) -> LayerResult:
    """The result of a whole layer, fresh or cached, naming the tests that vanished or became skipped."""
    if not result.checks or STOPPED_EARLY.of(result):
        return result
    lost = {field: field.of(result) for field in _WORDS}
    stored, now = _stored(root, result.name), _roster_of(result.checks)
    if stored and stored != msgspec.json.encode(now) and (before := _decoded(stored)):
        ran, skipped = set(now.ran), set(now.skipped)
        # If this is the last full run itself, from the cache, then what that run found stands.
        if ran != set(before.ran) or skipped != set(before.skipped):
            lost[VANISHED] = sorted({*before.ran, *before.skipped} - ran - skipped)
            lost[NEWLY_SKIPPED] = sorted(skipped.intersection(before.ran))
    names = {field.name for field in lost}
    others = {name: value for name, value in (result.extra or {}).items() if name not in names}
    result = msgspec.structs.replace(result, extra=others or None)
    for field, tests in lost.items():
        result = field.added(result, tests).noted(_note(tests, _WORDS[field])) if tests else result
    return result


def remember(root: Path, result: LayerResult) -> None:
    """Bring the roster up to date with a run of the whole layer."""
    if not result.checks or result.verdict not in (Verdict.PASSED, Verdict.FAILED):
        return
    stored = _stored(root, result.name)
    now = _roster_of(result.checks)
    if result.verdict is Verdict.FAILED and (before := _decoded(stored)):
        ran = dict.fromkeys([*before.ran, *now.ran])
        skipped = dict.fromkeys(test for test in (*before.skipped, *now.skipped) if test not in ran)
        now = _Roster(FORMAT, list(ran), list(skipped))
    if (data := msgspec.json.encode(now)) != stored:
        write_atomically(_path(root, result.name), data)


def _path(root: Path, layer: str) -> Path:
    return root / STORE / "rosters" / f"{safe_name(layer)}.json"


def _stored(root: Path, layer: str) -> bytes:
    try:
        return _path(root, layer).read_bytes()
    except OSError:
        return b""


def _decoded(stored: bytes) -> _Roster | None:
    try:
        roster = msgspec.json.decode(stored, type=_Roster)
    except (ValueError, msgspec.MsgspecError):
        return None
    return roster if is_readable(roster.format, FORMAT) else None


def _roster_of(checks: Sequence[Check]) -> _Roster:
    roster = _Roster(FORMAT, [], [])
    for name, check in zip(_steady_names(checks), checks, strict=True):
        if OUTSIDE_TESTS.of(check) or (check.evidence and name.startswith("service:")):
            continue
        by_choice = check.verdict is Verdict.SKIPPED and not BLOCKED_BY.of(check)
        (roster.skipped if by_choice else roster.ran).append(name)
    return roster


def _steady_names(checks: Sequence[Check]) -> Iterator[str]:
    """A Rust doctest is named after its line, which moves with every edit above it."""
    seen = Counter[str]()
    for check in checks:
        if check.id.endswith(")") and (doctest := re.fullmatch(r"(.*)\(line \d+\)", check.id)):
            seen[doctest[1]] += 1
            yield f"{doctest[1]}(doctest {seen[doctest[1]]})"
        else:
            yield check.id


def _note(tests: Sequence[str], words: str) -> str:
    more = f" and {len(tests) - _MOST_NAMED} more; --json lists them all" if tests[_MOST_NAMED:] else ""
    named = ", ".join(tests[:_MOST_NAMED])
    return f"{count(len(tests), 'test')} {words} since the last full run: {named}{more}"
