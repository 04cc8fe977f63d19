"""The project's modules that a Python file may import, going by its text. One too many only costs a rerun."""

import posixpath
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from tiercel.core import globs
from tiercel.inputs.mentions import start_of
from tiercel.project.tree import Tree

_IMPORT = r"""(?x) \bfrom [ \t]+ \.* (\w+) [\w.]* [ \t]+ import\b | \bimport [ \t]+ ([\w., \t]+)
    | (?:import_module|__import__) \( \s* ["'] (\w+)"""
_EXPECTS_A_MISSING_MODULE = r"ImportError|ModuleNotFoundError"


def of(tree: Tree, path: str) -> Iterator[str]:
    """A package counts whole. Some of the files may not exist yet."""
    folder = posixpath.dirname(path) or "."
    text = re.sub(r"\\\r?\n|(?m:^[ \t]*#.*)", " ", start_of(tree.absolute(path)).decode(errors="replace"))
    parts = (part for found in re.findall(_IMPORT, text) for part in "".join(found).split(","))
    names = {word.partition(".")[0] for part in parts for word in part.split()[:1]} - {""}
    for name in names:
        yield from tree.once(package, tree, folder, name)
    if re.search(_EXPECTS_A_MISSING_MODULE, text):  # such as local settings, which may be added later
        for root in (folder, *tree.once(_import_roots, tree, folder)):
            yield from (posixpath.normpath(f"{root}/{name}.py") for name in names - sys.stdlib_module_names)


def package(tree: Tree, folder: str, name: str) -> list[str]:
    """Where Python usually finds it, or else wherever PYTHONPATH or `sys.path` may lead."""
    if not name.isidentifier():
        return []
    found = _files(tree, tree.once(_import_roots, tree, folder), name)
    if not found and name not in sys.stdlib_module_names:
        found = _files(tree, tree.once(_roots_by_name, tree).get(name, ()), name)
    return found + (_files(tree, [folder], name) if _is_a_package(tree, folder) else [])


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


def _files(tree: Tree, roots: Iterable[str], name: str) -> list[str]:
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
