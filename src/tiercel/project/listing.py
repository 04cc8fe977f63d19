"""Lists a project's files, as sorted relative paths with "/" between folders."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from tiercel.config import FILE_NAME
from tiercel.core import globs
from tiercel.core.files import relative
from tiercel.process import git
from tiercel.process.platform import is_junction
from tiercel.project.evidence import STORE

_NEVER_SOURCE = {".git", STORE, "__pycache__"}
TOOL_CACHES = {
    *(*_NEVER_SOURCE, "node_modules", ".venv", ".tox", ".nox", ".hypothesis", ".turbo", ".gradle", ".nx"),
    *(".pytest_cache", ".mypy_cache", ".ruff_cache", ".import_linter_cache"),
}
LITTER = (
    ".DS_Store",
    "Thumbs.db",
    ".idea",
    ".swp",
    "~",
    ".coverage",
    ".eslintcache",
    ".nyc_output",
    ".tsbuildinfo",
)
"""The ends of the names of what editors and tools write for themselves, at any time."""
WRITTEN_BY_RUNNING = (
    r"\.(log|pid|lock|(db|sqlite3?)(-wal|-shm|-journal)?)$"
    r"|(^|/)(test-results|playwright-report|blob-report|coverage|htmlcov)/"
)
"""A pattern for the ignored files that are plainly a service's or a test runner's own."""
_SWAP_ENDS = (".swp", ".swo", ".swx", "~", "___jb_tmp___", "___jb_old___")
_MARKS_OF_A_CACHE = {"CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"}
_BUILDS_INTO_TARGET = ("Cargo.toml", "pom.xml", FILE_NAME, "target/CACHEDIR.TAG")


def project_files(root: Path) -> list[str]:
    """All but the ignored files and tool caches. A file that git tracks always counts."""
    from_git = _ask_git(str(root)) if git.top_of(str(root)) else None
    # Git knows nothing of a project in a folder that an outer repository ignores.
    is_known = from_git and (FILE_NAME in from_git or not (root / FILE_NAME).exists())
    return sorted(from_git if from_git and is_known else _walk_unignored(str(root), "", []))


def swap_files(paths: Iterable[str]) -> Iterator[str]:
    """Those that an editor keeps beside an open file."""
    return (path for path in paths if path.endswith(_SWAP_ENDS) or ("#" in path and _is_emacs_file(path)))


def _is_emacs_file(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name.startswith(".#") or name[0] == name[-1] == "#"


def names_in(folder: str) -> list[str]:
    """What a folder holds, sorted, without tools' caches."""
    try:
        names = os.listdir(folder)
    except OSError:
        return []
    apart = TOOL_CACHES.union(swap_files(names))
    return sorted(name for name in names if name not in apart and not name.endswith(LITTER))


def walk(
    root: Path, start: str, named: Collection[str], taken_away: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Every file at or below `start`, ignored or behind a link, and the tools' caches that were passed over.

    The caches that are `named` are entered, and the folders that the patterns `taken_away` match are not.
    """
    if start and not (root / start).is_dir():
        return [start] if os.path.lexists(root / start) else [], []
    files: list[str] = []
    caches: list[str] = []
    followed: set[str] = set()
    waiting = [f"{start.rstrip('/')}/" if start else ""]
    for prefix in waiting:
        found = entries(os.path.join(root, prefix))
        if not (prefix is waiting[0] or named or _MARKS_OF_A_CACHE.isdisjoint(found)):
            caches.append(prefix[:-1])
            continue
        for name, entry in found.items():
            path = prefix + name
            if (name in TOOL_CACHES and name not in named) or name.endswith(LITTER):
                caches += [] if name in _NEVER_SOURCE else [path]
            elif entry.is_file(follow_symlinks=False):
                files.append(path)
            elif name == "target" and _is_build_target(os.path.join(root, prefix)):
                caches.append(path)
            elif not any(globs.select([f"{path}/"], pattern, any_depth=True) for pattern in taken_away):
                files += [path] if entry.is_symlink() else []
                waiting += [f"{path}/"] if _leads_on(entry, root, followed) else []
    return files, caches


def entries(folder: str) -> dict[str, os.DirEntry[str]]:
    """By name. Empty if the folder cannot be listed."""
    try:
        with os.scandir(folder) as found:
            return {entry.name: entry for entry in found}
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return {}


def _leads_on(entry: os.DirEntry[str], root: Path, followed: set[str]) -> bool:
    """Each link is followed once, and not up to the project or above it, so that no circle is endless."""
    if not (entry.is_symlink() or is_junction(entry)):
        return entry.is_dir()
    link = os.path.join(os.path.realpath(os.path.dirname(entry.path)), entry.name)
    if link in followed or not os.path.isdir(link) or root.resolve().is_relative_to(os.path.realpath(link)):
        return False
    followed.add(link)
    return True


def files_on_disk(root: Path, pattern: str, *, deep: bool = True, caches: bool = False) -> list[str]:
    """The matches of a pattern, ignored or not. With `caches`, in `node_modules` and the like too."""
    start = globs.fixed_start(pattern)
    if start and not (root / start).is_dir():
        return globs.select([start], pattern) if os.path.lexists(root / start) else []
    found: list[str] = []
    for folder, folders, names in os.walk(root / start):
        prefix = f"{relative(folder, root)}/".removeprefix("./")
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
    answer = git.ask(folder, "ls-files", "-z", "--stage", "--others", "--exclude-standard", "-t", *excluded)
    if answer is None:  # git is missing, or refuses a checkout that another user owns
        return list(_walk_unignored(folder, "", []))
    paths: dict[str, None] = {}
    for entry in os.fsdecode(answer).split("\0")[:-1]:
        untracked = entry[0] == "?"
        path = entry[2:] if untracked else entry[entry.index("\t") + 1 :]
        if entry[-1] == "/" or (not untracked and entry.startswith("160000", 2)):
            inner = path.rstrip("/")  # a submodule, or a repository inside this one
            full = f"{folder}/{inner}"
            names = _ask_git(full) if os.path.exists(f"{full}/.git") else _walk_unignored(full, "", [])
            paths.update(dict.fromkeys(f"{inner}/{name}" for name in names))
        elif not (untracked and _in_build_target(folder, path)):
            paths[path] = None
    return list(paths)


def _in_build_target(folder: str, path: str) -> bool:
    parent, found, _ = f"/{path}".partition("/target/")
    return bool(found) and _is_build_target(folder + parent)


_Rule = Callable[[str], bool | None]
"""Whether one .gitignore ignores a path; None if it does not say."""


def _walk_unignored(root: str, prefix: str, rules: list[_Rule]) -> Iterator[str]:
    found = entries(f"{root}/{prefix}")
    if ".gitignore" in found and found[".gitignore"].is_file():
        own = ignore_rule(Path(root, prefix, ".gitignore").read_text("utf-8-sig", "surrogateescape"))
        rules = [lambda path: own(path[len(prefix) :]), *rules]
    for entry in found.values():
        is_folder = entry.is_dir(follow_symlinks=False)
        path = f"{prefix}{entry.name}/" if is_folder else prefix + entry.name
        if entry.name == ".git" or (rules and _ignored(path, rules)):
            continue
        if not is_folder:
            yield path
        elif is_junction(entry) and Path(root, prefix).resolve().is_relative_to(os.path.realpath(entry)):
            continue  # it leads in a circle
        elif entry.name not in TOOL_CACHES and not (
            entry.name == "target" and _is_build_target(f"{root}/{prefix}")
        ):
            yield from _walk_unignored(root, path, rules)


def _ignored(path: str, rules: list[_Rule]) -> bool:
    return next((said for rule in rules if (said := rule(path)) is not None), False)


def ignore_rule(text: str) -> _Rule:
    """The rule of a .gitignore's text, for paths relative to its folder."""
    from pathspec import GitIgnoreSpec

    patterns: list[Any] = []
    for line in text.splitlines():
        with suppress(ValueError):  # git passes over a line that is no pattern
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    spec = GitIgnoreSpec(patterns)
    return lambda path: spec.check_file(path).include
