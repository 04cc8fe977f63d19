"""Probes of JSON-RPC itself."""

from tiercel.acp import rules
from tiercel.acp.check.bench import Bench, probe
from tiercel.acp.client import METHOD_NOT_FOUND
from tiercel.acp.host import INVALID_PARAMS
from tiercel.acp.rules import Rule
from tiercel.acp.traffic import Message, dig

_LARGEST_EXACT = 2**53 - 1
_QUIET = 0.15


def _code(reply: Message) -> object:
    return dig(reply.body, "error", "code")


def _round_trip(bench: Bench, request_id: int | str | None = None) -> None:
    """A request that every agent answers: what was sent before it has been read."""
    params = {"cwd": str(bench.client.folder), "mcpServers": []}
    bench.client.call("session/new", params, request_id=request_id).wait(2 * bench.patience)


@probe()
def odd_ids(bench: Bench) -> None:
    for request_id in ("abc", _LARGEST_EXACT):
        with bench.blaming(rules.ONE_REPLY):
            _round_trip(bench, request_id)


def _unknown(bench: Bench, method: str, rule: Rule) -> None:
    call = bench.client.call(method)
    with bench.blaming(rule, rules.UNKNOWN_METHOD):
        reply = call.wait(bench.patience)
    text = f"The unknown method {method} did not give error {METHOD_NOT_FOUND}."
    bench.expect(rules.UNKNOWN_METHOD, _code(reply) == METHOD_NOT_FOUND, text, call.request, reply)


@probe(rules.CUSTOM_REQUESTS)
def custom_request(bench: Bench) -> None:
    _unknown(bench, "_tiercel/unknown", rules.CUSTOM_REQUESTS)


@probe(rules.UNKNOWN_METHOD)
def unknown_method(bench: Bench) -> None:
    _unknown(bench, "no/such", rules.ONE_REPLY)


@probe(rules.SILENT_NOTIFICATIONS)
def idle_cancel(bench: Bench) -> None:
    bench.client.notify("session/cancel", {"sessionId": bench.session().id})
    with bench.blaming(rules.ONE_REPLY, when="After a cancel for an idle session"):
        _round_trip(bench)
    bench.hold(rules.SILENT_NOTIFICATIONS)  # the watch reports a reply, however late


@probe(rules.UNKNOWN_NOTIFICATIONS)
def unknown_notification(bench: Bench) -> None:
    bench.client.notify("_tiercel/notice")
    with bench.blaming(rules.UNKNOWN_NOTIFICATIONS, when="After an unknown notification"):
        _round_trip(bench)


@probe(rules.BAD_PARAMS)
def bad_params(bench: Bench) -> None:
    bench.stop_watching()
    call = bench.client.call("session/new")
    with bench.blaming(rules.BAD_PARAMS):
        reply = call.wait(bench.patience)
    text = f"session/new with no params did not give error {INVALID_PARAMS}."
    bench.expect(rules.BAD_PARAMS, _code(reply) == INVALID_PARAMS, text, call.request, reply)


def _garbage(bench: Bench, rule: Rule, code: int, *lines: bytes) -> None:
    bench.stop_watching()
    client = bench.client
    sent = [client.connection.send(line) for line in lines]
    with bench.blaming(rule, when=f"After the line {lines[0].decode()}"):
        _round_trip(bench)

    def errors() -> list[Message]:
        return [
            one for one in client.transcript if one.at >= sent[0].at and one.sender == "agent" and _code(one)
        ]

    answered = bench.soon(lambda: [_code(one) for one in errors()].count(code) >= len(lines), _QUIET)
    bench.expect(
        rule, answered, f"It lives on, but did not give error {code} for each bad line.", *sent, *errors()
    )


@probe(rules.BROKEN_JSON)
def broken_json(bench: Bench) -> None:
    _garbage(bench, rules.BROKEN_JSON, -32700, b"{oops")


@probe(rules.NOT_A_REQUEST)
def not_a_request(bench: Bench) -> None:
    _garbage(bench, rules.NOT_A_REQUEST, -32600, b"[]", b"42")
