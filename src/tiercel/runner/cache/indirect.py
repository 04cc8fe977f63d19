"""What a layer's other processes are likely to have read, since only pytest can be watched.

These are the modules that a script imports, the folders that a service is given, and workspace packages.
"""

import json
import os
import posixpath
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tiercel.config.tables import Service
from tiercel.core import globs
from tiercel.core.files import relative
from tiercel.project.tree import Tree
from tiercel.runner.cache.mentions import start_of, words_in

_PYTHON_IMPORT = r"""(?x) \bfrom [ \t]+ \.* (\w+) [\w.]* [ \t]+ import\b | \bimport [ \t]+ ([\w., \t]+)
    | (?:import_module|__import__) \( \s* ["'] (\w+)"""
_EXPECTS_A_MISSING_MODULE = r"ImportError|ModuleNotFoundError"
_RELATIVE_IMPORT = rb"""(?:from|import|require)[ (]*["'](\.\.?/[^"'\n]*)"""
_JS_ENDINGS = ("", ".js", ".ts", ".mjs", ".cjs", ".jsx", ".tsx", ".json", "/index.js", "/index.ts")


def command_of(service: Service) -> tuple[str, list[str]]:
    """A service's folder and words, for `given_to`."""
    line = service.run if isinstance(service.run, str) else " ".join(service.run or ())
    return service.cwd or ".", list(words_in(line.replace("{root}/", "").replace("{root}\\", "")))


def given_to(tree: Tree, cwd: str, words: Sequence[str]) -> Iterator[str]:
    """The project's files that a command's words name: as files, as folders, or as Python modules."""
    for before, word in zip(["", *words], words, strict=False):
        path = os.path.normpath(os.path.join(cwd, word.rpartition("=")[2])).replace(os.sep, "/")
        if before == "-m" or re.fullmatch(r"[\w.]+:[\w.]+", word):
            yield from _python_package(tree, cwd, re.split(r"[.:]", word)[0])
        elif before != "cd" and path not in (".", cwd) and os.path.lexists(tree.absolute(path)):
            yield from globs.select(tree.paths, path)


def with_imports(tree: Tree, scripts: Iterable[str]) -> set[str]:
    """These files, and all that they import from the project. A Python package counts whole."""
    waiting = list(dict.fromkeys(scripts))
    found = set(waiting)
    for path in waiting:
        fresh = set(_imported_by(tree, path)) - found
        found |= fresh
        waiting += fresh
    return found


def _imported_by(tree: Tree, path: str) -> Iterator[str]:
    folder = posixpath.dirname(path) or "."
    if path.endswith(".py"):
        text = re.sub(r"\\\r?\n|(?m:^[ \t]*#.*)", " ", start_of(tree.absolute(path)).decode(errors="replace"))
        parts = (part for found in re.findall(_PYTHON_IMPORT, text) for part in "".join(found).split(","))
        names = {word.partition(".")[0] for part in parts for word in part.split()[:1]}
        for name in names:
            yield from tree.once(_python_package, tree, folder, name)
        if re.search(_EXPECTS_A_MISSING_MODULE, text):  # such as local settings, which may be added later
            roots, own = (
                [folder, *tree.once(_import_roots, tree, folder)],
                names - {"", *sys.stdlib_module_names},
            )
            yield from (posixpath.normpath(f"{root}/{name}.py") for root in roots for name in own)
    elif re.search(r"\.[cm]?[jt]sx?$", path):
        for target in re.findall(_RELATIVE_IMPORT, start_of(tree.absolute(path))):
            stem = posixpath.normpath(posixpath.join(folder, target.decode("utf-8", "surrogateescape")))
            stems = {stem, stem.removesuffix(".js")}  # TypeScript imports a.ts as "a.js"
            yield from tree.snapshot(one + ending for one in stems for ending in _JS_ENDINGS)


def _python_package(tree: Tree, folder: str, name: str) -> list[str]:
    """Where Python usually finds it, or else wherever PYTHONPATH or `sys.path` may lead."""
    if not name.isidentifier():
        return []
    found = _python_files(tree, tree.once(_import_roots, tree, folder), name)
    if not found and name not in sys.stdlib_module_names:
        found = _python_files(tree, tree.once(_roots_by_name, tree).get(name, ()), name)
    return found + _python_files(tree, [folder], name)


def _is_a_package(tree: Tree, folder: str) -> bool:
    return "__init__.py" in tree.names_in(folder)


def _import_roots(tree: Tree, folder: str) -> list[str]:
    above = (one.as_posix() for one in (Path(folder), *Path(folder).parents))
    return [*dict.fromkeys([*(one for one in above if not _is_a_package(tree, one)), ".", "src"])]


def _roots_by_name(tree: Tree) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    folders = {posixpath.dirname(path) or "." for path in tree.paths if path.endswith(".py")}
    for root in {root for folder in folders for root in tree.once(_import_roots, tree, folder)[:1]}:
        for name in tree.names_in(root):
            found.setdefault(name.removesuffix(".py"), []).append(root)
    return found


def _python_files(tree: Tree, roots: Iterable[str], name: str) -> list[str]:
    """With the ignored ones: Python imports those too."""
    found: list[str] = []
    for root in roots:
        stem, beside = posixpath.normpath(f"{root}/{name}"), tree.names_in(root)
        found += [f"{stem}.py"] if f"{name}.py" in beside else []
        if name in beside and _is_a_package(tree, stem):
            found += (path for path in tree.below(stem) if path.endswith(".py"))
        elif name in beside:  # it may be a folder of data, or a virtual environment
            found += globs.select(tree.paths, f"{stem}/**/*.py")
    return found


def workspace_packages(root: Path, folders: Iterable[str]) -> list[str]:
    """The folders that node_modules only links to, of what the packages in these folders depend on."""
    waiting = [(root / folder).resolve() for folder in folders]
    own = len(waiting)
    for folder in waiting:
        for name in _dependencies(folder):
            links = (one / "node_modules" / name for one in (folder, *folder.parents))
            real = next((link.resolve() for link in links if os.path.exists(link)), None)
            if real and "node_modules" not in real.parts and real not in waiting:
                waiting.append(real)
    return [relative(one, root.resolve()) for one in waiting[own:]]


def _dependencies(folder: Path) -> list[str]:
    with suppress(ValueError, AttributeError, TypeError, RecursionError):
        manifest = json.loads(start_of(str(folder / "package.json")))
        return [
            name for key in manifest if key.lower().endswith("dependencies") for name in manifest.get(key)
        ]
    return []
