"""Probes of sessions: options, listing, closing, and loading after a restart."""

from tiercel.acp import rules
from tiercel.acp.check.scenarios import Scenario
from tiercel.acp.check.shutdown import close_and_judge
from tiercel.acp.check.tester import Skip, Stub, Tester, probe
from tiercel.acp.check.turns import READ_ONLY
from tiercel.acp.session import Session, text_of, updates_in
from tiercel.acp.traffic import CHUNKS, Message, tables
from tiercel.process import scratch

_QUIET = 0.5
_ABSENT = "00000000-0000-4000-8000-000000000000"


@probe(rules.ALL_OPTIONS, rules.OPTION_VALUES, rules.BOOLEAN_OPTIONS)
def options(tester: Tester) -> None:
    """Set one config option, and expect all of them back."""
    session = tester.session()
    offered = tables(session.info.get("configOptions"))
    choice = next((one for one in offered if type(one.get("currentValue")) is str), None)
    if choice is None:
        raise Skip("The session has no option to set.")
    # Use the current value, since another one may legitimately change the list of options.
    params = {"sessionId": session.id, "configId": choice.get("id"), "value": choice["currentValue"]}
    call = tester.client.call("session/set_config_option", params)
    with tester.blaming(rules.ALL_OPTIONS):
        returned = [one.get("id") for one in tables(call.result(tester.run.timeout).get("configOptions"))]
    lost = [str(one.get("id")) for one in offered if one.get("id") not in returned]
    tester.expect(rules.ALL_OPTIONS, not lost, f"The result is missing: {', '.join(lost)}.", call)


@probe(rules.EMPTY_LIST, rules.BAD_CURSOR)
def listing(tester: Tester) -> None:
    """List sessions with an invalid cursor, and for an unused folder."""
    tester.needs("sessionCapabilities", "list")
    tester.session()
    call = tester.client.call("session/list", {"cursor": "not a cursor"})
    reply = tester.reply_to(call, rules.BAD_CURSOR)
    tester.expect(rules.BAD_CURSOR, "error" in reply.body, "The agent accepted an invalid cursor.", call)
    call = tester.client.call("session/list", {"cwd": str(scratch.new_folder())})
    with tester.blaming(rules.EMPTY_LIST):
        listed = call.result(tester.run.timeout).get("sessions")
    text = "The list is not empty for a folder that has no sessions."
    tester.expect(rules.EMPTY_LIST, listed == [], text, call)


@probe(rules.DELETE_ABSENT)
def delete_twice(tester: Tester) -> None:
    """Delete a session that no longer exists."""
    tester.needs("sessionCapabilities", "delete")
    session = tester.session()
    # What the first delete does to an open session is up to the agent.
    first = tester.client.call("session/delete", {"sessionId": session.id}).wait(tester.run.timeout)
    with tester.blaming(rules.DELETE_ABSENT):
        tester.client.request(
            "session/delete", {"sessionId": _ABSENT if "error" in first.body else session.id}
        )


@probe(rules.CLOSE)
def close_idle(tester: Tester) -> None:
    """Close a session that has no turn."""
    tester.needs("sessionCapabilities", "close")
    session = tester.session()
    with tester.blaming(rules.CLOSE):
        session.request("session/close")


@probe(rules.UNKNOWN_SESSION)
def unknown_session(tester: Tester) -> None:
    """Prompt a session that does not exist."""
    tester.stop_monitoring()
    prompt = [{"type": "text", "text": tester.scenario().prompt}]
    call = tester.client.call("session/prompt", {"sessionId": "nope", "prompt": prompt})
    reply = tester.reply_to(call, rules.UNKNOWN_SESSION, promptly=True)
    text = "The agent accepted a prompt for a session that does not exist."
    tester.expect(rules.UNKNOWN_SESSION, "error" in reply.body, text, call)


@probe(rules.MCP_ACCEPTED, rules.MCP_CONNECTED)
def mcp_server(tester: Tester) -> None:
    """Open a session with a stdio MCP server."""
    stub, client = Stub("mcp"), tester.client
    server = {"name": "tiercel-stub", "command": stub.argv[0], "args": stub.argv[1:], "env": []}
    with tester.blaming(rules.MCP_ACCEPTED):
        session = client.new_session(mcp_servers=[server])
    if not stub.record():  # some connect only when they need the tools
        session.prompt(tester.scenario().prompt)
    text = "The agent never started the MCP server, even during a turn."
    tester.expect(rules.MCP_CONNECTED, tester.soon(stub.record, tester.grace / 2), text, *session.exchange)


class _Conversation:
    def __init__(self, tester: Tester, turns: int) -> None:
        self.session = tester.session()
        self.scenarios: list[Scenario] = [tester.scenario() for _ in range(turns)]
        self.answers = [self.session.prompt(scenario.prompt).text for scenario in self.scenarios]

    def missing_from(self, messages: list[Message]) -> list[str]:
        asked, said = (text_of(updates_in(messages), f"{who}_message_chunk") for who in ("user", "agent"))
        missing = []
        for number, (scenario, answer) in enumerate(zip(self.scenarios, self.answers, strict=True), 1):
            missing += [f"prompt {number}"] * (scenario.token not in asked)
            # Only the token must be replayed: the rest may have been a notice outside the conversation.
            kept = scenario.token in said if scenario.token in answer else said or not answer
            missing += [f"answer {number}"] * (not kept)
        return missing


@probe(rules.LOAD_REPLAYS, rules.LOAD_ORDER, rules.RESUME)
def restart(tester: Tester) -> None:
    """Restart the agent, then load and resume its earlier sessions."""
    client = tester.client
    loaded = _Conversation(tester, 2) if client.can("loadSession") else None
    resumed = _Conversation(tester, 1) if client.can("sessionCapabilities", "resume") else None
    close_and_judge(tester, "when idle")
    tester.offer = READ_ONLY  # starting is slow, so the next process also tests another kind of client
    tester.skipped("The agent does not advertise loadSession.", rules.LOAD_REPLAYS, rules.LOAD_ORDER)
    tester.skipped("The agent does not advertise sessionCapabilities.resume.", rules.RESUME)
    if loaded:
        tester.perform(probe(rules.LOAD_ORDER, rules.LOAD_REPLAYS)(lambda _: _load(tester, loaded)))
    if resumed:
        tester.perform(probe(rules.RESUME)(lambda _: _resume(tester, resumed.session)))


def _load(tester: Tester, before: _Conversation) -> None:
    client = tester.client
    with tester.blaming(rules.LOAD_REPLAYS, when="After a restart with the same HOME"):
        session = client.load_session(before.session.id, before.session.cwd)
    proof = session.exchange
    if missing := before.missing_from(session.replayed):
        tester.soon(lambda: not before.missing_from(session.messages), _QUIET)
        late = [one for one in session.messages[len(session.replayed) :] if one.update_kind in CHUNKS]
        if late:
            tester.fail(
                rules.LOAD_ORDER, "The agent replayed the conversation after its reply.", *proof, late[0]
            )
        text = f"The replay of two turns is missing: {', '.join(missing)}."
        tester.fail(rules.LOAD_REPLAYS, text, *proof)
    tester.passed(rules.LOAD_ORDER)


def _resume(tester: Tester, before: Session) -> None:
    client = tester.client
    with tester.blaming(rules.RESUME, when="After a restart with the same HOME"):
        session = client.resume_session(before.id, before.cwd)
    for message in [one for one in session.replayed if one.update_kind in CHUNKS][:1]:
        tester.fail(rules.RESUME, "The agent replayed the conversation.", session.exchange[0], message)
