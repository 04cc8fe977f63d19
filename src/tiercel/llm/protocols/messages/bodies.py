"""Anthropic Messages: requests and whole answers."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from tiercel.llm import wire
from tiercel.llm.form import (
    UNPARSED,
    Answer,
    Error,
    Image,
    Json,
    Message,
    Other,
    Part,
    Reasoning,
    Request,
    Text,
    Tool,
    ToolCall,
    ToolResult,
    Usage,
)
from tiercel.llm.protocols import common
from tiercel.llm.protocols.openai import decode_error
from tiercel.llm.wire import Malformed, built, close, inner, is_unparsed, need, opened, take, take_content

_STOP_REASONS = {
    "end": "end_turn",
    "tool_calls": "tool_use",
    "length": "max_tokens",
    "content_filter": "refusal",
}
_STOPS = {wire: stop for stop, wire in _STOP_REASONS.items()} | {"model_context_window_exceeded": "length"}
_ERRORS = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_DEFAULT_MAX_TOKENS = 4096
_OWN_KEYS = re.compile(r'"(?:input_schema|tool_use_id|stop_sequences)":|"type": "(?:tool_use|image)"')


def _decode_block(data: Any) -> Part:
    rest = opened(data, "a content block")
    match need(rest, "type", str):
        case "text":
            return Text(need(rest, "text", str), extra=rest)
        case "tool_use":
            arguments = rest.pop("input", None)
            arguments = {UNPARSED: None} if arguments is None else arguments
            return ToolCall(take(rest, "id", str, ""), take(rest, "name", str, ""), arguments, extra=rest)
        case "tool_result":
            call_id, parts = take(rest, "tool_use_id", str, ""), take_content(rest, "content", _decode_block)
            return ToolResult(call_id, parts, take(rest, "is_error", bool, False), extra=rest)
        case "thinking":
            return Reasoning(take(rest, "thinking", str, ""), take(rest, "signature", str, ""), extra=rest)
        case "redacted_thinking":
            return Reasoning("", take(rest, "data", str, ""), extra=rest | {"type": "redacted_thinking"})
        case "image":
            match rest.pop("source", None):
                case {"type": "url", "url": str(url)}:
                    return Image(url, extra=rest)
                case {"type": "base64", "media_type": str(kind), "data": str(encoded)}:
                    return Image(f"data:{kind};base64,{encoded}", extra=rest)
    return Other(extra=data)


def _decode_message(data: Any) -> Message:
    rest = opened(data, "a message")
    return Message(need(rest, "role", str), take_content(rest, "content", _decode_block), extra=rest)


def decode_request(body: Any) -> Request:
    """Decode a request body. Its `system` becomes the first message."""
    rest = opened(body, "the request")
    system = take_content(rest, "system", _decode_block)
    choice = inner(rest, "tool_choice")
    kind, serial = take(choice, "type", str), take(choice, "disable_parallel_tool_use", bool)
    kind = f"tool:{need(choice, 'name', str)}" if kind == "tool" else "required" if kind == "any" else kind
    messages = [Message("system", system)] if system else []
    return Request(
        take(rest, "model", str, ""),
        (*messages, *map(_decode_message, need(rest, "messages", list))),
        common.decode_tools(rest, "input_schema", "custom", None),
        kind,
        None if serial is None else not serial,
        tuple(take(rest, "stop_sequences", list, ())),
        take(rest, "max_tokens", int),
        *common.take_sampling(rest),
        extra=close(rest, "tool_choice", choice),
    )


def _decode_usage(data: Any) -> Usage:
    rest = opened(data, "usage")
    read = take(rest, "cache_read_input_tokens", int, 0)
    written = take(rest, "cache_creation_input_tokens", int, 0)
    fresh, output = take(rest, "input_tokens", int, 0), take(rest, "output_tokens", int, 0)
    return Usage(fresh + read + written, output, read, written, extra=rest)


def decode_answer(body: Any) -> Answer:
    """Decode a message or an error."""
    rest = opened(body, "the answer")
    error = decode_error(rest.pop("error", None))
    if not error and type(rest.get("content")) is not list:
        raise Malformed('the answer has no list of "content"')
    common.take_role(rest)
    reason, usage = take(rest, "stop_reason", str), rest.pop("usage", None)
    return Answer(
        take_content(rest, "content", _decode_block),
        _STOPS.get(reason, reason),
        None if usage is None else _decode_usage(usage),
        error,
        take(rest, "id", str, ""),
        take(rest, "model", str, ""),
        reason,
        extra=rest,
    )


def encode_block(part: Part) -> Json:
    """One content block."""
    fields: Json = {}
    match part:
        case Text():
            fields = {"type": "text", "text": part.text}
        case ToolCall():
            arguments = part.arguments[UNPARSED] if is_unparsed(part.arguments) else part.arguments
            arguments = {"input": arguments} if part.freeform else arguments or {}
            fields = {"type": "tool_use", "id": part.id, "name": part.name, "input": arguments}
        case ToolResult():
            fields = {"type": "tool_result", "tool_use_id": part.call_id, "is_error": part.is_error or None}
            fields["content"] = _encode_content(part.parts)
        case Reasoning() if "type" in part.extra:
            fields = {"data": part.opaque}
        case Reasoning():
            fields = {"type": "thinking", "thinking": part.text, "signature": part.opaque}
        case Image():
            inline = re.fullmatch(r"data:([^;,]*);base64,(.*)", part.url, re.DOTALL)
            source = inline and {"type": "base64", "media_type": inline[1], "data": inline[2]}
            fields = {"type": "image", "source": source or {"type": "url", "url": part.url}}
    return built(fields, part.extra)


def _encode_content(parts: Iterable[Part]) -> str | list[Json]:
    return common.encode_content(tuple(parts), encode_block)


def _encode_tool(tool: Tool) -> Json:
    schema = tool.schema or {"type": "object"}
    return {"name": tool.name, "description": tool.description or None, "input_schema": schema}


def _encode_tool_choice(request: Request) -> Json | None:
    if request.tool_choice is None and request.parallel_tool_calls is None:
        return None
    kind, _, name = (request.tool_choice or "auto").partition(":")
    serial = None if request.parallel_tool_calls is None else not request.parallel_tool_calls
    fields = {"type": "any" if kind == "required" else kind, "name": name or None}
    return built(fields | {"disable_parallel_tool_use": serial}, {})


def encode_request(request: Request) -> Json:
    """Encode a request. Consecutive messages of one role are merged."""
    system = tuple(part for one in request.messages if one.role == "system" for part in one.parts)
    turns = groupby((one for one in request.messages if one.role != "system"), lambda one: one.role)
    fields = {
        "model": request.model,
        "max_tokens": request.max_tokens or _DEFAULT_MAX_TOKENS,
        "system": _encode_content(system) or None,
        "messages": [
            {"role": role, "content": _encode_content(part for one in turn for part in one.parts)}
            for role, turn in turns
        ],
        "tools": common.encode_tools(request, _encode_tool),
        "tool_choice": _encode_tool_choice(request),
        "stop_sequences": list(request.stop) or None,
        **common.encode_sampling(request),
    }
    return built(fields, request.extra)


def encode_answer(answer: Answer) -> Json:
    """Encode an answer. Here, input tokens exclude the cached ones."""
    usage = answer.usage or Usage()
    counts = {
        "input_tokens": usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens,
        "cache_creation_input_tokens": usage.cache_write_tokens,
        "cache_read_input_tokens": usage.cached_tokens,
        "output_tokens": usage.output_tokens,
    }
    return {
        "id": answer.id,
        "type": "message",
        "role": "assistant",
        "model": answer.model,
        "content": list(map(encode_block, answer.parts)),
        "stop_reason": _STOP_REASONS.get(answer.stop or "", answer.stop),
        "stop_sequence": None,
        "usage": built(counts, usage.extra),
    } | answer.extra


def encode_error(error: Error, status: int) -> Json:
    """An error body, whose type defaults to that of the status."""
    kind = error.kind or _ERRORS.get(status, "api_error" if status >= 500 else "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": error.message} | error.extra}


def objections(request: Request) -> Iterator[str]:
    """Why Anthropic would reject the request."""
    if request.max_tokens is None:
        yield 'it has no "max_tokens"'
    if call := request.kept_waiting(turns_merge=True):
        yield f'the user\'s turn after the call "{call}" does not begin with its result'


def continued(request: Json, answer: Json, more: Json) -> Json:
    """The next request: the conversation, the answer's blocks, and the new messages."""
    said = {"role": "assistant", "content": answer["content"]}
    return request | {"messages": [*request["messages"], said, *more["messages"]]}


def is_request(body: Json) -> bool:
    """Whether a body of unknown origin is a request that only this protocol could have."""
    return "messages" in body and bool("system" in body or _OWN_KEYS.search(wire.dumps(body)))


def is_answer(body: Json) -> bool:
    """Whether a body of unknown origin is an answer of this protocol."""
    return body.get("stop_reason") is not None and body.get("output") is None
