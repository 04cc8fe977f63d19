"""Decides which layer may start next. No I/O.

A layer is waiting, then running, then done. It leaves `waiting` only when all that it needs is done,
its lock is free and there is room. Whether those prerequisites passed is the plan's question.
"""

from collections.abc import Mapping

from tiercel.core.config.tables import Layer


class Schedule:
    def __init__(self, layers: Mapping[str, Layer], jobs: int | None = None) -> None:
        self._layers = layers
        self._jobs = jobs or len(layers)
        self._done: set[str] = set()
        self.waiting = list(layers)
        self.running: set[str] = set()

    def start_next(self) -> str | None:
        if len(self.running) >= self._jobs:
            return None
        held = {self._layers[name].lock for name in self.running} - {None}
        for name in self.waiting:
            if self._done.issuperset(self._layers[name].needs) and self._layers[name].lock not in held:
                self.waiting.remove(name)
                self.running.add(name)
                return name
        return None

    def finish(self, name: str) -> None:
        self.running.remove(name)
        self._done.add(name)
