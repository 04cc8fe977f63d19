"""OpenAI Chat Completions: requests and whole answers."""

from collections.abc import Iterator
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
    Tool,
    ToolCall,
    ToolResult,
)
from tiercel.llm.protocol import CREATED
from tiercel.llm.protocols import common, openai
from tiercel.llm.wire import Malformed, built, close, inner, need, opened, take, take_content

COUNTS = ("prompt_tokens", "completion_tokens")
_STOPS = {"stop": "end", "function_call": "tool_calls", "model_length": "length"}
_FINISH_REASONS = {"end": "stop", "stop_sequence": "stop"}


def _decode_part(data: Any) -> Part:
    rest = opened(data, "a content part")
    kind = rest.pop("type", None)
    if kind == "text":
        return Text(need(rest, "text", str), extra=rest)
    if kind == "image_url":
        image = {"url": rest.pop(kind)} if type(rest.get(kind)) is str else inner(rest, kind)
        return Image(need(image, "url", str), extra=close(rest, kind, image))
    if kind == "thinking":  # Mistral
        thoughts = take_content(rest, kind, _decode_part)
        return Reasoning("".join(part.text for part in thoughts if type(part) is Text), extra=rest)
    return Other(extra=data)


def _decode_call(data: Any) -> ToolCall:
    rest = opened(data, "a tool call")
    rest.pop("index", None)
    custom = rest.pop("type", None) == "custom"
    key = "custom" if custom else "function"
    function = inner(rest, key)
    arguments = openai.take_arguments(function, custom)
    call_id, name = take(rest, "id", str, ""), take(function, "name", str, "")
    return ToolCall(call_id, name, arguments, custom, extra=close(rest, key, function))


def _decode_reasoning(rest: Json) -> list[Part]:
    """The specification has no reasoning. These are DeepSeek's, OpenRouter's and LiteLLM's keys for it."""
    texts = take(rest, "reasoning_content", str), take(rest, "reasoning", (str, dict))
    details = [*take(rest, "reasoning_details", list, ()), *take(rest, "thinking_blocks", list, ())]
    details = [opened(detail, "a reasoning detail") for detail in details]
    text = next((text for text in texts if text and type(text) is str), "") or "".join(
        str(detail.get("text") or detail.get("summary") or detail.get("thinking") or "") for detail in details
    )
    first, *more = [
        str(one) for detail in details if (one := detail.get("signature") or detail.get("data"))
    ] or [""]
    return [Reasoning(text, first), *(Reasoning("", one) for one in more)] if text or first else []


_REASONING_KEYS = frozenset({"reasoning_content", "reasoning", "reasoning_details", "thinking_blocks"})


def _decode_parts(rest: Json) -> tuple[Part, ...]:
    parts = [] if _REASONING_KEYS.isdisjoint(rest) else _decode_reasoning(rest)
    parts += take_content(rest, "content", _decode_part)
    if rest:
        if refusal := take(rest, "refusal", str):
            parts.append(Other(extra={"type": "refusal", "refusal": refusal}))
        parts += map(_decode_call, take(rest, "tool_calls", list, ()))
        if legacy := take(rest, "function_call", dict):  # it has no id: its result names the function
            parts.append(_decode_call({"id": legacy.get("name"), "function": legacy}))
    return tuple(parts)


def _decode_message(data: Any) -> Message:
    rest = opened(data, "a message")
    role = need(rest, "role", str)
    if role in ("tool", "function"):
        call_id = take(rest, "tool_call_id" if role == "tool" else "name", str, "")
        return Message("user", (ToolResult(call_id, _decode_parts(rest), extra=rest),))
    return Message("system" if role == "developer" else role, _decode_parts(rest), extra=rest)


def _decode_tool(data: Any) -> Tool | Other:
    rest = opened(data, "a tool")
    if rest.pop("type", "function") != "function":
        return Other(extra=data)
    function = inner(rest, "function")
    tool = common.take_tool(function, "parameters")
    return Tool(tool.name, tool.description, tool.schema, extra=close(rest, "function", function))


def decode_request(body: Any) -> Request:
    """Decode a request body."""
    rest = opened(body, "the request")
    stop = take(rest, "stop", (list, str), ())
    older_limit = take(rest, "max_tokens", int)
    return Request(
        take(rest, "model", str, ""),
        tuple(map(_decode_message, need(rest, "messages", list))),
        tuple(map(_decode_tool, take(rest, "tools", list, ()))),
        openai.decode_tool_choice(rest),
        take(rest, "parallel_tool_calls", bool),
        (stop,) if type(stop) is str else tuple(stop),
        take(rest, "max_completion_tokens", int, older_limit),
        *common.take_sampling(rest),
        extra=rest,
    )


def decode_answer(body: Any) -> Answer:
    """Decode a completion. Choices after the first stay in `extra`."""
    rest = opened(body, "the answer")
    error = openai.decode_error(rest.pop("error", None))
    choices = take(rest, "choices", list, ())
    if not choices and not error:
        raise Malformed("the answer has no choices")
    choice = opened(choices[0], "a choice") if choices else {"message": {}}
    filtered = choice.get("finish_reason") == "content_filter"  # Azure then sends no message
    message = inner(choice, "message") if filtered else need(choice, "message", dict).copy()
    common.take_role(message)
    parts = _decode_parts(message)
    finish = take(choice, "finish_reason", str)
    error = error or openai.decode_error(choice.pop("error", None))
    choice.pop("index", None)
    close(rest, "choice", close(choice, "message", message))
    if len(choices) > 1:
        rest["further_choices"] = choices[1:]
    return Answer(
        parts,
        _STOPS.get(finish, finish),
        openai.decode_usage(rest.pop("usage", None), *COUNTS),
        error,
        take(rest, "id", str, ""),
        take(rest, "model", str, ""),
        finish,
        extra=rest,
    )


def _encode_content(parts: tuple[Part, ...]) -> str | list[Json] | None:
    content = []
    for part in parts:
        match part:
            case Text():
                content.append(built({"type": "text", "text": part.text}, part.extra))
            case Image():
                content.append(built({"type": "image_url", "image_url": {"url": part.url}}, part.extra))
            case Other():
                content.append(part.extra)
    if len(content) == 1 and content[0].keys() == {"type", "text"}:
        return str(content[0]["text"])
    return content or None


def encode_call(call: ToolCall) -> Json:
    """One entry of `tool_calls`."""
    kind = "custom" if call.freeform else "function"
    function = {"name": call.name, **openai.encode_arguments(call)}
    return built({"id": call.id, "type": kind, kind: function}, call.extra)


def encode_message(message: Message) -> Json:
    """One message, without its tool results."""
    thoughts = [part for part in message.parts if type(part) is Reasoning]
    sealed = [{"type": "reasoning.encrypted", "data": part.opaque} for part in thoughts if part.opaque]
    fields = {
        "reasoning_content": "".join(part.text for part in thoughts) or None,
        "reasoning_details": sealed or None,
        "tool_calls": [encode_call(part) for part in message.parts if type(part) is ToolCall] or None,
    }
    return {"role": message.role, "content": _encode_content(message.parts)} | built(fields, message.extra)


def _encode_result(result: ToolResult) -> Json:
    content = _encode_content(result.parts) or ""
    return built({"role": "tool", "tool_call_id": result.call_id, "content": content}, result.extra)


def _encode_messages(message: Message) -> list[Json]:
    results = [part for part in message.parts if type(part) is ToolResult]
    encoded = list(map(_encode_result, results))
    return encoded if results and len(results) == len(message.parts) else [*encoded, encode_message(message)]


def encode_request(request: Request) -> Json:
    """Encode a request. A stream asks for its usage too."""
    choice: Any = request.tool_choice
    if choice and choice.startswith("tool:"):
        choice = {"type": "function", "function": {"name": choice.removeprefix("tool:")}}
    fields = {
        "model": request.model,
        "messages": [one for message in request.messages for one in _encode_messages(message)],
        "tools": common.encode_tools(
            request, lambda tool: {"type": "function", "function": openai.encode_function(tool)}
        ),
        "tool_choice": choice,
        "parallel_tool_calls": request.parallel_tool_calls,
        "stop": list(request.stop) or None,
        "max_tokens": request.max_tokens,
        **common.encode_sampling(request),
        "stream_options": {"include_usage": True} if request.stream else None,
    }
    return built(fields, request.extra)


def encode_answer(answer: Answer) -> Json:
    """Encode an answer as a completion with one choice."""
    extra = dict(answer.extra)
    others = tuple(part for part in answer.parts if type(part) is not Text)
    message = encode_message(Message("assistant", others)) | {"content": answer.text or None}
    for part in others:
        if type(part) is Other and "refusal" in part.extra:
            message["refusal"] = part.extra["refusal"]
    finish = _FINISH_REASONS.get(answer.stop or "", answer.stop)
    choice = {"index": 0, "message": message, "finish_reason": finish}
    fields = {
        "id": answer.id,
        "object": "chat.completion",
        "created": CREATED,
        "model": answer.model,
        "choices": [built(choice, extra.pop("choice", {})), *extra.pop("further_choices", ())],
        "usage": answer.usage and openai.encode_usage(answer.usage, *COUNTS),
    }
    return built(fields, extra)


def objections(request: Request) -> Iterator[str]:
    """Why OpenAI would reject the request."""
    if call := request.kept_waiting(turns_merge=False):
        yield f'another message stands between the call "{call}" and its result'


def continued(request: Json, answer: Json, more: Json) -> Json:
    """The next request: the conversation, the answer's message, and the new messages."""
    return request | {"messages": [*request["messages"], answer["choices"][0]["message"], *more["messages"]]}
