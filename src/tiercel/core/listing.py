"""Lists a project's files, as sorted relative paths with "/" between folders."""

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from tiercel.core import globs
from tiercel.core.config import FILE_NAME
from tiercel.core.evidence import STORE

TOOL_CACHES = {
    *(".git", STORE, "__pycache__", "node_modules", ".venv", ".tox", ".nox", ".hypothesis", ".turbo"),
    *(".pytest_cache", ".mypy_cache", ".ruff_cache", ".import_linter_cache"),
}
_BUILDS_INTO_TARGET = ("Cargo.toml", "pom.xml", FILE_NAME, "target/CACHEDIR.TAG")


def project_files(root: Path) -> list[str]:
    """All but the ignored files and tool caches. A file that git tracks always counts."""
    from_git = (
        _ask_git(str(root)) if any((folder / ".git").exists() for folder in (root, *root.parents)) else []
    )
    # Git knows nothing of a project in a folder that an outer repository ignores.
    return sorted(from_git if FILE_NAME in from_git else _walk_unignored(str(root), "", []))


def files_on_disk(root: Path, pattern: str, *, deep: bool = True, caches: bool = False) -> list[str]:
    """The matches of a pattern, ignored or not. With `caches`, in `node_modules` and the like too."""
    start = globs.fixed_start(pattern)
    if start and not (root / start).is_dir():
        return globs.select([start], pattern) if os.path.lexists(root / start) else []
    found: list[str] = []
    for folder, folders, names in os.walk(root / start):
        prefix = f"{Path(os.path.relpath(folder, root)).as_posix()}/".removeprefix("./")
        links = [name for name in folders if os.path.islink(os.path.join(folder, name))]
        folders[:] = [
            name for name in folders if (deep or start) and ((caches and start) or name not in TOOL_CACHES)
        ]
        found += [prefix + name for name in (*names, *links)]
    return globs.select(sorted(found), pattern)


def _is_build_target(parent: str) -> bool:
    # A folder named "target" elsewhere is as likely to hold source.
    return any(os.path.exists(os.path.join(parent, name)) for name in _BUILDS_INTO_TARGET)


def _ask_git(folder: str) -> list[str]:
    excluded = [f"--exclude={name}/" for name in TOOL_CACHES]
    # A hook's variables name its own repository by a relative path, which is wrong from here.
    env = {
        name: value
        for name, value in os.environ.items()
        if name not in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
    }
    command = ["git", "ls-files", "-z", "--stage", "--others", "--exclude-standard", "-t", *excluded]
    try:
        answer = subprocess.run(command, cwd=folder, env=env, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return []
    paths: dict[str, None] = {}
    for entry in os.fsdecode(answer.stdout).split("\0")[:-1]:
        untracked = entry[0] == "?"
        path = entry[2:] if untracked else entry[entry.index("\t") + 1 :]
        if entry[-1] == "/" or (not untracked and entry.startswith("160000", 2)):
            inner = path.rstrip("/")  # a submodule, or a repository inside this one
            if os.path.exists(f"{folder}/{inner}/.git"):
                paths.update(dict.fromkeys(f"{inner}/{name}" for name in _ask_git(f"{folder}/{inner}")))
        elif not (untracked and _in_build_target(folder, path)):
            paths[path] = None
    return list(paths)


def _in_build_target(folder: str, path: str) -> bool:
    parent, found, _ = f"/{path}".partition("/target/")
    return bool(found) and _is_build_target(folder + parent)


_Rule = Callable[[str], bool | None]
"""Whether one .gitignore ignores a path; None if it does not say."""


def _walk_unignored(root: str, prefix: str, rules: list[_Rule]) -> Iterator[str]:
    try:
        entries = list(os.scandir(f"{root}/{prefix}"))
    except (FileNotFoundError, PermissionError):
        return
    if any(entry.name == ".gitignore" and entry.is_file() for entry in entries):
        rules = [_read_rule(root, prefix), *rules]
    for entry in entries:
        is_folder = entry.is_dir(follow_symlinks=False)
        path = f"{prefix}{entry.name}/" if is_folder else prefix + entry.name
        if rules and _ignored(path, rules):
            continue
        if not is_folder:
            yield path
        elif entry.name not in TOOL_CACHES and not (
            entry.name == "target" and _is_build_target(f"{root}/{prefix}")
        ):
            yield from _walk_unignored(root, path, rules)


def _ignored(path: str, rules: list[_Rule]) -> bool:
    return next((said for rule in rules if (said := rule(path)) is not None), False)


def _read_rule(root: str, prefix: str) -> _Rule:
    rule = ignore_rule(Path(root, prefix, ".gitignore").read_text("utf-8-sig", "surrogateescape"))
    return lambda path: rule(path[len(prefix) :])


def ignore_rule(text: str) -> _Rule:
    """The rule of a .gitignore's text, for paths relative to its folder."""
    from pathspec import GitIgnoreSpec

    patterns: list[Any] = []
    for line in text.splitlines():
        with suppress(ValueError):  # git passes over a line that is no pattern
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    spec = GitIgnoreSpec(patterns)
    return lambda path: spec.check_file(path).include
