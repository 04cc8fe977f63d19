"""`parity compare`: pairs the snapshots of two folders by name, and judges one pair at a time."""

import os
from bisect import bisect_left
from collections.abc import Sequence
from heapq import merge
from itertools import groupby
from pathlib import Path

from tiercel.config.parity import Parity
from tiercel.core.errors import UsageError, suggest
from tiercel.core.files import shown
from tiercel.llm.exchange import json_files
from tiercel.parity import routecodex
from tiercel.parity.collector import Collector
from tiercel.parity.diff import Rules
from tiercel.parity.findings import judge, noise_between
from tiercel.parity.snapshot import read_snapshots
from tiercel.parity.version_result import VersionResult, results_of


class Folder:
    """The snapshots or RouteCodex requests in a folder, or a single file."""

    def __init__(self, path: Path, table: Parity, name_of_a_file: str) -> None:
        self.path = path
        self._prefix = os.path.join(path, "")
        self.stages: dict[str, dict[str, str]] = {}
        """For each RouteCodex request, the file of each stage."""
        if not path.exists():
            raise UsageError(f"{shown(path)}: there is no such folder.")
        self._is_file = not path.is_dir()
        plain, passed_over = [], []
        for name in [name_of_a_file] if self._is_file else json_files(path):
            if self._is_file or (staged := routecodex.stage_of(name)) is None:
                plain.append(name)
            elif routecodex.is_known(staged[1], table.stages):
                self.stages.setdefault(staged[0], {})[staged[1]] = self._prefix + name
            else:
                passed_over.append(name)
        # In a folder that is not RouteCodex's, those passed over only have names like its stages.
        self.names = sorted([*plain, *(self.stages or passed_over)])
        """Of snapshots and of requests. A sorted list takes a fraction of a set's memory."""

    def __contains__(self, name: str) -> bool:
        at = bisect_left(self.names, name)
        return self.names[at : at + 1] == [name]

    def file(self, name: str) -> str:
        """The path of the named snapshot."""
        return str(self.path) if self._is_file else self._prefix + name


def _pair(name: str, old: Folder, new: Folder) -> tuple[VersionResult, VersionResult]:
    """Raises UsageError with the reason why these two cannot be compared."""
    for folder in (old, new):
        if name not in folder:
            raise UsageError(f"It has no partner in {shown(folder.path)}.")
    old_stages, new_stages = old.stages.get(name), new.stages.get(name)
    if old_stages and new_stages:
        return routecodex.Sample(old_stages).whole(), routecodex.Sample(new_stages).whole()
    return results_of(*read_snapshots(old.file(name), new.file(name)))


def _chosen(names: list[str], wanted: Sequence[str]) -> list[str]:
    for name in wanted:
        if name not in names:
            raise UsageError(f'There is no snapshot "{name}". {suggest(name, names[:1000])}')
    return list(wanted) or names


def _learned_noise(old: Folder, again: Folder, rules: Rules, collector: Collector) -> set[tuple[str, str]]:
    noise: set[tuple[str, str]] = set()
    for name in filter(again.__contains__, old.names):
        try:
            noise |= noise_between(name, *_pair(name, old, again), rules)
        except (UsageError, RecursionError) as error:
            collector.unproven(f"{name} (again)", error)
    return noise


def compare(
    paths: Sequence[Path], again: Path | None, wanted: Sequence[str], table: Parity, collector: Collector
) -> None:
    """Judge each pair of snapshots.

    `paths` are two folders or two files; or one RouteCodex folder, which holds both versions.
    """
    folders = [Folder(path, table, paths[-1].name) for path in paths]
    old, new, rules = folders[0], folders[-1], Rules(table)
    if len(folders) == 1 and new.names and not new.stages:
        raise UsageError(
            f"{shown(new.path)}: is not a RouteCodex folder, so name a second folder to compare it with."
        )
    if new.names == old.names:
        new.names = old.names  # to hold them once
    noise = _learned_noise(old, Folder(again, table, paths[-1].name), rules, collector) if again else set()
    names = _chosen([name for name, _ in groupby(merge(old.names, new.names))], wanted)
    not_found = 0
    for name in names:
        try:
            if len(folders) == 1:
                before, after = routecodex.Sample(new.stages.get(name, {})).versions(table.stages)
            else:
                before, after = _pair(name, old, new)
            collector.add(name, before, after, judge(name, before, after, rules, noise=noise))
        except (UsageError, RecursionError) as error:
            collector.unproven(name, error)
        else:
            not_found += _is_not_found(after) and _is_not_found(before)
            stages = new.stages.get(name)
            if stages and (alone := stages.keys() ^ old.stages.get(name, {}).keys()):
                collector.unproven(
                    f"{name} (stages)", f"These stages have no partner: {', '.join(sorted(alone))}."
                )
    if not names:
        where = " or ".join(dict.fromkeys(shown(path) for path in paths))
        collector.unproven("snapshots", f"There is no snapshot in {where}, so nothing was compared.")
    elif not_found == len(names):
        collector.unproven(
            "snapshots", "Every answer on both sides is a 404, which shows nothing of the gateway."
        )


def _is_not_found(side: VersionResult) -> bool:
    return "final_response" in side.bodies and side.bodies["final_response"].status == 404
