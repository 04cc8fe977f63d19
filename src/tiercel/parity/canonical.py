"""Canonical JSON for requests and answers, so that equal meanings look equal, and causes of changes."""

from itertools import groupby
from typing import Any

from msgspec import UNSET, structs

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
from tiercel.parity.diff import EXTRA, Change

_CAUSES = {
    "arguments": "tool-arguments",
    "tool_calls": "tool-call",
    "call_id": "call-id",
    "result": "tool-result",
    "is_error": "parameter",
    "system": "system-text",
    "text": "text",
    "role": "text",
    "image": "image",
    "reasoning": "reasoning",
    "opaque_reasoning": "opaque-reasoning",
    "block": "content",
    "blocks": "content",
    "tools": "tool-definition",
    "usage": "usage",
    "model": "model",
    "stream": "streaming",
    "streamed": "streaming",
    "status": "error-status",
    "error": "error-status",
    "protocol": "protocol",
}
_COSMETIC = frozenset({"system_fingerprint", "object", "obfuscation", "stream_options"})
"""Keys that are not modelled and that mean nothing. What `stream_options` brings about shows in the usage."""
_CONTENT = frozenset({"content", "text", "arguments", "tool_calls", "messages", "input", "output", "choices"})


def _part(part: Part) -> Json:
    match part:
        case Text():
            fields: Json = {"text": part.text}
        case Reasoning():
            fields = {"reasoning": part.text, "opaque_reasoning": part.opaque}
        case Image():
            fields = {"image": part.url}
        case ToolCall():
            fields = {"arguments": part.arguments, "name": part.name, "call_id": part.id}
        case ToolResult():
            result: Any = part.text
            if any(type(inner) is not Text for inner in part.parts):
                result = [{k: v for k, v in _part(inner).items() if k != EXTRA} for inner in part.parts]
            fields = {"result": result, "call_id": part.call_id, "is_error": part.is_error}
            return fields | {EXTRA: part.extra | {"parts": _notes(part.parts)}}
        case Other():
            return {"block": part.extra, EXTRA: {}}
    return fields | {EXTRA: part.extra}


def _notes(parts: tuple[Part, ...]) -> list[Json]:
    """What is not modelled of parts that a view joins."""
    joined = (part for part in parts if isinstance(part, Text | Reasoning | Image))
    return [kept for part in joined if (kept := {k: v for k, v in part.extra.items() if not _blank(v)})]


def _items(messages: tuple[Message, ...]) -> list[Json]:
    """Protocols group parts into messages differently, so only the parts and their roles are kept."""
    items: list[Json] = []
    for message in messages:
        for at, part in enumerate(message.parts):
            item = {"role": message.role, **_part(part)}
            item[EXTRA] = item[EXTRA] | message.extra if at == 0 else item[EXTRA]
            items.append(item)
    merged: list[Json] = []
    for role, run in groupby(items, lambda item: item["role"] if "text" in item else None):
        if role is None:
            merged += run
        else:
            texts = list(run)
            extra = {key: value for item in texts for key, value in item[EXTRA].items()}
            merged.append({"role": role, "text": "\n".join(item["text"] for item in texts), EXTRA: extra})
    return merged


def _tool(tool: Tool | Other) -> Json:
    if isinstance(tool, Other):
        return {"name": str(tool.extra.get("name") or tool.extra.get("type")), "definition": tool.extra}
    return {"name": tool.name, "description": tool.description, "schema": tool.schema, EXTRA: tool.extra}


def canonical_request(request: Request) -> Json:
    """A request, without the spelling of its protocol."""
    messages = request.messages
    start = next((at for at, message in enumerate(messages) if message.role != "system"), len(messages))
    return {
        "model": request.model,
        "system": _items(messages[:start]),
        "messages": _items(messages[start:]),
        "tools": sorted(map(_tool, request.tools), key=lambda tool: str(tool["name"])),
        "tool_choice": request.tool_choice or "auto",
        "parallel_tool_calls": request.parallel_tool_calls is not False,
        "stop": sorted(map(str, request.stop)),
        "max_tokens": request.max_tokens,
        "temperature": request.temperature,
        "top_p": request.top_p,
        "stream": request.stream,
        EXTRA: request.extra,
    }


def canonical_answer(answer: Answer) -> Json:
    """An answer, without the spelling of its protocol."""
    usage, error = answer.usage and structs.asdict(answer.usage), answer.error
    if usage:
        usage["reasoning_tokens"] = usage["reasoning_tokens"] or 0
        usage["total_tokens"] = usage["total_tokens"] or usage["input_tokens"] + usage["output_tokens"]
    return {
        "tool_calls": list(map(_part, answer.tool_calls)),
        "text": answer.text,
        "reasoning": answer.reasoning,
        "opaque_reasoning": answer.opaque_reasoning,
        "blocks": [_part(part) for part in answer.parts if isinstance(part, Other | Image | ToolResult)],
        "stop": answer.stop,
        "usage": usage,
        "error": error and {"kind": error.kind, "message": error.message, EXTRA: error.extra},
        "id": answer.id,
        "model": answer.model,
        EXTRA: answer.extra | {"parts": _notes(answer.parts)},
    }


def _blank(value: Any) -> bool:
    if type(value) is dict:
        return all(map(_blank, value.values()))
    return all(map(_blank, value)) if type(value) is list else value is UNSET or not value


def cause_of(change: Change, *, in_request: bool) -> str:
    """The cause of a change in canonical JSON. Its place starts with the name of the body."""
    keys = [step for step in change.place[1:] if type(step) is str]
    if EXTRA in keys or not keys:
        return cause_of_unmodelled(change, in_request=in_request)
    if keys == ["messages"]:  # a whole item came or went
        keys += [key for key in change.old or change.new if key != "role"][:1]
    if keys[0] == "messages" or keys[:2] in (["tool_calls", "arguments"], ["tool_calls", "call_id"]):
        whole_call = len(change.place) == 3 and keys[1] == "arguments"
        return "tool-call" if whole_call else _CAUSES.get(keys[1], "tool-call")
    if keys == ["error", "message"]:
        return "cosmetic"
    if keys[0] == "stop" and not in_request:
        return "stop-reason"
    return _CAUSES.get(keys[0], "parameter" if in_request else "other-field")


def cause_of_unmodelled(change: Change, *, in_request: bool) -> str:
    """The cause of a change in keys that the common form does not model."""
    keys = {step for step in change.place if type(step) is str}
    absent = (UNSET, None)
    if change.exact or (EXTRA not in keys and keys & _CONTENT) or "further_choices" in keys:
        return "content"
    if keys & _COSMETIC or (change.old in absent and change.new in absent):
        return "cosmetic"
    if in_request:  # there, a zero or a false that comes or goes changes what the provider does
        return "cosmetic" if _unsaid(change.old) and _unsaid(change.new) else "other-field"
    if (change.old in absent or change.new in absent) and _blank(change.old) and _blank(change.new):
        return "cosmetic"
    return "added-field" if change.old in absent else "other-field"


def _unsaid(value: Any) -> bool:
    return all(map(_unsaid, value.values())) if type(value) is dict else value in (UNSET, None, [], "auto")
