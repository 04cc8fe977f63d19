"""Makes the failures of quarantined tests advisory, and decides whether they explain the exit code.

They do only with evidence that the runner finished, and that nothing else went wrong.
"""

import re
from collections.abc import Iterator, Sequence, Set
from pathlib import Path

from msgspec import Struct, structs

from tiercel.config import Config
from tiercel.core.text import shorten
from tiercel.core.verdicts import Check, Verdict
from tiercel.process.supervised import Exit
from tiercel.runner.execution.completeness.invocation import MANAGERS, Call, flattened, runners_in, text_of
from tiercel.runner.execution.completeness.javascript import sets_bail
from tiercel.runner.fields import OUTSIDE_TESTS, QUARANTINED
from tiercel.runner.results import Reading

_TESTS_FAILED = {"cargo": 101, "nextest": 100, "ctest": 8}
"""The exit code that means only that tests failed. For the others it is 1, or the number that did."""
_LIST_ALL_TESTS = ("jest", "playwright", "tiercel")
_CLOSING_LINE = re.compile(
    r"^(?:Ran all test suites.*|Test results written to.*| +Duration .*|# duration_ms .*|1\.\.\d+"
    r"|=* ?\d+ (?:failed|passed|error).* in [\d.]+s.*|FAIL|error: \d+ targets? failed:"
    r"|Output from these tests.*|Errors while running CTest|JUNIT report written.*"
    r"|(?:not )?ok \d.*|</testsuites>|\{\"Time\".*)$",
    re.MULTILINE,
)
_FROM_A_WRAPPER = re.compile(
    r"\s*(?:npm |ELIFECYCLE|ERR_PNPM|error Command failed|error: script "
    r"|make(\[\d+\])?: |tiercel: |`|#|Use \")|.*\|"
)
_TROUBLE = re.compile(r"(?i)error|fatal|panic|traceback|exception|abort|segm|killed|threshold")
_OTHER_FAILURE = re.compile(
    r"^ *(?:Jest: .*(?:threshold|coverage).*|ERROR: Coverage .*|FAIL Required test coverage.*"
    r"|Errors +\d+ errors?|\d+ errors? w\w+ not a part of any test.*|Node\.js v\d.*|INTERNALERROR>.*"
    r"|# (?:Error|Warning): .*(?:coverage does not|asynchronous activity).*"
    r"|# Unhandled error between tests)$",
    re.MULTILINE,
)
"""What runners print for a failure that their results leave out."""
_SETTINGS = (
    ".mocharc*",
    "package.json",
    "vite*.config.*",
    "jest.config.*",
    "ava.config.*",
    "bunfig.toml",
    "spec/support/jasmine.*",
)
_STOPS_AT_A_FAILURE = re.compile(
    r"(?<!\S)--?(?:test\.)?(?:bail|fail-?fast|stop-on-\w+)\b(?![= ](?:false|0)\b)|(?<=mocha )(?:.* )?-b\b"
    r"|\b(?:bail|failFast|stopOnSpecFailure)[\"']?\s*:(?!\s*(?:false\b|0\b|[\"']))"
)
_HOUSEKEEPING = re.compile(r"cd|export|set|echo|printf|true|:|exit|tee|cat|trap|rm|mkdir")


class RunDetails(Struct, frozen=True):
    """What is known of a layer's run beside its results."""

    root: Path
    calls: Sequence[Call]
    runners: Set[str]
    output: str
    format: str
    options: Sequence[str]
    """The words that its runner got from elsewhere than its command."""
    excused: int
    """How many of the failures pytest itself was kept from counting."""


def with_quarantine(config: Config, ended: Exit, reading: Reading, run: RunDetails) -> tuple[Exit, Reading]:
    """The exit and the results that the verdict should rest on."""
    checks, failures = [], []
    for check in reading.checks:
        if check.verdict is Verdict.FAILED and (entry := config.quarantine_of(check.id)):
            failures += [] if check.advisory else [check]
            message = f"In quarantine until {entry.until}: {entry.reason}\n{check.message}"
            check = structs.replace(check, advisory=True, message=message)
            check = QUARANTINED.added(check, entry.until.isoformat())
        checks.append(check)
    reading = structs.replace(reading, checks=checks)
    fails_anyway = any(check.verdict is Verdict.FAILED and not check.advisory for check in checks)
    if not failures or fails_anyway or ended.code < 0:
        return ended, reading
    if run.excused >= len(failures):  # so the exit code is already that of all the rest
        other = _other_failure(run.output) or "the tests in quarantine do not explain that"
        return ended, structs.replace(reading, problem=reading.problem or (other if ended.code else ""))
    if ended.code and (other := _unexplained(ended.code, reading, run)):
        return ended, structs.replace(reading, problem=reading.problem or other)
    doubts = [reading.problem, *_doubts(failures, reading, run)]
    doubts += [_later_step(run.calls), _late_error(reading, run)] if ended.code else []
    verdict = None if reading.verdict is Verdict.FAILED else reading.verdict
    reading = structs.replace(reading, verdict=verdict)
    if doubt := next(filter(None, doubts), ""):
        reading = structs.replace(reading, problem="", verdict=Verdict.UNPROVEN, reason=doubt)
    return structs.replace(ended, code=0), reading


def _other_failure(output: str) -> str:
    found = _OTHER_FAILURE.search(output)
    return f'it also printed "{found[0].strip()}"' if found else ""


def _unexplained(code: int, reading: Reading, run: RunDetails) -> str:
    """What went wrong apart from tests that failed."""
    if other := _other_failure(run.output):
        return other
    runners = run.runners
    failed = sum(check.verdict is Verdict.FAILED for check in reading.checks)
    usual = {_TESTS_FAILED.get(runner, 1) for runner in runners} or {1, *_TESTS_FAILED.values()}
    usual |= {min(failed, 255)} if "mocha" in runners or not runners else set()
    usual |= {2} if any(call.step.words[:1] == ("make",) for call in flattened(run.calls)) else set()
    return "" if code in usual else "the tests in quarantine do not explain that"


def _late_error(reading: Reading, run: RunDetails) -> str:
    """An error after the runner's summary, or anywhere if the runner is unknown, may be a second cause."""
    end = max((line.end() for line in _CLOSING_LINE.finditer(run.output)), default=None)
    said = {line.strip() for check in reading.checks for line in check.message.splitlines()}
    for line in run.output[end:].splitlines() if end or not run.runners else ():
        if _TROUBLE.search(line) and line.strip() not in said and not _FROM_A_WRAPPER.match(line):
            return (
                f'more than a test in quarantine may have failed: it printed "{shorten(line.strip(), 200)}"'
            )
    return ""


def _doubts(failures: Sequence[Check], reading: Reading, run: RunDetails) -> Iterator[str]:
    """Why other tests may not have run."""
    began: dict[str, bool] = {}
    for check in reading.checks:
        for separator in re.finditer(" > |::", check.id):
            suite = check.id[: separator.start()]
            began[suite] = began.get(suite, False) or check.verdict is not Verdict.SKIPPED
    for check in failures:
        if OUTSIDE_TESTS.of(check) or not began.get(check.id, True):
            yield f"{check.id} is in quarantine, but is not a test: the tests that it stands for did not run"
        if "go" in run.runners and re.search(r"^panic: ", check.message, re.MULTILINE):
            yield f"the panic in {check.id} kept the later tests of its package from running"
    yield reading.stopped
    runners, output = run.runners, run.output
    if run.format == "libtest":
        if not re.search(r"^error: \d+ targets? failed", output, re.MULTILINE):
            yield "cargo stopped at a test in quarantine; add --no-fail-fast"
    elif counts := re.findall(
        r"^ *(\d+)/(\d+) Test +#|^ +Summary \[.*\] +(\d+)/(\d+) tests? run", output, re.M
    ):
        done, total = filter(None, counts[-1])
        if done != total:
            yield f"it stopped at a test in quarantine, after {done} of {total} tests"
    elif run.format not in _LIST_ALL_TESTS and runners != {"playwright"}:
        yield from _doubts_without_a_count(reading, run)
    if "vitest" in runners:
        yield _vitest_doubt(run)


def _doubts_without_a_count(reading: Reading, run: RunDetails) -> Iterator[str]:
    """These runners do not say how many tests they meant to run, so their settings must."""
    runners, settings = run.runners, _settings(run)
    if flag := _STOPS_AT_A_FAILURE.search(settings):
        yield f"it may have stopped at a test in quarantine; remove {flag[0].split()[-1].rstrip(':')}"
    last = next(check for check in reversed(reading.checks) if check.verdict is not Verdict.SKIPPED)
    if not runners and run.format == "junit" and last.verdict is Verdict.FAILED:
        yield "it may have stopped at a test in quarantine: no test ran after that one"
    # Mocha's settings can come from any module, so only a later test or --no-bail shows that it went on.
    if "mocha" in runners and last.verdict is Verdict.FAILED and "--no-bail" not in settings:
        yield "mocha may have stopped at a test in quarantine: no test ran after that one; add --no-bail"
    if "mocha" in runners and (file := sets_bail(run.root, reading)):
        yield f"mocha may have stopped at a test in quarantine; remove bail() from {file}"


def _settings(run: RunDetails) -> str:
    calls = list(flattened(run.calls))
    files = {path for call in calls if call.runner for name in _SETTINGS for path in call.folder.glob(name)}
    for call in calls:
        words = [part for word in call.step.words for part in word.split("=", 1)]
        files |= {call.folder / words[at + 1] for at, word in enumerate(words[:-1]) if word == "--config"}
    # package.json's scripts are among the calls if they ran.
    texts = (
        re.sub(r'"scripts"\s*:\s*\{(?:"(?:\\.|[^"\\])*"|[^}"])*|(?m:^\s*(?://|#).*)', "", text_of(path))
        for path in files
    )
    lines = (" ".join([*call.step.words, call.step.text]) for call in calls)
    return "\n".join([*lines, *run.options, *texts])


def _vitest_doubt(run: RunDetails) -> str:
    """Its JUnit XML leaves out unhandled errors, and shows a test that never ran as passed."""
    totals = re.findall(r"^ +(?:Test Files|Tests) +(\d.*) \((\d+)\)$", run.output, re.MULTILINE)
    if not totals:
        return "quarantine needs vitest's summary to see that nothing else failed; add --reporter=default"
    if any(sum(map(int, re.findall(r"\d+", parts))) != int(total) for parts, total in totals):
        return "vitest stopped at a test in quarantine; remove --bail"
    settings = _settings(run)
    if "Coverage enabled" in run.output and "thresholds" in settings and "Coverage report" not in run.output:
        return "a test in quarantine kept vitest from checking coverage; set coverage.reportOnFailure"
    return ""


def _later_step(calls: Sequence[Call]) -> str:
    """A command after the runner either did not run, or may be the one that failed."""
    real = [call for call in calls if call.step.words and not _HOUSEKEEPING.fullmatch(call.step.words[0])]
    writers = [call for call in real if "{results}" in call.step.text]
    runner = next(iter(writers or [call for call in real if runners_in([call])] or real), None)
    if runner is None:
        return ""
    later = [
        call.step.text for call in real[real.index(runner) + 1 :] if call.step.text not in runner.step.beside
    ]
    later += [runner.step.text] if runner.step.skips == runner.step.text else []  # in a loop
    passes_its_code_on = not runner.step.skips and re.fullmatch(r'exit "?\$.+', calls[-1].step.text)
    if later and not passes_its_code_on:
        return f'a test in quarantine may have kept "{later[0]}" from running; give that a layer of its own'
    # A script with no known runner in it is a runner itself.
    is_package_script = runner.step.words[0] in MANAGERS
    return _later_step(runner.inner) if is_package_script or runners_in(runner.inner) else ""
