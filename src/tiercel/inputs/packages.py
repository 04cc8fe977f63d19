"""Notices edits by hand in the packages of a service, which the installer's records do not show.

It takes a look at every installed file, so it is done once in a run, and only for services.
"""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tiercel.config import Config
from tiercel.config.tables import Layer, Service
from tiercel.inputs import installed
from tiercel.inputs.distributions import distributions, editable_source
from tiercel.inputs.implicit import Implicit
from tiercel.process import scratch
from tiercel.process.platform import is_junction
from tiercel.project import listing
from tiercel.project.tree import Tree

_STORES = (".pnpm", ".bun", ".store")
"""Other hidden folders are caches, which a service writes as it runs."""
_NOT_A_CHECKOUTS_CODE = {"node_modules", "site-packages"}


class Version(NamedTuple):
    """Of one package. Not by change times: installers share files by hard links, and each link moves that."""

    path: str
    files: int
    """A hash of their sizes and times."""
    modified: int
    installed: int
    """When the installer last worked in its folder."""


def command_of(config: Config, tree: Tree, service: str) -> Implicit:
    """The implicit inputs of one service."""
    table = config.services[service]
    return Implicit(config, tree, Layer(run=table.run, cwd=table.cwd, inputs=table.inputs))


def versions(config: Config, tree: Tree, service: str) -> dict[str, Version]:
    """Of each package that a service may load on this machine, by its name in messages."""
    table = config.services[service]
    if table.host or not table.run:
        return {}
    implicit, root = command_of(config, tree, service), os.path.realpath(config.root)
    sites = implicit.python_folders()
    nodes = {shown: f"{folder}/node_modules" for shown, folder in implicit.node_folders().items()}
    found: dict[str, Version] = {}
    checkouts = dict.fromkeys(_on_pythonpath(config, table) if sites else (), 0)
    for shown, folder in (sites | nodes).items():
        when = installed.last_install(tree, folder)
        for name, (files, modified) in tree.once(_packages_in, tree.absolute(folder)).items():
            found[f"{shown}/{name}"] = Version(f"{tree.absolute(folder)}/{name}", files, modified, when)
        sources = map(editable_source, distributions(Path(folder)).values()) if shown in sites else ()
        checkouts |= dict.fromkeys(filter(None, sources), when)
    for checkout, when in checkouts.items():
        if not (real := checkout.resolve()).is_relative_to(root):  # those inside count if they are imported
            found[str(real)] = Version(str(real), *tree.once(_python_code, str(real), root), when)
    return found


def _on_pythonpath(config: Config, table: Service) -> list[Path]:
    """Without Tiercel's own probe, which is in a temporary folder."""
    given = table.env.get("PYTHONPATH") or os.environ.get("PYTHONPATH", "")
    folders = filter(None, given.replace("{root}", str(config.root)).split(os.pathsep))
    ours = os.environ.get(scratch.VARIABLE)
    return [config.root / (table.cwd or ".") / one for one in folders if not (ours and one.startswith(ours))]


def edited_since(config: Config, tree: Tree, services: Iterable[str], since: float) -> dict[str, Version]:
    """Their packages that were edited after this time in ns. A fresh install is no edit."""
    known = (name for name in services if name in config.services)
    every = (item for service in known for item in versions(config, tree, service).items())
    return {name: one for name, one in every if one.modified > max(since, one.installed)}


def edited_modules(package: Version) -> Iterator[str]:
    """Its Python files that are newer than its install."""
    if not os.path.isdir(package.path):
        yield package.path
        return
    for file in _files([*listing.entries(package.path).values()], _NOT_A_CHECKOUTS_CODE):
        with suppress(OSError):
            if file.name.endswith(".py") and file.stat().st_mtime_ns > package.installed:
                yield file.path


def _packages_in(folder: str) -> dict[str, tuple[int, int]]:
    found = {name: _summed(_files([entry], set())) for name, entry in listing.entries(folder).items()}
    return {name: summed for name, summed in found.items() if any(summed)}  # a cache may come and go


def _python_code(checkout: str, root: str) -> tuple[int, int]:
    files = _files([*listing.entries(checkout).values()], {*_NOT_A_CHECKOUTS_CODE, root})
    return _summed(one for one in files if one.name.endswith(".py"))


def _summed(files: Iterable[os.DirEntry[str]]) -> tuple[int, int]:
    stamps = []
    for file in files:
        with suppress(OSError):
            found = file.stat(follow_symlinks=False)
            stamps.append((found.st_mtime_ns, found.st_size))
    now = time.time_ns()
    return sum(map(hash, stamps)), max((stamp[0] for stamp in stamps if stamp[0] <= now), default=0)


def _files(waiting: list[os.DirEntry[str]], passed_over: set[str]) -> Iterator[os.DirEntry[str]]:
    """`passed_over` has names of folders, or their paths."""
    for entry in waiting:
        name = entry.name
        if name == "__pycache__" or (name[0] == "." and name not in _STORES):
            continue
        if not entry.is_dir(follow_symlinks=False):
            yield entry
        elif not (name in passed_over or entry.path in passed_over or is_junction(entry)):
            waiting += listing.entries(entry.path).values()
