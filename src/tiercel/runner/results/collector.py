"""Collects the checks that a reader finds, within size limits, and gives them unique ids."""

import re
from collections import Counter
from collections.abc import Set
from typing import Any

from msgspec import Struct, structs

from tiercel.core.secrets import mask, mask_name
from tiercel.core.text import GAP, joined, printable, shorten
from tiercel.core.verdicts import Check, Verdict
from tiercel.runner.fields import OUTSIDE_TESTS

MOST_TESTS = 250_000
LONGEST_NAME = 1000
LONGEST_GROUP = 200
LONG_MESSAGE = 16_000
SHORT_MESSAGE = 240
_ROOM_FOR_LONG_MESSAGES = 4_000_000
_ROOM = 48_000_000
"""Characters, of all names and messages together."""
_MARGIN = 512
"""Dropped at a cut after masking: it may end in half of a secret. A longer one goes as a word."""


class Reading(Struct, frozen=True):
    """The results that were read from a test runner's output."""

    checks: list[Check]
    found: bool
    """The input held results of this format, even if of no test."""
    problem: str = ""
    """Why the results are malformed or incomplete."""
    verdict: Verdict | None = None
    """Only Tiercel's own JSON has a verdict and a reason."""
    reason: str = ""
    nested: tuple[dict[str, Any], ...] = ()
    """The name and own fields of each layer in Tiercel's JSON."""
    stopped: str = ""
    """How a failure kept other tests from running. That matters once quarantine excuses the failure."""
    files: Set[str] = frozenset()
    """The ends of the paths of the test files that ran, if the results name them."""
    narrowed: str = ""
    """Why the run proves less than the layer means, if the results show that."""


class Unreadable(Exception):
    """There is no use in reading on."""


def shorten_name(name: str, size: int) -> str:
    """`shorten` for an id or a part of one, which must be the same on every machine."""
    return shorten(name, size, " ... ", keep_end=True, masker=mask_name)


def _clean(text: str) -> str:
    """JSON can hold half of a surrogate pair, which no report or database could store."""
    return printable(text).encode("utf-8", "replace").decode()


def to_seconds(text: str | float | None) -> float:
    """A duration that a runner reported, or 0 if it is not a plausible one."""
    try:
        seconds = float(text or 0)
    except ValueError:
        return 0.0
    return seconds if 0 <= seconds < 1e9 else 0.0


def outside_tests(check: Check) -> Check:
    """Mark a check as one that is not a test."""
    return OUTSIDE_TESTS.added(check, True)


def as_an_empty_parent(check: Check) -> Check:
    """A test whose subtests were all skipped has proven nothing, although runners say that it passed."""
    if check.verdict is not Verdict.PASSED:
        return check
    return structs.replace(check, verdict=Verdict.SKIPPED, message="all of its subtests were skipped")


class Excerpt:
    """Collects any amount of output, and keeps enough of both ends for a message."""

    def __init__(self, size: int = LONG_MESSAGE) -> None:
        self._kept = size + _MARGIN
        self.text = ""

    def add(self, text: str) -> None:
        """Append text, and drop the middle once it is too long."""
        self.text += text
        if len(self.text) > 3 * self._kept:
            start, end = mask(self.text[: self._kept]), mask(self.text[-self._kept :])
            self.text = joined(start[:-_MARGIN], GAP, end[_MARGIN:])


class Collector:
    """What a reader adds its checks and problems to. Raises `Unreadable` past a size limit."""

    def __init__(self) -> None:
        self.found = False
        self.verdict: Verdict | None = None
        self.reason = ""
        self.checks: list[Check] = []
        self.nested: list[dict[str, Any]] = []
        self._groups: list[str] = []
        self.problem = ""
        self.stopped = ""
        self.narrowed = ""
        self.files: set[str] = set()
        self._spent = 0

    def reject(self, problem: str) -> None:
        """Mark the results as malformed. Only the first problem is kept: it tends to cause the rest."""
        self.problem = self.problem or _clean(shorten(problem, LONGEST_NAME, " ... ", keep_end=True))

    def spend(self, characters: int, tests: int = 0) -> None:
        """Account for text that is kept, while a reader holds this many tests."""
        self._spent += characters
        if tests > MOST_TESTS:
            raise Unreadable(f"the results hold more than the limit of {MOST_TESTS:,} tests; split the layer")
        if self._spent > _ROOM:
            raise Unreadable(f"names and messages pass the limit of {_ROOM:,} characters; split the layer")

    def message(self, *parts: str) -> str:
        """Join and bound a message. In a flood of failures, the later ones are kept short."""
        size = LONG_MESSAGE if self._spent < _ROOM_FOR_LONG_MESSAGES else SHORT_MESSAGE
        text = "\n".join(filter(None, (part.rstrip().lstrip("\r\n") for part in parts)))
        text = _clean(shorten(text, size, GAP, keep_end=True))
        self.spend(len(text))
        return text

    def add(self, check: Check, group: str = "") -> None:
        """`group` is its binary, package or suite. It joins the id only if another group has that id too."""
        if len(check.id) > LONGEST_NAME or not check.id.isprintable():
            name = " ".join(_clean(shorten_name(check.id, LONGEST_NAME)).split())
            check = structs.replace(check, id=name)
        self.spend(len(check.id), len(self.checks) + 1)
        self.checks.append(check)
        self._groups.append(shorten_name(group, LONGEST_GROUP))

    def has_failure(self, first: int) -> bool:
        """Among the checks from this place on."""
        return any(check.verdict is Verdict.FAILED for check in self.checks[first:])

    def skip_empty_go_parents(self) -> None:
        """Go names a subtest "Parent/child", also in the JUnit XML that is made from its output."""
        only_skips: dict[tuple[str, str], bool] = {}
        places = [at for at, check in enumerate(self.checks) if "/" in check.id]
        if not any(self.checks[at].verdict is Verdict.SKIPPED for at in places):
            return
        for at in sorted(range(len(self.checks)), key=lambda at: -self.checks[at].id.count("/")):
            check, group = self.checks[at], self._groups[at]
            if only_skips.get((group, check.id)) and re.search(r"(?:^|::)(?:Test|Fuzz)", check.id):
                check = self.checks[at] = as_an_empty_parent(check)
            name = check.id
            while name := name.rpartition("/")[0]:  # a subtest's own name may have slashes too
                only_skips[group, name] = (
                    only_skips.get((group, name), True) and check.verdict is Verdict.SKIPPED
                )

    def forget(self, first: int) -> None:
        """Drop the checks from this place on."""
        del self.checks[first:], self._groups[first:]

    def regroup(self, first: int, group: str) -> None:
        """Set the group of the checks from this place on."""
        self._groups[first:] = [shorten_name(group, LONGEST_GROUP)] * (len(self._groups) - first)

    def reading(self) -> Reading:
        """The finished results, in which every id is unique."""
        checks = self.checks
        if len({check.id for check in checks}) < len(checks):
            for index, name in enumerate(_numbered(self._qualified_names())):
                if name != checks[index].id:
                    checks[index] = structs.replace(checks[index], id=name)
        details = tuple(self.nested), self.stopped, self.files, _clean(self.narrowed)
        return Reading(checks, self.found, self.problem, self.verdict, self.reason, *details)

    def _qualified_names(self) -> list[str]:
        first: dict[str, str] = {}
        pairs = [(check.id, group) for check, group in zip(self.checks, self._groups, strict=True)]
        shared = {name for name, group in pairs if first.setdefault(name, group) != group}
        return [f"{group}::{name}" if group and name in shared else name for name, group in pairs]


def _numbered(names: list[str]) -> list[str]:
    """The second "a" becomes "a #2", or the next number that no test has as its own name."""
    taken, seen, unique = set(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        while seen[name] > 1 and f"{name} #{seen[name]}" in taken:
            seen[name] += 1
        unique.append(f"{name} #{seen[name]}" if seen[name] > 1 else name)
    return unique
