"""Anthropic Messages: streams."""

from collections.abc import Iterator
from typing import Any

from tiercel.llm.form import Answer, Json, Part, Reasoning, Request, Text, ToolCall
from tiercel.llm.protocol import Assembled, Assembler, Chunking, Event
from tiercel.llm.protocols.messages import bodies
from tiercel.llm.wire import brief, dumps, inner, joined, need, opened, parse_arguments, take

_DELTAS = {
    "text_delta": ("text", "text"),
    "citations_delta": ("text", "citation"),
    "thinking_delta": ("thinking", "thinking"),
    "signature_delta": ("thinking", "signature"),
    "input_json_delta": ("tool_use", "partial_json"),
    "compaction_delta": ("compaction", "content"),
}
"""For each type of delta: how the type of its block ends, and its key."""
_BROKEN_OFF = ("max_tokens", "refusal", "model_context_window_exceeded")


class Blocks(Assembler):
    """Assembles a message from its content blocks. Each type of event has a method of its name."""

    def __init__(self) -> None:
        super().__init__()
        self.body: Json = {}
        self._blocks: dict[int, Json] = {}
        self._pieces: dict[int, dict[str, list[Any]]] = {}
        self._open: set[int] = set()
        self._started = self._ended = False

    def add(self, kind: str, data: Json, event: Event) -> None:
        """Check the event's name and place, and pass it to its method."""
        if handle := _HANDLERS.get(kind):
            if event.name != kind:  # the official SDKs go by the name, and skip an event that has none
                self._fault("malformed", f'An event of type {kind} has the name "{event.name}".')
            if self._ended:
                report = self._unbalanced if kind == "message_stop" else self._misplaced
                report(f"{brief(event.data)} comes after message_stop.")
            elif not self._started and kind != "message_start":
                self._started = True
                self._misplaced(f"The stream opens with {kind}, not with message_start.")
            handle(self, data)

    def message_start(self, data: Json) -> None:
        """Take the message's own fields."""
        message = need(data, "message", dict).copy()
        if self._started:
            self._fault("stream-id", f"message_start comes again, with {brief(message.get('id'))}.", "id")
            return
        self._started = True
        for index, block in enumerate(take(message, "content", list, ())):
            self._blocks[index], self._pieces[index] = opened(block, "a content block"), {}
        self.body |= message

    def content_block_start(self, data: Json) -> None:
        """Open the next block."""
        index, block = need(data, "index", int), need(data, "content_block", dict).copy()
        if index != len(self._blocks):
            self._misplaced(f"Block {index} opens where block {len(self._blocks)} is due.")
        if index in self._blocks:  # keep the earlier one, under a key that no event names
            spare = -len(self._blocks)
            self._blocks = {spare if at == index else at: one for at, one in self._blocks.items()}
            self._pieces[spare] = self._pieces[index]
        self._blocks[index], self._pieces[index] = block, {}
        self._open.add(index)

    def content_block_delta(self, data: Json) -> None:
        """Add a piece to an open block."""
        index, delta = need(data, "index", int), need(data, "delta", dict)
        kind = str(delta.get("type"))
        if index not in self._open:
            self._misplaced(f"{brief(delta)} is for block {index}, which is not open.")
        if index not in self._blocks:
            return
        block_kind = str(self._blocks[index].get("type"))
        if kind not in _DELTAS:
            self._pieces[index].setdefault("deltas", []).append(delta)
        elif block_kind.endswith(_DELTAS[kind][0]):
            key = _DELTAS[kind][1]
            wanted = dict if key == "citation" else str
            value = delta.get(key) if key == "content" else need(delta.copy(), key, wanted)
            self._pieces[index].setdefault(key, []).append(value or "")
        else:
            self._misplaced(f"{brief(delta)} is for block {index}, a {block_kind} block.")

    def content_block_stop(self, data: Json) -> None:
        """Close a block."""
        index = need(data, "index", int)
        if index not in self._open:
            self._unbalanced(f"Block {index} closes, but is not open.")
        self._open.discard(index)

    def message_delta(self, data: Json) -> None:
        """Take the stop reason and the final usage."""
        counts = {key: value for key, value in inner(data, "usage").items() if value is not None}
        delta = inner(data, "delta")
        earlier, later = self.body.get("stop_reason"), delta.get("stop_reason")
        if earlier and later and earlier != later:
            message = f"The stream stops twice: with {brief(earlier)}, and then with {brief(later)}."
            self._fault("stop-reason", message, "stop", earlier, later)
        self.body |= {key: value for key, value in (data | delta).items() if value is not None}
        self.body["usage"] = inner(self.body, "usage") | counts

    def message_stop(self, _: Json) -> None:
        """Mark the stream as complete."""
        self._ended = True

    def finish(self) -> Assembled:
        """Join each block's pieces, and check that the stream ended properly."""
        self.body["content"] = [_whole(block, self._pieces[index]) for index, block in self._blocks.items()]
        reason = self.body.get("stop_reason")
        if self.error is not None:
            self.body["error"] = self.error
        if "error" in self.body:
            pass
        elif not self._ended:
            self._fault("cut-stream", "The stream breaks off before message_stop.")
        elif not reason:
            self._fault("cut-stream", "The stream says message_stop, but gives no stop reason.")
        else:
            for index in sorted(self._open):
                # Anthropic leaves a call open when the answer is broken off inside it.
                if reason not in _BROKEN_OFF or "input" not in self._blocks[index]:
                    self._unbalanced(f"Block {index} is never closed.")
        return Assembled(self.body, self.faults)


_HANDLERS = {
    name: getattr(Blocks, name) for name in vars(Blocks) if name.startswith(("message_", "content_"))
}


def _whole(block: Json, pieces: dict[str, list[Any]]) -> Json:
    for key, values in pieces.items():
        if key == "partial_json":
            if text := joined(values):
                block["input"] = parse_arguments(text)
        elif key == "citation":
            block["citations"] = [*take(block, "citations", list, ()), *values]
        elif key == "signature":  # it comes whole, and the SDKs keep only the last
            block[key] = values[-1]
        elif key == "deltas":
            block[key] = values
        else:
            block[key] = joined([take(block, key, str, ""), *map(str, values)])
    return block


def _event(kind: str, *, piece: bool = False, **fields: Any) -> Event:
    return Event(kind, {"type": kind, **fields}, piece)


def _opening_and_deltas(part: Part, chunking: Chunking) -> tuple[Json, list[Json]]:
    block = bodies.encode_block(part)
    if type(part) is Text:
        return block | {"text": ""}, [{"type": "text_delta", "text": one} for one in chunking.text(part.text)]
    if type(part) is ToolCall:
        pieces = chunking.arguments(block["input"] if part.freeform else part.arguments)
        texts = [one if type(one) is str else dumps(one or {}) for one in pieces]
        return block | {"input": {}}, [{"type": "input_json_delta", "partial_json": one} for one in texts]
    if type(part) is Reasoning and "thinking" in block:
        deltas = [{"type": "thinking_delta", "thinking": one} for one in chunking.text(part.text)]
        deltas += [{"type": "signature_delta", "signature": part.opaque}] if part.opaque else []
        return block | {"thinking": "", "signature": ""}, deltas
    return block, []


def stream(answer: Answer, _: Request, chunking: Chunking) -> Iterator[Event]:
    """The events of an answer, from message_start to message_stop."""
    body = bodies.encode_answer(answer)
    ending = {key: body[key] for key in ("stop_reason", "stop_sequence")}
    opening = {"content": [], **dict.fromkeys(ending), "usage": body["usage"] | {"output_tokens": 1}}
    yield _event("message_start", message=body | opening)
    for index, part in enumerate(answer.parts):
        block, deltas = _opening_and_deltas(part, chunking)
        yield _event("content_block_start", index=index, content_block=block)
        yield from (_event("content_block_delta", piece=True, index=index, delta=delta) for delta in deltas)
        yield _event("content_block_stop", index=index)
    yield _event("message_delta", delta=ending, usage={"output_tokens": body["usage"]["output_tokens"]})
    yield _event("message_stop")
