"""What a gateway did with one case: the client's exchange, and the provider's behind it."""

import json
import os
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from tiercel.core.config.llm import Call
from tiercel.core.files import shown, write_atomically
from tiercel.core.records import convert, read_json
from tiercel.llm import protocols
from tiercel.llm.exchange import FORMAT, LIMIT, Exchange, as_exchange

TOOL_STEPS = ("harvesting", "normalising", "governance")


class Mend(Struct, frozen=True, omit_defaults=True):
    """What a step of tool processing should make of a provider's answer."""

    calls: tuple[Call, ...] = ()
    """None at all if the provider's call is beyond repair."""
    text: str | None = None
    """What is left of the text, where that can be said."""
    required: bool = False
    """Otherwise the gateway may also pass the answer on as it came."""


class Snapshot(Exchange, frozen=True, omit_defaults=True, gc=False):
    """An exchange file is a snapshot with no category, of which nothing more is known."""

    format: int = FORMAT
    category: str = ""
    upstream: tuple[Exchange, ...] = ()
    strays: tuple[str, ...] = ()
    """Requests of the gateway's that were in no protocol."""
    mend: Mend | None = None
    returns: str = ""
    """Opaque reasoning that the provider gave a turn earlier, and must now get back."""


_decode = msgspec.json.Decoder(Snapshot).decode


def read_bytes(path: str) -> bytes:
    """Nothing if it cannot be read; `parse_snapshot` then says why."""
    try:
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
        try:
            size = os.fstat(descriptor).st_size
            return os.read(descriptor, size) if size <= LIMIT else b""
        finally:
            os.close(descriptor)
    except OSError:
        return b""


def parse_snapshot(data: bytes, path: str) -> Snapshot:
    try:
        snapshot = _decode(data)
        if snapshot.format == FORMAT and snapshot.protocol in protocols.PROTOCOLS and not snapshot.upstream:
            return snapshot
    except (ValueError, RecursionError):
        pass
    # Several times slower: it takes a byte order mark, looks at every part, and names what is wrong.
    parsed = read_json(Path(path), limit=LIMIT)
    as_exchange(parsed, shown(path))
    snapshot = convert(parsed, Snapshot, shown(path))
    for exchange in snapshot.upstream:
        protocols.named(exchange.protocol, shown(path))
    return snapshot


def as_json(snapshot: Snapshot) -> dict[str, Any]:
    return {"format": FORMAT, **msgspec.to_builtins(snapshot)}


def write_snapshot(path: Path, snapshot: Snapshot) -> None:
    write_atomically(path, (json.dumps(as_json(snapshot), indent=1, ensure_ascii=False) + "\n").encode())
