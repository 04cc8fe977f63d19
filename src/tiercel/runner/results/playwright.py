"""The events that playwright_reporter.cjs writes, from any number of runs of `playwright test`.

Playwright's own formats come only at the end, lack the run's status, and replace the project's reporters.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct, field, structs

from tiercel.core.fields import BLOCKED_BY, FAILED_ATTEMPTS, FLAKY, FailedAttempt
from tiercel.core.verdicts import Check, Verdict
from tiercel.runner.results.collector import LONGEST_GROUP, Collector, Unreadable, outside_tests, to_seconds
from tiercel.runner.results.json_stream import JsonStream
from tiercel.runner.results.source import Source

REPORTER = Path(__file__).with_name("playwright_reporter.cjs")
_BY_STATE = r"--(last-failed|only-changed)(=.*)?"
"""These select by what happened before, so two runs on the same files differ."""
_UPDATES = r"(?<!\S)(-u|--update-snapshots)(?![= ](none|default))(?![^= ])"
_WROTE_A_SNAPSHOT = re.compile(r"A snapshot doesn't exist at .*, writing actual\.")
"""Under `updateSnapshots: "missing"`, recent versions print this and pass the test."""


class _Event(Struct, frozen=True, rename="camel", tag_field="event", tag=lambda name: name[1:].lower()):
    run: str


class _Start(_Event, frozen=True):
    arguments: tuple[str, ...] = ()


class _Test(_Event, frozen=True):
    number: int
    file: str
    title: str
    project: str = ""
    place: str = ""
    is_setup: bool = False
    """Another project depends on its project, or has it as its teardown."""
    is_focused: bool = False


class _Attempt(_Event, frozen=True):
    number: int
    status: str
    expected: str = "passed"
    note: str = ""
    milliseconds: float = 0
    errors: tuple[str, ...] = ()
    stdout: str = ""
    stderr: str = ""
    files: tuple[str, ...] = ()


class _Error(_Event, frozen=True):
    message: str


class _End(_Event, frozen=True):
    status: str
    update_snapshots: str = ""


class _Run(Struct):
    arguments: tuple[str, ...] = ()
    tests: dict[int, tuple[_Test, list[Check]]] = field(default_factory=dict)
    """Each test, with the attempts that it began."""
    errors: list[str] = field(default_factory=list)
    end: _End | None = None


def read(source: Source, collector: Collector) -> None:
    """Add a check for each test that Playwright meant to run, and for each error outside them."""
    stream, runs = JsonStream(source), defaultdict[str, _Run](_Run)
    try:
        while stream.peek():
            event = msgspec.convert(stream.value(), _Start | _Test | _Attempt | _Error | _End)
            collector.found = True
            _note(event, runs[event.run], collector)
    except (ValueError, KeyError, msgspec.ValidationError) as error:
        raise Unreadable(f"Playwright's results cannot be read: {error}") from None
    finally:
        for run in runs.values():
            _conclude(run, collector)
    for run in runs.values() if collector.checks else ():
        if not (run.tests or any(word.startswith("--shard") for word in run.arguments)):
            empty = f'"playwright {" ".join(run.arguments)}" found no test\nFix its filter, or remove it.'
            collector.narrowed = collector.narrowed or empty


def _note(event: _Event, run: _Run, collector: Collector) -> None:
    if isinstance(event, _Start):
        run.arguments = event.arguments
    elif isinstance(event, _Test):
        collector.spend(len(event.title) + len(event.file), len(run.tests) + 1)
        run.tests[event.number] = event, []
    elif isinstance(event, _Attempt):
        test, attempts = run.tests[event.number]
        if event.status != "skipped" or event.expected == "skipped":
            attempts.append(_attempt(event, test, collector))
    elif isinstance(event, _Error):
        run.errors.append(collector.message(event.message))
    elif isinstance(event, _End):
        run.end = event


def _attempt(event: _Attempt, test: _Test, collector: Collector) -> Check:
    streams = {"stdout": event.stdout, "stderr": event.stderr}
    printed = [f"--- {name} ---\n{text}" for name, text in streams.items() if text.strip()]
    if event.status == "interrupted":
        verdict, said = Verdict.UNPROVEN, ["It was interrupted.", *printed]
    elif event.status == "skipped":
        verdict, said = Verdict.SKIPPED, [event.note or "skipped"]
    elif event.status == event.expected == "passed" and (wrote := _WROTE_A_SNAPSHOT.search(event.stdout)):
        verdict, said = Verdict.UNPROVEN, [wrote[0], "Nothing was compared. Review that file, and run again."]
    elif event.status == event.expected == "passed":
        verdict, said = Verdict.PASSED, []
    elif event.status == event.expected == "failed":
        verdict, said = Verdict.SKIPPED, [f"expected to fail: {event.note}".removesuffix(": fail")]
    else:
        errors = "\n\n".join(event.errors) or f"It was expected to fail, but {event.status}."
        verdict, said = Verdict.FAILED, [errors, f"The test is at {test.place}.", *printed]
    collector.spend(sum(map(len, event.files)))
    seconds = to_seconds(event.milliseconds) / 1000
    return Check("", verdict, collector.message(*said), evidence=event.files, seconds=seconds)


def _check(test: _Test, attempts: list[Check]) -> Check:
    name = f"{test.file}::{test.title}" + (f"[{test.project}]" if test.project else "")
    if not attempts:
        return Check(name, Verdict.UNPROVEN, f"{test.title[:200]} did not run.")
    failures = [one for one in attempts if one.verdict is Verdict.FAILED]
    # A retry that skips itself, or is cut short, does not undo a failure.
    last = failures[-1] if failures and attempts[-1].verdict is not Verdict.PASSED else attempts[-1]
    files = tuple(
        file for one in (last, *(one for one in failures if one is not last)) for file in one.evidence
    )
    check = structs.replace(last, id=name, evidence=files, seconds=sum(one.seconds for one in attempts))
    if earlier := [
        FailedAttempt(one.message, one.evidence, one.seconds) for one in failures if one is not last
    ]:
        check = FAILED_ATTEMPTS.added(check, tuple(earlier))
    return FLAKY.added(check, True) if failures and last.verdict is Verdict.PASSED else check


def _conclude(run: _Run, collector: Collector) -> None:
    first = len(collector.checks)
    checks = [_check(test, attempts) for test, attempts in run.tests.values()]
    cause = next((check.id for check in checks if check.verdict is Verdict.FAILED), "")
    for check, (test, attempts) in zip(checks, run.tests.values(), strict=True):
        cause = check.id if check.verdict is Verdict.FAILED else cause
        if cause and run.end and not attempts:  # after a failure in its serial group, its hook or its setup
            collector.stopped = f"{check.id[:200]} did not run"
            check = structs.replace(check, verdict=Verdict.SKIPPED, message="did not run after a failure")
            check = BLOCKED_BY.added(check, cause)
        collector.files.add(test.file[-LONGEST_GROUP:])
        collector.add(check)
    for message in run.errors:
        if message.startswith("Testing stopped early"):
            collector.reject(message.partition("\n")[0])
        elif not message.startswith("Error: No tests found"):
            collector.add(outside_tests(Check("(outside tests)", Verdict.FAILED, message)))
    if not run.end or run.end.status == "interrupted":
        collector.reject("Playwright was interrupted" if run.end else "Playwright did not finish")
    elif run.end.status != "passed" and checks and not collector.has_failure(first):
        collector.reject(f'Playwright gave the run the status "{run.end.status}"')
    collector.narrowed = collector.narrowed or next(_why_it_proves_less(run, checks), "")


def _why_it_proves_less(run: _Run, checks: list[Check]) -> Iterator[str]:
    tests = [test for test, _ in run.tests.values()]
    if focused := next((test for test in tests if test.is_focused), None):
        yield f".only at or above {focused.place} kept other tests from running\nRemove it, and run again."
    once = 'Remove it. To use it once, run "tiercel run LAYER -- ARGUMENTS".'
    for word in filter(re.compile(_BY_STATE).fullmatch, run.arguments):
        yield f"{word} left some tests out\n{once}"
    if re.search(_UPDATES, " ".join(run.arguments)) or (
        run.end and run.end.update_snapshots in ("all", "changed")
    ):
        yield f"--update-snapshots or updateSnapshots replaced snapshots instead of comparing them\n{once}"
    ran = [test for test, check in zip(tests, checks, strict=True) if check.verdict is not Verdict.SKIPPED]
    if ran and all(test.is_setup for test in ran):
        yield "only the tests of setup and teardown projects ran"
