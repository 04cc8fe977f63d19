"""Runs jobs in parallel that each start an agent of their own."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from tiercel.core.parallel import in_parallel

T = TypeVar("T")
AT_ONCE = 4


def run_in_parallel(jobs: Sequence[Callable[[], T]], *, serial: bool) -> list[T]:
    """Run a few jobs at a time, or one if `serial` is set, and return their results in order."""
    return in_parallel(range(1 if serial else AT_ONCE), [partial(_run, job) for job in jobs])


def _run(job: Callable[[], T], _worker: int) -> T:
    return job()
