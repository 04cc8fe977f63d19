"""Asks a service whether it is ready, and whether it is the right one."""

import json
import re
import threading
from typing import Any

from tiercel.config.tables import Identity
from tiercel.core.errors import Unproven
from tiercel.core.secrets import mask
from tiercel.core.text import shorten, strip_styles
from tiercel.core.waiting import Deadline
from tiercel.services.handle import ServiceHandle
from tiercel.shell.placeholders import Values, fill

_LONGEST_LINE = 1 << 14


def http_problem(service: ServiceHandle, path: str, deadline: Deadline) -> str:
    """Empty if the path answers with a status below 400."""
    import httpx2

    try:
        with (
            service.client(min(10, deadline.remaining + 0.5)) as client,
            client.stream("GET", path) as answer,
        ):
            return f"GET {path} answered {answer.status_code}" if answer.is_error else ""
    except httpx2.HTTPError as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):  # waiting will not fix it
            raise Unproven(_untrusted(service, error)) from None
        return f"GET {path} failed: {error or type(error).__name__}"


def _untrusted(service: ServiceHandle, error: Exception) -> str:
    return (
        f'The certificate of service "{service.name}" is not trusted: {error}\n'
        'Name the certificate that signed it in "ca", or set insecure = true.'
    )


class LineWatch:
    """Looks for a pattern in output that arrives in arbitrary pieces."""

    def __init__(self, pattern: str) -> None:
        self._pattern = re.compile(pattern, re.MULTILINE)
        self._unfinished = b""
        self.seen = threading.Event()

    def feed(self, chunk: bytes) -> None:
        """Take the next chunk, and set `seen` on a match."""
        if not self.seen.is_set():
            data = self._unfinished + chunk
            self._unfinished = data.rpartition(b"\n")[2][-_LONGEST_LINE:]
            if self._pattern.search(strip_styles(data.decode("utf-8", "replace")).replace("\r\n", "\n")):
                self.seen.set()


def check_identity(service: ServiceHandle, identity: Identity | None, values: Values) -> None:
    """Raise Unproven unless the service reports the expected version."""
    if identity is None:
        return
    import httpx2

    name, expected = service.name, fill(identity.equals, values)
    asked = f"GET {identity.http}"
    unknown = f'Could not check the identity of service "{name}": {asked}'
    try:
        with service.client() as client:
            answer = client.get(identity.http)
    except httpx2.HTTPError as error:
        raise Unproven(f"{unknown} failed: {error}") from None
    if not answer.is_success:
        raise Unproven(f"{unknown} answered {answer.status_code}.")
    found: Any = answer.text.strip()
    if identity.field:
        try:
            found = _at_path(answer.json(), identity.field)
        except (ValueError, LookupError, TypeError, RecursionError):
            raise Unproven(
                f'{unknown} has no JSON field "{identity.field}".\nIt answered: {shorten(mask(found), 300)}'
            ) from None
    actual = found if isinstance(found, str) else json.dumps(found)
    if actual != expected:
        raise Unproven(
            f'Service "{name}" is stale: {asked} gives {identity.field or "the identity"} '
            f'"{shorten(mask(actual), 300)}", but "{expected}" was expected. Build or deploy it again.'
        )


def _at_path(data: Any, path: str) -> Any:
    for key in path.split("."):
        data = data[int(key) if isinstance(data, list) else key]
    return data
