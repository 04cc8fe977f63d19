"""Asks a service whether it is ready, and whether it is the right one."""

import json
import re
import threading
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from tiercel.config.tables import Identity, Service
from tiercel.core.errors import Unproven
from tiercel.core.secrets import mask
from tiercel.core.text import shorten, strip_styles
from tiercel.core.waiting import Deadline, parse_duration
from tiercel.hosts.place import Place
from tiercel.services.handle import Address, ServiceHandle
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
        if _is_about_trust(error):  # waiting will not fix it
            raise Unproven(
                f'The certificate of service "{service.name}" is not trusted: {error}\n'
                'Name the certificate that signed it in "ca", or set insecure = true.'
            ) from None
        return f"GET {path} failed: {error or type(error).__name__}"


def _is_about_trust(error: BaseException | None) -> bool:
    """By its type, since Windows and macOS check certificates themselves, and have their own words."""
    from ssl import SSLCertVerificationError

    while error and not isinstance(error, SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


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
            found = answer.json()
            for key in identity.field.split("."):
                found = found[int(key) if isinstance(found, list) else key]
        except (ValueError, LookupError, TypeError, RecursionError):
            said = shorten(mask(answer.text.strip()), 300)
            raise Unproven(f'{unknown} has no JSON field "{identity.field}".\nIt answered: {said}') from None
    actual = found if isinstance(found, str) else json.dumps(found)
    if actual != expected:
        raise Unproven(
            f'Service "{name}" is stale: {asked} gives {identity.field or "the identity"} '
            f'"{shorten(mask(actual), 300)}", but "{expected}" was expected. Build or deploy it again.'
        )


def join_deployed(name: str, table: Service, root: Path, values: Values, place: Place) -> ServiceHandle:
    """A service that is already deployed, once it answers and is the right one.

    On a host, the url is one of that host's loopback, and is forwarded.
    """
    url = fill(table.url or "", values).rstrip("/")
    parts = urlsplit(url)
    try:
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError as error:
        raise Unproven(f'Service "{name}" has the url "{url}": {error}.') from None
    if place.host:
        port = place.open_port(port)[1]
        loopback = "localhost" if parts.hostname == "localhost" else "127.0.0.1"
        url = parts._replace(netloc=f"{loopback}:{port}").geturl()
    ca = str(root / fill(table.ca, values)) if table.ca else ""
    service = ServiceHandle(Address(name, url, port, ca=ca, insecure=table.insecure))
    deadline = Deadline(parse_duration(table.ready.timeout))
    problem = ""
    for _ in deadline.attempts(longest_pause=0.5):
        problem = http_problem(service, fill(table.ready.http or "/", values), deadline)
        if not problem or (not table.ready.http and " answered " in problem):  # any answer shows an open port
            check_identity(service, table.identity, values)
            return service
    raise Unproven(f'Service "{name}" at {url} was not ready within {deadline}: {problem}.')
