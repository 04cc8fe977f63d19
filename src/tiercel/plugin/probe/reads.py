"""Notes what pytest imported, read and listed, so that the cache can tell when a rerun would see the same."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
from typing import Any

import pytest

_STANDARD = os.path.dirname(os.__file__) + os.sep
_MACHINERY = {"_pytest", "pytest", "pluggy", "xdist", "execnet", "tiercel", "tiercel_probe"}
_REPLACES = os.O_TRUNC | os.O_EXCL | os.O_WRONLY


class _Watch:
    def __init__(self) -> None:
        self.read: set[str] = set()
        self.written: set[str] = set()
        self.listed: set[str] = set()
        self.imports: set[str] = set()
        self.searched: set[str] = set()
        """The folders in which Python looked for modules."""
        self.started: set[tuple[str, ...]] = set()
        self.services: set[str] = set()
        self.test_files: set[str] = set()
        self.handlers: dict[str, Any] = {
            "open": self._opened,
            "sqlite3.connect": self._connected,
            "os.rename": lambda _, target, *__: self.written.add(_absolute(target)),
            "os.listdir": self._listed,
            "os.scandir": self._listed,
            "import": lambda name, *_: self.imports.add(name.rpartition(".")[2]),
            "subprocess.Popen": self._started,
            "tiercel.service": self.services.add,
        }

    def _opened(self, path: object, _: object, flags: int) -> None:
        name = _absolute(path)
        if flags & _REPLACES:
            self.written.add(name)
        elif name not in self.written:
            self.read.add(name)

    def _listed(self, path: object) -> None:
        """pytest and Python list folders in search of tests and modules, and nothing else there matters."""
        frame: Any = sys._getframe(2)
        while frame:
            package, file = frame.f_globals.get("__name__", "").partition(".")[0], frame.f_code.co_filename
            if "importlib" in package:
                self.searched.add(_absolute(path or "."))
            if "importlib" in package or package in _MACHINERY or package == "shutil":
                return
            if not file.startswith((_STANDARD, "<")) or "-packages" in file:
                self.listed.add(_absolute(path or "."))
                return
            frame = frame.f_back

    def _connected(self, database: Any) -> None:
        name = os.fsdecode(database)
        self._opened(name[5:].partition("?")[0] if name.startswith("file:") else name, None, 0)

    def _started(self, _: object, arguments: Any, cwd: Any, env: Any) -> None:
        """What a child reads cannot be seen from here, but its program and its arguments can."""
        given = [arguments] if isinstance(arguments, (str, bytes, os.PathLike)) else arguments
        if os.name == "nt" and isinstance(arguments, str):  # subprocess has joined them already
            given = [word.replace('"', "") for word in re.findall(r'(?:"[^"]*"|[^\s"])+', arguments)]
            given += re.findall(r'"([^"]+)"', arguments.partition('"')[2])  # the line after cmd /c
        whole = [os.fsdecode(word)[:4000] for word in given]
        words = [*whole, *(part.strip("'\";") for word in whole if " " in word for part in word.split())][
            :200
        ]
        self.started.add((_absolute(cwd or "."), *words))
        program = shutil.which(words[0], path=(env or os.environ).get("PATH"))
        for path in (_absolute(os.path.join(cwd or "", word)) for word in (program or "", *words)):
            if path not in self.written and os.path.isfile(path):
                self.read.add(path)


def _absolute(path: Any) -> str:
    return "" if isinstance(path, int) else os.path.abspath(os.fsdecode(path))


def _start_watching() -> _Watch:
    watch = _Watch()
    find = watch.handlers.get

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        handler = find(event)
        if handler:
            try:  # noqa: SIM105 (this runs for every file that is opened)
                handler(*arguments)
            except Exception:  # the call itself will say what is wrong with its arguments
                pass

    sys.addaudithook(hear)
    return watch


def pytest_itemcollected(item: pytest.Item) -> None:
    _watch.test_files.add(item.nodeid.partition("::")[0])


def _module_files() -> tuple[list[str], tuple[str, ...]]:
    """Those of the imported modules, and the folders of pytest itself and of Tiercel."""
    files, machinery = [], []
    for name, module in list(sys.modules.items()):
        try:
            file = object.__getattribute__(module, "__dict__").get("__file__")  # a lazy module stays lazy
        except AttributeError:
            continue
        if isinstance(file, str):
            files.append(os.path.abspath(file))
            if name in _MACHINERY:
                machinery.append(os.path.dirname(files[-1]) + os.sep)
    return files, tuple(machinery)


def _source_of(path: str) -> str:
    """Python opens only the bytecode of a module that it has compiled before."""
    folder, name = os.path.split(path)
    if os.path.basename(folder) == "__pycache__":
        return os.path.join(os.path.dirname(folder), name.partition(".")[0] + ".py")
    return path


_NOTES = os.environ.get("TIERCEL_NOTES", "")
_EARLY = _module_files()[0]
_watch = _start_watching()


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config: Any) -> None:
    if not os.path.isdir(_NOTES):
        return
    modules, machinery = _module_files()
    here, project = str(config.invocation_params.dir), os.path.join(str(config.rootpath), "")

    def matters(path: str) -> bool:
        if path.startswith(machinery):  # unless it is what is being tested
            return path.startswith(project) and "-packages" not in path
        return bool(path) and (not path.startswith(_STANDARD) or "-packages" in path)

    opened = {_source_of(path) for path in list(_watch.read)} | {str(config.inipath or "")}
    other_kinds = {os.path.splitext(file)[1] for file in _watch.test_files} - {".py", ""}
    names = ["*.py"] if config.getoption("doctestmodules", False) else config.getini("python_files")
    note = {
        "modules": sorted(filter(matters, set(modules))),
        "read": sorted(filter(matters, opened)),
        "written": list(_watch.written),
        "listed": sorted(filter(matters, list(_watch.listed))),
        "searched": sorted(filter(matters, {*_watch.searched, *map(_absolute, sys.path)})),
        "imports": sorted(_watch.imports),
        "early": sorted(filter(matters, _EARLY)),
        "started": list(_watch.started),
        "services": sorted(_watch.services),
        "targets": [os.path.abspath(os.path.join(here, str(one).partition("::")[0])) for one in config.args],
        "passed_over": config.getini("norecursedirs"),
        "test_names": [
            *names,
            "conftest.py",
            *(config.getoption("doctestglob", ()) or ["test*.txt"]),
            *(f"*{kind}" for kind in sorted(other_kinds)),
        ],
    }
    with open(os.path.join(_NOTES, f"reads-{os.getpid()}-{id(config)}"), "w") as file:
        json.dump(note, file)
