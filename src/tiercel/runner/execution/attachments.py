"""Turns the files that a results file names into evidence. A test's output can name any file."""

import os
import re
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from msgspec import structs

from tiercel.core.fields import FAILED_ATTEMPTS
from tiercel.core.text import printable, shorten
from tiercel.core.verdicts import Check, LayerResult, Verdict, count
from tiercel.process.platform import file_times
from tiercel.project.attachments import Copier, LeftOut, is_media
from tiercel.project.evidence import Evidence

_BASELINE = re.compile(r"(?i)expected|snapshot|baseline|golden|__screenshots__")
"""In the path of an image that a test compares with, which alone may be older than the run."""


class Attachments:
    """One layer's. Its files must lie in `folders`, and relative paths start from one of those.

    `started` is when the layer began, as a file's change time. `moved` maps a host's folders to ours.
    """

    def __init__(
        self, evidence: Evidence, folders: Sequence[Path], started: int, moved: dict[str, Path] | None = None
    ) -> None:
        self._evidence = evidence
        self._folders = [Path(os.path.realpath(folder)) for folder in (*folders, evidence.folder)]
        self._started = started
        self._moved = moved or {}
        self._copier = Copier()
        self._left_out: list[str] = []

    def of(self, result: LayerResult) -> LayerResult:
        """The result with copies as its checks' evidence. Failures get the room first."""
        checks = list(result.checks)
        for at in sorted(range(len(checks)), key=lambda at: _urgency(checks[at])):
            if checks[at].evidence and not self._is_of_a_service(checks[at]):
                checks[at] = self._with_copies(checks[at])
        result = structs.replace(result, checks=tuple(checks))
        if not self._left_out:
            return result
        return result.noted(f"{count(len(self._left_out), 'attachment')} left out; {self._left_out[0]}")

    def _is_of_a_service(self, check: Check) -> bool:
        runs = self._folders[-1].parent.parent
        return check.id.startswith("service:") and all(
            os.path.isfile(name) and Path(name).resolve().is_relative_to(runs) for name in check.evidence
        )

    def _with_copies(self, check: Check) -> Check:
        copy_of = cache(partial(self._copy, self._evidence.child(check.id)))
        copies: dict[str, str] = {}
        for name in dict.fromkeys(check.evidence):
            try:
                copies[name] = str(copy_of(self._find(name)))
            except LeftOut as reason:
                self._left_out.append(f"{printable(shorten(name, 200, keep_end=True))}: {reason}")

        def copied(names: Sequence[str]) -> tuple[str, ...]:
            return tuple(dict.fromkeys(copies[name] for name in names if name in copies))

        if attempts := FAILED_ATTEMPTS.of(check):
            attempts = tuple(structs.replace(one, evidence=copied(one.evidence)) for one in attempts)
            check = FAILED_ATTEMPTS.added(check, attempts)
        return structs.replace(check, evidence=copied(check.evidence))

    def _copy(self, own: Evidence, source: Path) -> Path:
        if not source.is_relative_to(self._folders[-1]):  # attempts use the same names, in different folders
            return self._copier.copy(source, own.child(source.parent.name))
        # The text there is masked when the layer ends.
        return self._copier.copy(source, None) if source.suffix == ".zip" else source

    def _find(self, name: str) -> Path:
        # Once files are joined into {results}, the folder that their paths started from is lost.
        names = [name, re.sub(r"^(\.\.[/\\])+", "", name)]
        places = [folder / one for one in names for folder in self._folders]
        for there, here in reversed(self._moved.items()):
            if (slashed := name.replace("\\", "/")).startswith(there := there.replace("\\", "/") + "/"):
                places.insert(0, here / slashed.removeprefix(there))
        reason = "it is missing, or not in the project or the layer's folders"
        for path in (Path(os.path.realpath(place)) for place in places if os.path.isfile(place)):
            if (top := next(filter(path.is_relative_to, self._folders), None)) and os.access(path, os.R_OK):
                # Neither the project's .env nor an earlier run's screenshot is evidence.
                found = file_times.stat(path)
                is_new = max(found.st_ctime_ns, found.st_mtime_ns) >= self._started
                is_baseline = _BASELINE.search(str(path.relative_to(top))) and is_media(path)
                if (is_new and not path.name.startswith(".")) or is_baseline:
                    return path
                reason = "it is hidden, or older than this run"
        raise LeftOut(reason)


def _urgency(check: Check) -> tuple[bool, bool]:
    return check.verdict is not Verdict.FAILED, not FAILED_ATTEMPTS.of(check)
