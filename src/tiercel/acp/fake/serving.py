"""Reads the client's lines, and dispatches each to the fake agent."""

import json
import sys
import threading
from contextlib import suppress

from tiercel.acp.fake.agent import Agent
from tiercel.acp.fake.link import INTERNAL, INVALID_PARAMS, Json, RpcError, die
from tiercel.core.errors import Unproven

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TITLE = b"\x1b]0;fake agent\x07"
_LONGEST_LINE = 64 << 20


def serve(agent: Agent) -> None:
    """Answer the client until stdin closes or the process is interrupted."""
    faults, link = agent.faults, agent.link
    if "first-run-noise" in faults and not agent.store.sessions:
        link.write(b"Welcome! This is your first run.\n")
    if "escape-bytes" in faults:
        link.write(_TITLE)
    if "orphan" in faults:
        from tiercel.acp.fake.children import leave_orphan

        leave_orphan()
    try:
        with suppress(KeyboardInterrupt):
            while line := sys.stdin.buffer.readline(_LONGEST_LINE):
                if len(line) == _LONGEST_LINE:
                    raise Unproven(
                        f"The client wrote a line longer than the limit of {_LONGEST_LINE >> 20} MiB."
                    )
                _take(agent, line)
            _shut_down(agent)
    finally:
        if agent.state.children:
            from tiercel.acp.fake.children import end

            for child in agent.state.children:
                end(child)


def _shut_down(agent: Agent) -> None:
    for request in list(agent.link.requests.values()):
        if request.method == "session/request_permission" and request.cancelled:
            agent.report.add("permission", "After session/cancel, a permission request was never answered.")
    # Short turns get to finish, so that a client which closes stdin early still gets its answers.
    with agent.link.changed:
        agent.link.changed.wait_for(lambda: all(turn.over for turn in agent.turns), 0.5)
    if "exit-noise" in agent.faults:
        agent.link.write(b"Goodbye.\n")
    if "survives-eof" in agent.faults:
        threading.Event().wait()


def _decode(line: bytes) -> "Any":
    message = json.loads(line.decode(), parse_constant=int)  # int() rejects NaN and Infinity
    if line.count(b"{") + line.count(b"[") > 100:  # keeps this import out of the handshake
        from tiercel.core.validation import DEEPEST, is_too_deep

        if is_too_deep(message):
            raise ValueError(f"it is nested deeper than the limit of {DEEPEST} levels")
    return message


def _take(agent: Agent, line: bytes) -> None:
    faults = agent.faults
    if "short-lines" in faults and len(line) > 1 << 16:
        die("The line is too long.")
    if "stdout-noise" in faults:
        agent.link.write(b"[debug] read %d bytes\n" % len(line))
    if "mute" in faults:
        return
    try:
        message = _decode(line)
    except (ValueError, RecursionError) as error:
        if "dies-on-broken-json" in faults:
            die(str(error))
        agent.report.add("not-json", f"It sent a line that is not JSON ({error}): {line!r}")
        if line.strip():
            agent.link.reply(None, RpcError(-32700, "Parse error"))
        return
    match message:
        case {"jsonrpc": "2.0", "method": str(), "id": _}:
            _request(agent, message)
        case {"jsonrpc": "2.0", "method": str()}:
            _notification(agent, message)
        case {"jsonrpc": "2.0", "id": _} if "method" not in message:
            agent.report.check_answer(agent.link.answered(message), message)
        case _:
            agent.report.add("not-json-rpc", f"It sent JSON that is not a JSON-RPC 2.0 message: {line!r}")
            if "ignores-non-request" not in faults:
                request_id = message.get("id") if isinstance(message, dict) else None
                agent.link.reply(request_id, RpcError(-32600, "Invalid request"))


def _request(agent: Agent, message: Json) -> None:
    method, params = message["method"], message.get("params")
    if method.startswith("_") and "ignores-custom-request" in agent.faults:
        return
    # The schema is slow to import, so a plausible handshake is answered before it is validated.
    greeting = (
        method == "initialize" and isinstance(params, dict) and type(params.get("protocolVersion")) is int
    )
    try:
        if not greeting:
            _validate(agent, message)
        if (result := agent.methods[method](params or {}, message["id"])) is not None:
            agent.link.reply(message["id"], result)
    except RpcError as failure:
        agent.link.reply(message["id"], failure)
    if greeting:
        agent.report.check_params(message)


def _validate(agent: Agent, message: Json) -> None:
    method = message["method"]
    if method not in agent.methods:
        if not method.startswith("_"):
            agent.report.add("unadvertised", f"It sent the request {method}, which the agent does not offer.")
        raise RpcError(INTERNAL if "unknown-method-code" in agent.faults else -32601, "Method not found")
    if error := agent.report.check_params(message):
        raise RpcError(INTERNAL if "bad-params-code" in agent.faults else INVALID_PARAMS, error)
    if agent.state.client is None:
        agent.report.add("order", f"It called {method} before initialize.")
        raise RpcError(-32600, "Call initialize first")
    if any(_is_for(turn.request_id, message["id"]) for turn in agent.running()):
        agent.report.add("reused-id", f"It used the id {message['id']!r} for two open requests.")


def _is_for(own: object, given: object) -> bool:
    return (type(own), own) == (type(given), given)


def _notification(agent: Agent, message: Json) -> None:
    method = message["method"]
    if method not in ("session/cancel", "$/cancel_request"):
        if "dies-on-notification" in agent.faults:
            die(f"No handler for {method}.")
        if not method.startswith(("_", "$/")):
            agent.report.add("unadvertised", f"It sent {method} as a notification, with no id.")
        return
    if agent.report.check_params(message):
        return
    if method == "session/cancel" and "answers-notification" in agent.faults:
        agent.link.reply(None, {})
    params = message["params"]
    for turn in agent.running():
        session = turn.session
        if method == "$/cancel_request" and _is_for(turn.request_id, params["requestId"]):
            turn.cancel(RpcError(INTERNAL if "cancel-request-error" in agent.faults else -32800, "Cancelled"))
        elif method == "session/cancel" and session.id == params["sessionId"]:
            for request in list(agent.link.requests.values()):
                request.cancelled |= request.params.get("sessionId") == session.id
            if "cancel-ignored" not in agent.faults:
                turn.cancel()
