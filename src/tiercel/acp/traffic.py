"""The messages between a client and an agent, and the violations found in them."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from msgspec import Struct

from tiercel.acp.rules import Rule
from tiercel.core.secrets import mask, mask_bytes
from tiercel.project.symptoms import gist

Json = dict[str, Any]
Sender = Literal["client", "agent"]

CHUNKS = frozenset({"user_message_chunk", "agent_message_chunk", "agent_thought_chunk"})
TURN_UPDATES = CHUNKS | {"tool_call", "tool_call_update", "plan"}
"""The other kinds describe the session, and may come at any time."""
_KEPT_FOR_EACH_RULE = 10
_LONGEST_TEXT = 1000


class Message(Struct, frozen=True, gc=False):
    """One line. Its `body` is empty if it is not a message."""

    sender: Sender
    at: float
    """When it was sent or read, on the monotonic clock."""
    raw: bytes
    body: Json

    @property
    def params(self) -> Json:
        """Its params, or an empty dictionary."""
        return table(self.body.get("params"))

    @property
    def result(self) -> Json:
        """Its result, or an empty dictionary."""
        return table(self.body.get("result"))

    @property
    def error_code(self) -> Any:
        """The code of its error, or None."""
        return dig(self.body, "error", "code")

    @property
    def update_kind(self) -> str:
        """The kind of its session update, such as "plan"."""
        return str(dig(self.params, "update", "sessionUpdate"))

    def show(self, width: int = 300) -> str:
        """One line for a transcript, masked and shortened to `width` bytes."""
        data = mask_bytes(self.raw)  # before truncating, which could split a secret
        text = data[:width].decode("utf-8", "backslashreplace") if self.body else repr(data[:width])[1:]
        more = f"... ({len(self.raw):,} bytes)" if len(data) > width else ""
        text = text.replace("\n", "\\n")
        return f"{'->' if self.sender == 'client' else '<-'} {text}{more}"


def table(value: object) -> Json:
    """The value if it is an object, or else an empty one. Schema validation reports the wrong type."""
    return value if type(value) is dict else {}


def tables(value: object) -> list[Json]:
    """The items of an array, each passed through `table`."""
    return [table(item) for item in value] if type(value) is list else []


def dig(value: object, *keys: str) -> Any:
    """The value at a path of keys, or None if any is missing."""
    for key in keys:
        value = table(value).get(key)
    return value


def without_split_secrets(messages: Sequence[Message]) -> list[Message]:
    """Mask secrets that are split across chunks, by moving the whole text into the last chunk."""
    pieces: dict[tuple[str, str], dict[int, str]] = {}
    for at, message in enumerate(messages):
        text = dig(message.params, "update", "content", "text")
        if type(text) is str:
            pieces.setdefault((str(message.params.get("sessionId")), message.update_kind), {})[at] = text
    shown = list(messages)
    for texts in pieces.values():
        if (whole := mask("".join(texts.values()))) != "".join(map(mask, texts.values())):
            for at, text in (dict.fromkeys(texts, "") | {max(texts): whole}).items():
                shown[at] = _with_text(shown[at], text)
    return shown


def _with_text(chunk: Message, text: str) -> Message:
    update = chunk.params["update"]
    update = update | {"content": update["content"] | {"text": text}}
    body = chunk.body | {"params": chunk.params | {"update": update}}
    return Message(chunk.sender, chunk.at, json.dumps(body, separators=(",", ":")).encode(), body)


class Finding(Struct, frozen=True):
    """A violation of a rule, with the few messages that show it."""

    rule: Rule
    text: str
    proof: tuple[Message, ...] = ()

    @property
    def symptom(self) -> str:
        """The text that identifies it in a baseline. For a schema error, that omits the invalid value."""
        line = re.sub(r'^(In \S+, \S+): (?!"\w+" is a required).*', r"\1", self.text.partition("\n")[0])
        return gist(re.sub(r'(returned error \S+) \(".*', r"\1", line))

    def __str__(self) -> str:
        return "\n".join([self.text, *(f"  {message.show()}" for message in self.proof)])


class Findings:
    """The first few findings for each rule, and the rules that the traffic has exercised."""

    def __init__(self) -> None:
        self.broken: dict[Rule, list[Finding]] = {}
        self.tested: set[Rule] = set()

    def add(self, rule: Rule, text: str, *proof: Message | None) -> None:
        """Record a violation, unless it repeats one or the rule already has enough."""
        kept = self.broken.setdefault(rule, [])
        if len(kept) == _KEPT_FOR_EACH_RULE:
            return
        text = mask(text)[:_LONGEST_TEXT]
        if all(text != finding.text for finding in kept):
            distinct = {id(message): message for message in proof if message}
            kept.append(Finding(rule, text, tuple(distinct.values())))

    def all(self) -> list[Finding]:
        """Every recorded finding, grouped by rule."""
        return [finding for kept in list(self.broken.values()) for finding in kept]


def describe(findings: Iterable[Finding]) -> str:
    """The findings as text, each with its rule's id."""
    return "\n".join(f"{finding.rule.id}: {finding}" for finding in findings)
