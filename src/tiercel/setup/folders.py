"""A project's folders, as far as they are its own: not ignored, installed or built."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

from tiercel.core.errors import UsageError
from tiercel.core.files import read_text
from tiercel.process.environment import inherited
from tiercel.process.supervised import find_program
from tiercel.project.listing import ignore_rule

_NEVER_OURS = {"node_modules", "target", "vendor", "third_party", "site-packages", "__pycache__", "testdata"}
_AUTOMATION = (
    ".github/workflows/*.y*ml",
    ".gitlab-ci.yml",
    ".pre-commit-config.yaml",
    "Makefile",
    "justfile",
)


class Folder:
    """A folder of the project. Its contents are listed once, on first use."""

    def __init__(self, path: Path, parent: "Folder | None" = None) -> None:
        self.path = path
        self.lineage: tuple[Folder, ...] = (self, *(parent.lineage if parent else ()))
        """Itself, then each folder above it, up to the root."""
        self.root = self.lineage[-1].path
        self.name = path.relative_to(self.root).as_posix() if parent else ""

    @cached_property
    def _listing(self) -> tuple[list[str], list[str]]:
        _, folders, files = next(os.walk(self.path), ("", [], []))
        return sorted(folders), sorted(files)

    @cached_property
    def children(self) -> list["Folder"]:
        """Its subfolders, without hidden, ignored, installed or linked ones."""
        names = (name for name in self._listing[0] if name[0] != "." and name not in _NEVER_OURS)
        folders = (Folder(self.path / name, self) for name in names if not self.ignores(f"{name}/"))
        return [
            folder
            for folder in folders
            if not folder.path.is_symlink() and not folder.has("pyvenv.cfg", "CACHEDIR.TAG")
        ]

    def has(self, *patterns: str) -> bool:
        """Whether a file directly in it matches one of these patterns."""
        return any(fnmatch(name, pattern) for pattern in patterns for name in self._listing[1])

    def walk(self, *, stop_at: tuple[str, ...] = ()) -> Iterator["Folder"]:
        """Itself and all below it, except folders that have one of the files in `stop_at`."""
        stack = [self]
        while stack:
            yield (folder := stack.pop())
            stack += (child for child in folder.children if not child.has(*stop_at))

    def text(self, *patterns: str) -> str:
        """These files together. They only give hints, so one that cannot be read gives none."""
        texts = []
        for path in (path for pattern in patterns for path in sorted(self.path.glob(pattern))):
            with suppress(UsageError):
                texts.append(read_text(path))
        return "\n".join(texts)

    @cached_property
    def automation(self) -> str:
        """The text of the project's CI and task files, which shows the tools that it really uses."""
        return "\n".join(folder.text(*_AUTOMATION) for folder in self.lineage)

    @cached_property
    def _rule(self) -> Callable[[str], bool | None]:
        return ignore_rule(self.text(".gitignore"))

    def ignores(self, name: str) -> bool:
        """Whether a .gitignore here or above ignores this name."""
        for folder in self.lineage:
            ignored = folder._rule(self.place_in(folder, name))
            if ignored is not None:
                return ignored
        return False

    def place_in(self, above: "Folder", name: str = "") -> str:
        """The path of a file of this folder, as seen from one above it."""
        return f"{self.name[len(above.name) :]}/{name}".lstrip("/")

    def outputs(self, *names: str) -> tuple[str, ...]:
        """Those of these files that need declaring. A folder's name ends with a slash."""
        root = self.lineage[-1]
        return tuple(self.place_in(root, name.rstrip("/")) for name in names if not self.ignores(name))

    def finds(self, program: str) -> bool:
        """Whether a command in this folder would find the program."""
        return find_program(program, self.path, inherited()) is not None
