"""A heal, and the list of those that the tests' latest runs rest on."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from tiercel.core.evidence import STORE, open_store
from tiercel.core.files import shown, write_atomically
from tiercel.ui.healing.choosing import How
from tiercel.ui.healing.elements import Element
from tiercel.ui.healing.memories import Key

FORMAT = 1
EXTRA = "heals"
"""The field of a test's check."""
_NAME = "heals.json"


class Finding(Struct, frozen=True):
    key: Key
    new: str
    how: How
    element: Element | None = None
    """What `new` found, unless it is a respelling."""


class Heal(Struct, frozen=True, omit_defaults=True):
    old: str
    new: str
    file: str
    """Relative to the project, if it lies inside."""
    line: int
    picture: str | None
    how: How
    finding: Finding | None = None

    def for_report(self) -> dict[str, object]:
        return {name: value for name, value in msgspec.structs.asdict(self).items() if name != "finding"}

    def __str__(self) -> str:
        picture = f"\n  {shown(self.picture)}" if self.picture else ""
        return f"{self.file}:{self.line}: {self.old} healed to {self.new}, by {self.how}{picture}"


class _Ledger(Struct):
    format: int
    tests: dict[str, list[Heal]]


def path(root: Path) -> Path:
    return root / STORE / _NAME


def read(root: Path) -> dict[str, list[Heal]]:
    with suppress(OSError, msgspec.DecodeError):  # the next run writes it anew
        ledger = msgspec.json.decode(path(root).read_bytes(), type=_Ledger)
        if ledger.format == FORMAT:
            return ledger.tests
    return {}


def update(root: Path, tests: Mapping[str, Sequence[Heal]]) -> None:
    """Replace the heals of these tests."""
    if not any(tests.values()) and not path(root).exists():
        return
    from filelock import FileLock

    with FileLock(open_store(root) / f"{_NAME}.lock"):  # layers run side by side
        latest = {test: list(heals) for test, heals in {**read(root), **tests}.items() if heals}
        write_atomically(path(root), msgspec.json.encode(_Ledger(FORMAT, latest)))
