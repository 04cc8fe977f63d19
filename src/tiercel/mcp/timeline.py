"""A failed UI test's trace as a few lines: its last steps, and what went wrong around them."""

import msgspec

from tiercel.core.formats import is_readable
from tiercel.core.text import shorten
from tiercel.mcp.answers import clipped
from tiercel.ui.trace.format import FORMAT, Event, Step

_MOST_STEPS = 12
_MOST_PROBLEMS = 12
_MOST_OTHERS = 10
_LONGEST = 7000


class _Trace(msgspec.Struct, frozen=True):
    """Without its captured pages, which are most of the file."""

    format: int
    steps: list[Step]
    events: list[Event]
    notes: list[str]


def timeline(data: bytes) -> str | None:
    """None if it is not a trace that this release can read."""
    try:
        trace = msgspec.json.decode(data, type=_Trace)
    except (msgspec.MsgspecError, RecursionError):
        return None
    if not is_readable(trace.format, FORMAT):
        return None
    failure = next((at for at, step in enumerate(trace.steps) if step.is_failure), len(trace.steps) - 1)
    steps = trace.steps[: failure + 1][-_MOST_STEPS:]
    end = steps[-1].at + steps[-1].seconds if steps and steps[-1].is_failure else float("inf")
    events = [one for one in trace.events if one.at <= end]
    # The same error a hundred times over must not push out the one that came first.
    telling = {(one.kind, one.text, one.body): one for one in events if one.is_problem or one.kind == "flash"}
    problems = sorted(telling.values(), key=lambda one: one.at)[-_MOST_PROBLEMS:]
    others = [one for one in events if (one.kind, one.text, one.body) not in telling][-_MOST_OTHERS:]
    lines = [(one.at, _step(one)) for one in steps] + [(one.at, _event(one)) for one in problems + others]
    heading = (
        f"{len(steps)} of its {len(trace.steps)} steps and {len(problems + others)} of its "
        f"{len(trace.events)} events, up to the failure. Problems have a !."
    )
    timed = (f"{at:7.2f} s {line}" for at, line in sorted(lines, key=lambda one: one[0]))
    return clipped("\n".join([heading, *timed, *trace.notes[:5]]), _LONGEST)


def _step(step: Step) -> str:
    line = f"{'FAILED' if step.is_failure else 'step'}: {_brief(step.title)}"
    if step.is_failure:
        return line + "".join(
            f"\n{'':12}{one.file}:{one.line}: {_brief(one.code)}" for one in step.source[:5]
        )
    line += "".join(f" ({one.file}:{one.line})" for one in step.source[:1])
    return f"{line}; the test caught: {_brief(step.error)}" if step.error else line


def _event(event: Event) -> str:
    kind = "shown briefly" if event.kind == "flash" else event.kind
    words = [event.context, f"{kind}:", event.label, _brief(event.text), event.status, event.failure]
    words += [
        f"{name} {_brief(text, 500)}" for name, text in (("sent", event.sent), ("got", event.body)) if text
    ]
    return f"{'!' if event.is_problem else ' '} {' '.join(map(str, filter(None, words)))}"


def _brief(text: str, length: int = 200) -> str:
    return shorten(" ".join(text.split()), length, "…")
