"""Puts a layer after those whose outputs are among its inputs, even where it does not need them.

Otherwise it would race with them, and its receipt would be out of date as soon as they had finished.
"""

from tiercel.config import Config
from tiercel.config.model import in_dependency_order
from tiercel.config.tables import Layer
from tiercel.core import globs
from tiercel.project.tree import Tree


class Order:
    """The same for every choice of layers, since keys depend on it."""

    def __init__(self, config: Config, tree: Tree) -> None:
        layers = config.layers
        self._bits = {name: 1 << number for number, name in enumerate(layers)}
        self._earlier = dict.fromkeys(layers, 0)
        """For each layer, the bits of all that come before it."""
        self._builders = {name: layer.outputs for name, layer in layers.items() if layer.outputs}
        for name in in_dependency_order(layers, lambda name: layers[name].needs):
            for need in layers[name].needs:
                self._earlier[name] |= self._earlier[need] | self._bits[need]
        for name in reversed(layers) if self._builders else ():
            more = 0
            for other, outputs in self._builders.items():
                is_ordered = other == name or self.is_before(name, other) or self.is_before(other, name)
                if not is_ordered and _may_read(tree, layers[name], outputs):
                    more |= self._earlier[other] | self._bits[other]
            for follower in layers if more else ():
                if follower == name or self.is_before(name, follower):
                    self._earlier[follower] |= more

    def is_before(self, first: str, second: str) -> bool:
        """Whether `second` waits for `first`, directly or not."""
        return bool(self._earlier[second] & self._bits[first])

    def builders_before(self, name: str) -> list[str]:
        """The layers with outputs that it waits for."""
        return [other for other in self._builders if self.is_before(other, name)]

    def later_outputs(self, name: str) -> list[tuple[str, ...]]:
        """The patterns of what is built only after it, which it therefore cannot rest on."""
        return [outputs for other, outputs in self._builders.items() if self.is_before(name, other)]


def _may_read(tree: Tree, layer: Layer, outputs: tuple[str, ...]) -> bool:
    if layer.inputs is None:
        return tree.once(_has_tracked_files, tree, outputs)
    return any(_covers(layer.inputs, output) for output in outputs if not output.startswith("!"))


def _has_tracked_files(tree: Tree, outputs: tuple[str, ...]) -> bool:
    return bool(globs.select_all(tree.tracked(""), outputs))


def _covers(inputs: tuple[str, ...], output: str) -> bool:
    start, covered = globs.fixed_start(output), False
    is_one_file = start == globs.normalise(output) and "." in start.rpartition("/")[2][1:]
    for pattern in inputs:
        if globs.select([start if is_one_file else f"{start}/"], pattern, any_depth=True):
            covered = not pattern.startswith("!")
        elif not pattern.startswith("!") and not is_one_file:
            own = globs.fixed_start(pattern)
            covered |= not (own and start) or f"{own}/".startswith(f"{start}/") or start.startswith(f"{own}/")
    return covered
