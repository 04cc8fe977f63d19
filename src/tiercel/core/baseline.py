"""The baseline of known failures, shared by every ready-made check.

It is a text file that users commit: one `COMMAND: CHECK ID` on each line, sorted, so that it merges well.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from msgspec import structs

from tiercel.core.errors import UsageError
from tiercel.core.files import read_text, shown, write_atomically
from tiercel.core.secrets import mask_name
from tiercel.core.verdicts import Check, Verdict

FILE_NAME = "tiercel-baseline.txt"
_FORMAT = "format 1"
_HEADING = (
    f"# Known failures. Each line is a scope, a colon and a check's id; ' # ' starts a reason.\n{_FORMAT}\n"
)


def _key(check_id: str) -> str:
    return " ".join(mask_name(check_id).split()).replace(" #", " \\#")


class Baseline:
    """One scope's entries. A scope names a command and its subject, such as "cli mytool"."""

    def __init__(self, path: Path, scope: str) -> None:
        self.path = path
        self._scope = _key(scope).replace(":", "")
        self._lines: dict[tuple[str, str], str] = {}
        """Each entry as the user wrote it, with the comments above it."""
        self._comments = ""
        if path.exists():
            self._read()

    def _read(self) -> None:
        for number, text in enumerate(read_text(self.path).split("\n"), 1):
            line = text.strip()
            entry = " ".join(line.split()).partition(" #")[0]
            if not line or line in _HEADING.split("\n"):
                continue
            if line.startswith("#"):
                self._comments += f"{line}\n"
                continue
            scope, colon, check_id = entry.partition(":")
            if not colon and entry.startswith("format "):
                raise UsageError(f'{shown(self.path)}: is in "{entry}", which needs a newer Tiercel.')
            if not check_id.strip():
                raise UsageError(
                    f'{shown(self.path)}: line {number} is not an entry such as "{self._scope}: CHECK ID".'
                )
            self._lines[scope.strip(), check_id.strip()] = f"{self._comments}{line}\n"
            self._comments = ""

    @property
    def known(self) -> set[str]:
        return {check_id for scope, check_id in self._lines if scope == self._scope}

    def apply(self, checks: Iterable[Check], covers: Callable[[str], bool] = lambda _: True) -> list[Check]:
        """Make known failures advisory, and fail each stale entry.

        `covers` says which ids this run would have produced, so that a narrowed run calls no other stale.
        """
        known = self.known
        unseen = set(known)
        where = shown(self.path)
        result = []
        for check in checks:
            key = _key(check.id) if known else ""
            unseen.discard(key)
            if key in known and check.verdict is Verdict.FAILED:
                extra = {**(check.extra or {}), "known": True}
                message = f"Known failure, listed in {where}. {check.message}"
                result.append(structs.replace(check, advisory=True, message=message, extra=extra))
            elif key in known and check.verdict is Verdict.PASSED:
                message = f'Stale baseline entry: this now passes. Remove "{key}" from {where}.'
                result.append(structs.replace(check, verdict=Verdict.FAILED, advisory=False, message=message))
            else:
                result.append(check)
        return result + [
            Check(
                key,
                Verdict.FAILED,
                f'Stale baseline entry: there is no such check. Remove "{key}" from {where}.',
            )
            for key in sorted(filter(covers, unseen))
        ]

    def update(self, checks: Sequence[Check], covers: Callable[[str], bool] = lambda _: True) -> None:
        """Accept today's failures, and drop the stale entries. Other scopes and all reasons are kept."""
        failing = {
            _key(check.id) for check in checks if check.verdict is Verdict.FAILED and not check.advisory
        }
        not_passing = {_key(check.id) for check in checks if check.verdict is not Verdict.PASSED}
        for key in filter(covers, self.known - not_passing):
            del self._lines[self._scope, key]
        for key in failing:
            self._lines.setdefault((self._scope, key), f"{self._scope}: {key}\n")
        entries = "".join(self._lines[key] for key in sorted(self._lines))
        write_atomically(self.path, (_HEADING + entries + self._comments).encode())
