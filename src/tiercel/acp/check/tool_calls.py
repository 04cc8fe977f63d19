"""Picks the right tool from those that the agent offers its model, and builds its arguments."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from tiercel.acp.traffic import Json, dig, table, tables
from tiercel.config.acp import ToolKind, Tools, ToolUse
from tiercel.llm.form import Tool
from tiercel.shell.commands import NATIVE
from tiercel.shell.placeholders import fill

_PATH = r"(file_?|absolute_?|target_?)?(path|file|filename)"
_TEXT = r"(file_?|new_?)?(contents?|text|data)"
_COMMAND = r"(shell_?)?(command|cmd|script)(_?line)?"
_ENTRIES = r"todos|plan|entries|steps|tasks|items"
# The words of a likely name, and the parameters that the tool must have.
_SIGNS: dict[ToolKind, tuple[str, tuple[str, ...]]] = {
    "read": (r"read|view|cat|open", (_PATH,)),
    "write": (r"write|create|save", (_PATH, _TEXT)),
    "shell": (r"bash|shell|exec|run|terminal|command", (_COMMAND,)),
    "plan": (r"todo|plan", (_ENTRIES,)),
}


class Job(Struct, frozen=True):
    """Something for one of the agent's tools to do."""

    kind: ToolKind
    path: str = ""
    text: str = ""
    command: str = ""
    entries: tuple[tuple[str, str], ...] = ()
    """For a plan, the text and status of each entry."""


def _plain(node: object, root: object, depth: int = 8) -> Json:
    """A schema without the references and the "or null" that generators such as Pydantic write."""
    schema = table(node)
    if not depth:
        return {}
    if type(reference := schema.get("$ref")) is str:
        return _plain(dig(root, *reference.split("/")[1:]), root, depth - 1)
    if options := [one for one in tables(schema.get("anyOf")) if one.get("type") != "null"]:
        return _plain(options[0], root, depth - 1)
    kinds = schema.get("type")
    return {
        "type": next((one for one in kinds if one != "null"), None) if type(kinds) is list else kinds,
        "enum": choices if type(choices := schema.get("enum")) is list else [],
        "required": list(map(str, needed)) if type(needed := schema.get("required")) is list else [],
        "items": _plain(schema["items"], root, depth - 1) if "items" in schema else {},
        "properties": {
            name: _plain(inner, root, depth - 1) for name, inner in table(schema.get("properties")).items()
        },
    }


def _parameters(tool: Tool) -> Json:
    return table(dig(tool.schema, "properties"))


def _named(pattern: str, parameters: Json) -> str | None:
    return next((name for name in parameters if re.fullmatch(pattern, name, re.IGNORECASE)), None)


def _pick(kind: ToolKind, offered: Sequence[Tool]) -> Tool | None:
    words, needed = _SIGNS[kind]
    fitting = [tool for tool in offered if all(_named(pattern, _parameters(tool)) for pattern in needed)]
    if kind == "plan":  # not one that takes a plan in prose
        fitting = [
            tool
            for tool in fitting
            if dig(_parameters(tool), _named(_ENTRIES, _parameters(tool)) or "", "type") == "array"
        ]
    likely = [tool for tool in fitting if re.search(words, tool.name, re.IGNORECASE)]
    if kind in ("read", "plan"):  # a tool that takes only a path or a list might delete things
        fitting = likely
    return min(likely or fitting, key=lambda tool: len(tool.name), default=None)


def call_for(job: Job, offered: Sequence[Tool], chosen: Tools) -> Json | None:
    """The mock model's tool call for the job, or None if no offered tool can do it."""
    offered = [Tool(one.name, schema=_plain(one.schema, one.schema)) for one in offered]
    use: str | ToolUse | None = getattr(chosen, job.kind)
    use = ToolUse(use) if isinstance(use, str) else use
    tool = next((one for one in offered if one.name == use.name), None) if use else _pick(job.kind, offered)
    if tool is None:
        return None
    if use and use.arguments is not None:
        return {"name": tool.name, "arguments": _filled(use.arguments, job)}
    parameters = _parameters(tool)
    given: Json = {}
    for pattern, value in ((_PATH, job.path), (_TEXT, job.text), (_COMMAND, job.command)):
        if value and (name := _named(pattern, parameters)):
            as_list = dig(parameters, name, "type") == "array"
            given[name] = [*(NATIVE.start if job.command else ()), value] if as_list else value
    if job.entries and (name := _named(_ENTRIES, parameters)):
        item = table(dig(parameters, name, "items"))
        given[name] = [_entry(item, *entry) for entry in job.entries]
    for name, inner in parameters.items():  # a tool with several actions
        verbs = _SIGNS["write" if job.kind == "plan" else job.kind][0]
        if action := _named(verbs, dict.fromkeys(map(str, inner.get("enum", ())))):
            given.setdefault(name, action)
    return {"name": tool.name, "arguments": _completed(table(tool.schema), given, "Check the protocol")}


def _entry(item: Json, words: str, status: str) -> Json | str:
    if item.get("type") == "string":
        return words
    return _completed(item if item.get("required") else {"required": ["content"]}, {"status": status}, words)


def _completed(schema: Json, given: Json, words: str) -> Json:
    """With a harmless value for each other required parameter."""
    plain = {"boolean": False, "integer": 1, "number": 1, "array": [], "object": {}}
    missing = {name: table(dig(schema, "properties", name)) for name in schema.get("required", ())}
    return {
        name: "medium"
        if name == "priority"
        else (inner.get("enum") or [plain.get(str(inner.get("type")), words)])[0]
        for name, inner in missing.items()
    } | given


def _filled(value: Any, job: Job) -> Any:
    if isinstance(value, dict):
        return {key: _filled(item, job) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, job) for item in value]
    values = {"path": job.path, "text": job.text, "command": job.command}
    return fill(value, values) if isinstance(value, str) else value
