"""Probes that cancel a turn at each of its moments."""

import time
from collections.abc import Callable
from functools import partial

from tiercel.acp import rules
from tiercel.acp.check.bench import Bench, Probe, Stub, probe
from tiercel.acp.check.director import Scene
from tiercel.acp.check.toolbox import Job
from tiercel.acp.rules import Rule
from tiercel.acp.session import Turn
from tiercel.acp.traffic import dig
from tiercel.core.waiting import Deadline

_FEWEST_TRIES, _MOST_TRIES, _TRYING_TIME = 4, 10, 3.0
_BLIND_TRIES = 3
_BEYOND_A_RACE = 0.4
"""A turn that runs on for this long after a cancel was not about to end anyway."""
_LISTENING = 0.5
_MOMENT = 0.3


def _judge(
    bench: Bench,
    turn: Turn,
    moment: str,
    release: Callable[[], object] = bool,
    rule: Rule = rules.CANCELLED,
) -> bool:
    """For a turn that cannot have ended by itself. `release` ends the work that holds it up.

    Stopping that work is only a SHOULD, so an agent that waits for it still gets to say "cancelled".
    """
    if slow := not bench.soon(lambda: turn.done or bench.client.connection.ended):
        release()
    with bench.blaming(rule, when=f"Cancelled {moment}"):
        reply = turn.call.wait(bench.patience)
    if slow and turn.stop_reason == "cancelled":
        text = f"Cancelled {moment}, it went on until its work had ended."
        bench.fail(rules.CANCEL_STOPS_WORK, text, turn.cancellation, reply)
    ending = (
        f'ended with "{turn.stop_reason}"'
        if turn.stop_reason
        else f"gave error {dig(reply.body, 'error', 'code')}"
    )
    proof = (turn.call.request, turn.cancellation, reply)
    bench.expect(rule, turn.stop_reason == "cancelled", f"Cancelled {moment}, the turn {ending}.", *proof)
    return turn.stop_reason == "cancelled"


def _stall(bench: Bench, pieces: int) -> tuple[Turn, Scene]:
    turn, scene = bench.play({"stall_after": pieces})
    bench.reach(turn, scene, lambda: bench.director.stalled(scene), "wait for the model")
    if pieces:
        bench.soon(lambda: turn.text, _MOMENT)
    return turn, scene


def _while_stalled(pieces: int, moment: str) -> Probe:
    def run(bench: Bench) -> None:
        turn, scene = _stall(bench, pieces)
        stalled = bench.director.stalled(scene)
        _judge(bench, turn.cancel(), moment, lambda: bench.director.release(scene))
        hung_up = bench.soon(lambda: any(one.hung_up for one in stalled), bench.patience / 2)
        text = f"Cancelled {moment}, it kept its request to the model open."
        bench.expect(rules.CANCEL_STOPS_WORK, hung_up, text, turn.cancellation)
        bench.director.release(scene)  # what it still relays comes too late, and the watch will say so

    return Probe(run, (rules.CANCELLED, rules.NO_LATE_UPDATES, rules.CANCEL_STOPS_WORK))


before_the_first_byte = _while_stalled(0, "before the model's first byte")
in_mid_stream = _while_stalled(2, "in the middle of the model's answer")


@probe(rules.CANCELLED)
def straight_after(bench: Bench) -> None:
    """A race, so it is tried several times."""
    began, moment = time.monotonic(), "straight after the prompt"
    for tries in range(1, _MOST_TRIES + 1):
        session, scene = bench.session(), bench.scene({"stall_after": 0})
        with bench.client.connection.changed:
            turn = session.start(scene.prompt).cancel()
        if bench.trial.director:
            sound = _judge(bench, turn, moment, partial(bench.director.release, scene))
            bench.director.release(scene)
        else:
            with bench.blaming(rules.ONE_REPLY, when=f"Cancelled {moment}"):
                turn.call.wait(bench.trial.timeout)
            ended_by_itself = turn.stop_reason not in (None, "cancelled")
            sound = ended_by_itself or _judge(bench, turn, moment)
        slow = _seconds(turn) > bench.patience
        if slow or not sound or (tries >= _FEWEST_TRIES and time.monotonic() - began > _TRYING_TIME):
            return


@probe(rules.CANCELLED)
def while_it_speaks(bench: Bench) -> None:
    """Without a model, a turn may end before the cancel arrives. Only what no race explains counts."""
    if bench.trial.director:
        return
    whole = [bench.session().prompt(bench.scene().prompt) for _ in range(2)]
    shortest, fewest = min(map(_seconds, whole)), min(len(turn.messages) for turn in whole)
    for _ in range(_BLIND_TRIES):
        turn = _until_it_speaks(bench)
        if turn.done:
            return
        turn.cancel()
        with bench.blaming(rules.ONE_REPLY, when="Cancelled while it spoke"):
            reply = turn.call.wait(bench.trial.timeout)
        if turn.stop_reason in (None, "cancelled"):
            _judge(bench, turn, "while it spoke")
            return
        assert turn.cancellation
        ran_on = reply.at - turn.cancellation.at > _BEYOND_A_RACE
        if not (ran_on or (len(turn.messages) < fewest and _seconds(turn) < shortest * 0.7)):
            return
    _judge(bench, turn, f"while it spoke, in each of {_BLIND_TRIES} tries")


def _until_it_speaks(bench: Bench) -> Turn:
    turn = bench.session().start(bench.scene().prompt)
    bench.client.connection.wait(lambda: turn.text or turn.done, Deadline(bench.trial.timeout), "speak")
    return turn


def _seconds(turn: Turn) -> float:
    return turn.call.wait(0).at - turn.call.request.at


@probe(rules.CANCELLED, rules.REFUSAL_HOLDS)
def during_a_permission(bench: Bench) -> None:
    turn, file = bench.ask_permission("cancelled", "hold")
    _judge(bench, turn.cancel(), "during a permission request")
    if bench.trial.director:
        text = f"The permission was cancelled, and it wrote {file.name} all the same."
        permission = turn.permissions[0]
        bench.expect(rules.REFUSAL_HOLDS, not file.exists(), text, permission.request, permission.answer)


@probe(rules.CANCELLED, rules.CANCEL_STOPS_WORK)
def during_a_tool(bench: Bench) -> None:
    stub = Stub("stay")
    turn, scene = bench.play(Job("shell", command=stub.line))
    bench.reach(turn, scene, stub.record, "run the command")
    _judge(bench, turn.cancel(), "during a tool", stub.end)
    stopped = bench.soon(lambda: not stub.is_running(), bench.patience / 2)
    text = f"Cancelled during a tool, it left the command running (pid {stub.record()['pid']})."
    bench.expect(rules.CANCEL_STOPS_WORK, stopped, text, turn.cancellation)


@probe(rules.SURVIVES_CANCEL)
def prompt_again(bench: Bench) -> None:
    turn, scene = _stall(bench, 2)
    turn.cancel()
    bench.soon(lambda: turn.done, _MOMENT)
    bench.director.release(scene)  # whether the cancel works is for other probes
    turn.call.wait(bench.trial.timeout)
    with bench.blaming(rules.SURVIVES_CANCEL, when="In the turn after a cancel"):
        again = turn.session.prompt(bench.scene().prompt)
    text = f'The turn after a cancel ended with "{again.stop_reason}".'
    bench.expect(
        rules.SURVIVES_CANCEL, again.stop_reason != "cancelled", text, again.call.request, again.call.reply
    )


@probe(rules.CANCEL_REQUEST)
def cancel_request(bench: Bench) -> None:
    turn, scene = _stall(bench, 0)
    notice = bench.client.notify("$/cancel_request", {"requestId": turn.call.request.body["id"]})
    bench.soon(lambda: turn.done or bench.client.connection.ended, _MOMENT)
    bench.director.release(scene)  # an agent may ignore it, and then the turn must be able to end
    # One that dies of it does not support it, and owes only what it owes any unknown notification.
    rule = rules.UNKNOWN_NOTIFICATIONS if bench.client.connection.ended else rules.CANCEL_REQUEST
    with bench.blaming(rule, when="After $/cancel_request"):
        reply = turn.call.wait(bench.trial.timeout)
    sound = "result" in reply.body or dig(reply.body, "error", "code") == -32800
    bench.expect(rules.CANCEL_REQUEST, sound, "It gave an error other than -32800.", notice, reply)


@probe(rules.CLOSE_CANCELS)
def close_when_busy(bench: Bench) -> None:
    bench.needs("sessionCapabilities", "close")
    turn, scene = _stall(bench, 2)
    closing = bench.client.call("session/close", {"sessionId": turn.session.id})
    turn.cancellation = closing.request
    _judge(bench, turn, "by session/close", lambda: bench.director.release(scene), rules.CLOSE_CANCELS)
    with bench.blaming(rules.CLOSE_CANCELS):
        closing.result(bench.patience)
    bench.director.release(scene)


@probe()
def listen(bench: Bench) -> None:
    """Give updates that come after a cancelled turn's reply the time to show."""
    findings = bench.client.findings
    if rules.NO_LATE_UPDATES in findings.tested:
        bench.soon(lambda: rules.NO_LATE_UPDATES in findings.broken, _LISTENING)
