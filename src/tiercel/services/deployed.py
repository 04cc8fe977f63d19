"""A service that is already deployed: nothing to start, but it must answer, and be the right one."""

from pathlib import Path
from urllib.parse import urlsplit

from tiercel.config.tables import Service
from tiercel.core.errors import Unproven
from tiercel.core.waiting import Deadline, parse_duration
from tiercel.hosts.place import Place
from tiercel.services import probes
from tiercel.services.handle import Address, ServiceHandle
from tiercel.shell.placeholders import Values, fill


def join_deployed(name: str, table: Service, root: Path, values: Values, place: Place) -> ServiceHandle:
    """On a host, the url is one of that host's loopback, and is forwarded."""
    url = fill(table.url or "", values).rstrip("/")
    parts = urlsplit(url)
    try:
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError as error:
        raise Unproven(f'Service "{name}" has the url "{url}": {error}.') from None
    if place.host:
        port = place.open_port(port)[1]
        url = parts._replace(
            netloc=f"{'localhost' if parts.hostname == 'localhost' else '127.0.0.1'}:{port}"
        ).geturl()
    ca = str(root / fill(table.ca, values)) if table.ca else ""
    service = ServiceHandle(Address(name, url, port, ca=ca, insecure=table.insecure))
    deadline = Deadline(parse_duration(table.ready.timeout))
    problem = ""
    for _ in deadline.attempts(longest_pause=0.5):
        problem = probes.http_problem(service, fill(table.ready.http or "/", values), deadline)
        if not problem or (not table.ready.http and " answered " in problem):  # any answer shows an open port
            probes.check_identity(service, table.identity, values)
            return service
    raise Unproven(f'Service "{name}" at {url} was not ready within {deadline}: {problem}.')
