"""Stores the report of a checking command or of plain pytest as a run, beside its evidence."""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec import structs

from tiercel.config import FILE_NAME, find_config, load_or_default
from tiercel.core.errors import TiercelError
from tiercel.core.files import shown
from tiercel.core.secrets import mask
from tiercel.core.verdicts import Report, Verdict
from tiercel.project import evidence
from tiercel.project.origin import Start
from tiercel.report import json_report
from tiercel.report.terminal import Screen, hint_at_report


def nearest_root(start: Path | None = None) -> Path:
    """The folder whose .tiercel a command uses: the project's, or else this one."""
    return path.parent if (path := find_config(start)) else Path(os.path.abspath(start or "."))


def is_in_use(root: Path) -> bool:
    """Whether it is a project's folder, or Tiercel has stored something there before."""
    return os.path.exists(root / FILE_NAME) or os.path.exists(root / evidence.STORE)


class StoredRun:
    """One command's run. Inside a layer or another run it stores nothing, and it never fails a check.

    In a folder that is not in use, it waits until there is evidence or a failure to keep.
    """

    def __init__(
        self, root: Path, name: str, words: Sequence[str], reports: Iterable[Path | None] = ()
    ) -> None:
        """`name` is the command without its arguments, which cannot be masked until it has read them."""
        self._root, self._name = root, name
        self._is_inner = evidence.VARIABLE in os.environ or evidence.enclosing_run(root) is not None
        self._outer = os.environ.get(evidence.RUN)
        self._is_saved = False
        self.start = Start(root, words, reports)
        if not self._is_inner:
            evidence.current_runs[root] = lambda: self.folder
            if is_in_use(root):
                self.folder  # noqa: B018 (from here on, a kill leaves no earlier run as the latest)

    @cached_property
    def folder(self) -> Path | None:
        """Created on first use. None if nothing is stored."""
        if self._is_inner:
            return None
        try:
            folder = evidence.new_run_folder(self._root)
            (folder / evidence.COMMAND).write_text(self._name, "utf-8")
            json_report.begin(folder)
        except OSError as error:
            self._warn(error)
            return None
        os.environ[evidence.RUN] = str(folder)
        return folder

    @property
    def hint(self) -> str:
        """The line that points to its report, if it has one."""
        if not self.folder:
            return ""
        with suppress(OSError):
            if nearest_root() == self._root:
                return hint_at_report()
        return hint_at_report(shown(self.folder))

    def save(self, report: Report) -> Report:
        """Store a masked report, unless one has been stored. Returns it with its origin."""
        report = structs.replace(report, origin=report.origin or self.start.origin())
        is_wanted = "folder" in vars(self) or report.verdict is not Verdict.PASSED
        if is_wanted and not self._is_saved and (folder := self.folder):
            try:
                json_report.save(report, folder)
            except OSError as error:
                self._warn(error)
                self.folder = None
            self._is_saved = True
            with suppress(OSError, TiercelError):
                evidence.prune(folder, load_or_default(self._root).runs)
        return report

    def give_up(self, why: str) -> Report:
        """Store that it could not run."""
        with suppress(OSError, TiercelError):
            load_or_default(self._root)  # it names secrets, and the command may not have got that far
        report = Report((), (mask(why),), self.start.origin())
        return self.save(report) if "folder" in vars(self) else report

    def close(self) -> None:
        """What this process starts from here on is no part of it."""
        if not self._is_inner:
            evidence.current_runs.pop(self._root, None)
            os.environ.pop(evidence.RUN, None)
            os.environ.update({evidence.RUN: self._outer} if self._outer else {})

    def _warn(self, error: OSError) -> None:
        with suppress(OSError):
            store = shown(self._root / evidence.STORE)
            Screen(sys.stderr).text(f"The report is not stored in {store}: {error.strerror}.")
