"""A request with its answer, as it was on the wire and as it is kept in a file."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from tiercel.core import validation
from tiercel.core.errors import UsageError
from tiercel.core.files import MIB, shown
from tiercel.core.formats import check_format
from tiercel.llm import protocols

FORMAT = 1
LIMIT = 64 * MIB
DROPPED = "the connection was dropped"


class Exchange(Struct, frozen=True, omit_defaults=True, gc=False):
    """A request and its response. It has no headers, so that it holds no keys."""

    protocol: str
    request: dict[str, Any]
    status: int
    """0 if no answer came."""
    response_text: str
    content_type: str | None = None
    broken: str = ""
    """Why the answer did not arrive whole, if it did not."""


def as_exchange(data: Any, where: str) -> Exchange:
    """Validate parsed JSON as an exchange."""
    check_format(data.get("format", FORMAT) if type(data) is dict else FORMAT, FORMAT, where)
    exchange = validation.convert(data, Exchange, f"{where}: is not an exchange")
    protocols.named(exchange.protocol, where)
    return exchange


def read_exchange(path: Path) -> Exchange:
    """Read and validate an exchange file."""
    return as_exchange(validation.read_json(path, limit=LIMIT), shown(path))


def is_json(name: str) -> bool:
    """Whether the file name ends in .json."""
    return name.lower().endswith(".json")


def json_files(folder: Path, inside: str = "") -> Iterator[str]:
    """The relative paths of the .json files below a folder, in no order, without hidden ones."""
    with os.scandir(folder / inside) as entries:
        for entry in entries:
            if entry.name.startswith("."):
                continue
            if entry.is_dir():
                yield from json_files(folder, f"{inside}{entry.name}/")
            elif is_json(entry.name):
                yield inside + entry.name


def exchange_files(path: Path) -> list[Path]:
    """The file itself, or the .json files in a folder."""
    if not path.exists():
        raise UsageError(f"{shown(path)}: there is no such file or folder.")
    return sorted(path / name for name in json_files(path)) if path.is_dir() else [path]


def nothing_in(folder: Path) -> str:
    """The message for a folder without exchanges."""
    return f"{shown(folder)}: holds no .json file, so no exchange. Name any other kind of file directly."
