"""Runs jobs that each wait for an agent of their own side by side."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")
AT_ONCE = 4


def side_by_side(jobs: Sequence[Callable[[], T]], *, serial: bool) -> list[T]:
    """Their results, in order."""
    waiting = iter(list(enumerate(jobs)))
    results: dict[int, T] = {}
    crashes: list[BaseException] = []

    def work() -> None:
        try:
            for number, job in waiting:
                if not crashes:
                    results[number] = job()
        except BaseException as error:
            crashes.append(error)

    # Not a pool, whose threads would keep an interrupted Tiercel waiting.
    threads = [threading.Thread(target=work, daemon=True) for _ in jobs[: 1 if serial else AT_ONCE]]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if crashes:
        raise crashes[0]
    return [results[number] for number in range(len(jobs))]
