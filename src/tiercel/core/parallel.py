"""Runs I/O-bound jobs in parallel, on threads."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from tiercel.core.waiting import LONGEST_BLOCK

T = TypeVar("T")
R = TypeVar("R")


def in_parallel(workers: Sequence[T], jobs: Sequence[Callable[[T], R]]) -> list[R]:
    """The jobs' results, in order, with a thread for each worker. An executor would delay Ctrl-C."""
    ahead = list(enumerate(jobs))[::-1]
    done: dict[int, R] = {}
    errors: list[BaseException] = []

    def work(worker: T) -> None:
        try:
            while not errors:
                try:
                    place, job = ahead.pop()
                except IndexError:
                    return
                done[place] = job(worker)
        except BaseException as error:
            errors.append(error)

    threads = [threading.Thread(target=work, args=(worker,), daemon=True) for worker in workers[: len(jobs)]]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive():
                thread.join(LONGEST_BLOCK)
    finally:
        ahead.clear()
    if errors:
        raise errors[0]
    return [done[place] for place in range(len(jobs))]
