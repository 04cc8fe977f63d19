"""What one version of the gateway did with one case."""

from msgspec import Struct

from tiercel.llm.faults import Fault
from tiercel.llm.form import Json, Request
from tiercel.llm.invariants import faults_of
from tiercel.llm.protocols import PROTOCOLS
from tiercel.llm.reading import Reading, read, read_request
from tiercel.parity.alignment import Body
from tiercel.parity.request_checks import request_faults
from tiercel.parity.response_checks import processing_faults, refusal, response_faults
from tiercel.parity.snapshot import Snapshot

_NOT_SERVED = (401, 403, 404, 405, 501)


class VersionResult(Struct, frozen=True, gc=False):
    """One version's requests and responses for a case, and their faults."""

    bodies: dict[str, Body]
    """By the name that paths start with."""
    faults: list[tuple[str, Fault]]
    """Each with the name of its body."""
    category: str = ""
    judged: bool = False
    """It was compared with what the client and the provider really sent."""
    unserved: str = ""
    """Why the gateway did not take the case at all, if it did not."""
    broke_off: bool = False
    """The provider's answer did. How much of it then gets through is a matter of timing."""


def _request_body(reading: Reading) -> Body:
    return asked_body(reading.exchange.protocol, reading.exchange.request, reading.request, reading.faults)


def asked_body(protocol: str, wire: Json, request: Request, faults: list[Fault]) -> Body:
    """A decoded request, ready for comparison."""
    malformed = faults and faults[0].in_request and faults[0].cause == "malformed"
    return Body("provider_request", protocol, wire, None if malformed else request)


def answer_body(dimension: str, reading: Reading) -> Body:
    """An exchange's response, ready for comparison."""
    exchange = reading.exchange
    return Body(dimension, exchange.protocol, reading.body, reading.answer, exchange.status, reading.streamed)


def _named(faults: list[Fault], request: str) -> list[tuple[str, Fault]]:
    return [(request if fault.in_request else "final_response", fault) for fault in faults] if faults else []


def results_of(old: Snapshot, new: Snapshot) -> tuple[VersionResult, VersionResult]:
    """Decode and check two snapshots. What they share is decoded once."""
    if old.request is not new.request or old.protocol != new.protocol:
        return result_of(old), result_of(new)
    request = read_request(PROTOCOLS[new.protocol], new.request)
    after = result_of(new, request)
    return after if old is new else result_of(old, request), after


def result_of(snapshot: Snapshot, request: tuple[Request, list[Fault]] | None = None) -> VersionResult:
    """Decode and check one snapshot."""
    client = read(snapshot, request)
    final = answer_body("final_response", client)
    if not snapshot.category:
        bodies = {"request": _request_body(client), "final_response": final}
        return VersionResult(bodies, _named(faults_of(client), "request"))
    faults = [Fault("protocol", stray, "path", in_request=True) for stray in snapshot.strays]
    if not snapshot.upstream:
        faults.append(refusal(client, "The provider got no request, and"))
        unserved = faults[-1].message if snapshot.status in _NOT_SERVED else ""
        named = _named(faults, "provider_request")
        return VersionResult({"final_response": final}, named, snapshot.category, True, unserved)
    provider = read(snapshot.upstream[-1])
    faults += request_faults(client, provider, snapshot.returns)
    if snapshot.repair and not provider.answer.error:
        faults += processing_faults(snapshot.category, snapshot.repair, provider, client)
    else:
        faults += response_faults(provider, client)
    bodies = {
        "provider_request": _request_body(provider),
        "provider_response": answer_body("provider_response", provider),
        "final_response": final,
    }
    cut = any(fault.cause == "cut-stream" for fault in provider.faults)
    broke_off = cut or (provider.streamed and provider.answer.error is not None)
    return VersionResult(
        bodies, _named(faults, "provider_request"), snapshot.category, True, broke_off=broke_off
    )
