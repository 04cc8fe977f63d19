"""Decides which layer may start next. No I/O.

A layer is waiting, then running, then done. It leaves `waiting` only when all that it needs is done,
its lock is free and there is room. Whether those prerequisites passed is the plan's question.
"""

from collections.abc import Callable, Iterable, Mapping

from tiercel.config.tables import Layer


class Schedule:
    """The state of each layer, with at most `jobs` running at once."""

    def __init__(
        self, layers: Mapping[str, Layer], jobs: int | None, after: Callable[[str], Iterable[str]]
    ) -> None:
        """`after` gives further layers for each to wait for, if they are among these."""
        self._layers = layers
        self._waits = {name: {*layer.needs, *(layers.keys() & after(name))} for name, layer in layers.items()}
        self._jobs = jobs or len(layers)
        self._done: set[str] = set()
        self.waiting = list(layers)
        self.running: set[str] = set()

    def start_next(self) -> str | None:
        """Mark the first layer that can start as running, and return its name."""
        if len(self.running) >= self._jobs:
            return None
        held = {self._layers[name].lock for name in self.running} - {None}
        for name in self.waiting:
            if self._waits[name] <= self._done and self._layers[name].lock not in held:
                self.waiting.remove(name)
                self.running.add(name)
                return name
        return None

    def finish(self, name: str) -> None:
        """Mark a layer as done, which frees its lock and the layers that wait for it."""
        self.running.remove(name)
        self._done.add(name)
