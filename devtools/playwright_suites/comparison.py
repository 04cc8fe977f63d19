"""Compares Tiercel's results with Playwright's, test by test."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from devtools.playwright_suites import running
from devtools.playwright_suites.baseline import baseline, file_of
from devtools.playwright_suites.running import Result
from devtools.playwright_suites.suites import Suite

_ABSENT = Result("absent", "it did not run")


@dataclass(frozen=True)
class Comparison:
    suite: Suite
    theirs: dict[str, Result]
    ours: dict[str, Result]

    @property
    def expected(self) -> list[str]:
        """The tests that pass under Playwright."""
        return [test for test, result in self.theirs.items() if result.passed]

    @property
    def lost(self) -> list[str]:
        return [test for test in self.expected if not _result(self.ours, test).passed]

    @property
    def only_here(self) -> list[str]:
        return [
            test for test, ours in self.ours.items() if ours.passed and not _result(self.theirs, test).passed
        ]

    @property
    def rate(self) -> float:
        return 1 - len(self.lost) / len(self.expected) if self.expected else 0

    def problems(self) -> list[str]:
        """Why the suite's whole selection falls short. Empty if it does not."""
        suite = self.suite
        found = [
            f"{test} passes only under Tiercel, and may be a false pass. Fix it, or explain it in only_here."
            for test in self.only_here
            if test not in suite.only_here
        ]
        if len(self.expected) < suite.required_tests:
            found.append(
                f"{len(self.expected)} tests pass under Playwright, and {suite.required_tests} must."
            )
        if self.rate < suite.required_rate:
            found.append(f"{self.rate:.1%} of Playwright's passes hold, and {suite.required_rate:.0%} must.")
        return found

    def report(self) -> str:
        expected, lost = self.expected, self.lost
        lines = [
            f"{self.suite.name}: {len(expected)} of {len(self.theirs)} tests pass under Playwright. "
            f"{len(expected) - len(lost)} of those pass under Tiercel ({self.rate:.1%})."
        ]
        if self.suite.aid:
            lines.append(f"Under Tiercel, {self.suite.aid[1]}. --unaided gives the rate without that.")
        calls = Counter(call for result in self.ours.values() for call in result.missing_calls)
        in_file, lost_in_file = (Counter(map(file_of, tests)) for tests in (expected, lost))
        sections = {
            "Files that differ": [
                f"{in_file[file] - number:4} of {in_file[file]:<4} {file}"
                for file, number in lost_in_file.items()
            ],
            "Missing calls": [f"{number:4}  {call}" for call, number in calls.most_common()],
            "Pass only under Playwright": [_line(self.ours, test) for test in lost],
            "Pass only under Tiercel": [
                f"{_line(self.theirs, test)}\n      {self.suite.only_here.get(test, 'Not explained.')}"
                for test in self.only_here
            ],
        }
        for title, entries in sections.items():
            lines += ["", f"{title}:", *(f"  {entry}" for entry in entries)] if entries else []
        return "\n".join(lines)


def _result(results: dict[str, Result], test: str) -> Result:
    """A test in a file that could not be collected has that file's error."""
    return results.get(test) or results.get(file_of(test), _ABSENT)


def _line(results: dict[str, Result], test: str) -> str:
    result = _result(results, test)
    first = result.error.strip().partition("\n")[0]
    return f"{test}\n      {result.outcome}: {first[:200]}"


def compare(suite: Suite, files: Sequence[str]) -> Comparison:
    return Comparison(suite, baseline(suite, files), running.run(suite, "Tiercel", files).results)
