"""Turns the notes of `plugin/probe/reads.py` into a layer's `Reads`."""

import json
import os
import re
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from tiercel.config import FILE_NAME, Config
from tiercel.project import listing
from tiercel.project.hashes import stat_or_none
from tiercel.runner.cache.reads import Reads, is_in_the_project
from tiercel.services.handle import UNMASKED_LOG

_ALWAYS_CHANGING = ("/proc/", "/sys/", "/dev/", "/run/")
_FIELDS = ("modules", "read", "written", "listed", "searched", "imports", "services")


def _as_folder(path: str) -> str:
    return os.path.normcase(path.rstrip(os.sep) + os.sep)


class ProbeNotes:
    """All of a layer's pytest processes together. `started` is when the layer began, as a change time."""

    def __init__(self, config: Config, notes: Iterable[bytes], started: int) -> None:
        self._config = config
        self._started = started
        self._roots = [_as_folder(one) for one in (str(config.root), os.path.realpath(config.root))]
        self._temporary = _as_folder(os.path.realpath(tempfile.gettempdir()))
        self._found: dict[str, set[str]] = {field: set() for field in _FIELDS}
        self._patterns: set[tuple[str, ...]] = set()
        self.commands: list[tuple[str, list[str]]] = []
        """The folder and the words of each process that a test started."""
        self.is_empty = True
        self.began_late = False
        """Some of the project's code ran before the probe was loaded."""
        for note in notes:
            with suppress(ValueError):  # a kill cut it short
                self._add(json.loads(note))
        self.modules = sorted(filter(self._is_an_input, self._found["modules"]))
        self.written = set(map(self.relative, self._found["written"]))

    def _add(self, note: dict[str, Any]) -> None:
        self.is_empty = False
        self.began_late |= any(map(is_in_the_project, self._kept(note["early"])))
        self.commands += [
            (self.relative(cwd), list(map(self.relative, words))) for cwd, *words in note["started"]
        ]
        for field, found in self._found.items():
            found.update(note[field])
        for target in self._kept(filter(os.path.isdir, note["targets"])):
            tests = (f"{target}/**/{name.rpartition('/')[2]}" for name in note["test_names"])
            self._patterns.add((*tests, *(f"!{target}/**/{name}/**" for name in note["passed_over"])))

    def reads(self) -> Reads:
        """What they read, without temporary files and tools' caches."""
        found, services = self._found, self._config.services
        files = self._kept(found["read"] | (found["modules"] - found["written"]))
        of_services = (services[name].inputs for name in found["services"] & services.keys())
        return Reads(
            # The key has the tables of tiercel.toml that concern this layer.
            files=tuple(path for path in files if path != FILE_NAME),
            patterns=tuple(sorted({*self._patterns, *filter(None, of_services)})),
            listed=self._kept(found["listed"]),
            searched=tuple(path for path in self._kept(found["searched"]) if "-packages" not in path),
            imports=tuple(sorted(found["imports"])),
            services=tuple(sorted(found["services"] & services.keys())),
        )

    def _kept(self, paths: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted({self.relative(path) for path in paths if self._is_an_input(path)}))

    def relative(self, path: str) -> str:
        """A path relative to the project if it is inside it, or else unchanged."""
        root = next(filter(_as_folder(path).startswith, self._roots), "")
        return (path[len(root) :] or ".").replace(os.sep, "/")

    def _is_an_input(self, path: str) -> bool:
        relative = self.relative(path)
        if "-packages/" in relative:
            return os.path.exists(path) and not re.search(r"\.(dist|egg)-info/", relative)
        if relative.endswith(listing.LITTER) or not listing.TOOL_CACHES.isdisjoint(relative.split("/")):
            return False
        if not os.path.isabs(relative):
            return True
        is_passing = f"{path}/".startswith(_ALWAYS_CHANGING) or os.path.basename(path) == UNMASKED_LOG
        found = None if is_passing else stat_or_none(path)
        is_temporary = _as_folder(os.path.realpath(path)).startswith(self._temporary)
        return found is not None and not (is_temporary and found.st_ctime_ns > self._started)
