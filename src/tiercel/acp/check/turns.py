"""Probes of plain turns: what a prompt may hold, and what comes back."""

import base64
import io
import wave
import zlib

from tiercel.acp import rules
from tiercel.acp.check.bench import Bench, Probe, probe
from tiercel.acp.rules import Rule
from tiercel.acp.session import Turn, text_of, updates_in
from tiercel.acp.traffic import Json, Message, dig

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
    def run(bench: Bench) -> None:
        if capability:
            bench.needs("promptCapabilities", capability)
        session = bench.session()
        (file := session.cwd / "notes.txt").write_text("A note.\n")
        blocks: dict[str, Json] = {
            "resource_link": {"uri": file.as_uri(), "name": file.name},
            "resource": {"resource": {"uri": file.as_uri(), "mimeType": "text/plain", "text": "A note.\n"}},
            "image": {"mimeType": "image/png", "data": base64.b64encode(_png()).decode()},
            "audio": {"mimeType": "audio/wav", "data": base64.b64encode(_wav()).decode()},
        }
        with bench.blaming(rule):
            session.prompt(bench.scene().prompt, {"type": kind, **blocks[kind]})

    return Probe(run, (rule,))


CONTENT = (
    _content(rules.RESOURCE_LINKS, "resource_link"),
    _content(rules.IMAGES, "image", "image"),
    _content(rules.AUDIO, "audio", "audio"),
    _content(rules.RESOURCES, "resource", "embeddedContext"),
)


@probe(rules.UTF8)
def awkward_text(bench: Bench) -> None:
    """The watch judges what comes back."""
    scene = bench.scene({"text": _AWKWARD, "chunk_size": 100, "split_bytes": 7})
    session = bench.session()
    with bench.blaming(rules.STOP_REASON, when="With several lines, and characters beyond ASCII"):
        session.prompt(f"{scene.prompt}\n{_AWKWARD}")


@probe(rules.LONG_LINES)
def long_lines(bench: Bench) -> None:
    scene = bench.scene({"text": _LONG, "chunk_size": len(_LONG)})
    session = bench.session()
    with bench.blaming(rules.LONG_LINES, when=f"With a prompt of {len(_LONG) // 1000} KB"):
        turn = session.prompt(f"{_LONG}\n{scene.prompt}")
    text = f"The model said {len(_LONG):,} characters at once, and {len(turn.text):,} arrived."
    bench.expect(rules.LONG_LINES, not scene.requests or _LONG in turn.text, text, turn.call.reply)


@probe(rules.FITTING_REASON)
def token_limit(bench: Bench) -> None:
    turn, _ = bench.play({"stop": "length"})
    reply = turn.call.wait(bench.trial.timeout)
    ending = turn.stop_reason or "an error"
    text = f'The model hit its token limit, and the turn ended with "{ending}", not "max_tokens".'
    bench.expect(
        rules.FITTING_REASON,
        turn.stop_reason in ("max_tokens", "max_turn_requests"),
        text,
        turn.call.request,
        reply,
    )


@probe(rules.SURVIVES_ERROR)
def model_error(bench: Bench) -> None:
    turn, _ = bench.play({"status": 400, "error": "The request was scripted to fail."})  # not worth a retry
    with bench.blaming(rules.ONE_REPLY, rules.SURVIVES_ERROR, when="After the model's error"):
        turn.call.wait(bench.trial.timeout)
    with bench.blaming(rules.SURVIVES_ERROR, when="In the turn after the model's error"):
        turn.session.prompt(bench.scene().prompt)


def _spoken(messages: list[Message]) -> list[Message]:
    return [one for one in messages if dig(one.params, "update", "sessionUpdate") == "agent_message_chunk"]


@probe(rules.RIGHT_SESSION)
def two_sessions(bench: Bench) -> None:
    first, second = bench.session(), bench.session()
    for prompted, idle in ((first, second), (second, first)):
        before = len(idle.messages)
        turn = prompted.prompt(bench.scene().prompt)
        stray = _spoken(idle.messages[before:])
        text = "The answer to a prompt went to another session."
        bench.expect(
            rules.RIGHT_SESSION, _spoken(turn.messages) or not stray, text, turn.call.request, *stray[:1]
        )

    held, other = bench.scene({"stall_after": 1}), bench.scene()
    director = bench.trial.director
    turns: list[Turn] = [first.start(held.prompt)]
    if director:
        bench.soon(lambda: director.stalled(held) or turns[0].done)
    turns.append(second.start(other.prompt))
    if director:
        bench.soon(lambda: turns[1].done, _OVERLAP)  # an agent may take its turns one at a time
        director.release(held)
    for turn in turns:
        turn.call.wait(bench.trial.timeout)
    for turn, scene, wrong in ((turns[0], held, second), (turns[1], other, first)):
        said = _spoken(wrong.messages)
        if scene.token in text_of(updates_in(said)):
            text = "With two turns at once, the answer to one went to the other's session."
            proof = next((one for one in said if scene.token.encode() in one.raw), said[-1])
            bench.fail(rules.RIGHT_SESSION, text, turn.call.request, proof)


def offering(capabilities: Json) -> Probe:
    """Take a turn as another kind of client."""

    def run(bench: Bench) -> None:
        if bench.offer != capabilities:
            bench.retire()
            bench.offer = capabilities
        try:
            with bench.blaming(rules.ANY_CLIENT, when=f"With the capabilities {capabilities}"):
                bench.session().prompt(bench.scene().prompt)
        except Exception:
            bench.retire()
            bench.offer = {}  # so that the probes after this one do not fail for the same cause
            raise

    return Probe(run, (rules.ANY_CLIENT,))
