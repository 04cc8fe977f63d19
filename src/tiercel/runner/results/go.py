"""The events of `go test -json`."""

import re

import msgspec
from msgspec import Struct, field

from tiercel.core.verdicts import Check, Verdict
from tiercel.runner.results.collector import LONG_MESSAGE, SHORT_MESSAGE, Collector, Excerpt, outside_tests
from tiercel.runner.results.source import Source

_ENDINGS = {"pass": Verdict.PASSED, "bench": Verdict.PASSED, "fail": Verdict.FAILED, "skip": Verdict.SKIPPED}
_FRAMING = ("=== RUN", "=== PAUSE", "=== CONT", "=== NAME", "--- PASS", "--- FAIL", "--- SKIP")
_MOST_WITH_LONG_OUTPUT = 500
_UNBUILT = re.compile(r"FAIL\t(\S+) \[(?:build|setup) failed\]")
_CRASH = re.compile(r"panic: |fatal error: |exit status (?!1$)|goleak: ")
_WANTED = r'\{"Time":|\{.*"Action"|FAIL\t\S+ \['
_HINTS = (b'"Action"', b'{"Time":', b"FAIL\t")


class _Event(Struct, frozen=True, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""
    elapsed: float = 0.0
    import_path: str = ""
    failed_build: str = ""


class _Package(Struct):
    output: Excerpt
    running: dict[str, Excerpt] = field(default_factory=dict)
    explained: bool = False
    """One of its tests has failed."""
    summed_up: bool = False
    """Its tests ended in the usual way, and not by a panic or an exit."""


def read(source: Source, collector: Collector) -> None:
    """Add a check for each test, and for each package that failed outside its tests."""
    reader, decode = _Reader(collector), msgspec.json.Decoder(_Event).decode
    for _, line in source.lines(_WANTED, _HINTS):
        if unbuilt := _UNBUILT.match(line):  # older versions of go say this outside the events
            reader.take(_Event("output", unbuilt[1], output=line))
            reader.take(_Event("fail", unbuilt[1]))
            continue
        try:
            event = decode(line) if line else None
        except (msgspec.DecodeError, RecursionError) as error:
            is_other_json = isinstance(error, msgspec.ValidationError) and '"Action"' not in line
            if line.startswith(('{"Time":', '{"Action":', '{"ImportPath":')) and not is_other_json:
                collector.reject(f"an event of go test is cut short or malformed: {line}")
            continue
        if event:
            reader.take(event)
    for name in list(reader.packages):
        reader.end_package(_Event("", name))
    collector.skip_empty_go_parents()
    if reader.failed_build and not collector.has_failure(0):
        collector.reject(f"{reader.failed_build} could not be built, and no package failed for it")


class _Reader:
    def __init__(self, collector: Collector) -> None:
        self._collector = collector
        self.packages: dict[str, _Package] = {}
        self._builds: dict[str, Excerpt] = {}
        self.failed_build = ""
        self._open = 0

    def _excerpt(self, name: str) -> Excerpt:
        self._open += 1
        self._collector.spend(len(name), self._open)
        return Excerpt(LONG_MESSAGE if self._open < _MOST_WITH_LONG_OUTPUT else SHORT_MESSAGE)

    def take(self, event: _Event) -> None:
        if event.action == "build-output":
            if event.import_path not in self._builds:
                self._builds[event.import_path] = self._excerpt(event.import_path)
            self._builds[event.import_path].add(event.output)
        elif event.action == "build-fail":
            self.failed_build = event.import_path
        elif event.action in ("start", "run", "output") or event.action in _ENDINGS:
            self._collector.found = True
            if event.package not in self.packages:
                self.packages[event.package] = _Package(self._excerpt(event.package))
            self._take_from(self.packages[event.package], event)

    def _take_from(self, package: _Package, event: _Event) -> None:
        if event.action == "output":
            package.summed_up |= event.output == "FAIL\n"
            if package.summed_up and _CRASH.match(event.output):
                self._collector.stopped = f"{event.package} went wrong after its tests"
            if not event.output.lstrip().startswith(_FRAMING):
                package.running.get(event.test, package.output).add(event.output)
        elif event.action == "run":
            package.running[event.test] = self._excerpt(event.test)
        elif event.action in _ENDINGS and event.test:
            self._end_test(package, event, _ENDINGS[event.action])
        elif event.action in _ENDINGS:
            self.end_package(event)

    def _end_test(self, package: _Package, event: _Event, verdict: Verdict, remark: str = "") -> None:
        output = package.running.pop(event.test, None)
        self._open -= output is not None
        text = output.text if output else ""
        message = "" if verdict is Verdict.PASSED else self._collector.message(remark, text)
        message = message.strip() or "skipped" if verdict is Verdict.SKIPPED else message
        package.explained |= verdict is Verdict.FAILED
        self._collector.add(Check(event.test, verdict, message, seconds=event.elapsed), event.package)

    def end_package(self, event: _Event) -> None:
        package, verdict = self.packages.pop(event.package), _ENDINGS.get(event.action)
        self._open -= 1
        for test in list(package.running):
            unfinished = _Event("", event.package, test)
            if test.startswith("Benchmark") and verdict:  # a benchmark that holds has no closing event
                self._end_test(package, unfinished, Verdict.PASSED)
                continue
            self._collector.reject(f"{test} in {event.package} started and never ended")
            crashed = verdict is Verdict.FAILED and bool(package.running[test].text)
            self._end_test(
                package, unfinished, Verdict.FAILED if crashed else Verdict.UNPROVEN, "It never ended."
            )
        if verdict is None:
            self._collector.reject(f"the tests of {event.package or 'a package'} started and never ended")
        elif verdict is Verdict.FAILED and not package.explained:
            build = self._builds.get(event.failed_build, Excerpt())
            message = self._collector.message(build.text, package.output.text)
            check = Check(event.package or "(package)", verdict, message, seconds=event.elapsed)
            self._collector.add(outside_tests(check))
        elif verdict is Verdict.FAILED and not package.summed_up:
            self._collector.stopped = f"a panic or an exit cut the tests of {event.package} short"
