"""Builds a check's verdict from the calls that it made and the problems that it found."""

import re
from collections.abc import Sequence

from msgspec import Struct, to_builtins

from tiercel.cli.effects import Effect
from tiercel.cli.help.model import CommandPath
from tiercel.cli.result import Result
from tiercel.config.cli import Kind
from tiercel.core.verdicts import Check, Verdict

CRASH = re.compile(r"Traceback \(most recent call last\)|panicked at |^panic: |^\s*at .*:\d+:\d+\)?$", re.M)


def check_id(kind: Kind, path: CommandPath) -> str:
    """The id of one kind of check on one command."""
    return f"{kind}:{' '.join(path)}"


class Outcome(Struct, frozen=True):
    """A finished check, with the calls behind it."""

    check: Check
    calls: Sequence[Result] = ()
    symptoms: Sequence[str] = ()
    """How it failed, apart from its effects."""
    harm: Sequence[Effect] = ()
    """The effects that it should not have had."""

    @property
    def is_conclusive(self) -> bool:
        """Whether it passed or had effects. Any other outcome might be caused by forking."""
        if any(call.effects for call in self.calls):
            return True
        # A fork does not flush the files that are left open, so one that it touched may be missing a change.
        return self.check.verdict is Verdict.PASSED and not any(call.findings.notes for call in self.calls)


class CheckBuilder:
    """Collects one check's calls, failures and doubts."""

    def __init__(self, kind: Kind, path: CommandPath) -> None:
        self._id = check_id(kind, path)
        self._calls: list[Result] = []
        self._faults: list[str] = []
        self._doubts: list[str] = []
        self._symptoms: list[str] = []
        self._harm: list[Effect] = []

    def add_call(self, result: Result, *, harmless: bool = True) -> bool:
        """Record a call, and return whether it ended by itself and, if `harmless`, had no effects."""
        if result not in self._calls:
            self._calls.append(result)
        faults = len(self._faults)
        if harmless and result.effects:
            self._faults.append(f"{result.command} {result.findings}")
            self._harm += result.effects
            self._note_ending(result)
        if result.cut_short:
            self.fail("is cut short", result.cut_short, result)
        if harmless and result.findings.doubt:
            self._doubts.append(result.findings.doubt)
        return faults == len(self._faults)

    def fail(self, symptom: str | Sequence[str], text: str, result: Result | None = None) -> None:
        """Record a failure.

        `symptom` is stored in users' baselines, so unlike `text` it may never be reworded.
        """
        self._faults.append(_sentence(text, result))
        self._symptoms += [symptom] if isinstance(symptom, str) else symptom
        if result:
            self._note_ending(result)

    def _note_ending(self, result: Result) -> None:
        if result.cut_short:
            return
        if result.exit_code < 0 or CRASH.search(result.stderr):
            self._symptoms.append("crashes")
        elif result.exit_code and result.effects:
            self._symptoms.append(f"stops with {result.ending}")

    def unproven(self, text: str, result: Result | None = None) -> None:
        """Record a reason why the check proves nothing."""
        self._doubts.append(_sentence(text, result))

    def finish(self, proven: str) -> Outcome:
        """Decide the verdict. `proven` is the message if it passed."""
        verdict = Verdict.FAILED if self._faults else Verdict.UNPROVEN if self._doubts else Verdict.PASSED
        message = "\n".join(dict.fromkeys(self._faults or self._doubts))
        notes = list(dict.fromkeys(note for call in self._calls for note in call.findings.notes))
        if verdict is Verdict.PASSED:
            message = proven + "".join(f" It {note}." for note in notes)
        effects = [to_builtins(effect) for call in self._calls for effect in call.effects[:1000]]
        seconds = sum(call.seconds for call in self._calls)
        extra = {"effects": effects} if effects else None
        check = Check(self._id, verdict, message, seconds=seconds, extra=extra)
        return Outcome(check, self._calls, self._symptoms, self._harm)


def _sentence(text: str, result: Result | None) -> str:
    return f"{result.command} {text}.{result.streams(8)}" if result else f"{text}."
