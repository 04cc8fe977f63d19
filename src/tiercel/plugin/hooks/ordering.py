"""Arranges the selected tests: prerequisites are added, go first, and stay on one xdist worker."""

import os
import warnings
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import pytest
from msgspec import to_builtins

from tiercel.core.errors import suggest
from tiercel.core.secrets import mask_name
from tiercel.plugin import _compat, engines, marks
from tiercel.plugin.hooks.scheduling import merged
from tiercel.plugin.project import project
from tiercel.plugin.state import CHILDREN, TO_CONTROLLER
from tiercel.project import shards

Node = pytest.Item | pytest.Collector
SHARE = "tiercel_share"
"""The key under which an xdist worker hands the shard's share to the controller."""
PREREQUISITES = pytest.StashKey[list[pytest.Item]]()


def arrange(session: pytest.Session) -> None:
    """Put the selected tests in order, and keep only this shard's. This wakes the plugin."""
    awake = project(session.config)
    only = set(session.config.option.tiercel_only)
    chosen = [item for item in session.items if mask_name(item.nodeid) in only] if only else []
    by_file = groupby(chosen or session.items, key=lambda item: item.path)
    selected = [
        item for _, items in by_file for item in sorted(items, key=lambda one: bool(marks.gates(one)))
    ]
    if first := set(session.config.option.tiercel_first):
        selected.sort(key=lambda item: mask_name(item.nodeid) not in first)
    if has_chains := any(marks.ours(item, "depends") for item in selected):
        selected = _Chains(selected).in_order()
    if awake.shard:
        selected = _own_share(session.config, awake.shard, selected)
    session.items[:] = selected
    if TO_CONTROLLER in session.config.stash and (has_chains or awake.goes_by_test_ids):
        places = {item: place for place, item in enumerate(selected)}
        if chains := [[places[item] for item in chain] for chain in _linked(selected) if chain[1:]]:
            session.config.stash[TO_CONTROLLER].send(chains)
    _warn_of_unowned_markers(session)


def _warn_of_unowned_markers(session: pytest.Session) -> None:
    """pytest would warn of them itself, had we not registered their names."""
    for name, item in marks.unowned(session.config, session.items).items():
        message = (
            f"Unknown pytest.mark.{name} on {item.nodeid}: Tiercel leaves it alone. If it is meant for "
            f"Tiercel, write pytest.mark.{marks.PREFIX}{name}. If it is your own, register it."
        )
        try:
            warnings.warn(message, pytest.PytestUnknownMarkWarning, stacklevel=1)
        except pytest.PytestUnknownMarkWarning:  # under -W error
            raise pytest.UsageError(message) from None


def _own_share(config: pytest.Config, shard: shards.Shard, items: list[pytest.Item]) -> list[pytest.Item]:
    awake = project(config)
    ids = {item: mask_name(item.nodeid) for item in items}
    own = shards.assign(([ids[item] for item in chain] for chain in _linked(items)), awake.timings, shard)
    kept = [item for item in items if ids[item] in own]
    config.hook.pytest_deselected(items=[item for item in items if ids[item] not in own])
    awake.share = shards.Share(tuple(ids[item] for item in kept), len(items), shards.hash_of(ids.values()))
    getattr(config, "workeroutput", {})[SHARE] = to_builtins(awake.share)
    return kept


class _Chains:
    def __init__(self, selected: list[pytest.Item]) -> None:
        self._selected = selected
        self._by_id = {item.nodeid: item for item in selected}
        self._indexes: dict[Node, dict[str, list[Node]]] = {}

    def in_order(self) -> list[pytest.Item]:
        placed: dict[pytest.Item, None] = {}
        for first in self._selected:
            # Not recursive: a chain may be longer than Python's stack.
            path = {first: iter(self._prerequisites(first))}
            while path:
                item = next(reversed(path))
                needed = next(path[item], None)
                if needed is None:
                    placed[path.popitem()[0]] = None
                elif needed in path:
                    cycle = [step.name for step in list(path)[list(path).index(needed) :]] + [needed.name]
                    raise pytest.UsageError(f"{needed.nodeid} is in a cycle: {' depends on '.join(cycle)}.")
                elif needed not in placed:
                    path[needed] = iter(self._prerequisites(needed))
        return list(placed)

    def _prerequisites(self, item: pytest.Item) -> list[pytest.Item]:
        if PREREQUISITES not in item.stash:
            found = [
                self._by_id.setdefault(test.nodeid, test)
                for node, mark in marks.ours_with_node(item, "depends")
                for name in mark.args
                for test in self._resolve(item, getattr(name, "__name__", str(name)))
                if node is item or test.nodeid != item.nodeid  # a class may depend on one of its own tests
                if len({engines.of_test(item), engines.of_test(test)} - {None}) < 2
            ]
            item.stash[PREREQUISITES] = list(dict.fromkeys(found))
        return item.stash[PREREQUISITES]

    def _resolve(self, item: pytest.Item, name: str) -> list[pytest.Item]:
        """The nearest tests of that name: in its class, in its file, or in the file that the name gives."""
        file, _, inner = name.partition("::")
        parts = name.split("::")
        scopes: list[Node] = [node for node in _ancestors(item) if node.path == item.path]
        if file.endswith(".py"):
            paths = (Path(os.path.abspath(base / file)) for base in (item.path.parent, item.config.rootpath))
            scopes = [node for path in paths for node in self._file(item, path)]
            parts = inner.split("::") if inner else []
        for scope in scopes:
            nodes = [scope]
            for part in parts:
                nodes = [child for node in nodes for child in self._index(node).get(part, ())]
            if tests := [test for node in nodes for test in _tests_in(node)]:
                return tests
        hint = (
            suggest(parts[-1], {known for scope in scopes for known in self._index(scope)})
            if scopes and parts
            else ""
        )
        raise pytest.UsageError(
            f'{item.nodeid} depends on "{name}", which is not a test. '
            f"{hint or 'Write its file relative to this one, as in test_a.py::test_b.'}"
        )

    def _index(self, node: Node) -> dict[str, list[Node]]:
        if node not in self._indexes:
            index = self._indexes[node] = {}
            for child in _children(node):
                for name in {child.name, child.name.partition("[")[0]}:
                    index.setdefault(name, []).append(child)
        return self._indexes[node]

    def _file(self, item: pytest.Item, path: Path) -> list[Node]:
        folders = (node for node in _ancestors(item) if node is not item.session)
        nodes = [folder for folder in folders if path.is_relative_to(folder.path)][:1]
        while nodes and nodes[0].path != path:
            nodes = [child for child in _children(nodes[0]) if path.is_relative_to(child.path)]
        return nodes


def _ancestors(item: pytest.Item) -> list[Node]:
    return [node for node in item.listchain()[::-1] if isinstance(node, pytest.Collector)]


def _children(node: Node) -> list[Node]:
    # What pytest already collected is reused: collecting a file twice would double its fixtures.
    if isinstance(node, pytest.Item):
        return []
    if not node.stash.get(CHILDREN, None):
        report = _compat.collect(node)
        if report.failed:
            raise pytest.UsageError(
                f"{node.nodeid} contains a prerequisite, but cannot be collected:\n{report.longrepr}"
            )
        node.stash[CHILDREN] = list(report.result)
    return node.stash[CHILDREN]


def _tests_in(node: Node) -> Iterator[pytest.Item]:
    if isinstance(node, pytest.Item):
        yield node
    for child in _children(node):
        yield from _tests_in(child)


def _linked(items: list[pytest.Item]) -> list[list[pytest.Item]]:
    """The sets of tests that belong together, through `depends` or an xdist group."""
    links: Iterator[list[object]] = (
        [item, *item.stash.get(PREREQUISITES, ()), *_own_groups(item)] for item in items
    )
    return [[member for member in members if isinstance(member, pytest.Item)] for members in merged(links)]


def _own_groups(item: pytest.Item) -> list[str]:
    groups = item.iter_markers("xdist_group")
    return [str(mark.args[0] if mark.args else mark.kwargs.get("name", "default")) for mark in groups]
