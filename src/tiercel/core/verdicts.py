"""The one result model that every check fills and every report reads."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import IntEnum, StrEnum
from typing import Any

from msgspec import Struct, structs

from tiercel.core import fields
from tiercel.core.secrets import mask, mask_name
from tiercel.core.text import shorten

REPORT_FORMAT = 1


class Verdict(StrEnum):
    """The outcome of a check, a layer or a run. Unproven means that there is no evidence either way."""

    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    UNPROVEN = "unproven"


class ExitCode(IntEnum):
    """The exit codes of all commands, in one place so that none has two meanings."""

    PASSED = 0
    FAILED = 1
    MAJOR_DIFFERENCES = 2
    UNPROVEN = 3
    USAGE = 4
    INTERRUPTED = 130


class Check(Struct, frozen=True, omit_defaults=True, gc=False):
    """One test or rule."""

    id: str
    verdict: Verdict
    message: str = ""
    advisory: bool = False
    evidence: tuple[str, ...] = ()
    seconds: float = 0.0
    gates: tuple[str, ...] = ()
    """The gates that it requires, open or not."""
    extra: dict[str, Any] | None = None
    """A command's own JSON fields, such as `answer`. Reports put them beside `id`."""

    def masked(self) -> "Check":
        """The check without secrets."""
        copy = structs.replace(
            self, id=mask_name(self.id), message=mask(self.message), extra=fields.masked(self.extra)
        )
        return self if copy == self else copy  # so that a large report is not held twice


class Leak(Struct, frozen=True):
    """A process that outlived the command that started it, and was ended."""

    pid: int
    command: str

    @classmethod
    def of(cls, pid: int, command: str) -> "Leak":
        """A leak whose command line is masked and shortened."""
        return cls(pid, shorten(mask(command), 300, ""))


class LayerResult(Struct, frozen=True, omit_defaults=True):
    """A layer's outcome. A standalone command reports as one layer."""

    name: str
    verdict: Verdict
    reason: str = ""
    checks: tuple[Check, ...] = ()
    seconds: float = 0.0
    started: float = 0.0
    """Unix time; 0 if it did not run."""
    cached: bool = False
    advisory: bool = False
    output: str = ""
    """The end of what it printed, kept when it did not pass."""
    evidence: tuple[str, ...] = ()
    leaks: tuple[Leak, ...] = ()
    notes: tuple[str, ...] = ()
    """Things worth knowing that do not change the verdict."""
    extra: dict[str, Any] | None = None

    @classmethod
    def of(cls, name: str, checks: Iterable[Check], *, since: float = 0, **more: Any) -> "LayerResult":
        """A layer whose checks alone decide its verdict. With `since`, it ran from then until now."""
        kept = tuple(checks)
        verdict, reason = judge(kept, noun="check")
        if since:
            more |= {"started": since, "seconds": time.time() - since}
        return cls(name, verdict, reason, kept, **more)

    def noted(self, note: str) -> "LayerResult":
        """A copy with one more note."""
        return structs.replace(self, notes=(*self.notes, note))

    def masked(self) -> "LayerResult":
        """A copy without secrets, in its checks too."""
        return structs.replace(
            self,
            reason=mask(self.reason),
            checks=tuple(check.masked() for check in self.checks),
            output=mask(self.output),
            leaks=tuple(Leak(leak.pid, mask(leak.command)) for leak in self.leaks),
            notes=tuple(map(mask, self.notes)),
            extra=fields.masked(self.extra),
        )


class Origin(Struct, frozen=True):
    """What a report is about: the command, and the state of the project when it ran."""

    command: str
    started: float
    """Unix time."""
    commit: str | None = None
    clean: bool | None = None
    """Whether the files were those of the commit. None outside git."""
    profile: str | None = None
    left_out: tuple[str, ...] = ()
    """The project's layers that `tiercel run` was not asked for."""


class Report(Struct, frozen=True):
    """The results of one run or command."""

    layers: tuple[LayerResult, ...]
    doubts: tuple[str, ...] = ()
    """Why the run as a whole is unproven although no layer is, such as a required gate that is closed."""
    origin: Origin | None = None

    @property
    def verdict(self) -> Verdict:
        """The combined verdict of the layers that are not advisory."""
        verdict = combine(layer.verdict for layer in self.layers if not layer.advisory)
        if all(layer.advisory for layer in self.layers):
            verdict = _advisory_only(layer.verdict for layer in self.layers)
        return Verdict.UNPROVEN if self.doubts and verdict is Verdict.PASSED else verdict

    @property
    def scope(self) -> str:
        """Such as "1 of 5 layers" if some were left out, and otherwise empty."""
        left_out = len(self.origin.left_out) if self.origin else 0
        return f"{len(self.layers)} of {count(len(self.layers) + left_out, 'layer')}" if left_out else ""

    def masked(self) -> "Report":
        """A copy without secrets, in its layers too."""
        origin = self.origin and structs.replace(self.origin, command=mask(self.origin.command))
        return Report(tuple(layer.masked() for layer in self.layers), tuple(map(mask, self.doubts)), origin)

    @property
    def exit_code(self) -> ExitCode:
        """The exit code for its verdict."""
        return ExitCode[self.verdict.name]


def combine(verdicts: Iterable[Verdict]) -> Verdict:
    """Failed outranks unproven, and a set in which nothing passed or failed is unproven."""
    seen = set(verdicts)
    if Verdict.FAILED in seen:
        return Verdict.FAILED
    return Verdict.PASSED if Verdict.PASSED in seen and Verdict.UNPROVEN not in seen else Verdict.UNPROVEN


def _advisory_only(verdicts: Iterable[Verdict]) -> Verdict:
    # An advisory failure never blocks, but something must still have run.
    return Verdict.PASSED if {Verdict.PASSED, Verdict.FAILED} & set(verdicts) else Verdict.UNPROVEN


def judge(checks: Sequence[Check], noun: str = "test") -> tuple[Verdict, str]:
    """The verdict for a set of checks, and its reason in a few words."""
    total = len(checks)
    binding = Counter(check.verdict for check in checks if not check.advisory)
    advice = Counter(check.verdict for check in checks if check.advisory)
    verdict = combine(binding) if binding else _advisory_only(advice)
    if binding[Verdict.FAILED]:
        return verdict, f"{binding[Verdict.FAILED]} of {total} failed"
    if binding[Verdict.UNPROVEN]:
        return verdict, f"{binding[Verdict.UNPROVEN]} of {total} unproven"
    skipped = binding[Verdict.SKIPPED] + advice[Verdict.SKIPPED]
    parts = [count(total, noun)] if total else []
    parts += [f"{skipped} skipped"] if skipped else []
    parts += [
        f"{advice[kind]} advisory {kind}" for kind in (Verdict.FAILED, Verdict.UNPROVEN) if advice[kind]
    ]
    summary = ", ".join(parts)
    if verdict is Verdict.PASSED:
        return verdict, summary
    if not total:
        return verdict, f"no {noun} ran"
    return verdict, f"every {noun} was skipped" if skipped == total else f"nothing was proven: {summary}"


def count(number: int, noun: str) -> str:
    """The number and its noun, such as "1 test" or "2 processes"."""
    plural = "es" if noun.endswith("s") else "s"
    return f"{number} {noun}{'' if number == 1 else plural}"


def has_patch(check: Check) -> bool:
    """Whether `tiercel heal` has something for it. It trusts no heal of a test that went on to fail."""
    return bool(fields.HEALS.of(check) and (check.verdict is Verdict.PASSED or fields.AWAITS_PATCH.of(check)))
