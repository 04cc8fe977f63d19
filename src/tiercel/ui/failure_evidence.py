"""The evidence that is saved when a test fails."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from msgspec import to_builtins

from tiercel.core.files import shown
from tiercel.core.secrets import mask, mask_data
from tiercel.core.text import shorten
from tiercel.ui.backend.page import Page
from tiercel.ui.errors import UiError
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.state.network import Request
from tiercel.ui.text import passwords

_LONGEST_SCREENSHOT = 5.0
_MOST_WINDOWS = 5
_MOST_CAUSES = 3
_LONGEST_LINE = 1000


def keep(test: CurrentTest, pages: Sequence[Page]) -> str:
    """Write the files, and return the lines that go under the failure."""
    evidence, prefix = test.evidence, test.label.replace(": ", "-").replace(" ", "-")
    lines = [f"Still open: {one.modal}" for one in test.modals.open]
    for page in [page for page in pages if not page.is_gone][:_MOST_WINDOWS]:
        with page.lock:  # nothing is rendered while a native dialog is open
            if native := [one for one in test.modals.open if one.modal.native]:
                test.modals.dismiss(native)
        lines.append(f"Page: {page.main.url}")
        with suppress(UiError):
            picture = page.screenshot(_LONGEST_SCREENSHOT)
            lines.append(f"Screenshot: {shown(evidence.write_bytes(f'{prefix}page.png', picture))}")
    without_passwords = partial(passwords.without_passwords, others=test.passwords)
    messages = "".join(f"{one}\n" for one in test.console.messages.copy())
    console = evidence.write_text(f"{prefix}console.txt", without_passwords(messages))
    for name, data in _records(test):
        text = json.dumps(mask_data(mask_data(data), without_passwords), indent=2, ensure_ascii=False)
        evidence.write_text(prefix + name, text)
    lines += _likely_causes(test)
    lines += [] if test.label else [f"Console, requests and steps: {shown(console.parent)}"]
    return "\n".join(
        shorten(without_passwords(test.label.capitalize() + one), _LONGEST_LINE) for one in lines
    )


def _summary(request: Request) -> dict[str, object]:
    """No headers or bodies: they hold cookies and passwords that nobody has declared as secrets."""
    sent = {"method": request.method, "url": shorten(request.url, 2000), "type": request.resource_type}
    return {**sent, "status": request.status, "failure": request.failure}


def _records(test: CurrentTest) -> Iterator[tuple[str, object]]:
    yield "requests.json", [*map(_summary, test.traffic.requests.copy())]
    if not test.label:
        yield "steps.json", to_builtins(list(test.steps))
    if events := test.events.all.copy():
        yield "events.json", to_builtins(list(events))


def _likely_causes(test: CurrentTest) -> Iterator[str]:
    """Failed requests and uncaught errors, for a reader who has only the log."""
    failed = [
        f"{one.method} {mask(one.url).partition('?')[0]} ({cause})"
        for one in test.traffic.requests.copy()
        if (cause := one.status if (one.status or 0) >= 400 else not one.cancelled and one.failure)
        and not one.url.endswith("/favicon.ico")
    ]
    errors = [error.message for error in test.console.errors.copy()]
    causes = {"Failed request": failed, "Uncaught in the page": errors}
    causes["Raised in a route handler"] = [*map(repr, test.routes.errors)]
    for heading, found in causes.items():
        yield from (f"{heading}: {one}" for one in list(dict.fromkeys(found))[-_MOST_CAUSES:])
