"""Probes that cancel a turn at each of its stages."""

import time
from collections.abc import Callable
from functools import partial

from tiercel.acp import rules
from tiercel.acp.check.scenarios import Scenario
from tiercel.acp.check.tester import Probe, Tester, probe
from tiercel.acp.rules import Rule
from tiercel.acp.session import Turn
from tiercel.core.waiting import Deadline

_FEWEST_TRIES, _MOST_TRIES, _TRYING_TIME = 4, 10, 3.0
_BLIND_TRIES = 3
_BEYOND_A_RACE = 0.4
"""A turn that continues this long after a cancel was not about to end anyway."""
_LISTENING = 0.5
_MOMENT = 0.3


def _judge(
    tester: Tester,
    turn: Turn,
    moment: str,
    release: Callable[[], object] = bool,
    rule: Rule = rules.CANCELLED,
) -> bool:
    """Check how a cancelled turn ends, when it cannot end by itself. `release` unblocks its work.

    Stopping that work is only a SHOULD, so an agent that waits for it can still answer "cancelled".
    """
    if slow := not tester.soon(lambda: turn.done or tester.client.connection.ended):
        release()
    reply = tester.reply_to(turn.call, rule, when=f"Cancelled {moment}", promptly=True)
    if slow and turn.stop_reason == "cancelled":
        text = f"Cancelled {moment}, the agent kept going until its work had finished."
        tester.fail(rules.CANCEL_STOPS_WORK, text, turn.cancellation, reply)
    ending = f'ended with "{turn.stop_reason}"' if turn.stop_reason else f"returned error {reply.error_code}"
    proof = (turn.call.request, turn.cancellation, reply)
    tester.expect(rule, turn.stop_reason == "cancelled", f"Cancelled {moment}, the turn {ending}.", *proof)
    return turn.stop_reason == "cancelled"


def _stall(tester: Tester, pieces: int) -> tuple[Turn, Scenario]:
    turn, scenario = tester.play({"stall_after": pieces})
    tester.reach(turn, scenario, lambda: tester.model.stalled(scenario), "wait for the model")
    if pieces:
        tester.soon(lambda: turn.text, _MOMENT)
    return turn, scenario


def _while_stalled(pieces: int, moment: str) -> Probe:
    def run(tester: Tester) -> None:
        turn, scenario = _stall(tester, pieces)
        stalled = tester.model.stalled(scenario)
        _judge(tester, turn.cancel(), moment, lambda: tester.model.release(scenario))
        hung_up = tester.soon(lambda: any(one.hung_up for one in stalled), tester.grace / 2)
        text = f"Cancelled {moment}, the agent kept its request to the model open."
        tester.expect(rules.CANCEL_STOPS_WORK, hung_up, text, turn.cancellation)
        tester.model.release(scenario)  # the monitor reports any update that still follows

    return Probe(run, (rules.CANCELLED, rules.NO_LATE_UPDATES, rules.CANCEL_STOPS_WORK))


before_the_first_byte = _while_stalled(0, "before the model's first byte")
in_mid_stream = _while_stalled(2, "in the middle of the model's answer")


@probe(rules.CANCELLED)
def straight_after(tester: Tester) -> None:
    """Cancel immediately after the prompt. This is a race, so it is tried several times."""
    began, moment = time.monotonic(), "right after the prompt"
    for tries in range(1, _MOST_TRIES + 1):
        session, scenario = tester.session(), tester.scenario({"stall_after": 0})
        with tester.client.connection.changed:
            turn = session.start(scenario.prompt).cancel()
        if tester.run.model:
            valid = _judge(tester, turn, moment, partial(tester.model.release, scenario))
            tester.model.release(scenario)
        else:
            tester.reply_to(turn.call, rules.ONE_REPLY, when=f"Cancelled {moment}")
            ended_by_itself = turn.stop_reason not in (None, "cancelled")
            valid = ended_by_itself or _judge(tester, turn, moment)
        slow = _seconds(turn) > tester.grace
        if slow or not valid or (tries >= _FEWEST_TRIES and time.monotonic() - began > _TRYING_TIME):
            return


@probe(rules.CANCELLED)
def while_it_speaks(tester: Tester) -> None:
    """Cancel mid-answer without a mock model. Only failures that a race cannot explain count."""
    if tester.run.model:
        return
    whole = [tester.session().prompt(tester.scenario().prompt) for _ in range(2)]
    shortest, fewest = min(map(_seconds, whole)), min(len(turn.messages) for turn in whole)
    for _ in range(_BLIND_TRIES):
        turn = _until_it_speaks(tester)
        if turn.done:
            return
        turn.cancel()
        reply = tester.reply_to(turn.call, rules.ONE_REPLY, when="Cancelled during the answer")
        if turn.stop_reason in (None, "cancelled"):
            _judge(tester, turn, "during the answer")
            return
        assert turn.cancellation
        ran_on = reply.at - turn.cancellation.at > _BEYOND_A_RACE
        if not (ran_on or (len(turn.messages) < fewest and _seconds(turn) < shortest * 0.7)):
            return
    _judge(tester, turn, f"during the answer, in each of {_BLIND_TRIES} tries")


def _until_it_speaks(tester: Tester) -> Turn:
    turn, deadline = tester.session().start(tester.scenario().prompt), Deadline(tester.run.timeout)
    tester.client.connection.wait(lambda: turn.text or turn.done, deadline, "send any text")
    return turn


def _seconds(turn: Turn) -> float:
    return turn.call.wait(0).at - turn.call.request.at


@probe(rules.CANCELLED, rules.REFUSAL_HOLDS)
def during_a_permission(tester: Tester) -> None:
    """Cancel while a permission request is open."""
    turn, file = tester.ask_permission("cancelled", "hold")
    _judge(tester, turn.cancel(), "during a permission request")
    if tester.run.model:
        text = f"The permission was cancelled, but the agent still wrote {file.name}."
        permission = turn.permissions[0]
        tester.expect(rules.REFUSAL_HOLDS, not file.exists(), text, permission.request, permission.answer)


@probe(rules.CANCELLED, rules.CANCEL_STOPS_WORK)
def during_a_tool(tester: Tester) -> None:
    """Cancel while a command runs."""
    turn, stub = tester.start_command()
    _judge(tester, turn.cancel(), "during a tool", stub.end)
    stopped = tester.soon(lambda: not stub.is_running(), tester.grace / 2)
    text = f"Cancelled during a tool, the agent left the command running (pid {stub.record()['pid']})."
    tester.expect(rules.CANCEL_STOPS_WORK, stopped, text, turn.cancellation)


@probe(rules.SURVIVES_CANCEL)
def prompt_again(tester: Tester) -> None:
    """Send another prompt after a cancel."""
    turn, scenario = _stall(tester, 2)
    turn.cancel()
    tester.soon(lambda: turn.done, _MOMENT)
    tester.model.release(scenario)  # other probes test the cancel itself
    turn.call.wait(tester.run.timeout)
    with tester.blaming(rules.SURVIVES_CANCEL, when="In the turn after a cancel"):
        again = turn.session.prompt(tester.scenario().prompt)
    text = f'The turn after a cancel ended with "{again.stop_reason}".'
    tester.expect(rules.SURVIVES_CANCEL, again.stop_reason != "cancelled", text, again.call)


@probe(rules.CANCEL_REQUEST)
def cancel_request(tester: Tester) -> None:
    """Cancel a prompt with $/cancel_request."""
    turn, scenario = _stall(tester, 0)
    notice = tester.client.notify("$/cancel_request", {"requestId": turn.call.request.body["id"]})
    tester.soon(lambda: turn.done or tester.client.connection.ended, _MOMENT)
    tester.model.release(scenario)  # an agent may ignore it, and then the turn must be able to end
    # An agent that exits here does not support it, so only the rule for unknown notifications applies.
    rule = rules.UNKNOWN_NOTIFICATIONS if tester.client.connection.ended else rules.CANCEL_REQUEST
    reply = tester.reply_to(turn.call, rule, when="After $/cancel_request")
    valid = "result" in reply.body or reply.error_code == -32800
    tester.expect(
        rules.CANCEL_REQUEST, valid, "The agent returned an error other than -32800.", notice, reply
    )


@probe(rules.CLOSE_CANCELS)
def close_when_busy(tester: Tester) -> None:
    """Close a session during a turn."""
    tester.needs("sessionCapabilities", "close")
    turn, scenario = _stall(tester, 2)
    closing = tester.client.call("session/close", {"sessionId": turn.session.id})
    turn.cancellation = closing.request
    _judge(tester, turn, "by session/close", lambda: tester.model.release(scenario), rules.CLOSE_CANCELS)
    with tester.blaming(rules.CLOSE_CANCELS):
        closing.result(tester.grace)
    tester.model.release(scenario)


@probe()
def listen(tester: Tester) -> None:
    """Wait briefly for updates that arrive after a cancelled turn's reply."""
    findings = tester.client.findings
    if rules.NO_LATE_UPDATES in findings.tested:
        tester.soon(lambda: rules.NO_LATE_UPDATES in findings.broken, _LISTENING)
