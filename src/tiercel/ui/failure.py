"""The evidence that a failed test keeps."""

import json
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress

from msgspec import to_builtins

from tiercel.core.files import shown
from tiercel.core.masking.escapes import EscapedForms, encode
from tiercel.core.secrets import MASK, mask, mask_data
from tiercel.ui import screenshots
from tiercel.ui.cuts import shorten
from tiercel.ui.errors import UiError
from tiercel.ui.modals import Arming
from tiercel.ui.page import Page
from tiercel.ui.visit import Visit

_LONGEST_SCREENSHOT = 5.0
_MOST_WINDOWS = 5
_MOST_DIALOGS = 10
_MOST_TROUBLES = 3
_LONGEST_LINE = 1000
_SHORTEST_PASSWORD = 8
_CALLED_OFF = "net::ERR_ABORTED"


def keep(visit: Visit, pages: list[Page]) -> str:
    """Write the files, and return the lines that go under the failure."""
    evidence = visit.evidence
    lines = [f"Still open: {one.modal}" for one in visit.modals.open]
    for page in [page for page in pages if not page.is_gone][:_MOST_WINDOWS]:
        with page.connection.changed:  # nothing is drawn while a native dialog is open
            for one in [one for one in visit.modals.open if one.modal.native]:
                visit.modals.armed += [Arming(False) for _ in range(_MOST_DIALOGS)]
                visit.modals.answer(one, False)
        lines.append(f"Page: {page.frames.main.url}")
        with suppress(UiError):
            picture = screenshots.capture(page, _LONGEST_SCREENSHOT)
            lines.append(f"Screenshot: {shown(evidence.write_bytes('page.png', picture))}")
    without_passwords = _scrubber(visit.passwords)
    messages = "".join(f"{one}\n" for one in visit.console.messages.copy())
    console = evidence.write_text("console.txt", without_passwords(messages))
    for name, data in _records(visit):
        evidence.write_text(
            name, without_passwords(json.dumps(mask_data(data), indent=2, ensure_ascii=False))
        )
    lines += [*_troubles(visit), f"Console, requests and steps: {shown(console.parent)}"]
    return "\n".join(shorten(without_passwords(line), _LONGEST_LINE) for line in lines)


def _scrubber(passwords: Collection[str]) -> Callable[[str], str]:
    """Only for this test's evidence: a test's password may well be a word, such as "password"."""
    forms = [
        EscapedForms(one)
        for one in sorted(passwords, key=len, reverse=True)
        if len(one) >= _SHORTEST_PASSWORD
    ]

    def scrub(text: str) -> str:
        data = encode(text)
        for form in forms:
            data = form.replace(data, MASK.encode())
        return data.decode()

    return scrub


def _records(visit: Visit) -> Iterator[tuple[str, object]]:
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
    yield "requests.json", requests
    yield "steps.json", to_builtins(list(visit.steps))
    if events := visit.events.all.copy():
        yield "events.json", to_builtins(list(events))


def _troubles(visit: Visit) -> Iterator[str]:
    """The likeliest causes, for a reader who has only the log."""
    failed = [
        f"{one.method} {mask(one.url).partition('?')[0]} ({cause})"
        for one in visit.traffic.requests.copy()
        if (cause := one.status if (one.status or 0) >= 400 else one.failure) not in (None, _CALLED_OFF)
        and not one.url.endswith("/favicon.ico")
    ]
    errors = [error.message for error in visit.console.errors.copy()]
    for heading, found in (("Failed request", failed), ("Uncaught in the page", errors)):
        yield from (f"{heading}: {one}" for one in list(dict.fromkeys(found))[-_MOST_TROUBLES:])
