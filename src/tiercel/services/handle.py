"""A running service as its users see it, whichever process started it."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from msgspec import Struct

from tiercel.config.model import SERVICE_FIELDS
from tiercel.core import http
from tiercel.core.errors import UsageError
from tiercel.core.verdicts import Check, Verdict
from tiercel.hosts.place import Location, Place
from tiercel.project.evidence import Evidence
from tiercel.shell.placeholders import fill

if TYPE_CHECKING:
    import httpx2
    from PIL.Image import Image

UP_FILE = "up/socket"
"""In the store while `tiercel up` keeps services: says where their daemon listens."""
UNMASKED_LOG = "unmasked.log"
"""Beside a local service's private folder, and removed with it."""


def variable_name(service: str, field: str) -> str:
    """The environment variable for a service's field, such as TIERCEL_API_URL."""
    return re.sub(r"[^A-Z0-9]", "_", f"TIERCEL_{service}_{field}".upper())


class Address(Struct, frozen=True, omit_defaults=True):
    """All that another process needs in order to use a service, except its secret."""

    name: str
    url: str
    port: int
    log: str = ""
    tmp: str = ""
    cdp_port: int = 0
    ca: str = ""
    insecure: bool = False
    screen: Location | None = None


class Crash(Struct, frozen=True):
    """A service that ended while it was in use."""

    service: str
    message: str
    """How it ended, and then its last output."""
    log: str
    allowed: bool = False
    final: bool = True
    """It will not be restarted."""
    link_lost: bool = False
    """Its host became unreachable, which is not the service's fault."""

    def check(self) -> Check:
        """The crash as a check for the report."""
        verdict = Verdict.UNPROVEN if self.link_lost else Verdict.FAILED
        return Check(f"service:{self.service}", verdict, self.message, self.allowed, (self.log,))


class ServiceHandle:
    """A running service: its address, an HTTP client, its log and its screen."""

    def __init__(self, address: Address, secret: str = "") -> None:
        self.address = address
        self.secret = secret
        self.name = address.name
        self.url = address.url
        self.port = address.port
        self.cdp_port = address.cdp_port

    @property
    def tmp(self) -> Path:
        """Its private folder."""
        if not self.address.tmp:
            raise UsageError(f'Service "{self.name}" is already deployed, so it has no private folder.')
        return Path(self.address.tmp)

    def __repr__(self) -> str:
        return f"<service {self.name} at {self.url}>"

    def client(self, timeout: float = 30) -> "httpx2.Client":
        """A new HTTP client for the service, which the caller closes."""
        return http.client(self.url, timeout=timeout, ca=self.address.ca, insecure=self.address.insecure)

    @cached_property
    def http(self) -> "httpx2.Client":
        """A client whose paths are relative to the service."""
        return self.client()

    @property
    def log(self) -> str:
        """The whole lines that it has printed so far. Those from another host have their secrets masked."""
        with suppress(OSError, ValueError):
            text = Path(self.address.tmp).with_name(UNMASKED_LOG).read_text("utf-8", "replace")
            return text[: text.rfind("\n") + 1]
        return Path(self.address.log).read_text("utf-8", "replace") if self.address.log else ""

    def screenshot(
        self, *, until: "Callable[[Image], object] | None" = None, timeout: float | str = 30
    ) -> Path:
        """A PNG of its whole display, once that shows a still picture, or one that `until` accepts."""
        from tiercel.services.pictures import wait_for_picture

        if self.address.screen is None:
            raise UsageError(f'Service "{self.name}" has no screen. Add display = true to its table.')
        picture = wait_for_picture(self.address.screen, f'service "{self.name}"', until, timeout)
        path = Evidence.at(Path(self.address.log).parent).path(f"desktop-{self.name}.png")
        picture.save(path, compress_level=1)
        return path

    def fields(self) -> dict[str, str]:
        """The values of its `{NAME.field}` placeholders."""
        known = {field: getattr(self.address, field, self.secret) for field in SERVICE_FIELDS}
        return {field: str(value or "") for field, value in known.items()}

    def variables(self, place: Place | None = None) -> dict[str, str]:
        """Its `TIERCEL_NAME_*` variables, as a command at that place must see them."""
        known = {f".{field}": value for field, value in self.fields().items() if value}
        seen = place.view(known) if place else known
        return {variable_name(self.name, key[1:]): fill(f"{{{key}}}", seen) for key in known}

    def address_at(self, place: Place) -> Address:
        """Its address as a command at that place must see it. A `ca` file is copied there."""
        if not place.host:
            return self.address
        url, ca = place.reach(self.url), ""
        if self.address.ca:
            place.put({f"{self.name}.pem": Path(self.address.ca).read_bytes()})
            ca = place.path(f"{self.name}.pem")
        port = urlsplit(url).port or self.port
        return Address(self.name, url, port, tmp=self.address.tmp, ca=ca, insecure=self.address.insecure)

    def close_client(self) -> None:
        """Close `http`, if it was used."""
        if client := self.__dict__.pop("http", None):
            client.close()
