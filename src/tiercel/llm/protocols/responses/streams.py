"""OpenAI Responses: streams.

Such a stream says everything up to four times: in deltas, when a text is done, when its item is done, and
in the last event. Clients differ in which they believe, so all must agree.
"""

from collections.abc import Iterator
from typing import Any

from tiercel.llm.form import Answer, Error, Json, Request
from tiercel.llm.protocol import Assembled, Assembler, Chunking, Event
from tiercel.llm.protocols.responses import bodies
from tiercel.llm.wire import brief, dumps, joined, need, parse_arguments, take

_TEXTS = {
    "output_text": ("message", "text", "text"),
    "refusal": ("message", "refusal", "text"),
    "function_call_arguments": ("function_call", "arguments", "tool-arguments"),
    "custom_tool_call_input": ("custom_tool_call", "input", "tool-arguments"),
    "reasoning_summary_text": ("reasoning", "text", "reasoning"),
    "reasoning_text": ("reasoning", "text", "reasoning"),
}
"""For each kind of text that comes in deltas: the type of its item, its key, and the cause if it is lost."""
_GROWING = {"message": "content", "reasoning": "summary", "function_call": "arguments"}
"""For each type of item, the key whose value is streamed."""
_ENDINGS = ("response.completed", "response.incomplete", "response.failed", "response.cancelled")
_PATHS = {"text": "text", "tool-arguments": "tool_calls", "tool-call": "tool_calls", "reasoning": "reasoning"}


class _Item:
    def __init__(self, data: Json) -> None:
        self.data = data
        self.open = True
        self.open_parts: set[int] = set()
        self.deltas: dict[tuple[str, int], list[str]] = {}

    def streamed(self, kind: str) -> str:
        return joined([piece for (one, _), pieces in self.deltas.items() if one == kind for piece in pieces])

    def as_far_as_streamed(self) -> Json:
        if not self.open:
            return self.data
        if self.data.get("type") == "message":
            return self.data | {"content": [{"type": "output_text", "text": self.streamed("output_text")}]}
        arguments = self.streamed("function_call_arguments")
        return self.data | {"arguments": arguments} if arguments else self.data


class Items(Assembler):
    """Assembles a response from its output items, and checks that the repeated texts agree."""

    def __init__(self) -> None:
        super().__init__()
        self._response: Json = {}
        self._items: dict[int, _Item] = {}
        self._ending = ""

    def _agree(self, cause: str, what: str, streamed: Any, where: str, stated: Any) -> None:
        if streamed == stated:
            return
        if cause == "tool-arguments" and parse_arguments(streamed) == parse_arguments(stated):
            return
        message = f"The stream gave the {what} {brief(streamed)}, but {where} has {brief(stated)}."
        self._fault(cause, message, _PATHS[cause], streamed, stated)

    def add(self, kind: str, data: Json, event: Event) -> None:
        """Apply one event to the response or to one of its items."""
        if self._ending and kind.startswith("response."):
            self._unbalanced(f"{kind} comes after {self._ending}.")
        elif "response" in data:
            self._state(kind, need(data, "response", dict))
        elif kind == "response.output_item.added":
            self._add_item(need(data, "output_index", int), need(data, "item", dict))
        elif _is_about_an_item(kind, data) and (item := self._named(kind, data)):
            self._about(item, kind.removeprefix("response."), data)

    def _state(self, kind: str, response: Json) -> None:
        if not self._response and kind not in ("response.created", "response.queued", "response.failed"):
            self._unbalanced(f"The stream opens with {kind}, not response.created.")
        first, now = self._response.get("id"), response.get("id")
        if first and first != now:
            self._fault(
                "stream-id", f"The stream has two ids: {brief(first)} and {brief(now)}.", "id", first, now
            )
        self._response = response
        self._ending = kind if kind in _ENDINGS else ""

    def _add_item(self, index: int, item: Json) -> None:
        if index != len(self._items):
            self._misplaced(f"Item {index} is added where item {len(self._items)} is due.")
        self._items[index] = _Item(item)

    def _named(self, kind: str, data: Json) -> _Item | None:
        """The open item that an event is about."""
        index = take(data, "output_index", int)
        item_id = data["item"].get("id") if type(data.get("item")) is dict else data.get("item_id")
        item = self._items.get(index)
        what = f"{kind} {brief(data['delta'])}" if "delta" in data and not (item and item.open) else kind
        if not item or not item.open:
            report = self._misplaced if "delta" in data or not item else self._unbalanced
            report(f"{what} is for item {index}, which is not open.")
        elif item_id and item.data.get("id") not in (item_id, None):
            self._misplaced(f"{kind} names {brief(item_id)}, but item {index} is {brief(item.data['id'])}.")
        return item

    def _about(self, item: _Item, kind: str, data: Json) -> None:
        subject, _, step = kind.rpartition(".")
        part = take(data, "content_index", int) or take(data, "summary_index", int, 0)
        if subject in _TEXTS:
            self._text(item, subject, step, part, data)
        elif kind == "output_item.done":
            self._close(item, need(data, "item", dict))
        elif kind == "content_part.added":
            item.open_parts.add(part)
        elif kind == "content_part.done" and item.data.get("type") == "message":
            if part not in item.open_parts:
                self._unbalanced(f"Part {part} of a message closes, but is not open.")
            item.open_parts.discard(part)
            if (stated := take(data, "part", dict, {})).get("type") == "output_text":
                streamed = joined(item.deltas.get(("output_text", part), []))
                self._agree("text", "text", streamed, f"response.{kind}", stated.get("text"))

    def _text(self, item: _Item, subject: str, step: str, part: int, data: Json) -> None:
        owner, key, cause = _TEXTS[subject]
        if item.data.get("type") != owner:
            what = f"response.{subject}.{step} {brief(data.get('delta', data.get(key)))}"
            self._misplaced(f"{what} is for a {item.data.get('type')} item.")
        elif step == "delta":
            if owner == "message" and item.open and part not in item.open_parts:
                self._misplaced(f"The text {brief(data.get('delta'))} is for part {part}, which is not open.")
            item.deltas.setdefault((subject, part), []).append(need(data, "delta", str))
        elif (subject, part) in item.deltas or owner == "message":  # some send a call or a thought whole
            streamed = joined(item.deltas.get((subject, part), []))
            self._agree(cause, key, streamed, f"response.{subject}.done", data.get(key))

    def _close(self, item: _Item, done: Json) -> None:
        where = "response.output_item.done"
        if item.data.get("type") == "message":
            self._agree("text", "text", item.streamed("output_text"), where, _answer_of([done]).text)
            if item.open_parts and done.get("status") != "incomplete":
                self._unbalanced(f"Part {min(item.open_parts)} of a message is never closed.")
        for subject in ("function_call_arguments", "custom_tool_call_input"):
            if (subject, 0) in item.deltas:
                key = _TEXTS[subject][1]
                self._agree("tool-arguments", key, item.streamed(subject), where, done.get(key))
        if item.data.get("type") != done.get("type"):
            self._misplaced(f"A {item.data.get('type')} item is done as a {done.get('type')} item.")
        for key in ("name", "call_id"):
            if item.data.get(key):
                self._agree("tool-call", key, item.data[key], where, done.get(key))
        item.data, item.open = done, False

    def finish(self) -> Assembled:
        """The final response, or as much as was streamed if there is none."""
        streamed = [item.as_far_as_streamed() for item in self._items.values()]
        body = self._response
        if type(self.error) is dict and "sequence_number" in self.error:
            del self.error["sequence_number"]
        if error := body.get("error") or self.error:
            body = body | {"output": body.get("output") or streamed, "error": error}
        elif not self._ending:
            self._fault("cut-stream", "The stream breaks off before response.completed.")
            body = body | {"output": streamed, "status": None}
        else:
            self._check_ending(_answer_of(streamed), _answer_of(need(body.copy(), "output", list)))
        return Assembled(body, self.faults)

    def _check_ending(self, streamed: Answer, stated: Answer) -> None:
        ending, status = self._ending, self._response.get("status")
        if status != ending.removeprefix("response.") and (ending, status) != (_ENDINGS[0], "incomplete"):
            self._fault("stop-reason", f"{ending} has the status {brief(status)}.", "stop", found=status)
        if status == "completed":
            for index in (index for index, item in self._items.items() if item.open):
                self._unbalanced(f"Item {index} is never done.")
        self._agree("text", "text", streamed.text, ending, stated.text)
        calls = [[[call.id, call.name] for call in one.tool_calls] for one in (streamed, stated)]
        if status == "completed" or stated.tool_calls:  # a call that was broken off may be left out
            self._agree("tool-call", "calls", calls[0], ending, calls[1])
        for first, last in zip(streamed.tool_calls, stated.tool_calls, strict=False):
            self._agree("tool-arguments", "arguments", dumps(first.arguments), ending, dumps(last.arguments))
        if streamed.opaque_reasoning and not stated.opaque_reasoning:  # it is encrypted anew each time
            self._fault(
                "opaque-reasoning", f"{ending} lacks the stream's encrypted reasoning.", "opaque_reasoning"
            )


def _is_about_an_item(kind: str, data: Json) -> bool:
    """Reports of a built-in tool's progress carry nothing that could be lost."""
    subject, _, step = kind.removeprefix("response.").rpartition(".")
    return subject in _TEXTS or ("output_index" in data and step in ("added", "delta", "done"))


def _answer_of(items: list[Json]) -> Answer:
    return bodies.decode_answer({"output": items})


def _text_events(subject: str, whole: str, pieces: Any, about: Json) -> Iterator[tuple[str, Json]]:
    about = about | {"logprobs": []} if subject == "output_text" else about
    yield from ((f"{subject}.delta", about | {"delta": piece}) for piece in pieces)
    yield f"{subject}.done", about | {_TEXTS[subject][1]: whole}


def _item_events(item: Json, index: int, chunking: Chunking) -> Iterator[tuple[str, Json]]:
    about = {"item_id": item["id"], "output_index": index}
    growing = _GROWING.get(item["type"], "")
    whole = item.get(growing)
    emptied = {growing: type(whole)()} if type(whole) in (str, list) else {}
    yield "output_item.added", {"output_index": index, "item": item | emptied | {"status": "in_progress"}}
    if type(whole) is str:
        pieces = chunking.arguments(parse_arguments(whole))
        yield from _text_events("function_call_arguments", whole, pieces, about)
    for number, part in enumerate(whole if type(whole) is list else ()):
        frame = "content_part" if growing == "content" else "reasoning_summary_part"
        subject = part["type"] if growing == "content" else "reasoning_summary_text"
        key, here = _TEXTS[subject][1], about | {f"{growing}_index": number}
        yield f"{frame}.added", here | {"part": part | {key: ""}}
        yield from _text_events(subject, part[key], chunking.text(part[key]), here)
        yield f"{frame}.done", here | {"part": part}
    yield "output_item.done", {"output_index": index, "item": item}


def stream(answer: Answer, _: Request, chunking: Chunking) -> Iterator[Event]:
    """The numbered events of an answer, from response.created on."""
    body = bodies.encode_answer(answer)
    pending: Json = {"status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
    opening: Json = {"response": body | pending}
    steps = [("created", opening), ("in_progress", opening)]
    for index, item in enumerate(body["output"]):
        steps += _item_events(item, index, chunking)
    steps.append((body["status"], {"response": body}))
    for number, (step, fields) in enumerate(steps):
        kind = f"response.{step}"
        yield Event(kind, {"type": kind, "sequence_number": number, **fields}, step.endswith(".delta"))


def error_event(error: Error, status: int) -> Event:
    """An error in mid-stream."""
    code = "rate_limit_exceeded" if status == 429 else "server_error"
    fields = {"code": code, "message": error.message, "param": None}
    # The specification puts the fields at the top; the service nests them, and the SDKs raise only for that.
    return Event(
        "error", {"type": "error", "sequence_number": 0, **fields, "error": {"type": code, **fields}}
    )
