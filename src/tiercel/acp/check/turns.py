"""Probes of ordinary turns: what a prompt may contain, and what comes back."""

import base64
import io
import wave
import zlib

from tiercel.acp import rules
from tiercel.acp.check.tester import Probe, Tester, probe
from tiercel.acp.rules import Rule
from tiercel.acp.session import Turn, text_of, updates_in
from tiercel.acp.traffic import Json, Message

_LONG = " ".join(f"word{number * 7919 % 100003}" for number in range(21_000))
_AWKWARD = "Naïve café, 你好, 🦅.\nA second line,\r\nand a third\u2028with a separator."
_OVERLAP = 1.0

EVERYTHING: Json = {
    "fs": {"readTextFile": True, "writeTextFile": True},
    "terminal": True,
    "auth": {"terminal": True},
    "session": {"configOptions": {"boolean": {}}},
}
READ_ONLY: Json = {"fs": {"readTextFile": True, "writeTextFile": False}, "terminal": False}


def _png() -> bytes:
    def part(kind: bytes, data: bytes) -> bytes:
        return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    header = (32).to_bytes(4) * 2 + bytes([8, 2, 0, 0, 0])
    rows = zlib.compress((b"\0" + b"\x80" * 96) * 32)
    return b"\x89PNG\r\n\x1a\n" + part(b"IHDR", header) + part(b"IDAT", rows) + part(b"IEND", b"")


def _wav() -> bytes:
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(3200))
    return file.getvalue()


def _content(rule: Rule, kind: str, capability: str = "") -> Probe:
    def run(tester: Tester) -> None:
        if capability:
            tester.needs("promptCapabilities", capability)
        session = tester.session()
        (file := session.cwd / "notes.txt").write_text("A note.\n")
        blocks: dict[str, Json] = {
            "resource_link": {"uri": file.as_uri(), "name": file.name},
            "resource": {"resource": {"uri": file.as_uri(), "mimeType": "text/plain", "text": "A note.\n"}},
            "image": {"mimeType": "image/png", "data": base64.b64encode(_png()).decode()},
            "audio": {"mimeType": "audio/wav", "data": base64.b64encode(_wav()).decode()},
        }
        with tester.blaming(rule):
            session.prompt(tester.scenario().prompt, {"type": kind, **blocks[kind]})

    return Probe(run, (rule,))


CONTENT = (
    _content(rules.RESOURCE_LINKS, "resource_link"),
    _content(rules.IMAGES, "image", "image"),
    _content(rules.AUDIO, "audio", "audio"),
    _content(rules.RESOURCES, "resource", "embeddedContext"),
)


@probe(rules.UTF8)
def awkward_text(tester: Tester) -> None:
    """Send multi-line and non-ASCII text both ways. The monitor checks what comes back."""
    scenario = tester.scenario({"text": _AWKWARD, "chunk_size": 100, "split_bytes": 7})
    session = tester.session()
    with tester.blaming(rules.STOP_REASON, when="With multi-line and non-ASCII text"):
        session.prompt(f"{scenario.prompt}\n{_AWKWARD}")


@probe(rules.LONG_LINES)
def long_lines(tester: Tester) -> None:
    """Send a very long prompt, and expect a very long answer intact."""
    scenario = tester.scenario({"text": _LONG, "chunk_size": len(_LONG)})
    session = tester.session()
    with tester.blaming(rules.LONG_LINES, when=f"With a prompt of {len(_LONG) // 1000} KB"):
        turn = session.prompt(f"{_LONG}\n{scenario.prompt}")
    text = f"The model sent {len(_LONG):,} characters at once, but {len(turn.text):,} arrived."
    tester.expect(rules.LONG_LINES, not scenario.requests or _LONG in turn.text, text, turn.call.reply)


@probe(rules.FITTING_REASON)
def token_limit(tester: Tester) -> None:
    """Make the model hit its token limit."""
    turn, _ = tester.play({"stop": "length"})
    turn.call.wait(tester.run.timeout)
    ending = turn.stop_reason or "an error"
    text = f'The model hit its token limit, and the turn ended with "{ending}", not "max_tokens".'
    tester.expect(
        rules.FITTING_REASON, turn.stop_reason in ("max_tokens", "max_turn_requests"), text, turn.call
    )


@probe(rules.SURVIVES_ERROR)
def model_error(tester: Tester) -> None:
    """Make the model return an error, then prompt again."""
    turn, _ = tester.play({"status": 400, "error": "The request was scripted to fail."})  # not worth a retry
    tester.reply_to(turn.call, rules.ONE_REPLY, rules.SURVIVES_ERROR, when="After the model's error")
    with tester.blaming(rules.SURVIVES_ERROR, when="In the turn after the model's error"):
        turn.session.prompt(tester.scenario().prompt)


def _spoken(messages: list[Message]) -> list[Message]:
    return [one for one in messages if one.update_kind == "agent_message_chunk"]


@probe(rules.RIGHT_SESSION)
def two_sessions(tester: Tester) -> None:
    """Prompt two sessions, in turn and then at once, and expect each answer in its own session."""
    first, second = tester.session(), tester.session()
    for prompted, idle in ((first, second), (second, first)):
        before = len(idle.messages)
        turn = prompted.prompt(tester.scenario().prompt)
        stray = _spoken(idle.messages[before:])
        text = "The answer to a prompt went to another session."
        tester.expect(
            rules.RIGHT_SESSION, _spoken(turn.messages) or not stray, text, turn.call.request, *stray[:1]
        )

    held, other = tester.scenario({"stall_after": 1}), tester.scenario()
    model = tester.run.model
    turns: list[Turn] = [first.start(held.prompt)]
    if model:
        tester.soon(lambda: model.stalled(held) or turns[0].done)
    turns.append(second.start(other.prompt))
    if model:
        tester.soon(lambda: turns[1].done, _OVERLAP)  # an agent may take its turns one at a time
        model.release(held)
    for turn in turns:
        turn.call.wait(tester.run.timeout)
    for turn, scenario, wrong in ((turns[0], held, second), (turns[1], other, first)):
        said = _spoken(wrong.messages)
        if scenario.token in text_of(updates_in(said)):
            text = "With two turns at once, the answer to one went to the other's session."
            proof = next((one for one in said if scenario.token.encode() in one.raw), said[-1])
            tester.fail(rules.RIGHT_SESSION, text, turn.call.request, proof)


def offering(capabilities: Json) -> Probe:
    """A probe that runs a turn as a client with these capabilities."""

    def run(tester: Tester) -> None:
        if tester.offer != capabilities:
            tester.stop()
            tester.offer = capabilities
        try:
            with tester.blaming(rules.ANY_CLIENT, when=f"With the capabilities {capabilities}"):
                tester.session().prompt(tester.scenario().prompt)
        except Exception:
            tester.stop()
            tester.offer = {}  # so that the probes after this one do not fail for the same cause
            raise

    return Probe(run, (rules.ANY_CLIENT,))
