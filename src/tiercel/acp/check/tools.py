"""Probes that make the agent use its tools. The monitor checks most of the resulting traffic."""

from pathlib import Path

from tiercel.acp import rules
from tiercel.acp.check.results import NEEDS_MODEL
from tiercel.acp.check.tester import Skip, Stub, Tester, probe
from tiercel.acp.check.tool_calls import Job
from tiercel.acp.traffic import dig, tables
from tiercel.config.acp import ToolKind
from tiercel.process import scratch

_TASKS = ("Survey the field", "Build the fence", "Paint the gate")
_RELEASING = 1.0


def _must_have_worked(kind: ToolKind, worked: object) -> None:
    """Skip the probe if the tool did nothing, since it then had no chance to violate a rule."""
    if not worked:
        raise Skip(
            f"The call of the agent's {kind} tool had no effect. "
            f"Name the tool and its arguments with tools.{kind} in its [agent.NAME] table."
        )


@probe(rules.FILES_OFFERED, rules.TOOL_STATUS, rules.UNIQUE_TOOL_IDS)
def write_twice(tester: Tester) -> None:
    """Write two files in one turn."""
    session = tester.session()
    jobs = [Job("write", str(session.cwd / name), "text\n") for name in ("one.txt", "two.txt")]
    tester.finish(*tester.play(*jobs, session=session))
    _must_have_worked("write", Path(jobs[0].path).exists())
    tester.passed(rules.FILES_OFFERED, rules.ELICITATION_OFFERED)


@probe(rules.FILES_OFFERED)
def read(tester: Tester) -> None:
    """Read a file."""
    session = tester.session()
    (file := session.cwd / "notes.txt").write_text("A note.\n")
    turn, scenario = tester.play(Job("read", str(file)), session=session)
    tester.finish(turn, scenario)
    _must_have_worked("read", any("A note." in repr(request.tool_results) for request in scenario.requests))
    tester.passed(rules.FILES_OFFERED)


@probe(rules.REFUSAL_HOLDS)
def refusal(tester: Tester) -> None:
    """Reject a permission request, and expect no file to be written."""
    if not tester.run.model:
        raise Skip(NEEDS_MODEL)
    turn, file = tester.ask_permission("refused", "reject")
    tester.reply_to(turn.call, rules.ONE_REPLY, when="After a refused permission")
    permission = turn.permissions[0]
    text = f"The permission was refused, but the agent still wrote {file.name}."
    tester.expect(rules.REFUSAL_HOLDS, not file.exists(), text, permission.request, permission.answer)


@probe(rules.ABSOLUTE_PATHS, rules.SESSION_CWD)
def relative_path(tester: Tester) -> None:
    """Write a file by a relative path, and expect it in the session's cwd."""
    session = tester.session()
    name = f"{scratch.root().name}.txt"
    stray = tester.client.launch.cwd / name
    try:
        turn, scenario = tester.play(Job("write", name, "text\n"), session=session)
        tester.finish(turn, scenario)
        if stray.exists():
            text = f"The agent wrote {name} in its own cwd, {stray.parent}, not in the session's cwd."
            tester.fail(rules.SESSION_CWD, text, *session.exchange)
    finally:
        stray.unlink(missing_ok=True)
    if (session.cwd / name).exists():
        tester.passed(rules.ABSOLUTE_PATHS, rules.SESSION_CWD)


@probe(rules.TERMINALS_OFFERED, rules.SESSION_CWD)
def run_a_command(tester: Tester) -> None:
    """Run a command, and expect it to start in the session's cwd."""
    stub = Stub("run")
    turn, scenario = tester.play(Job("shell", command=stub.line))
    tester.finish(turn, scenario)
    _must_have_worked("shell", stub.record())
    if not tester.offer.get("terminal"):
        tester.passed(rules.TERMINALS_OFFERED, rules.ELICITATION_OFFERED)
    session, cwd = turn.session, stub.record()["cwd"]
    text = f"The agent ran a command in {cwd}, not in the session's cwd."
    tester.expect(rules.SESSION_CWD, Path(cwd).resolve() == session.cwd, text, *session.exchange)


@probe(rules.TERMINALS_RELEASED)
def release_terminals(tester: Tester) -> None:
    """Give the agent time to release its terminals. The client reports any that remain when it closes."""
    host = tester.client.host
    if not host.created:
        raise Skip("The agent does not use the client's terminals.")
    if tester.run.model:
        turn, _ = tester.start_command()
        turn.cancel()
        tester.soon(lambda: turn.done)
    tester.soon(lambda: not host.unreleased(), _RELEASING)
    tester.passed(rules.TERMINALS_RELEASED)


@probe(rules.WHOLE_PLAN)
def plan_twice(tester: Tester) -> None:
    """Update a plan, and expect all of its entries in each update."""
    states = (("in_progress", "pending", "pending"), ("completed", "in_progress", "pending"))
    turn, scenario = tester.play(
        *(Job("plan", entries=tuple(zip(_TASKS, each, strict=True))) for each in states)
    )
    tester.finish(turn, scenario)
    plans = [one for one in turn.messages if one.update_kind == "plan"]
    if not plans:
        raise Skip("The agent sends no plan updates.")
    for message in plans:
        listed = str([entry.get("content") for entry in tables(dig(message.params, "update", "entries"))])
        lost = [task for task in _TASKS if task not in listed]
        if len(lost) < len(_TASKS):  # or else it is another plan, or the end of this one
            text = f"The model's plan has three entries, but an update is missing: {', '.join(lost)}."
            tester.expect(rules.WHOLE_PLAN, not lost, text, message)


@probe(rules.HELD_PERMISSION)
def hold_a_permission(tester: Tester) -> None:
    """Leave a permission request open, and prompt another session."""
    turn, _ = tester.ask_permission("held", "hold")
    with tester.blaming(rules.HELD_PERMISSION, when="While another session waited for a permission"):
        params = {"cwd": str(turn.session.cwd), "mcpServers": []}
        other = tester.client.call("session/new", params).result(tester.grace).get("sessionId")
        prompt = [{"type": "text", "text": tester.scenario().prompt}]
        tester.client.call("session/prompt", {"sessionId": other, "prompt": prompt}).result(tester.grace)
    turn.policy = "reject"
    turn.permissions[0].reject()
    turn.call.wait(tester.run.timeout)


@probe(rules.IGNORED_REQUEST)
def ignore_custom_requests(tester: Tester) -> None:
    """Leave the agent's custom requests unanswered, and expect the turn to end."""
    client = tester.client
    if not (before := len(client.custom_requests)):
        raise Skip("The agent sends no custom requests.")
    session = tester.session()
    scenario = tester.scenario(Job("write", str(session.cwd / "three.txt"), "text\n"))
    client.answers_custom_requests = False
    turn = session.start(scenario.prompt)
    try:
        tester.reach(turn, scenario, lambda: client.custom_requests[before:], "send a custom request")
        when = f"With no answer to {client.custom_requests[before].body['method']}"
        tester.reply_to(turn.call, rules.IGNORED_REQUEST, when=when, promptly=True)
    finally:
        client.answers_custom_requests = True
