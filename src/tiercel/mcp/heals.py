"""What `tiercel heal --json` says."""

from pathlib import Path

from msgspec import Struct

from tiercel.core.errors import Unproven
from tiercel.core.files import shown
from tiercel.core.records import convert, read_json


class Heal(Struct, frozen=True):
    old: str
    new: str
    file: str
    line: int
    how: str
    picture: str | None = None
    by_hand: str | None = None

    def __str__(self) -> str:
        lines = [f"{self.file}:{self.line}: {self.old} healed to {self.new}, by {self.how}"]
        lines += [f"  Picture: {shown(self.picture)}"] if self.picture else []
        return "\n".join(lines + ([f"  Mend it by hand: {self.by_hand}."] if self.by_hand else []))


class Heals(Struct, frozen=True):
    heals: tuple[Heal, ...] = ()
    patch: str = ""
    applied: bool = False
    reason: str = ""
    """Why the command could not go on."""

    def __str__(self) -> str:
        if not self.heals:
            return "No test rests on a healed selector."
        ending = "This patch was applied. Call run_layers again." if self.applied else "apply_heals would do:"
        return "\n".join([*map(str, self.heals), *(["", ending, self.patch] if self.patch else [])])


def read(path: Path) -> Heals:
    found = convert(read_json(path), Heals, "tiercel heal")
    if found.reason:
        raise Unproven(found.reason)
    return found
