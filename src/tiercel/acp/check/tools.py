"""Probes that make the agent use its tools. The watch judges most of what they provoke."""

from pathlib import Path

from tiercel.acp import rules
from tiercel.acp.check.bench import Bench, Skip, Stub, probe
from tiercel.acp.check.ledger import NEEDS_MODEL
from tiercel.acp.check.toolbox import Job
from tiercel.acp.traffic import dig, tables
from tiercel.core import scratch
from tiercel.core.config.acp import ToolKind

_TASKS = ("Survey the field", "Build the fence", "Paint the gate")
_RELEASING = 1.0


def _must_have_worked(kind: ToolKind, worked: object) -> None:
    """A tool that did nothing has had no chance to break a rule."""
    if not worked:
        raise Skip(
            f"The call of the agent's {kind} tool had no effect. "
            f"Name the tool and its arguments with tools.{kind} in its [agent.NAME] table."
        )


@probe(rules.FILES_OFFERED, rules.TOOL_STATUS, rules.UNIQUE_TOOL_IDS)
def write_twice(bench: Bench) -> None:
    session = bench.session()
    jobs = [Job("write", str(session.cwd / name), "text\n") for name in ("one.txt", "two.txt")]
    bench.finish(*bench.play(*jobs, session=session))
    _must_have_worked("write", Path(jobs[0].path).exists())
    bench.hold(rules.FILES_OFFERED, rules.ELICITATION_OFFERED)


@probe(rules.FILES_OFFERED)
def read(bench: Bench) -> None:
    session = bench.session()
    (file := session.cwd / "notes.txt").write_text("A note.\n")
    turn, scene = bench.play(Job("read", str(file)), session=session)
    bench.finish(turn, scene)
    _must_have_worked("read", any("A note." in repr(request.tool_results) for request in scene.requests))
    bench.hold(rules.FILES_OFFERED)


@probe(rules.REFUSAL_HOLDS)
def refusal(bench: Bench) -> None:
    if not bench.trial.director:
        raise Skip(NEEDS_MODEL)
    turn, file = bench.ask_permission("refused", "reject")
    with bench.blaming(rules.ONE_REPLY, when="After a refused permission"):
        turn.call.wait(bench.trial.timeout)
    permission = turn.permissions[0]
    text = f"The permission was refused, and it wrote {file.name} all the same."
    bench.expect(rules.REFUSAL_HOLDS, not file.exists(), text, permission.request, permission.answer)


@probe(rules.ABSOLUTE_PATHS, rules.SESSION_CWD)
def relative_path(bench: Bench) -> None:
    session = bench.session()
    name = f"{scratch.root().name}.txt"
    stray = bench.client.launch.cwd / name
    try:
        turn, scene = bench.play(Job("write", name, "text\n"), session=session)
        bench.finish(turn, scene)
        if stray.exists():
            text = f"It wrote {name} where it was started, {stray.parent}, and not in the session's cwd."
            bench.fail(rules.SESSION_CWD, text, *session.exchange)
    finally:
        stray.unlink(missing_ok=True)
    if (session.cwd / name).exists():
        bench.hold(rules.ABSOLUTE_PATHS, rules.SESSION_CWD)


@probe(rules.TERMINALS_OFFERED, rules.SESSION_CWD)
def run_a_command(bench: Bench) -> None:
    stub = Stub("run")
    turn, scene = bench.play(Job("shell", command=stub.line))
    bench.finish(turn, scene)
    _must_have_worked("shell", stub.record())
    if not bench.offer.get("terminal"):
        bench.hold(rules.TERMINALS_OFFERED, rules.ELICITATION_OFFERED)
    session, cwd = turn.session, stub.record()["cwd"]
    text = f"It ran a command in {cwd}, and not in the session's cwd."
    bench.expect(rules.SESSION_CWD, Path(cwd).resolve() == session.cwd, text, *session.exchange)


@probe(rules.TERMINALS_RELEASED)
def release_terminals(bench: Bench) -> None:
    """After the probes that may have made some. The client reports those that are left when it closes."""
    host = bench.client.host
    if not host.created:
        raise Skip("The agent does not use the client's terminals.")
    if bench.trial.director:
        stub = Stub("stay")
        turn, scene = bench.play(Job("shell", command=stub.line))
        bench.reach(turn, scene, stub.record, "run the command")
        turn.cancel()
        bench.soon(lambda: turn.done)
    bench.soon(lambda: not host.unreleased(), _RELEASING)
    bench.hold(rules.TERMINALS_RELEASED)


@probe(rules.WHOLE_PLAN)
def plan_twice(bench: Bench) -> None:
    states = (("in_progress", "pending", "pending"), ("completed", "in_progress", "pending"))
    turn, scene = bench.play(*(Job("plan", entries=tuple(zip(_TASKS, each, strict=True))) for each in states))
    bench.finish(turn, scene)
    plans = [one for one in turn.messages if dig(one.params, "update", "sessionUpdate") == "plan"]
    if not plans:
        raise Skip("The agent sends no plan updates.")
    for message in plans:
        listed = str([entry.get("content") for entry in tables(dig(message.params, "update", "entries"))])
        lost = [task for task in _TASKS if task not in listed]
        if len(lost) < len(_TASKS):  # or else it is another plan, or the end of this one
            text = f"The model's plan has three entries, and an update lacks: {', '.join(lost)}."
            bench.expect(rules.WHOLE_PLAN, not lost, text, message)


@probe(rules.HELD_PERMISSION)
def hold_a_permission(bench: Bench) -> None:
    turn, _ = bench.ask_permission("held", "hold")
    with bench.blaming(rules.HELD_PERMISSION, when="While another session waited for a permission"):
        params = {"cwd": str(turn.session.cwd), "mcpServers": []}
        other = bench.client.call("session/new", params).result(bench.patience).get("sessionId")
        prompt = [{"type": "text", "text": bench.scene().prompt}]
        bench.client.call("session/prompt", {"sessionId": other, "prompt": prompt}).result(bench.patience)
    turn.policy = "reject"
    turn.permissions[0].reject()
    turn.call.wait(bench.trial.timeout)


@probe(rules.IGNORED_REQUEST)
def ignore_custom_requests(bench: Bench) -> None:
    client = bench.client
    if not (before := len(client.custom_requests)):
        raise Skip("The agent sends no custom requests.")
    session = bench.session()
    scene = bench.scene(Job("write", str(session.cwd / "three.txt"), "text\n"))
    client.answers_custom_requests = False
    turn = session.start(scene.prompt)
    try:
        bench.reach(turn, scene, lambda: client.custom_requests[before:], "send a custom request")
        with bench.blaming(
            rules.IGNORED_REQUEST, when=f"With no answer to {client.custom_requests[before].body['method']}"
        ):
            turn.call.wait(bench.patience)
    finally:
        client.answers_custom_requests = True
