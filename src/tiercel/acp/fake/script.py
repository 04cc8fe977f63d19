"""The steps of a turn: from a script, from a slash command, or the default echo."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from tiercel.core.files import MIB, shown
from tiercel.core.waiting import parse_duration

StopReason = Literal["end_turn", "max_tokens", "max_turn_requests", "refusal"]
Status = Literal["pending", "in_progress", "completed"]
_MOST_TEXT = 64 * MIB


class _Record(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Entry(_Record, frozen=True):
    """One entry of a plan."""

    content: str
    status: Status = "pending"
    priority: Literal["high", "medium", "low"] = "medium"


class ScriptStep(_Record, frozen=True):
    """One action in a turn, such as sending a chunk or calling a tool."""

    say: str | None = None
    think: str | None = None
    plan: tuple[Entry, ...] | None = None
    tool: str | None = None
    """The title of a call that does nothing and returns `text`."""
    read: str | None = None
    write: str | None = None
    run: str | None = None
    update: dict[str, Any] | None = None
    wait: str | float | None = None
    stall: bool | None = None
    stop: StopReason | None = None
    error: str | None = None
    text: str = ""
    ask: bool | None = None
    """Whether a tool call needs permission. By default, all except reads do."""
    times: Annotated[int, Meta(ge=1)] = 1

    def __post_init__(self) -> None:
        actions = self.__struct_fields__[: self.__struct_fields__.index("text")]
        if sum(getattr(self, action) is not None for action in actions) != 1:
            raise ValueError(f"a step needs exactly one of: {', '.join(actions)}")
        if self.wait is not None:
            parse_duration(self.wait)
        try:
            size = len(
                json.dumps(self.update, allow_nan=False) if self.update else self.say or self.think or "."
            )
        except (TypeError, ValueError):
            raise ValueError(
                "an update contains a date, inf or nan, which JSON does not support. Put it in quotes"
            ) from None
        if size * self.times > _MOST_TEXT:
            raise ValueError(f"a step sends more than the limit of {_MOST_TEXT // MIB} MiB. Lower its times")


class ScriptTurn(_Record, frozen=True):
    """The steps to run for a matching prompt."""

    steps: tuple[ScriptStep, ...]
    when: str = ""
    """Text that the prompt contains."""


class Script(_Record, frozen=True):
    """The contents of a `--script` file."""

    turns: tuple[ScriptTurn, ...] = field(name="turn")
    format: int = 1

    def steps_for(self, prompt: str) -> tuple[ScriptStep, ...] | None:
        """The steps of the first turn that matches the prompt."""
        return next((turn.steps for turn in self.turns if turn.when in prompt), None)


def read_script(path: str) -> Script:
    """Read and validate a script file."""
    from tiercel.core.formats import check_format
    from tiercel.core.validation import convert, read_toml

    data = read_toml(Path(path))
    check_format(data.get("format", 1), 1, shown(path))
    return convert(data, Script, shown(path))


def command_steps(prompt: str) -> list[ScriptStep] | None:
    """The steps of a slash command, or None if the prompt is not one."""
    match prompt.strip().split(maxsplit=2):
        case ["/tool"]:
            return [ScriptStep(tool="Look something up", text="Found it."), ScriptStep(say="Done.")]
        case ["/plan"]:
            states: tuple[Status, ...] = ("in_progress", "completed")
            return [ScriptStep(plan=(Entry("Look", status), Entry("Answer"))) for status in states]
        case ["/read", path]:
            return [ScriptStep(read=path)]
        case ["/write", path, text]:
            return [ScriptStep(write=path, text=text)]
        case ["/run", _, *_]:
            return [ScriptStep(run=prompt.strip().removeprefix("/run").strip())]
        case ["/stall"]:
            return [ScriptStep(say="Working"), ScriptStep(stall=True)]
        case ["/flood", number] if re.fullmatch(r"[1-9][0-9]{0,99}", number):
            return [ScriptStep(say="word ", times=int(number))]
        case ["/error"]:
            return [ScriptStep(error="The fake was told to fail")]
    return None


def echo_steps(prompt: str, pause: float) -> list[ScriptStep]:
    """Steps that echo the prompt in four chunks, with a pause before each."""
    chunks = [ScriptStep(say=piece) for piece in ("Fake ", "response ", "to: ", prompt)]
    return [step for chunk in chunks for step in ([ScriptStep(wait=pause)] if pause else []) + [chunk]]
