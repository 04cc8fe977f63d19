"""A running service as its users see it, whichever process started it."""

import re
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tiercel.core import http
from tiercel.core.config.model import SERVICE_FIELDS

if TYPE_CHECKING:
    import httpx2


def variable_name(service: str, field: str) -> str:
    return re.sub(r"[^A-Z0-9]", "_", f"TIERCEL_{service}_{field}".upper())


class ServiceHandle:
    def __init__(self, name: str, port: int, secret: str, tmp: Path, log_path: Path) -> None:
        self.name = name
        self.port = port
        self.secret = secret
        self.tmp = tmp
        self.log_path = log_path
        self.url = f"http://127.0.0.1:{port}"

    def __repr__(self) -> str:
        return f"<service {self.name} at {self.url}>"

    @cached_property
    def http(self) -> "httpx2.Client":
        """A client whose paths are relative to the service."""
        return http.client(self.url)

    @property
    def log(self) -> str:
        """The whole lines that it has printed so far, with secrets masked."""
        return self.log_path.read_text("utf-8", "replace")

    def fields(self) -> dict[str, str]:
        return {field: str(getattr(self, field)) for field in SERVICE_FIELDS}

    def variables(self) -> dict[str, str]:
        return {variable_name(self.name, field): value for field, value in self.fields().items()}

    def close_client(self) -> None:
        if client := self.__dict__.pop("http", None):
            client.close()
