"""The program of a spare: it loads libraries, waits for a run of `--watch`, and becomes `python -m pytest`.

It loads what the layer's last pytest did of Tiercel and of installed plugins, which pytest imports before
any code of the project. Other libraries stay out, since conftest.py may have to prepare for their import.
"""

import gc
import json
import os
import runpy
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec
import pytest

from tiercel.core import secrets
from tiercel.plugin import _compat
from tiercel.process.platform import file_times
from tiercel.project import journal

_STANDARD = (os.path.dirname(os.__file__) + os.sep, os.path.join(sys.base_prefix, "DLLs", ""))
_OURS = str(Path(__file__).parents[1]) + os.sep
_ALWAYS = ("pdb", "faulthandler", "uuid", "tomllib", "email.parser", "encodings.utf_8_sig")
"""Every run imports these inside a function."""
_PATCH_THREADS = ("gevent", "eventlet")

_loaded: list[str] = []
_rewritten: list[str] = []


class Recipe(msgspec.Struct, frozen=True):
    """What a layer's pytest tells its next spare."""

    root: str
    plugins: list[str]
    rewritten: list[str]
    """The packages of those whose asserts pytest rewrote."""
    modules: list[str]
    settings: list[str]
    """The files that choose plugins and the browser."""
    path: list[str]
    browser: bytes


def _file_of(module: object) -> str:
    with suppress(AttributeError):  # a lazy module stays lazy
        return str(object.__getattribute__(module, "__dict__").get("__file__") or "")
    return ""


def _is_installed(file: str) -> bool:
    return any(f"{os.sep}{kind}-packages{os.sep}" in file for kind in ("site", "dist"))


def _is_library(file: str, root: str) -> bool:
    is_ours = file.startswith(_OURS) and not Path(file).is_relative_to(root)
    return is_ours or _is_installed(file) or file.startswith(_STANDARD)


def _stamps(paths: Iterable[str]) -> dict[str, tuple[float, ...]]:
    found: dict[str, tuple[float, ...]] = {}
    for path in paths:
        with suppress(OSError, ValueError):
            status = file_times.stat(path)
            found[path] = max(status.st_ctime, status.st_mtime), status.st_size, status.st_ino
    return found


def _load(recipe: Recipe) -> set[str]:
    """Returns the files that the imports read, which may be more than modules."""
    opened: set[str] = set()
    is_loading = True

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if is_loading and event == "open" and not isinstance(arguments[0], int):
            opened.add(os.fsdecode(arguments[0]))

    with _compat.rewriting(recipe.rewritten) as marked:
        sys.addaudithook(hear)
        for name in recipe.plugins:
            import_module(name)
        is_loading = False
        _rewritten.extend(marked)
    modules: dict[str, Any] = sys.modules
    modules.setdefault("numpy", None)  # it reads variables on import, which conftest.py may yet set
    for name in (*_ALWAYS, *recipe.modules):
        with suppress(ImportError):
            import_module(name)
    if modules["numpy"] is None:
        del modules["numpy"]
    return {path for path in opened if "__pycache__" not in path and not path.startswith(("/proc", "/dev"))}


def _is_shadowed(folders: Iterable[str]) -> bool:
    """Whether the project has a module with the name of one that is loaded."""
    for folder in filter(os.path.isdir, folders):
        for name in os.listdir(folder):
            module = name.removesuffix(".py")
            if module in sys.modules and module != "__main__":
                file = os.path.join(folder, name, *(["__init__.py"] if module == name else []))
                if os.path.isfile(file) and file != _file_of(sys.modules[module]):
                    return True
    return False


def main() -> None:
    """Read the recipe, and later the command, from stdin. It exits unless it can stand in for that."""
    began, first_env = float(sys.argv[1]), dict(os.environ)
    recipe = msgspec.json.decode(sys.stdin.buffer.readline(), type=Recipe)
    gc.disable()
    files = _load(recipe)
    modules = set(filter(None, map(_file_of, list(sys.modules.values()))))
    if not all(_is_library(file, recipe.root) for file in modules):
        sys.exit("it loaded code of the project")
    if recipe.browser:
        files.add(import_module("tiercel.ui.targets").prepare(recipe.browser, Path(recipe.root)))
    sites = [folder for folder in sys.path if folder.endswith("-packages")]
    files |= {*modules, *recipe.settings, *sites, sys.executable, os.path.join(sys.prefix, "pyvenv.cfg")}
    files |= {str(file) for folder in sites for file in Path(folder).glob("*.pth")}
    stamps = _stamps(files)
    _loaded.extend(sys.modules)
    gc.freeze()
    gc.enable()

    line = sys.stdin.buffer.readline()
    if stamps != _stamps(files) or any(stamp[0] > began for stamp in stamps.values()):
        sys.exit("something that it loaded has changed")
    if _is_shadowed(recipe.path) or not os.path.samefile(".", recipe.path[0]):
        sys.exit("a cold run would import something else")
    argv, env = json.loads(line)
    _become(argv, env, first_env)


def _become(argv: list[str], env: dict[str, str], first_env: dict[str, str]) -> None:
    os.write(1, journal.SPARE_FITS)
    os.dup2(nothing := os.open(os.devnull, os.O_RDWR), 0)
    os.close(nothing)
    os.environ.update({name: value for name, value in env.items() if first_env.get(name) != value})
    secrets.add_from(os.environ, in_names=True)
    *before, probe = env["PYTHONPATH"].split(os.pathsep)
    sys.path.insert(len({os.path.abspath(one) for one in before}), probe)
    sys.path[:0] = [] if sys.flags.safe_path else [os.getcwd()]
    sys.path_importer_cache.clear()
    sys.orig_argv[:], sys.argv[:] = argv, argv[2:]
    runpy.run_module("pytest", run_name="__main__", alter_sys=True)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests() -> None:
    pytest.register_assert_rewrite(*(name for name in _rewritten if name not in sys.modules))


@pytest.hookimpl(tryfirst=True)
def pytest_configure() -> None:
    if _loaded:  # this is when a cold run does that
        secrets.add_from(os.environ, in_names=True)
    for name in _loaded:  # the probe notes these names, since a new file of the project could take one
        sys.audit("import", name, None, sys.path, sys.meta_path, sys.path_hooks)


def pytest_unconfigure(config: pytest.Config) -> None:
    from tiercel.plugin.project import project

    note, is_the_layers = journal.note_path(journal.SPARE), config.option.tiercel_results
    if not note or not is_the_layers or hasattr(config, "workerinput"):
        return
    root, loaded = project(config).config.root, dict(sys.modules)
    entries = (one for _, dist in config.pluginmanager.list_plugin_distinfo() for one in dist.entry_points)
    names = dict.fromkeys(one.module for one in entries if one.group == "pytest11")
    plugins = [name for name in names if _is_installed(_file_of(loaded.get(name)))]
    targets = loaded.get("tiercel.ui.targets")
    recipe = Recipe(
        str(root),
        plugins,
        [name.partition(".")[0] for name in plugins if _compat.is_rewritten(loaded[name])],
        [name for name in loaded if name.startswith("tiercel.") and ".plugin.probe" not in name],
        [str(root / "tiercel.toml"), str(config.inipath or "")],
        [
            str(config.invocation_params.dir),
            *(one for one in sys.path if not _is_library(one + os.sep, str(root))),
        ],
        targets.first_browser if targets else b"",
    )
    if loaded.keys().isdisjoint(_PATCH_THREADS):
        note.write_bytes(msgspec.json.encode(recipe))
