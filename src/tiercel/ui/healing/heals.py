"""A heal, and the stored list of those that each test's latest run used."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from tiercel.config.healing import Healing
from tiercel.core.fields import Field
from tiercel.core.files import shown, write_atomically
from tiercel.core.secrets import mask, mask_data, mask_name, mask_stored
from tiercel.process.platform.locks import locked
from tiercel.project import journal
from tiercel.project.evidence import STORE, open_store
from tiercel.ui.healing.decision import How
from tiercel.ui.healing.elements import Element
from tiercel.ui.healing.memories import Key

FORMAT = 2
_NAME = "heals.json"


class Finding(Struct, frozen=True):
    """A replacement selector, which later tests can reuse."""

    key: Key
    new: str
    how: How
    element: Element | None = None
    """The element that `new` found, unless it is a respelling."""
    kept: str = ""
    """The part of the old selector that still matched. An assertion keeps more of it than an action does."""


class Heal(Struct, frozen=True, omit_defaults=True):
    """One use of a replacement selector, at one line of a test."""

    old: str
    new: str
    file: str
    """Relative to the project, if it lies inside."""
    line: int
    picture: str | None
    how: How
    finding: Finding | None = None
    source: str = ""
    """A checksum of the line and its function's name, so that a patch can find the line again."""
    was_missed: bool = False
    """This line counted, or checked for absence, with the old selector, which could find nothing."""

    def for_report(self) -> dict[str, object]:
        """The fields that reports show."""
        names = ("old", "new", "file", "line", "picture", "how", "source")
        return {name: getattr(self, name) for name in names}

    def __str__(self) -> str:
        start = f"{self.file}:{self.line}: {self.old}"
        if self.was_missed:
            return f"{start} is now {self.new}, so a count or a check of absence missed it"
        picture = f"\n  {shown(self.picture)}" if self.picture else ""
        return f"{start} healed to {self.new}, by {self.how}{picture}"


HEALS = Field("heals", list[Heal])
"""Of a test's check: the heals that it used."""
PATCH = Field("patch", str)
"""Of the layer that `tiercel heal` reports: the diff."""
FILE = Field("file", str)
"""Of one of that layer's checks: the file that the heal is in."""


def doubt(settings: Healing, healed: Sequence[Heal]) -> str:
    """Why a test that passed with these heals is unproven, or "" if it is not."""
    doubted = {(one.file, one.line): one for one in healed if one.how != "spelling" or one.was_missed}
    heading = 'A selector healed, perhaps to another element. Check "tiercel heal", and apply its patch.'
    is_accepted = not doubted or settings.accept == "all"
    return "" if is_accepted else mask("\n".join([heading, *map(str, doubted.values())]))


def tell_layer(doubt: str) -> bool:
    """Mark the enclosing layer as unproven, which an exit code cannot do. False outside a layer."""
    if note := journal.note_path(journal.HEALED):
        with note.open("a", encoding="utf-8") as file:
            print(doubt, file=file)
    return bool(note)


class _Ledger(Struct):
    format: int
    tests: dict[str, list[Heal]]


def path(root: Path) -> Path:
    """The file that stores the heals."""
    return root / STORE / _NAME


def read(root: Path) -> dict[str, list[Heal]]:
    """The stored heals, by test id."""
    with suppress(OSError, msgspec.DecodeError):  # the next run rewrites it
        ledger = msgspec.json.decode(path(root).read_bytes(), type=_Ledger)
        if ledger.format == FORMAT:
            return ledger.tests
    return {}


def update(root: Path, tests: Mapping[str, Sequence[Heal]]) -> None:
    """Replace the heals of these tests."""
    if not any(tests.values()) and not path(root).exists():
        return
    if any(tests.values()) and (note := journal.note_path(journal.PATCH)):
        note.touch()
    masked = {mask_name(id): mask_data(msgspec.to_builtins(its), mask_stored) for id, its in tests.items()}
    with locked(open_store(root) / _NAME):  # layers run in parallel
        every = read(root) | msgspec.convert(masked, dict[str, list[Heal]])
        latest = {test: heals for test, heals in every.items() if heals}
        write_atomically(path(root), msgspec.json.encode(_Ledger(FORMAT, latest)))
