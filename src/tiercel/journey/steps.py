"""What a journey remembers: its steps, what they showed, and the resources that it owns."""

import json
import shlex
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from subprocess import CompletedProcess

from msgspec import Struct

from tiercel.cli.result import Result
from tiercel.core.verdicts import Verdict

_OUTPUTS_KEPT = 50


class Output(Struct, frozen=True):
    """What a command, a request or a page showed."""

    title: str
    stdout: str
    stderr: str = ""
    ok: bool = True
    """False for a command or a request that failed."""


def as_output(value: object) -> Output:
    """Convert a result of `cli.run` or `subprocess.run`, an HTTP response, text, or data."""
    if isinstance(value, Result):
        ok = not (value.exit_code or value.cut_short)
        return Output(
            f"$ {value.command}  ({value.cut_short or value.ending})", value.stdout, value.stderr, ok
        )
    if isinstance(value, CompletedProcess):
        command = shlex.join(map(str, value.args)) if isinstance(value.args, list | tuple) else value.args
        stdout, stderr = (as_output(stream or "").stdout for stream in (value.stdout, value.stderr))
        return Output(f"$ {command}  (exit {value.returncode})", stdout, stderr, not value.returncode)
    if isinstance(status := getattr(value, "status_code", None), int):
        request = getattr(value, "request", None)
        title = f"{getattr(request, 'method', '')} {getattr(request, 'url', '')}  (status {status})"
        return Output(title.strip(), str(getattr(value, "text", "")), ok=status < 300)
    if isinstance(value, bytes):
        return Output("", value.decode("utf-8", "replace"))
    if isinstance(value, dict | list | tuple):
        return Output("", json.dumps(value, ensure_ascii=False, default=str))
    return Output("", str(value))


@dataclass
class JourneyStep:
    """One named step, and what it recorded."""

    name: str
    verdict: Verdict = Verdict.PASSED
    seconds: float = 0
    error: str = ""
    outputs: deque[Output] = field(default_factory=lambda: deque(maxlen=_OUTPUTS_KEPT))
    reviews: list[str] = field(default_factory=list)
    """The soft assertions that did not hold."""


@dataclass
class Resource:
    """Something that the journey created and must remove."""

    kind: str
    name: str
    step: str
    cleanup: Callable[[], object]
    gone: Callable[[], object] | None
    state: str = "owned"
    """Then "cleaned", "released" or "left"."""
    error: str = ""

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"
