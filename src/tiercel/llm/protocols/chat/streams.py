"""OpenAI Chat Completions: streams."""

from collections.abc import Iterator
from itertools import chain, zip_longest
from typing import Any

from tiercel.llm.faults import Fault
from tiercel.llm.form import Answer, Json, Request, ToolCall
from tiercel.llm.protocol import DONE, Assembled, Chunking, Event
from tiercel.llm.protocols.chat import bodies
from tiercel.llm.wire import Malformed, brief, joined, opened, take

_GROWING = frozenset(
    {"content", "refusal", "reasoning", "reasoning_content", "arguments", "input", "transcript"}
    | {"text", "thinking", "summary", "signature"}
)
"""Keys whose deltas are pieces of one text. Any other string is whole each time that it comes."""


class _Pieces(list[Any]):
    """The deltas of one text, to be joined at the end."""


def _grow(into: Json, delta: Json) -> None:
    for key, value in delta.items():
        held = into.get(key)
        if type(held) is _Pieces:
            if value:
                held.append(value)
        elif value is None:
            into.setdefault(key, None)
        elif key in _GROWING:
            into[key] = _Pieces((value,))
        elif type(value) is dict:
            into[key] = held if type(held) is dict else {}
            _grow(into[key], value)
        elif type(value) is list:
            into[key] = _extended(held if type(held) is list else [], value)
        elif value != "" or held is None:
            into[key] = value


def _extended(held: list[Any], more: list[Any]) -> list[Any]:
    """Reasoning details come in pieces too: one that is like the last goes on with it."""
    for item in more:
        if type(item) is not dict or _GROWING.isdisjoint(item):
            held.append(item)
            continue
        last = held[-1] if held and type(held[-1]) is dict else {}
        if not last or any(last.get(key) != item.get(key) for key in ("type", "index")):
            held.append(last := {})
        _grow(last, item)
    return held


def _finished(value: Any) -> Any:
    kind = type(value)
    if kind is dict:
        return {key: _finished(item) for key, item in value.items()}
    if kind is list:
        return list(map(_finished, value))
    if kind is not _Pieces:
        return value
    try:
        return joined(value)
    except TypeError:  # lists of parts among the text, or arguments that are not text at all
        pieces = [piece for piece in value if piece != ""]
        if len(pieces) == 1:
            return pieces[0]
        return [*chain(*([{"type": "text", "text": p}] if type(p) is not list else p for p in pieces))]


class _Choice:
    def __init__(self, faults: list[Fault]) -> None:
        self._faults = faults
        self.rest: Json = {}
        self.message: Json = {"role": "assistant"}
        self.calls: list[tuple[Json, list[str], list[str]]] = []
        """Each call, with every id and every name that came for it."""
        self._by_index: dict[int | None, int] = {}
        self._by_id: dict[str, int] = {}

    def _fault(self, cause: str, message: str) -> None:
        self._faults.append(Fault(cause, message))

    def add(self, choice: Json) -> None:
        delta = take(choice, "delta", dict)
        if delta:
            calls = take(delta, "tool_calls", list) if "tool_calls" in delta else None
            if "finish_reason" in self.rest and (calls or delta.get("content")):
                late = brief(calls or delta["content"])
                self._fault("stream-delta", f"{late} comes after the finish reason.")
            _grow(self.message, delta)
            for call in calls or ():
                self._add_call(opened(call, "a tool call"))
        finish = choice.pop("finish_reason", None)
        if finish and (first := self.rest.setdefault("finish_reason", finish)) != finish:
            self.rest["finish_reason"] = finish
            message = f"The stream finishes twice: with {brief(first)}, and then with {brief(finish)}."
            self._faults.append(Fault("stop-reason", message, "stop", first, finish))
        if logprobs := choice.pop("logprobs", None):
            tokens = opened(logprobs, "logprobs")
            for key in logprobs:
                self.rest.setdefault("logprobs", {}).setdefault(key, []).extend(take(tokens, key, list, ()))
        if choice:
            _grow(self.rest, choice)

    def _add_call(self, delta: Json) -> None:
        index, call_id = take(delta, "index", int), take(delta, "id", str)
        at = self._place(index, call_id)
        if at == len(self.calls):
            self.calls.append(({}, [], []))
        call, ids, names = self.calls[at]
        self._by_index[index] = at
        if call_id:
            self._by_id[call_id] = at
            ids.append(call_id)
        for key in ("function", "custom"):
            if type(delta.get(key)) is dict and (name := take(delta[key], "name", str)):
                names.append(name)
        _grow(call, delta)

    def _place(self, index: int | None, call_id: str | None) -> int:
        """Which call a delta belongs to. Some providers give no index, and go by the id alone."""
        new = len(self.calls)
        at = self._by_index.get(index, new)
        if not call_id:
            if at == new and index is None:
                self._fault("stream-delta", "A tool call's delta has no index and no id.")
            return at
        known = self._by_id.get(call_id)
        if index is None:
            return new if known is None else known
        if known is not None and known != at:
            self._fault("call-id", f'The call id "{call_id}" comes under a second index, {index}.')
        elif known is None and at < new and (ids := self.calls[at][1]):
            self._fault("call-id", f'Index {index} has two call ids: "{ids[0]}" and "{call_id}".')
            return new
        return at

    def finish(self, index: int) -> Json:
        message = _finished(self.message)
        for call, ids, names in self.calls:
            whole = _finished(call)
            name = names[0] if len(set(names)) == 1 else "".join(names)
            key = "custom" if "custom" in whole else "function"
            whole[key] = opened(whole.get(key) or {}, key) | {"name": name}
            message.setdefault("tool_calls", []).append({"id": ids[0] if ids else "", **whole})
        logprobs = {"logprobs": self.rest.pop("logprobs")} if "logprobs" in self.rest else {}
        return {"index": index, "message": message, **_finished(self.rest), **logprobs}


def assemble(events: list[Event], request: Request) -> Assembled:
    """Join a stream's chunks into a completion, and note what is out of order."""
    body: Json = {}
    faults: list[Fault] = []
    choices: dict[int, _Choice] = {}
    ids: dict[str, None] = {}
    done = False
    for event in events:
        if event.data == DONE:
            done = True
            continue
        chunk = opened(event.data, "a chunk")
        parts = take(chunk, "choices", list, ())
        if done and parts:
            faults.append(Fault("stream-delta", f"{brief(parts)} comes after [DONE], where clients stop."))
        for part in parts:
            choice = opened(part, "a choice")
            index = take(choice, "index", int, 0)
            (choices.get(index) or choices.setdefault(index, _Choice(faults))).add(choice)
        if event.name == "error" and "error" not in chunk:
            chunk = {"error": chunk}
        ids[take(chunk, "id", str, "")] = None
        for key, value in chunk.items():
            if value or key not in body:
                body[key] = value
    body.pop("obfuscation", None)  # random padding of each chunk
    first, *others = [one for one in ids if one] or [""]
    if others:
        message = f'The stream has {len(others) + 1} ids, such as "{first}" and "{others[0]}".'
        faults.append(Fault("stream-id", message, "id", first, others[0]))
    body |= {"id": first, "object": "chat.completion"}
    body["choices"] = [choices[index].finish(index) for index in sorted(choices)]
    if not choices and not body.get("error") and done:
        raise Malformed("the stream has no choices")
    calls = choices[min(choices)].calls if choices else []
    repeats = {
        ids[0]: ("".join(ids), "".join(names))
        for _, ids, names in calls
        if ids and (len(ids) > 1 or len(names) > len(set(names)))
    }
    return Assembled(body, faults + _ending(body, request, done), repeats)


def _ending(body: Json, request: Request, done: bool) -> list[Fault]:
    choices = body["choices"]
    if body.get("error") or any(choice.get("error") for choice in choices):
        return []
    if not choices or not all(choice.get("finish_reason") for choice in choices):
        how = "says [DONE], but gives" if done else "breaks off, with"
        return [Fault("cut-stream", f"The stream {how} no finish reason.")]
    # Some providers never say [DONE]. That loses nothing, unless the usage was still to come.
    if not done and _wants_usage(request) and not body.get("usage"):
        return [Fault("cut-stream", "The stream breaks off before its usage and [DONE].")]
    return []


def _wants_usage(request: Request) -> bool:
    options = request.extra.get("stream_options")
    return type(options) is dict and bool(options.get("include_usage"))


def _call_deltas(calls: list[ToolCall], chunking: Chunking) -> list[list[Json]]:
    """The `tool_calls` of each chunk."""
    whole = [{"index": index, **bodies.encode_call(call)} for index, call in enumerate(calls)]
    if chunking.calls == "one-chunk":
        return [whole] if whole else []
    runs = []
    for call, head in zip(calls, whole, strict=True):
        if chunking.calls == "whole" or call.freeform or type(head["function"]["arguments"]) is not str:
            runs.append([head])
            continue
        pieces = chunking.arguments(call.arguments)
        rest = [{"index": head["index"], "function": {"arguments": piece}} for piece in pieces]
        runs.append([head | {"function": head["function"] | {"arguments": ""}}, *rest])
    ordered = chain(*zip_longest(*runs)) if chunking.calls == "interleaved" else chain(*runs)
    return [[delta] for delta in ordered if delta]


def stream(answer: Answer, request: Request, chunking: Chunking) -> Iterator[Event]:
    """The chunks of an answer, ending with [DONE]."""
    head: Json = bodies.encode_answer(answer) | {"object": "chat.completion.chunk"}
    usage, last = head.pop("usage", None), head.pop("choices")[0]
    message = last.pop("message")

    def chunk(delta: Json, *, piece: bool = True) -> Event:
        return Event("", head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}, piece)

    message.pop("tool_calls", None)
    yield chunk({"role": message.pop("role"), "content": ""}, piece=False)
    for key in ("reasoning_content", "content"):
        yield from (chunk({key: piece}) for piece in chunking.text(message.pop(key, None) or ""))
    if message:
        yield chunk(message, piece=False)
    yield from (chunk({"tool_calls": deltas}) for deltas in _call_deltas(answer.tool_calls, chunking))
    yield Event("", head | {"choices": [last | {"delta": {}}]})
    if usage and _wants_usage(request):
        yield Event("", head | {"choices": [], "usage": usage})
    yield Event("", DONE)
