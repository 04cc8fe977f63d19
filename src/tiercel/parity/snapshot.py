"""What a gateway did with one case: the client's exchange, and the provider's behind it."""

import os
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from tiercel.config.llm import Call
from tiercel.core.files import shown
from tiercel.core.formats import is_readable
from tiercel.core.secrets import mask_data, mask_stored
from tiercel.core.validation import convert, is_too_deep, read_json
from tiercel.llm import protocols
from tiercel.llm.exchange import FORMAT, LIMIT, Exchange, as_exchange
from tiercel.llm.masking import masked
from tiercel.llm.wire import loads

TOOL_STEPS = ("harvesting", "normalising", "governance")
_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)


class Repair(Struct, frozen=True, omit_defaults=True):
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
    repair: Repair | None = msgspec.field(default=None, name="mend")
    returns: str = ""
    """Opaque reasoning that the provider gave a turn earlier, and must now get back."""


_skim = msgspec.json.Decoder(
    msgspec.defstruct("Skimmed", [("request", Raw)], bases=(Snapshot,), frozen=True)
).decode


def _decode_request(raw: Raw) -> dict[str, Any]:
    if type(request := loads(bytes(raw))) is not dict:
        raise ValueError
    return request


def read_snapshots(old_path: str, new_path: str) -> tuple[Snapshot, Snapshot]:
    """Read two snapshots. An identical file or request is parsed once, and is one object."""
    old_bytes, new_bytes = _read_bytes(old_path), _read_bytes(new_path)
    try:
        old: Any = _skim(old_bytes)
        new: Any = old if old_bytes == new_bytes else _skim(new_bytes)
        if _is_current(old) and _is_current(new):
            request = _decode_request(new.request)
            earlier = request if old.request == new.request else _decode_request(old.request)
            after = replace(new, request=request)
            return after if old is new else replace(old, request=earlier), after
    except (ValueError, RecursionError):
        pass
    return _read_with_care(Path(old_path)), _read_with_care(Path(new_path))


def _read_bytes(path: str) -> bytes:
    try:
        descriptor = os.open(path, _READING)
        try:
            size = os.fstat(descriptor).st_size
            return os.read(descriptor, size) if size <= LIMIT else b""
        finally:
            os.close(descriptor)
    except OSError:
        return b""


def _is_current(snapshot: Snapshot) -> bool:
    known = protocols.PROTOCOLS
    upstream = not snapshot.upstream or all(
        one.protocol in known and not is_too_deep(one.request) for one in snapshot.upstream
    )
    return is_readable(snapshot.format, FORMAT) and snapshot.protocol in known and upstream


def _read_with_care(path: Path) -> Snapshot:
    """Several times slower, but it takes a byte order mark, and names what is wrong."""
    parsed = read_json(path, limit=LIMIT)
    as_exchange(parsed, shown(path))
    snapshot = convert(parsed, Snapshot, shown(path))
    for exchange in snapshot.upstream:
        protocols.named(exchange.protocol, shown(path))
    return snapshot


def without_secrets(snapshot: Snapshot) -> Snapshot:
    """The snapshot, masked for committing. A password that is an ordinary word stays."""
    repair = snapshot.repair
    return replace(
        masked(snapshot, mask_stored),
        upstream=tuple(masked(one, mask_stored) for one in snapshot.upstream),
        strays=tuple(map(mask_stored, snapshot.strays)),
        repair=repair and msgspec.convert(mask_data(msgspec.to_builtins(repair), mask_stored), Repair),
        returns=mask_stored(snapshot.returns),
    )


def as_json(snapshot: Snapshot) -> dict[str, Any]:
    """The snapshot as it is stored."""
    return {"format": FORMAT, **msgspec.to_builtins(snapshot)}
