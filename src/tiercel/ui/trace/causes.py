"""The likely causes of a failure, for a reader who has only the log."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from tiercel.core.text import shorten
from tiercel.ui.trace import answers
from tiercel.ui.trace.format import Event

_MOST_OF_A_KIND = 3
_LONGEST_REASON = 300
_SLOW = 1.0
_SAID_ELSEWHERE = ("Failed to load resource", "WebSocket connection to")
_HEADINGS = (
    *("Failed request", "No response yet", "WebSocket error", "WebSocket closed"),
    *("Failed command", "No answer yet from the command"),
    *("Uncaught in the page", "Console error", "Shown briefly"),
)


def _brief(text: str) -> str:
    return shorten(" ".join(text.partition("\n    at ")[0].split()), _LONGEST_REASON)


def _cause(event: Event, failed_at: float) -> tuple[str, str] | None:
    address = shorten((event.url or event.text).partition("?")[0], _LONGEST_REASON)
    match event.kind:
        case "request" if event.is_problem:
            said = f": {_brief(answers.reason(event.body))}" if event.body else ""
            outcome = event.status if (event.status or 0) >= 400 else event.failure or event.status
            return "Failed request", f"{event.label} {address} ({outcome}){said}"
        case "request" if event.seconds is None and not event.status and failed_at - event.at >= _SLOW:
            return "No response yet", f"{event.label} {address}"
        case "ipc" if event.is_problem:
            return "Failed command", f"{event.label}: {_brief(event.text)}"
        case "ipc" if event.seconds is None and failed_at - event.at >= _SLOW:
            return "No answer yet from the command", event.label
        case "socket" if event.is_problem:
            return "WebSocket error", f"{address}: {_brief(event.text)}"
        case "socket" if event.label == "closed":
            return "WebSocket closed", address
        case "pageerror":
            return "Uncaught in the page", _brief(event.text)
        case "console" if event.is_problem and not event.text.startswith(_SAID_ELSEWHERE):
            return "Console error", _brief(event.text)
        case "flash":
            return "Shown briefly", f'"{_brief(event.text)}"'
    return None


def lines(events: Sequence[Event], failed_at: float) -> Iterator[str]:
    """The latest few of each kind, up to the failure."""
    found = defaultdict[str, dict[str, None]](dict)
    broken = {one.url for one in events if one.kind == "socket" and one.is_problem}
    for event in events:
        is_repeat = event.label == "closed" and event.url in broken
        if event.at <= failed_at and not is_repeat and (cause := _cause(event, failed_at)):
            context = f"{event.context.capitalize()}: " if event.context else ""
            found[cause[0]][f"{context}{cause[0]}: {cause[1]}"] = None
    for heading in _HEADINGS:
        yield from list(found[heading])[-_MOST_OF_A_KIND:]
