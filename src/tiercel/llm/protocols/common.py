"""The parts of requests and answers that all built-in protocols spell alike."""

from collections.abc import Callable
from typing import Any

from tiercel.llm.form import Json, Other, Part, Request, Text, Tool
from tiercel.llm.wire import NUMBER, Malformed, built, need, opened, take


def take_sampling(rest: Json) -> tuple[Any, Any, bool]:
    """Take out `temperature`, `top_p` and `stream`, the last three fields of a `Request`."""
    return take(rest, "temperature", NUMBER), take(rest, "top_p", NUMBER), take(rest, "stream", bool, False)


def encode_sampling(request: Request) -> Json:
    """The reverse of `take_sampling`."""
    return {"temperature": request.temperature, "top_p": request.top_p, "stream": request.stream or None}


def take_tool(rest: Json, schema_key: str) -> Tool:
    """Take a tool out of its definition. What is left becomes its `extra`."""
    name, description = need(rest, "name", str), take(rest, "description", str, "")
    return Tool(name, description, take(rest, schema_key, dict), extra=rest)


def decode_tools(request: Json, schema_key: str, *function_types: str | None) -> tuple[Tool | Other, ...]:
    """Take out the tools, whose functions have one of these types and no wrapper."""
    tools: list[Tool | Other] = []
    for data in take(request, "tools", list, ()):
        rest = opened(data, "a tool")
        is_function = rest.pop("type", None) in function_types
        tools.append(take_tool(rest, schema_key) if is_function else Other(extra=data))
    return tuple(tools)


def encode_tools(request: Request, encode: Callable[[Tool], Json]) -> list[Json] | None:
    """The request's tools. Those of an unknown kind are passed on as they came."""
    tools = [one.extra if isinstance(one, Other) else built(encode(one), one.extra) for one in request.tools]
    return tools or None


def take_role(rest: Json) -> None:
    """Take out an answer's role, which must be the assistant's."""
    if (role := take(rest, "role", str)) not in ("assistant", None):
        raise Malformed(f'the answer has the role "{role}"')


def encode_content(parts: tuple[Part, ...], encode: Callable[[Part], Json]) -> str | list[Json]:
    """A string for a single plain text, and otherwise a list of parts."""
    if len(parts) == 1 and type(parts[0]) is Text and not parts[0].extra:
        return parts[0].text
    return list(map(encode, parts))
