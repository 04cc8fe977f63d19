"""Notices edits by hand in the packages of a service, which the installer's records do not show.

It takes a look at every installed file, so it is done once in a run, and only for services.
"""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from tiercel.config import Config
from tiercel.config.tables import Layer
from tiercel.process.platform import is_junction
from tiercel.project import listing
from tiercel.project.tree import Tree
from tiercel.runner.cache import checkouts, installed
from tiercel.runner.cache.implicit import Implicit

_STORES = (".pnpm", ".bun", ".store")
"""Other hidden folders are caches, which a service writes as it runs."""
_NOT_A_CHECKOUTS_CODE = {"node_modules", "site-packages"}


class Version(NamedTuple):
    """Of one package. Not by change times: installers share files by hard links, and each link moves that."""

    files: int
    """A hash of their names, sizes and times, for this process alone."""
    modified: int
    installed: int
    """When the installer last worked in its folder."""


def command_of(config: Config, tree: Tree, service: str) -> Implicit:
    """The implicit inputs of one service."""
    table = config.services[service]
    return Implicit(config, tree, Layer(run=table.run, cwd=table.cwd, inputs=table.inputs))


def versions(config: Config, tree: Tree, service: str) -> dict[str, Version]:
    """Of each package that a service may load on this machine, by its name in messages."""
    if config.services[service].host or not config.services[service].run:
        return {}
    implicit, root = command_of(config, tree, service), os.path.realpath(config.root)
    sites = implicit.python_folders()
    nodes = {shown: f"{folder}/node_modules" for shown, folder in implicit.node_folders().items()}
    found: dict[str, Version] = {}
    for shown, folder in (sites | nodes).items():
        when = installed.last_install(tree, folder)
        for name, (files, modified) in tree.once(_packages_in, tree.absolute(folder)).items():
            found[f"{shown}/{name}"] = Version(files, modified, when)
        for source in checkouts.editable_sources(folder) if shown in sites else ():
            if not source.resolve().is_relative_to(root):  # those inside count if the service imports them
                found[str(source)] = Version(*tree.once(_python_code, os.path.realpath(source), root), when)
    return found


def edited_since(config: Config, tree: Tree, services: Iterable[str], seconds: float) -> str:
    """Says which of their packages was edited after this time, if any. A fresh install is no edit."""
    for service in services:
        for name, version in versions(config, tree, service).items():
            if version.modified > max(seconds * 1e9, version.installed):
                return f"{name} changed"
    return ""


def _packages_in(folder: str) -> dict[str, tuple[int, int]]:
    return {name: _summed(_files([entry], set())) for name, entry in listing.entries(folder).items()}


def _python_code(checkout: str, root: str) -> tuple[int, int]:
    files = _files([*listing.entries(checkout).values()], {*_NOT_A_CHECKOUTS_CODE, root})
    return _summed(one for one in files if one.name.endswith(".py"))


def _summed(files: Iterable[os.DirEntry[str]]) -> tuple[int, int]:
    stamps = []
    for file in files:
        with suppress(OSError):
            found = file.stat(follow_symlinks=False)
            stamps.append((found.st_mtime_ns, found.st_size, file.name))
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
