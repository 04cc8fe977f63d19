"""The result of one call of a program."""

import json
import os
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from tiercel.cli.effects import Effect, Findings
from tiercel.core.always_true import NoCheck
from tiercel.core.secrets import mask, mask_stored
from tiercel.core.text import printable
from tiercel.core.verdicts import Leak
from tiercel.process.supervised import Exit


def parse_json(text: str) -> Any:
    """Parse JSON strictly: NaN and Infinity are errors."""

    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not JSON")

    try:
        return json.loads(text, parse_constant=refuse)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _decode(output: bytes, errors: str = "replace") -> str:
    return output.decode("utf-8", errors).replace(os.linesep, "\n")


def last_lines(text: str, lines: int) -> str:
    """The end of some output, masked and indented for a message."""
    # Masked before it is cut, since half of a secret would no longer be known as one.
    plain = printable(mask(text[-2_000_000:])[-1_000_000:])
    narrowed = re.sub(r"(─{8})─+|(?<=\S ) +(?=│$)", r"\1", plain, flags=re.M)  # wide boxes
    kept = narrowed.strip("\n").split("\n")
    shown = [f"[{len(kept) - lines} earlier lines]"] * (len(kept) > lines) + kept[-lines:]
    return "\n".join(f"    {line[:500]}".rstrip() for line in shown)


@dataclass(frozen=True, repr=False)
class Result(NoCheck):
    """A finished call: its exit code, output and side effects."""

    words: Sequence[str]
    """The command as its user would type it."""
    ending: Exit
    stdout_bytes: bytes
    stderr_bytes: bytes
    seconds: float
    cut_short: str = ""
    """Why Tiercel ended it, such as "did not finish within 5 s"."""
    findings: Findings = field(default_factory=Findings)
    compare: Callable[["Result", str], None] | None = None
    is_exit_checked: bool = True

    def _why_no_check(self) -> str:
        return (
            "" if self.is_exit_checked else f"{self!r} is true whatever its exit code. Check its exit_code."
        )

    @property
    def command(self) -> str:
        """The command line, masked in a way that is safe for a check's id."""
        return mask_stored(shlex.join(self.words), tags=True)

    @property
    def exit_code(self) -> int:
        """The exit code, which is negative if a signal ended the process."""
        return self.ending.code

    @cached_property
    def stdout(self) -> str:
        """Standard output, decoded as UTF-8, with "\\n" for this system's line ending."""
        return _decode(self.stdout_bytes)

    @cached_property
    def stderr(self) -> str:
        """Standard error, decoded as `stdout` is."""
        return _decode(self.stderr_bytes)

    @property
    def output(self) -> str:
        """Both streams, one after the other."""
        return "\n".join(filter(None, (self.stdout, self.stderr)))

    @cached_property
    def json(self) -> Any:
        """Standard output, parsed as JSON. Fails the test if it is not JSON."""
        __tracebackhide__ = True
        try:
            return parse_json(self.stdout)
        except ValueError as error:
            raise AssertionError(f"{self.command} printed no valid JSON: {error}.{self.streams()}") from None

    @property
    def leaks(self) -> tuple[Leak, ...]:
        """The processes that it left behind, which were ended."""
        return self.ending.leaks

    @property
    def effects(self) -> tuple[Effect, ...]:
        """What it did or tried, if it was watched."""
        return self.findings.effects

    def assert_snapshot(self, name: str = "") -> None:
        """Compare the exit code and both streams with those stored beside the test."""
        __tracebackhide__ = True
        assert self.compare, "Only a result of the cli fixture has snapshots."
        self.compare(self, name)

    def streams(self, lines: int = 15) -> str:
        """The end of what it printed, to follow a message."""
        parts = (("stdout", self.stdout), ("stderr", self.stderr))
        return "".join(f"\n  {name}:\n{last_lines(text, lines)}" for name, text in parts if text.strip())

    def transcript(self, errors: str = "replace") -> str:
        """The command, its exit status and all of its output, unmasked."""
        parts = [f"$ {shlex.join(self.words)}\n{self.cut_short or self.ending}\n"]
        for name, data in (("stdout", self.stdout_bytes), ("stderr", self.stderr_bytes)):
            if text := _decode(data, errors):
                parts.append(
                    f"--- {name}\n{text}" + ("" if text.endswith("\n") else "\n[no newline at the end]\n")
                )
        return "".join(parts)

    def __repr__(self) -> str:
        return f"<{self.command}: {self.ending}>"
