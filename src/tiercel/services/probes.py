"""Asks a service whether it is ready, and whether it is the right one."""

import json
import re
import socket
import threading
from typing import Any

from tiercel.core import http
from tiercel.core.config.tables import Identity
from tiercel.core.errors import Unproven
from tiercel.core.logs import strip_styles

_LONGEST_LINE = 1 << 14
_handed_out: set[int] = set()


def free_port() -> int:
    """One that nothing listens on, and that this process has not lately given to another service."""
    if len(_handed_out) > 1000:
        _handed_out.clear()
    while True:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port: int = probe.getsockname()[1]
        if port not in _handed_out:
            _handed_out.add(port)
            return port


def port_problem(port: int) -> str:
    """Empty if the port is open."""
    try:
        with socket.create_connection(("127.0.0.1", port), timeout=1) as probe:
            if probe.getsockname()[1] != port:  # TCP lets a socket connect to itself
                return ""
    except OSError:
        pass
    return f"nothing is listening on 127.0.0.1:{port}"


def http_problem(url: str, path: str, timeout: float) -> str:
    """Empty if the path answers with a status below 400."""
    import httpx2

    try:
        with http.client(url, timeout=timeout) as client, client.stream("GET", path) as answer:
            return f"GET {path} answered {answer.status_code}" if answer.is_error else ""
    except httpx2.HTTPError as error:
        return f"GET {path} failed: {error or type(error).__name__}"


class LineWatch:
    """Looks for a pattern in output that arrives in arbitrary pieces."""

    def __init__(self, pattern: str) -> None:
        self._pattern = re.compile(pattern, re.MULTILINE)
        self._unfinished = b""
        self.seen = threading.Event()

    def feed(self, chunk: bytes) -> None:
        if not self.seen.is_set():
            data = self._unfinished + chunk
            self._unfinished = data.rpartition(b"\n")[2][-_LONGEST_LINE:]
            if self._pattern.search(strip_styles(data.decode("utf-8", "replace")).replace("\r\n", "\n")):
                self.seen.set()


def check_identity(name: str, url: str, identity: Identity, expected: str) -> None:
    import httpx2

    asked = f"GET {identity.http}"
    unknown = f'Could not check the identity of service "{name}": {asked}'
    try:
        with http.client(url) as client:
            answer = client.get(identity.http)
    except httpx2.HTTPError as error:
        raise Unproven(f"{unknown} failed: {error}") from None
    if not answer.is_success:
        raise Unproven(f"{unknown} answered {answer.status_code}.")
    found: Any = answer.text.strip()
    if identity.field:
        try:
            found = _dig(answer.json(), identity.field)
        except (ValueError, LookupError, TypeError):
            raise Unproven(
                f'{unknown} has no JSON field "{identity.field}".\nIt answered: {found[:300]}'
            ) from None
    actual = found if isinstance(found, str) else json.dumps(found)
    if actual != expected:
        raise Unproven(
            f'Service "{name}" is stale: {asked} gives {identity.field or "the identity"} "{actual[:300]}", '
            f'but "{expected}" was expected. Build it again.'
        )


def _dig(data: Any, path: str) -> Any:
    for key in path.split("."):
        data = data[int(key) if isinstance(data, list) else key]
    return data
