"""OpenAI Responses: requests and whole answers."""

from functools import partial
from itertools import groupby
from typing import Any

from tiercel.llm.form import (
    Answer,
    Image,
    Json,
    Message,
    Other,
    Part,
    Reasoning,
    Request,
    Text,
    ToolCall,
    ToolResult,
)
from tiercel.llm.protocol import CREATED
from tiercel.llm.protocols import common, openai
from tiercel.llm.wire import Malformed, built, close, inner, need, opened, take, take_content

_COUNTS = ("input_tokens", "output_tokens")
_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}
_STOPS = {reason: stop for stop, reason in _INCOMPLETE.items()}
_CONTENT_KINDS = ("refusal", "input_file", "input_image", "input_audio")
"""Parts that the form does not model, and that lie inside a message rather than beside it."""


def _decode_part(data: Any) -> Part:
    rest = opened(data, "a content part")
    kind = rest.pop("type", None)
    if kind in ("input_text", "output_text", "text"):
        return Text(take(rest, "text", str, "") if "text" in rest else need(rest, "text", str), extra=rest)
    if kind == "input_image" and rest.get("image_url"):
        return Image(need(rest, "image_url", str), extra=rest)
    return Other(extra=data)


def _decode_item(data: Any) -> Message:
    """An item's own id and status are left behind: they say nothing that the rest does not."""
    rest = opened(data, "an item")
    rest.pop("id", None)
    rest.pop("status", None)
    kind = take(rest, "type", str, "message" if "role" in rest else "")
    part: Part
    if kind == "message":
        role, parts = take(rest, "role", str, "assistant"), take_content(rest, "content", _decode_part)
        return Message("system" if role == "developer" else role, parts, extra=rest)
    if kind in ("function_call", "custom_tool_call"):
        custom = kind == "custom_tool_call"
        call_id, name = take(rest, "call_id", str, ""), take(rest, "name", str, "")
        part = ToolCall(call_id, name, openai.take_arguments(rest, custom), custom, extra=rest)
    elif kind in ("function_call_output", "custom_tool_call_output"):
        call_id = take(rest, "call_id", str, "")
        part = ToolResult(call_id, take_content(rest, "output", _decode_part), extra=rest)
    elif kind == "reasoning":
        thoughts = [*take(rest, "summary", list, ()), *take(rest, "content", list, ())]
        text = "".join([take(opened(one, "a reasoning part"), "text", str, "") for one in thoughts])
        part = Reasoning(text, take(rest, "encrypted_content", str, ""), extra=rest)
    else:
        part = Other(extra=data)
    return Message("user" if kind.endswith(("_output", "_response")) else "assistant", (part,))


def decode_request(body: Any) -> Request:
    """Decode a request body. Its `instructions` become the first message."""
    rest = opened(body, "the request")
    instructions, items = take(rest, "instructions", str), take(rest, "input", (list, str), ())
    messages = [Message("system", (Text(instructions),))] if instructions else []
    messages += [Message("user", (Text(items),))] if type(items) is str else map(_decode_item, items)
    return Request(
        take(rest, "model", str, ""),
        tuple(messages),
        common.decode_tools(rest, "parameters", "function"),
        openai.decode_tool_choice(rest),
        take(rest, "parallel_tool_calls", bool),
        (),
        take(rest, "max_output_tokens", int),
        *common.take_sampling(rest),
        extra=rest,
    )


def decode_answer(body: Any) -> Answer:
    """Decode a response. The stop reason is derived from its status and output."""
    rest = opened(body, "the answer")
    error = openai.decode_error(rest.pop("error", None))
    output = take(rest, "output", list, ()) if error else need(rest, "output", list)
    items = list(map(_decode_item, output))
    parts = tuple([part for item in items for part in item.parts])
    rest["items"] = notes = {"status": "completed"}
    for item, data in zip(items, output, strict=True):
        if item.role != "assistant" and "role" in data:
            raise Malformed(f'the answer has the role "{item.role}"')
        notes |= item.extra
        if data.get("status") == "incomplete":
            notes["status"] = "incomplete"
    status, details = take(rest, "status", str), inner(rest, "incomplete_details")
    stop = status
    if reason := take(details, "reason", str):
        stop = _STOPS.get(reason, reason)
    elif status == "completed":
        stop = "tool_calls" if any(type(part) is ToolCall for part in parts) else "end"
    return Answer(
        parts,
        stop,
        openai.decode_usage(rest.pop("usage", None), *_COUNTS),
        error,
        take(rest, "id", str, ""),
        take(rest, "model", str, ""),
        status,
        extra=close(rest, "incomplete_details", details),
    )


def _encode_part(part: Part, role: str) -> Json:
    fields: Json = {}
    if type(part) is Text:
        said = {"type": "output_text", "annotations": []} if role == "assistant" else {"type": "input_text"}
        fields = said | {"text": part.text}
    elif type(part) is Image:
        fields = {"type": "input_image", "image_url": part.url, "detail": "auto"}
    return built(fields, part.extra)


def _encode_content(parts: tuple[Part, ...], role: str) -> str | list[Json]:
    encode = partial(_encode_part, role=role)
    return list(map(encode, parts)) if role == "assistant" else common.encode_content(parts, encode)


def _encode_item(part: Part) -> Json:
    fields: Json = {}
    match part:
        case ToolCall():
            kind = "custom_tool_call" if part.freeform else "function_call"
            fields = {"type": kind, "call_id": part.id, "name": part.name}
            fields |= openai.encode_arguments(part)
        case ToolResult():
            output = _encode_content(part.parts, "user") or ""
            fields = {"type": "function_call_output", "call_id": part.call_id, "output": output}
        case Reasoning():
            summary = [{"type": "summary_text", "text": part.text}] if part.text else []
            fields = {"type": "reasoning", "summary": summary, "encrypted_content": part.opaque or None}
    return built(fields, part.extra)


def _in_message(part: Part) -> bool:
    return isinstance(part, Text | Image) or (
        type(part) is Other and part.extra.get("type") in _CONTENT_KINDS
    )


def _encode_items(message: Message) -> list[Json]:
    items = []
    for inside, parts in groupby(message.parts, _in_message):
        if inside:
            content = _encode_content(tuple(parts), message.role)
            items.append(built({"type": "message", "role": message.role, "content": content}, message.extra))
        else:
            items += map(_encode_item, parts)
    return items


def encode_request(request: Request) -> Json:
    """Encode a request. A leading system text becomes `instructions`."""
    choice: Any = request.tool_choice
    if choice and choice.startswith("tool:"):
        choice = {"type": "function", "name": choice.removeprefix("tool:")}
    items = [item for message in request.messages for item in _encode_items(message)]
    instructed = items and items[0].get("role") == "system" and type(items[0]["content"]) is str
    fields = {
        "model": request.model,
        "instructions": items.pop(0)["content"] if instructed else None,
        "input": items,
        "tools": common.encode_tools(
            request, lambda tool: {"type": "function", **openai.encode_function(tool)}
        ),
        "tool_choice": choice,
        "parallel_tool_calls": request.parallel_tool_calls,
        "max_output_tokens": request.max_tokens,
        **common.encode_sampling(request),
    }
    return built(fields, request.extra)


def encode_answer(answer: Answer) -> Json:
    """Encode an answer, with an id for each output item."""
    reason = _INCOMPLETE.get(answer.stop or "")
    status = "incomplete" if reason else "completed"
    output = [
        {"id": f"{item['type'][:2]}_{answer.id}_{index}", "status": "completed", **item}
        for index, item in enumerate(_encode_items(Message("assistant", answer.parts)))
    ]
    if output and reason:
        output[-1]["status"] = status
    return {
        "id": answer.id,
        "object": "response",
        "created_at": CREATED,
        "model": answer.model,
        "status": status,
        "error": None,
        "incomplete_details": reason and {"reason": reason},
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": answer.usage and openai.encode_usage(answer.usage, *_COUNTS),
    } | {key: value for key, value in answer.extra.items() if key != "items"}


def continued(request: Json, answer: Json, more: Json) -> Json:
    """The next request: the input, the answer's output, and the new input."""
    return request | {"input": [*request["input"], *answer["output"], *more["input"]]}


def is_request(body: Json) -> bool:
    """Whether a body of unknown origin is a request of this protocol."""
    return "input" in body and "model" in body and "messages" not in body
