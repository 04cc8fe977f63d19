"""Lets a model drive the fake agent over OpenAI's chat protocol, as it would drive a real one."""

import json
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from msgspec import ValidationError, convert

from tiercel.acp.fake.link import INTERNAL, Json, RpcError
from tiercel.acp.fake.script import ScriptStep
from tiercel.acp.fake.turn import Turn, chunk_of

_MOST_REQUESTS = 20
_REASONS = {"length": "max_tokens", "content_filter": "refusal"}
_TEXT = {"type": "string"}
_ENTRY = {
    "type": "object",
    "properties": {"content": _TEXT, "status": _TEXT},
    "required": ["content", "status"],
}
# Each tool's parameters, with their schemas and their keys in a step.
_TOOLS: dict[str, dict[str, tuple[Json, str]]] = {
    "read_file": {"path": (_TEXT, "read")},
    "write_file": {"path": (_TEXT, "write"), "content": (_TEXT, "text")},
    "run_command": {"command": (_TEXT, "run")},
    "update_plan": {"entries": ({"type": "array", "items": _ENTRY}, "plan")},
}


def _offer(name: str) -> Json:
    properties = {key: schema for key, (schema, _) in _TOOLS[name].items()}
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def converse(turn: Turn, url: str, perform: Callable[[Turn, ScriptStep], str]) -> str:
    """Let the model answer the prompt, and return the stop reason. `perform` runs its tool calls."""
    roles = {"user_message_chunk": "user", "agent_message_chunk": "assistant"}
    history = [*turn.session.history, chunk_of("user_message", turn.prompt)]
    messages = [{"role": roles[one["sessionUpdate"]], "content": one["content"]["text"]} for one in history]
    for _ in range(_MOST_REQUESTS):
        answer = _Answer(turn, url, messages)
        turn.in_background(answer.read, answer.abort)
        if not answer.calls:
            return _REASONS.get(answer.finish, "end_turn")
        messages.append(
            {"role": "assistant", "content": answer.text, "tool_calls": list(answer.calls.values())}
        )
        for call in answer.calls.values():
            result = _call(partial(perform, turn), **call["function"])
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        _tell_client(turn)
    return "max_turn_requests"


def _tell_client(turn: Turn) -> None:
    """Send a custom request. A correct agent does not depend on the answer."""
    notice = turn.state.link.ask("_fake/tools_used", {})
    if "awaits-custom-request" in turn.faults:
        turn.wait(lambda: notice.answer)


def _call(perform: Callable[[ScriptStep], str], name: str, arguments: str) -> str:
    try:
        given = json.loads(arguments)
        step = convert({key: given[parameter] for parameter, (_, key) in _TOOLS[name].items()}, ScriptStep)
    except (ValueError, LookupError, TypeError, ValidationError) as error:
        return f"The call of {name} is not valid: {error!r}"
    return perform(step)


class _Answer:
    """One streamed response. It uses http.client so that another thread can close the socket."""

    def __init__(self, turn: Turn, url: str, messages: list[Json]) -> None:
        self._turn, self._url, self._messages = turn, urlsplit(url), messages
        self._connection = HTTPConnection(self._url.netloc)
        self._aborted = False
        self.text = self.finish = ""
        self.calls: dict[int, Json] = {}

    def abort(self) -> None:
        self._aborted = True
        with suppress(OSError):
            if link := self._connection.sock:
                link.shutdown(socket.SHUT_RDWR)

    def read(self) -> None:
        path = f"{self._url.path.rstrip('/').removesuffix('/v1')}/v1/chat/completions"
        model, tools = self._turn.session.values["model"], list(map(_offer, _TOOLS))
        body = json.dumps({"model": model, "messages": self._messages, "tools": tools, "stream": True})
        try:
            self._connection.request("POST", path, body, {"content-type": "application/json"})
            if self._aborted:
                return
            response = self._connection.getresponse()
            if response.status != 200:
                raise ValueError(f"status {response.status}: {response.read(500).decode('utf-8', 'replace')}")
            for line in response:
                if line.startswith(b"data: {"):
                    self._take(json.loads(line[6:]))
            if not self.finish:
                raise ValueError("its stream was cut short")
        except (OSError, ValueError, HTTPException) as error:
            raise RpcError(INTERNAL, f"The model failed: {error}") from None
        finally:
            self._connection.close()

    def _take(self, event: Json) -> None:
        for choice in event.get("choices", ()):
            delta = choice.get("delta", {})
            self.finish = choice.get("finish_reason") or self.finish
            if text := delta.get("content"):
                self.text += text
                self._turn.say_unless_cancelled(text)
            for part in delta.get("tool_calls") or ():
                empty = {"id": part.get("id"), "type": "function", "function": {"name": "", "arguments": ""}}
                function = self.calls.setdefault(part.get("index", 0), empty)["function"]
                for key in function:
                    function[key] += part.get("function", {}).get(key) or ""
