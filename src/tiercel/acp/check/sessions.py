"""Probes of sessions: their options, their lists, and their lives beyond one process."""

from tiercel.acp import rules
from tiercel.acp.check.bench import Bench, Skip, Stub, probe
from tiercel.acp.check.director import Scene
from tiercel.acp.check.shutdown import close_and_judge
from tiercel.acp.check.turns import READ_ONLY
from tiercel.acp.session import Session, text_of, updates_in
from tiercel.acp.traffic import CHUNKS, Message, dig, tables
from tiercel.core import scratch
from tiercel.core.verdicts import Verdict

_QUIET = 0.5
_ABSENT = "00000000-0000-4000-8000-000000000000"


@probe(rules.ALL_OPTIONS, rules.OPTION_VALUES, rules.BOOLEAN_OPTIONS)
def options(bench: Bench) -> None:
    session = bench.session()
    offered = tables(session.info.get("configOptions"))
    choice = next((one for one in offered if type(one.get("currentValue")) is str), None)
    if choice is None:
        raise Skip("The session has no option to set.")
    # Its present value, since another may rightly bring other options with it.
    params = {"sessionId": session.id, "configId": choice.get("id"), "value": choice["currentValue"]}
    call = bench.client.call("session/set_config_option", params)
    with bench.blaming(rules.ALL_OPTIONS):
        returned = [one.get("id") for one in tables(call.result(bench.trial.timeout).get("configOptions"))]
    lost = [str(one.get("id")) for one in offered if one.get("id") not in returned]
    bench.expect(
        rules.ALL_OPTIONS, not lost, f"The result lacks: {', '.join(lost)}.", call.request, call.reply
    )


@probe(rules.EMPTY_LIST, rules.BAD_CURSOR)
def listing(bench: Bench) -> None:
    bench.needs("sessionCapabilities", "list")
    bench.session()
    call = bench.client.call("session/list", {"cursor": "not a cursor"})
    with bench.blaming(rules.BAD_CURSOR):
        reply = call.wait(bench.trial.timeout)
    bench.expect(rules.BAD_CURSOR, "error" in reply.body, "It took a made-up cursor.", call.request, reply)
    call = bench.client.call("session/list", {"cwd": str(scratch.new_folder())})
    with bench.blaming(rules.EMPTY_LIST):
        listed = call.result(bench.trial.timeout).get("sessions")
    text = "For a folder that no session has, the list is not empty."
    bench.expect(rules.EMPTY_LIST, listed == [], text, call.request, call.reply)


@probe(rules.DELETE_ABSENT)
def delete_twice(bench: Bench) -> None:
    bench.needs("sessionCapabilities", "delete")
    session = bench.session()
    # What the first does to an open session is up to the agent.
    first = bench.client.call("session/delete", {"sessionId": session.id}).wait(bench.trial.timeout)
    with bench.blaming(rules.DELETE_ABSENT):
        bench.client.request(
            "session/delete", {"sessionId": _ABSENT if "error" in first.body else session.id}
        )


@probe(rules.CLOSE)
def close_idle(bench: Bench) -> None:
    bench.needs("sessionCapabilities", "close")
    session = bench.session()
    with bench.blaming(rules.CLOSE):
        session.request("session/close")


@probe(rules.UNKNOWN_SESSION)
def unknown_session(bench: Bench) -> None:
    bench.stop_watching()
    prompt = [{"type": "text", "text": bench.scene().prompt}]
    call = bench.client.call("session/prompt", {"sessionId": "nope", "prompt": prompt})
    with bench.blaming(rules.UNKNOWN_SESSION):
        reply = call.wait(bench.patience)
    text = "It accepted a prompt for a session that does not exist."
    bench.expect(rules.UNKNOWN_SESSION, "error" in reply.body, text, call.request, reply)


@probe(rules.MCP_ACCEPTED, rules.MCP_CONNECTED)
def mcp_server(bench: Bench) -> None:
    stub, client = Stub("mcp"), bench.client
    server = {"name": "tiercel-stub", "command": stub.argv[0], "args": stub.argv[1:], "env": []}
    with bench.blaming(rules.MCP_ACCEPTED):
        session = client.new_session(mcp_servers=[server])
    if not stub.record():  # some connect only when they need the tools
        session.prompt(bench.scene().prompt)
    text = "It never started the server, even for a turn."
    bench.expect(
        rules.MCP_CONNECTED,
        bench.soon(stub.record, bench.patience / 2),
        text,
        *session.exchange,
    )


class _Conversation:
    def __init__(self, bench: Bench, turns: int) -> None:
        self.session = bench.session()
        self.scenes: list[Scene] = [bench.scene() for _ in range(turns)]
        self.answers = [self.session.prompt(scene.prompt).text for scene in self.scenes]

    def missing_from(self, messages: list[Message]) -> list[str]:
        asked, said = (text_of(updates_in(messages), f"{who}_message_chunk") for who in ("user", "agent"))
        missing = []
        for number, (scene, answer) in enumerate(zip(self.scenes, self.answers, strict=True), 1):
            missing += [f"prompt {number}"] * (scene.token not in asked)
            # Only the token must come back: the rest may have been a notice, and no part of the conversation.
            kept = scene.token in said if scene.token in answer else said or not answer
            missing += [f"answer {number}"] * (not kept)
        return missing


@probe(rules.LOAD_REPLAYS, rules.LOAD_ORDER, rules.RESUME)
def restart(bench: Bench) -> None:
    client = bench.client
    loaded = _Conversation(bench, 2) if client.can("loadSession") else None
    resumed = _Conversation(bench, 1) if client.can("sessionCapabilities", "resume") else None
    close_and_judge(bench, "when idle")
    bench.offer = READ_ONLY  # a start is costly, so the next one also serves another kind of client
    ledger = bench.trial.ledger
    ledger.note(
        Verdict.SKIPPED, [rules.LOAD_REPLAYS, rules.LOAD_ORDER], "The agent does not advertise loadSession."
    )
    ledger.note(Verdict.SKIPPED, [rules.RESUME], "The agent does not advertise sessionCapabilities.resume.")
    if loaded:
        bench.perform(probe(rules.LOAD_ORDER, rules.LOAD_REPLAYS)(lambda _: _load(bench, loaded)))
    if resumed:
        bench.perform(probe(rules.RESUME)(lambda _: _resume(bench, resumed.session)))


def _load(bench: Bench, before: _Conversation) -> None:
    client = bench.client
    with bench.blaming(rules.LOAD_REPLAYS, when="After a restart with the same HOME"):
        session = client.load_session(before.session.id, before.session.cwd)
    proof = session.exchange
    if missing := before.missing_from(session.replayed):
        bench.soon(lambda: not before.missing_from(session.messages), _QUIET)
        late = [one for one in session.messages[len(session.replayed) :] if _is_history(one)]
        if late:
            bench.fail(rules.LOAD_ORDER, "It replayed the conversation after its reply.", *proof, late[0])
        text = f"Of two turns, the replay before the reply lacks: {', '.join(missing)}."
        bench.fail(rules.LOAD_REPLAYS, text, *proof)
    bench.hold(rules.LOAD_ORDER)


def _is_history(message: Message) -> bool:
    return str(dig(message.params, "update", "sessionUpdate")) in CHUNKS


def _resume(bench: Bench, before: Session) -> None:
    client = bench.client
    with bench.blaming(rules.RESUME, when="After a restart with the same HOME"):
        session = client.resume_session(before.id, before.cwd)
    for message in list(filter(_is_history, session.replayed))[:1]:
        bench.fail(rules.RESUME, "It replayed the conversation.", session.exchange[0], message)
