"""Probes of JSON-RPC itself."""

from tiercel.acp import rules
from tiercel.acp.check.tester import Tester, probe
from tiercel.acp.client import METHOD_NOT_FOUND
from tiercel.acp.host import INVALID_PARAMS
from tiercel.acp.rules import Rule
from tiercel.acp.traffic import Message

_LARGEST_EXACT = 2**53 - 1
_QUIET = 0.15


def _round_trip(tester: Tester, request_id: int | str | None = None) -> None:
    """Send a request that every agent answers, which shows that it has read all earlier messages."""
    params = {"cwd": str(tester.client.folder), "mcpServers": []}
    tester.client.call("session/new", params, request_id=request_id).wait(2 * tester.grace)


@probe()
def odd_ids(tester: Tester) -> None:
    """Use a string and a very large number as request ids."""
    for request_id in ("abc", _LARGEST_EXACT):
        with tester.blaming(rules.ONE_REPLY):
            _round_trip(tester, request_id)


def _unknown(tester: Tester, method: str, rule: Rule) -> None:
    call = tester.client.call(method)
    reply = tester.reply_to(call, rule, rules.UNKNOWN_METHOD, promptly=True)
    text = f"The unknown method {method} did not return error {METHOD_NOT_FOUND}."
    tester.expect(rules.UNKNOWN_METHOD, reply.error_code == METHOD_NOT_FOUND, text, call)


@probe(rules.CUSTOM_REQUESTS)
def custom_request(tester: Tester) -> None:
    """Call an unknown method that starts with an underscore."""
    _unknown(tester, "_tiercel/unknown", rules.CUSTOM_REQUESTS)


@probe(rules.UNKNOWN_METHOD)
def unknown_method(tester: Tester) -> None:
    """Call a method that is not in the spec."""
    _unknown(tester, "no/such", rules.ONE_REPLY)


@probe(rules.SILENT_NOTIFICATIONS)
def idle_cancel(tester: Tester) -> None:
    """Cancel a session that has no turn."""
    tester.client.notify("session/cancel", {"sessionId": tester.session().id})
    with tester.blaming(rules.ONE_REPLY, when="After a cancel for an idle session"):
        _round_trip(tester)
    tester.passed(rules.SILENT_NOTIFICATIONS)  # the monitor reports a reply, however late


@probe(rules.UNKNOWN_NOTIFICATIONS)
def unknown_notification(tester: Tester) -> None:
    """Send a notification that the agent cannot know."""
    tester.client.notify("_tiercel/notice")
    with tester.blaming(rules.UNKNOWN_NOTIFICATIONS, when="After an unknown notification"):
        _round_trip(tester)


@probe(rules.BAD_PARAMS)
def bad_params(tester: Tester) -> None:
    """Call session/new without its required params."""
    tester.stop_monitoring()
    call = tester.client.call("session/new")
    reply = tester.reply_to(call, rules.BAD_PARAMS, promptly=True)
    text = f"session/new with no params did not return error {INVALID_PARAMS}."
    tester.expect(rules.BAD_PARAMS, reply.error_code == INVALID_PARAMS, text, call)


def _garbage(tester: Tester, rule: Rule, code: int, *lines: bytes) -> None:
    tester.stop_monitoring()
    client = tester.client
    sent = [client.connection.send(line) for line in lines]
    with tester.blaming(rule, when=f"After the line {lines[0].decode()}"):
        _round_trip(tester)

    def errors() -> list[Message]:
        since = (one for one in client.transcript if one.at >= sent[0].at)
        return [one for one in since if one.sender == "agent" and one.error_code]

    answered = tester.soon(lambda: [one.error_code for one in errors()].count(code) >= len(lines), _QUIET)
    tester.expect(
        rule, answered, f"The agent did not return error {code} for each invalid line.", *sent, *errors()
    )


@probe(rules.BROKEN_JSON)
def broken_json(tester: Tester) -> None:
    """Send a line that is not JSON."""
    _garbage(tester, rules.BROKEN_JSON, -32700, b"{oops")


@probe(rules.NOT_A_REQUEST)
def not_a_request(tester: Tester) -> None:
    """Send JSON that is not a request."""
    _garbage(tester, rules.NOT_A_REQUEST, -32600, b"[]", b"42")
