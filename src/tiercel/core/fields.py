"""Typed access to the JSON fields that features add to a check or a layer, and that are read back."""

from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar

import msgspec

from tiercel.core.secrets import mask, mask_data, mask_name, mask_stored

T = TypeVar("T")


class Extensible(Protocol):
    """A `Check`, a `LayerResult`, or anything else that gathers such fields."""

    @property
    def extra(self) -> dict[str, Any] | None:
        """The fields, by name."""


Record = TypeVar("Record", bound=msgspec.Struct)


class Field(Generic[T]):
    """One field's name and type. Declare it beside its type, or below if several packages use it."""

    def __init__(self, name: str, kind: type[T]) -> None:
        self.name = name
        self._kind = kind

    def of(self, record: Extensible) -> T | None:
        """Its value; None if it is absent, or of another type, as in a report that another program wrote."""
        if not record.extra or (value := record.extra.get(self.name)) is None:
            return None
        try:
            return msgspec.convert(value, self._kind)
        except msgspec.ValidationError:
            return None

    def entry(self, value: T) -> dict[str, Any]:
        """The field with this value, for `extra`."""
        return {self.name: msgspec.to_builtins(value)}

    def added(self, record: Record, value: T) -> Record:
        """A copy of a check or a layer that has this value."""
        return msgspec.structs.replace(
            record, extra=(getattr(record, "extra", None) or {}) | self.entry(value)
        )


class FailedAttempt(msgspec.Struct, frozen=True):
    """A run of a test that was retried. Its `evidence` is among the check's too."""

    message: str
    evidence: tuple[str, ...] = ()
    seconds: float = 0.0


FAILED_ATTEMPTS = Field("failed_attempts", tuple[FailedAttempt, ...])
"""Of a check: the attempts before its last one, oldest first."""
HEALS = Field("heals", list[object])
"""Of a test's check: the heals that it used. `ui` reads them as `Heal`."""
AWAITS_PATCH = Field("awaits_patch", bool)
"""Of a test's check: it passed, and is unproven only because of its heals."""
FLAKY = Field("flaky", bool)
"""Of a check: it passed only on a retry."""
KNOWN = Field("known", bool)
"""Of a check: its failure is in the baseline."""
BLOCKED_BY = Field("blocked_by", str)
"""Of a check: the failed test for which it was skipped."""
NEEDS = Field("needs", list[str])
"""Of a layer of `tiercel run`: its prerequisites."""
GATES = Field("gates", dict[str, bool])
"""Of a layer: whether each gate that it requires was open."""

_NAMING = ("blocked_by", "changed", "file", "gates", "inputs", "layer", "needs", "newly_skipped", "shard")
_MASKERS: dict[str, Callable[[str], str]] = {
    **dict.fromkeys((*_NAMING, "unused", "vanished"), mask_name),
    "case": mask_stored,
}
"""These are matched with others later, or may become a committed file."""


def masked(extra: dict[str, Any] | None) -> dict[str, Any] | None:
    """The fields without secrets."""
    return extra and {
        mask_name(key): mask_data(value, _MASKERS.get(key, mask)) for key, value in extra.items()
    }
