"""What OpenAI's two protocols share: usage, errors and the choice of a tool."""

from typing import Any

from tiercel.llm.form import Error, Json, Tool, ToolCall, Usage
from tiercel.llm.wire import arguments_text, built, close, inner, opened, parse_arguments, take

ALTERNATIVES = 10
"""How many other tokens a judge is asked to rate."""


def decode_usage(data: Any, reading: str, writing: str) -> Usage | None:
    """Decode token counts. `reading` and `writing` are the protocol's names for the two counts."""
    if data is None:
        return None
    rest = opened(data, "usage")
    read, written = inner(rest, f"{reading}_details"), inner(rest, f"{writing}_details")
    counts = (
        take(rest, reading, int, 0),
        take(rest, writing, int, 0),
        take(read, "cached_tokens", int, 0),
        take(read, "cache_write_tokens", int, 0),
        take(written, "reasoning_tokens", int),
        take(rest, "total_tokens", int),
    )
    return Usage(*counts, extra=close(close(rest, f"{reading}_details", read), f"{writing}_details", written))


def encode_usage(usage: Usage, reading: str, writing: str) -> Json:
    """The reverse of `decode_usage`."""
    read = {"cached_tokens": usage.cached_tokens, "cache_write_tokens": usage.cache_write_tokens}
    fields = {
        reading: usage.input_tokens,
        writing: usage.output_tokens,
        "total_tokens": usage.total_tokens or usage.input_tokens + usage.output_tokens,
        f"{reading}_details": read,
        f"{writing}_details": {"reasoning_tokens": usage.reasoning_tokens or 0},
    }
    return built(fields, usage.extra)


def decode_error(data: Any) -> Error | None:
    """The value of an `error` key. Anthropic's has the same shape."""
    if not data:
        return None
    if type(data) is str:
        return Error(data)
    rest = opened(data, "the error")
    return Error(str(rest.pop("message", None) or ""), str(rest.pop("type", None) or ""), extra=rest)


def encode_error(error: Error, status: int) -> Json:
    """An error body, whose type defaults to that of the status."""
    kind = "server_error" if status >= 500 else "invalid_request_error"
    kind, code = ("rate_limit_error", "rate_limit_exceeded") if status == 429 else (kind, None)
    fields = {"message": error.message, "type": error.kind or kind, "param": None, "code": code}
    return {"error": fields | error.extra}


def take_arguments(rest: Json, custom: bool) -> Any:
    """Take out a call's arguments: any text for a custom tool, and otherwise JSON."""
    return take(rest, "input", str, "") if custom else parse_arguments(rest.pop("arguments", None))


def encode_arguments(call: ToolCall) -> Json:
    """The reverse of `take_arguments`."""
    return {"input": call.arguments} if call.freeform else {"arguments": arguments_text(call.arguments)}


def encode_function(tool: Tool) -> Json:
    """The definition of a function tool."""
    return built({"name": tool.name, "description": tool.description or None, "parameters": tool.schema}, {})


def decode_tool_choice(rest: Json) -> str | None:
    """Take out `tool_choice`. A choice that the form does not model stays in `rest`."""
    match rest.get("tool_choice"):
        case str(choice):
            pass
        case {"type": "function", "function": {"name": str(name)}} | {"type": "function", "name": str(name)}:
            choice = f"tool:{name}"
        case _:
            return None
    del rest["tool_choice"]
    return choice
