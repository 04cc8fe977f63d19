"""A heal, and the list of those that the tests' latest runs rest on."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from tiercel.config.healing import Healing
from tiercel.core.files import shown, write_atomically
from tiercel.core.secrets import mask, mask_data, mask_name, mask_stored
from tiercel.process.platform.locks import locked
from tiercel.project import journal
from tiercel.project.evidence import STORE, open_store
from tiercel.ui.healing.choosing import How
from tiercel.ui.healing.elements import Element
from tiercel.ui.healing.memories import Key

FORMAT = 2
EXTRA = "heals"
"""The field of a test's check."""
AWAITS_PATCH = "awaits_patch"
"""The field of the check of a test that passed, and is unproven only because of its heals."""
_NAME = "heals.json"


class Finding(Struct, frozen=True):
    key: Key
    new: str
    how: How
    element: Element | None = None
    """What `new` found, unless it is a respelling."""
    kept: str = ""
    """What still held of the old selector. An assertion keeps more of it than an action does."""


class Heal(Struct, frozen=True, omit_defaults=True):
    old: str
    new: str
    file: str
    """Relative to the project, if it lies inside."""
    line: int
    picture: str | None
    how: How
    finding: Finding | None = None
    source: str = ""
    """A checksum of the line and its function's name, by which a patch knows that line again."""
    was_missed: bool = False
    """This line counted, or checked for absence, with the old selector, which could find nothing."""

    def for_report(self) -> dict[str, object]:
        return {
            name: getattr(self, name) for name in ("old", "new", "file", "line", "picture", "how", "source")
        }

    def __str__(self) -> str:
        start = f"{self.file}:{self.line}: {self.old}"
        if self.was_missed:
            return f"{start} is now {self.new}, so a count or a check of absence missed it"
        picture = f"\n  {shown(self.picture)}" if self.picture else ""
        return f"{start} healed to {self.new}, by {self.how}{picture}"


def doubt(settings: Healing, healed: Sequence[Heal]) -> str:
    """Why a test that passed with these heals is unproven, or "" if it is not."""
    doubted = {(one.file, one.line): one for one in healed if one.how != "spelling" or one.was_missed}
    heading = 'A selector healed, perhaps to another element. Check "tiercel heal", and apply its patch.'
    return (
        mask("\n".join([heading, *map(str, doubted.values())]))
        if doubted and settings.accept != "all"
        else ""
    )


def tell_layer(doubt: str) -> bool:
    """Have the enclosing layer be unproven, where an exit code would fail it. False outside a layer."""
    if note := journal.note_path(journal.HEALED):
        with note.open("a", encoding="utf-8") as file:
            print(doubt, file=file)
    return bool(note)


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
    masked = {
        mask_name(test): mask_data(msgspec.to_builtins(its), mask_stored) for test, its in tests.items()
    }
    with locked(open_store(root) / _NAME):  # layers run in parallel
        every = read(root) | msgspec.convert(masked, dict[str, list[Heal]])
        latest = {test: heals for test, heals in every.items() if heals}
        write_atomically(path(root), msgspec.json.encode(_Ledger(FORMAT, latest)))
