"""The params and results of each method in version 1 of the protocol, in the notation of `json_types`.

tests/real/test_agents_schema.py compares them with the official JSON Schema. A field that the spec marks as
a draft may still change shape, so it accepts any value. So does one that only earlier drafts had.
"""

from functools import cache
from typing import Any, Literal

from tiercel.acp.json_types import Bounded, Each, Open, Tagged, Type, parse

Part = Literal["Request", "Notification", "Response"]
Side = Literal["agent", "client"]
_Fields = dict[str, Any]


def _each(kind: object, keys: str) -> _Fields:
    return dict.fromkeys(keys.split(), kind)


def _text(keys: str) -> _Fields:
    return _each(str, keys)


def _draft(keys: str) -> _Fields:
    return {f"{key}?": object for key in keys.split()}


def _custom(tag: str) -> _Fields:
    return {tag: str, "_meta?": object}


_COUNT = Bounded(int, "an integer of at least 0", 0)
_VERSION = Bounded(int, "an integer from 0 to 65535", 0, 65535)
_SESSION, _PAIRS, _STRINGS = _text("sessionId"), [_text("name value")], Each(dict, str)
_REQUEST = {"requestId": (str, int, None)}
_NAMED, _TITLED = _text("name description??"), _text("title?? description??")
_ERROR = {"code": int, "message": str, "data?": object, "_meta?": object}
ERROR = parse(_ERROR)

# Content, tool calls and plans
_NOTES = {
    "annotations??": {"audience??": [{"user", "assistant"}], "priority??": float, "lastModified??": str}
}
_BLOCK = Tagged(
    "type",
    text=_NOTES | _text("text"),
    image=_NOTES | _text("data mimeType uri??"),
    audio=_NOTES | _text("data mimeType"),
    resource=_NOTES | {"resource": (_text("uri text mimeType??"), _text("uri blob mimeType??"))},
    resource_link=_NOTES | _TITLED | _text("name uri mimeType??") | {"size??": int},
)
_CONTENT: _Fields = {"content": _BLOCK}
_OUTPUT = Tagged("type", content=_CONTENT, diff=_text("path newText oldText??"), terminal=_text("terminalId"))
_TOOL = _text("toolCallId name??") | _each(object, "rawInput? rawOutput?")
_KINDS = {"read", "search", "fetch", "edit", "move", "delete", "execute", "think", "switch_mode", "other"}
_PROGRESS = {"pending", "in_progress", "completed"}
_TOOL_DETAILS = {
    "kind?": _KINDS,
    "status?": _PROGRESS | {"failed"},
    "content?": [_OUTPUT],
    "locations?": [{"path": str, "line??": _COUNT}],
}
_TOOL_UPDATE = _TOOL | _text("title??") | {f"{key}?": kind for key, kind in _TOOL_DETAILS.items()}
_ENTRIES = {"entries": [{"content": str, "priority": {"low", "medium", "high"}, "status": _PROGRESS}]}
_PLAN = Tagged(
    "type", items=_text("planId") | _ENTRIES, file=_text("planId uri"), markdown=_text("planId content")
)
_PERMISSION = _text("optionId name") | {
    "kind": {"allow_once", "allow_always", "reject_once", "reject_always"}
}

# Sessions
_OPTION, _VALUES = _NAMED | _text("id category??"), [_NAMED | _text("value")]
_SELECT = {"currentValue": str, "options": (_VALUES, [_text("group name") | {"options": _VALUES}])}
_OPTIONS = [Tagged("type", select=_OPTION | _SELECT, boolean=_OPTION | {"currentValue": bool})]
_MODES = {"currentModeId": str, "availableModes": [_NAMED | _text("id")]}
_SETTINGS: _Fields = {"modes??": _MODES, "configOptions??": _OPTIONS}
_REMOTE = _text("name url") | {"headers": _PAIRS}
_STDIO = _text("name command") | {"args": [str], "env": _PAIRS}
_SERVERS = [(Tagged("type", http=_REMOTE, sse=_REMOTE, acp=_text("name serverId")), _STDIO)]
_FOLDERS: _Fields = {"cwd": str, "additionalDirectories?": [str]}
_NEW = _FOLDERS | _draft("systemPrompt") | {"mcpServers": _SERVERS}
_REOPEN = _SESSION | _FOLDERS | _draft("systemPrompt") | {"mcpServers?": _SERVERS}
_LISTED = _SESSION | _FOLDERS | _text("title?? updatedAt??") | _draft("archived")
_SET_OPTION = _text("sessionId configId value")
STOP_REASONS = {"end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled"}

# Updates
_CHUNK = _CONTENT | _text("messageId??")
_IDLE = Tagged(
    "stopReason", _text("stopReason??") | _draft("usage"), error={"error??": ERROR} | _draft("usage")
)
_STATE = Open(Tagged("state", _custom("state"), idle=_IDLE, **_each({}, "running requires_action unknown")))
_SUBAGENT = {"capabilities??": {"cancel??": {}}, "state??": _STATE, "additionalDirectories??": [str]}
_ROUTE = _text("senderSessionId?? senderMessageId?? recipientSessionId?? recipientMessageId??")
_UPDATE = Tagged(
    "sessionUpdate",
    **_each(_CHUNK, "user_message_chunk agent_message_chunk agent_thought_chunk"),
    tool_call=_TOOL | _text("title") | _TOOL_DETAILS,
    tool_call_update=_TOOL_UPDATE,
    plan=_ENTRIES,
    plan_update={"plan": _PLAN},
    plan_removed=_text("planId"),
    available_commands_update={"availableCommands": [_text("name description") | {"input??": _text("hint")}]},
    config_option_update={"configOptions": _OPTIONS},
    current_mode_update=_text("currentModeId"),
    session_info_update=_text("title?? updatedAt??"),
    usage_update=_each(_COUNT, "used size") | {"cost??": {"amount": float, "currency": str}},
    notice=_text("severity description??") | {"title": Bounded(str, "a string that is not empty", 1)},
    compaction_update=_text("compactionId status error??") | {"summary??": [_BLOCK]},
    compaction_summary_chunk=_text("compactionId") | _CONTENT,
    subagent_update=_SESSION | _TITLED | _text("cwd??") | _SUBAGENT,
    session_message=_text("messageId") | _ROUTE | {"content??": [_BLOCK]},
    session_message_chunk=_text("messageId") | _CONTENT,
)

# The handshake, logins and providers
_PROGRAM, _LOGIN = _text("name version title??"), _NAMED | _text("id")
_LOGINS = [(Tagged("type", terminal=_LOGIN | {"args?": [str], "env?": _STRINGS}), _LOGIN)]
_CLIENT = _draft("plan subagents") | {
    "fs?": _each(bool, "readTextFile? writeTextFile?"),
    "terminal?": bool,
    "auth?": {"terminal?": bool},
    "elicitation??": _each({}, "form?? url??"),
    "session??": _each(dict, "compaction?? notices??") | {"configOptions??": {"boolean??": {}}},
}
_AGENT = _draft("providers") | {
    "loadSession?": bool,
    "auth?": {"logout??": {}} | _draft("status"),
    "promptCapabilities?": _each(bool, "image? audio? embeddedContext?"),
    "mcpCapabilities?": _each(bool, "http? sse?") | _draft("acp"),
    "sessionCapabilities?": _each({}, "list?? resume?? close?? delete?? additionalDirectories??")
    | _draft("fork archive status title systemPrompt"),
}
_AUTH = {"state": str, "accounts?": [_text("label name?? email?? organization??") | {"active??": bool}]}
_PROVIDER = {"providerId": str, "supported": [str], "required": bool, "current??": _text("apiType baseUrl")}

# Elicitation
_ITEMS = [_text("const title description??")]
_MANY = (Tagged("type", _custom("type"), string={"enum": [str]}), {"anyOf": _ITEMS})
_STRING = {"format??": {"email", "uri", "date", "date-time"}, "enum??": [str], "oneOf??": _ITEMS}
_INPUT = Tagged(
    "type",
    _custom("type"),
    string=_TITLED | _STRING | _text("pattern?? default??") | _each(_COUNT, "minLength?? maxLength??"),
    number=_TITLED | _each(float, "minimum?? maximum?? default??"),
    integer=_TITLED | _each(int, "minimum?? maximum?? default??"),
    boolean=_TITLED | {"default??": bool},
    array=_TITLED | _each(_COUNT, "minItems?? maxItems??") | {"items": _MANY, "default??": [str]},
)
_FORM = _TITLED | {"type?": {"object"}, "properties?": Each(dict, _INPUT), "required??": [str]}
_ACCEPT = {"content??": Each(dict, (str, float, bool, [str]))}


def _scoped(fields: _Fields) -> tuple[_Fields, ...]:
    return tuple(_text("mode message") | fields | one for one in (_text("sessionId toolCallId??"), _REQUEST))


_TERMINAL, _EXIT = _text("sessionId terminalId"), {"exitCode??": _COUNT, "signal??": str}
_COMMAND = _text("sessionId command cwd??") | {"args?": [str], "env?": _PAIRS, "outputByteLimit??": _COUNT}
_MCP = _text("serverId requestId method") | {"params??": dict}

# By the side that serves it: a request's params and result, or a notification's params.
_METHODS: dict[Side, dict[str, tuple[object, ...]]] = {
    "agent": {
        "initialize": (
            {"protocolVersion": _VERSION, "clientCapabilities?": _CLIENT, "clientInfo??": _PROGRAM},
            {"protocolVersion": _VERSION, "agentCapabilities?": _AGENT, "agentInfo??": _PROGRAM}
            | {"authMethods?": _LOGINS},
        ),
        "authenticate": (_text("methodId"), {}),
        "auth/status": ({}, _AUTH),
        "logout": ({}, {}),
        "providers/list": ({}, {"providers": [_PROVIDER]}),
        "providers/set": (_text("providerId apiType baseUrl") | {"headers?": _STRINGS}, {}),
        "providers/disable": (_text("providerId"), {}),
        "session/new": (_NEW, _SESSION | _SETTINGS | _draft("models")),
        "session/load": (_SESSION | _NEW, _SETTINGS | _draft("models")),
        "session/resume": (_REOPEN, _SETTINGS | _draft("models")),
        "session/fork": (_REOPEN, _SESSION | _SETTINGS),
        "session/list": (
            _text("cwd?? cursor??") | _draft("archived"),
            {"sessions": [_LISTED], "nextCursor??": str},
        ),
        **_each((_SESSION, {}), "session/close session/delete session/archive session/unarchive"),
        "session/status": (_SESSION, _text("status")),
        "session/set_title": (_text("sessionId title"), _text("title")),
        "session/set_mode": (_text("sessionId modeId"), {}),
        "session/set_config_option": (
            (Tagged("type", boolean=_SET_OPTION | {"value": bool}), _SET_OPTION),
            {"configOptions": _OPTIONS},
        ),
        "session/prompt": (
            _SESSION | {"prompt": [_BLOCK]},
            {"stopReason": STOP_REASONS} | _draft("usage userMessageId"),
        ),
        "session/cancel": (_SESSION,),
        "mcp/message": (_MCP,),
        "$/cancel_request": (_REQUEST,),
    },
    "client": {
        "session/update": (_SESSION | {"update": _UPDATE},),
        "session/request_permission": (
            _SESSION | {"toolCall": _TOOL_UPDATE, "options": [_PERMISSION]},
            {"outcome": Tagged("outcome", cancelled=_custom("outcome"), selected=_text("optionId"))},
        ),
        "fs/read_text_file": (_text("sessionId path") | _each(_COUNT, "line?? limit??"), _text("content")),
        "fs/write_text_file": (_text("sessionId path content"), {}),
        "terminal/create": (_COMMAND, _text("terminalId")),
        "terminal/output": (_TERMINAL, {"output": str, "truncated": bool, "exitStatus??": _EXIT}),
        "terminal/wait_for_exit": (_TERMINAL, _EXIT),
        **_each((_TERMINAL, {}), "terminal/kill terminal/release"),
        "elicitation/create": (
            Open(
                Tagged(
                    "mode",
                    _scoped({}),
                    form=_scoped({"requestedSchema": _FORM}),
                    url=_scoped(_text("elicitationId url")),
                )
            ),
            Open(Tagged("action", _text("action"), accept=_ACCEPT)),
        ),
        "elicitation/complete": (_text("elicitationId"),),
        "auth/status_update": (_AUTH,),
        "mcp/message": (_MCP, ({"result": object}, {"error": Open(_ERROR)})),
        "$/cancel_request": (_REQUEST,),
    },
}


def type_of(side: Side, method: str, part: Part) -> Type | None:
    """The type of a message's params or result, if the spec has one. `side` is who serves the method."""
    return _types(side, method).get(part) if method in _METHODS[side] else None


@cache
def _types(side: Side, method: str) -> dict[str, Type]:
    types = list(map(parse, _METHODS[side][method]))
    return dict(zip(("Request", "Response") if types[1:] else ("Notification",), types, strict=True))


def error_in(expected: Type, value: object, place: str) -> str | None:
    """What is wrong with the value, which the message calls `place`."""
    found = expected.problem({} if value is None else value)  # the spec's own examples answer with null
    return found and f"{place}{''.join(found[0])}: {found[1]}"
