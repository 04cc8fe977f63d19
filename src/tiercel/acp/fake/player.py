"""Decides what the fake agent does in a turn: follow a script, obey a command, ask a model or echo."""

from collections.abc import Iterable
from contextlib import nullcontext

from msgspec import to_builtins

from tiercel.acp.fake.link import INTERNAL, Json, RpcError, log
from tiercel.acp.fake.script import ScriptStep, command_steps, echo_steps
from tiercel.acp.fake.turn import Cancelled, Turn, chunk_of
from tiercel.core.waiting import parse_duration


def play(turn: Turn) -> None:
    """Run the turn to its end, and reply to its prompt."""
    outcome: Json | RpcError
    try:
        with turn.state.one_at_a_time if "permission-blocks" in turn.faults else nullcontext():
            outcome = {"stopReason": _answer(turn)}
    except Cancelled:
        outcome = {}
    except RpcError as failure:
        outcome = failure
        turn.session.broken = "broken-after-error" in turn.faults
    except Exception as error:  # whatever happens, the client must not wait forever
        outcome = RpcError(INTERNAL, f"The fake agent could not run the turn: {error}")
    turn.finish(outcome)


def _answer(turn: Turn) -> str:
    state = turn.state
    _misbehave(turn)
    steps: Iterable[ScriptStep] | None = state.script.steps_for(turn.prompt) if state.script else None
    steps = command_steps(turn.prompt) if steps is None else steps
    if steps is None and state.model_url:
        from tiercel.acp.fake.model import converse

        reason = converse(turn, state.model_url, _perform)
    else:
        reason = _follow(turn, echo_steps(turn.prompt, state.pause) if steps is None else steps)
    if reason == "max_tokens" and "hides-token-limit" in turn.faults:
        return "end_turn"
    return "done" if "bad-stop-reason" in turn.faults else reason


def _misbehave(turn: Turn) -> None:
    if "long-line" in turn.faults:
        turn.say("0123456789abcde " * (1 << 16))
    if "stderr-flood" in turn.faults:
        log("a line of the fake agent's log\n" * (1 << 15))
    if "bare-custom-method" in turn.faults:
        turn.state.link.ask("fake/progress", {})
    if "unoffered-elicitation" in turn.faults:
        form = {"mode": "form", "message": "Your name?", "requestedSchema": {"type": "object"}}
        turn.state.link.ask("elicitation/create", {"sessionId": turn.session.id, **form})


def _follow(turn: Turn, steps: Iterable[ScriptStep]) -> str:
    for step in steps:
        if step.stop:
            return step.stop
        if (result := _perform(turn, step)) and step.tool is None:
            turn.say(result)
    return "end_turn"


def _perform(turn: Turn, step: ScriptStep) -> str:
    """Run one step. For a tool call, return the tool's output."""
    turn.wait(seconds=0)
    if step.say is not None:
        turn.say(step.say, step.times)
    elif step.think is not None or step.update is not None:
        thought = chunk_of("agent_thought", step.think or "")
        turn.update(thought if step.update is None else step.update, step.times)
    elif step.plan is not None:
        before, turn.session.plan = turn.session.plan, to_builtins(list(step.plan))
        known = before if "partial-plan" in turn.faults else []
        turn.update(
            {"sessionUpdate": "plan", "entries": [one for one in turn.session.plan if one not in known]}
        )
    elif step.wait is not None or step.stall is not None:
        turn.wait(seconds=None if step.stall else parse_duration(step.wait or "1ms"))
    elif step.error is not None:
        raise RpcError(INTERNAL, step.error)
    else:
        from tiercel.acp.fake.tools import use

        return use(turn, step)
    return ""
