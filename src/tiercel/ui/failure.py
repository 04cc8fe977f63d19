"""The evidence that a failed test keeps."""

from contextlib import suppress

from msgspec import to_builtins

from tiercel.core.files import shown
from tiercel.ui import screenshots
from tiercel.ui.errors import UiError
from tiercel.ui.modals import Arming
from tiercel.ui.page import Page
from tiercel.ui.patterns import shorten
from tiercel.ui.visit import Visit

_LONGEST_SCREENSHOT = 5.0
_MOST_WINDOWS = 5
_MOST_DIALOGS = 10


def keep(visit: Visit, pages: list[Page]) -> str:
    """Write the files, and return the lines that go under the failure."""
    evidence = visit.evidence
    lines = [f"Still open: {one.modal}" for one in visit.modals.open]
    for page in [page for page in pages if not page.is_gone][:_MOST_WINDOWS]:
        with page.connection.changed:  # nothing is drawn while a native dialog is open
            for one in [one for one in visit.modals.open if one.modal.native]:
                visit.modals.armed += [Arming(False) for _ in range(_MOST_DIALOGS)]
                visit.modals.answer(one, False)
        lines.append(f"Page: {shorten(page.frames.main.url, 300)}")
        with suppress(UiError):
            picture = screenshots.capture(page, _LONGEST_SCREENSHOT)
            lines.append(f"Screenshot: {shown(evidence.write_bytes('page.png', picture))}")
    console = evidence.write_text("console.txt", "".join(f"{one}\n" for one in visit.console.messages.copy()))
    # No headers or bodies: they hold cookies and passwords that nobody has declared as secrets.
    requests = [
        {
            "method": one.method,
            "url": shorten(one.url, 2000),
            "type": one.resource_type,
            "status": one.status,
            "failure": one.failure,
        }
        for one in visit.traffic.requests.copy()
    ]
    evidence.write_json("requests.json", requests)
    evidence.write_json("steps.json", to_builtins(list(visit.steps)))
    if events := visit.events.all.copy():
        evidence.write_json("events.json", to_builtins(list(events)))
    lines += [
        f"Uncaught in the page: {shorten(error.message, 300)}"
        for error in list(visit.console.errors.copy())[-3:]
    ]
    lines.append(f"Console, requests and steps: {shown(console.parent)}")
    return "\n".join(lines)
