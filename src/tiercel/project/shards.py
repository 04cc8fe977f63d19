"""Splits tests among shards, the same way on every machine."""

import hashlib
import heapq
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from tiercel.config.model import TIMINGS
from tiercel.core.errors import UsageError
from tiercel.core.files import rewrite_text, shown
from tiercel.core.formats import check_format
from tiercel.core.validation import convert, read_json
from tiercel.core.verdicts import Report, Verdict
from tiercel.process.platform.locks import locked

_TIMINGS_FORMAT = 1
_LEAST_SECONDS = 0.001


class Shard(Struct, frozen=True):
    """One of several parts of a test suite, such as 2/4."""

    index: int
    """From 1."""
    count: int

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"

    @classmethod
    def parse(cls, text: str) -> "Shard":
        """Read "I/N". Raises UsageError for anything else."""
        found = re.fullmatch(r"(\d{1,4})/(\d{1,4})", text)
        if not found or not 1 <= int(found[1]) <= int(found[2]):
            raise UsageError(f'"{text}" is not a shard. Write I/N, with I from 1 to N, such as 2/4.')
        return cls(int(found[1]), int(found[2]))


class Share(Struct, frozen=True):
    """A shard's tests, and enough about the others to notice one that ran nowhere."""

    tests: tuple[str, ...]
    total: int
    all_tests: str
    """A hash of every test's id."""


def hash_of(tests: Iterable[str]) -> str:
    """A hash of these test ids, whatever their order."""
    return hashlib.sha256(json.dumps(sorted(tests)).encode()).hexdigest()[:32]


def assign(chains: Iterable[Sequence[str]], seconds: Mapping[str, float], shard: Shard) -> set[str]:
    """This shard's tests. The longest chain goes first, each to the shard with the least work so far."""
    usual = sum(seconds.values()) / len(seconds) if seconds else 1.0
    weighed = [
        (-sum(max(seconds.get(test, usual), _LEAST_SECONDS) for test in chain), chain)
        for chain in map(sorted, chains)
    ]
    loads = [(0.0, index) for index in range(1, shard.count + 1)]
    own: set[str] = set()
    for weight, chain in sorted(weighed):
        load, index = loads[0]
        heapq.heapreplace(loads, (load - weight, index))
        if index == shard.index:
            own.update(chain)
    return own


class _Timings(Struct, frozen=True):
    format: int
    seconds: dict[str, Annotated[float, Meta(ge=0, lt=1e9)]]


def read_timings(root: Path) -> dict[str, float]:
    """Each test's recorded seconds; empty if the project has no timings file."""
    if not (path := root / TIMINGS).exists():
        return {}
    stored = convert(read_json(path), _Timings, shown(path))
    check_format(stored.format, _TIMINGS_FORMAT, shown(path))
    return stored.seconds


def save_timings(root: Path, report: Report) -> None:
    """Add this report's tests, one on each line so that the file merges well."""
    ran = (check for layer in report.layers for check in layer.checks if check.verdict is Verdict.PASSED)
    measured = {check.id: float(f"{check.seconds:.2g}") for check in ran if check.seconds}
    with locked(root / TIMINGS):
        stored = {"format": _TIMINGS_FORMAT, "seconds": read_timings(root) | measured}
        rewrite_text(root / TIMINGS, json.dumps(stored, indent=1, sort_keys=True, ensure_ascii=False) + "\n")
