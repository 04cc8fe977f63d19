"""What a layer's other processes are likely to have read, since only pytest can be watched.

These are the modules that a script imports, the folders that a service is given, and workspace packages.
"""

import json
import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tiercel.config.tables import Service
from tiercel.core import globs
from tiercel.core.files import relative
from tiercel.inputs import python_imports
from tiercel.inputs.mentions import Mentions, start_of, words_in
from tiercel.project.tree import Tree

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
            yield from python_imports.package(tree, cwd, re.split(r"[.:]", word)[0])
        elif before != "cd" and path not in (".", cwd) and os.path.lexists(tree.absolute(path)):
            yield from globs.select(tree.paths, path)


def started_by(tree: Tree, mentions: Mentions) -> Iterator[str]:
    """The project's Python packages that commands, or their scripts, start by name."""
    for folder, name in mentions.python_names:
        yield from tree.once(python_imports.package, tree, folder, name)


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
        yield from python_imports.of(tree, path)
    elif re.search(r"\.[cm]?[jt]sx?$", path):
        for target in re.findall(_RELATIVE_IMPORT, start_of(tree.absolute(path))):
            stem = posixpath.normpath(posixpath.join(folder, target.decode("utf-8", "surrogateescape")))
            stems = {stem, stem.removesuffix(".js")}  # TypeScript imports a.ts as "a.js"
            yield from tree.snapshot(one + ending for one in stems for ending in _JS_ENDINGS)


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
