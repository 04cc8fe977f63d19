"""The built-in cases, in the common form. Each is run in every protocol that can express it."""

from typing import Any

from msgspec import Struct

from tiercel.config.llm import Call, Reply, Tokens
from tiercel.llm.form import Image, Json, Message, Part, Request, Text, Tool, ToolCall, ToolResult
from tiercel.llm.protocol import Feature
from tiercel.parity.snapshot import Repair


class Recipe(Struct, frozen=True):
    """A case in no particular protocol."""

    name: str
    category: str
    request: Request
    reply: Reply
    repair: Repair | None = None
    stream: bool | None = None
    """None is both."""
    needs: frozenset[Feature] = frozenset()
    not_in: tuple[str, ...] = ()
    native: dict[str, Json] = {}
    """Further keys of the request, for each protocol."""
    first_reply: Reply | None = None


def _tool(name: str, description: str, *required: str, **properties: Json) -> Tool:
    needed = {"required": list(required)} if required else {}
    return Tool(name, description, {"type": "object", "properties": properties, **needed})


def _user(*parts: Part | str) -> Message:
    return Message("user", tuple(Text(part) if isinstance(part, str) else part for part in parts))


def _ask(*messages: Message | str, **fields: Any) -> Request:
    return Request(messages=tuple(_user(one) if isinstance(one, str) else one for one in messages), **fields)


def _calls(*calls: Call, **keys: Any) -> Reply:
    return Reply(tool_calls=calls, **keys)


_STRING = {"type": "string"}
_TOOLS = (
    _tool("get_order", "Find an order.", "id", id={"type": "integer"}),
    _tool("get_weather", "Tell the weather.", "city", city=_STRING),
    _tool("ping", "See whether the shop is up."),
)
_SAVE = _tool(
    "save",
    "Save a record.",
    "id",
    id={"type": "string", "description": "Its key."},
    created={"type": "integer", "minimum": 0},
    kind={"type": "string", "enum": ["note", "task"]},
    rows={"type": "array", "items": {"type": "object", "properties": {"timestamp": {"type": "number"}}}},
)
_ADD_A_FILE = _ask("Add a file.", tools=(_tool("apply_patch", "Change files.", "patch", patch=_STRING),))
_PATCH = "*** Begin Patch\n*** Add File: a.txt\n+hello\n*** End Patch"
_ORDER = Call("get_order", {"id": 42}, "call_order")
_WEATHER = Call("get_weather", {"city": "Zürich"}, "call_weather")
_RECORD = {
    "id": 'a "b"\n\\c 你好 🦅',
    "created": 0,
    "rows": [{"timestamp": 1.0000001, "on": True, "x": None}],
}
_PNG = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="  # noqa: E501
_FIND = _ask("Find order 42, and tell me the weather in Zürich.", tools=_TOOLS)
_HELLO = _ask("Say hello.")
_OK = Reply("All right.")
_SCRIPTS = "Grüße, привет, 你好, مرحبا, 🦅👩‍👩‍👧."
_SYSTEM = Message("system", (Text("Answer as a librarian would."),))
_SECOND_SYSTEM = Message("system", (Text("Never use a comma."),))
_CALLED = Message("assistant", (Text("Let me look."), ToolCall("call_a", "get_order", {"id": 42})))
_CALLED_TWICE = Message(
    "assistant", (ToolCall("call_a", "get_order", {"id": 42}), ToolCall("call_b", "get_order", {"id": 43}))
)
_THINKING: dict[str, Json] = {
    "anthropic-messages": {"thinking": {"type": "enabled", "budget_tokens": 1024}},
    "openai-responses": {"include": ["reasoning.encrypted_content"], "store": False},
}
_FUNCTION_TAG = "<function=get_weather>\n<parameter=city>\nZürich\n</parameter>\n</function>"
_TAGGED = '<tool_call>\n{"name": "get_order", "arguments": {"id": 42}}\n</tool_call>'


def _after(called: Message, *results: Part | str) -> Request:
    return _ask("Find my orders.", called, _user(*results), tools=_TOOLS)


def _result(text: str, call_id: str = "call_a", *more: Part, is_error: bool = False) -> ToolResult:
    return ToolResult(call_id, (Text(text), *more), is_error)


def _request_case(name: str, category: str, request: Request, **keys: Any) -> Recipe:
    """A case that tests only the request, so that streaming would add nothing."""
    return Recipe(name, category, request, _OK, stream=False, **keys)


def _chunking(name: str, *calls: Call, **keys: Any) -> Recipe:
    return Recipe(name, "normalising", _FIND, _calls(*calls, **keys), stream=True)


def _choosing(name: str, reply: Reply, **fields: Any) -> Recipe:
    return Recipe(name, "parameters", _ask("Find order 42.", tools=_TOOLS, **fields), reply, stream=False)


def _written_call(name: str, request: Request, reply: Reply, call: Call, text: str = "") -> Recipe:
    """A case in which the provider writes a call as text."""
    return Recipe(name, "harvesting", request, reply, Repair((call,), text))


def _bad_call(name: str, category: str, call: Call, *repaired: Call, **keys: Any) -> Recipe:
    """A case in which the provider makes a call that needs repair."""
    return Recipe(name, category, _FIND, _calls(call), Repair(repaired), **keys)


CORPUS = (
    Recipe("text", "text", _HELLO, Reply("Hello there, and welcome.")),
    Recipe("other-scripts", "text", _ask(_SCRIPTS), Reply(_SCRIPTS, chunk_size=1)),
    Recipe("split-bytes", "text", _HELLO, Reply(_SCRIPTS, split_bytes=7)),
    Recipe("white-space", "text", _HELLO, Reply('\n a\n\ndata: [DONE]\r\n\t"b" \\ \u2028 ', chunk_size=1)),
    Recipe(
        "long-text", "text", _ask("Count. " * 500), Reply(" ".join(map(str, range(2000))), chunk_size=200)
    ),
    Recipe(
        "turns",
        "text",
        _ask("Who wrote it?", Message("assistant", (Text("Nobody knows."),)), "Why not?"),
        _OK,
    ),
    _request_case("text-parts", "text", _ask(_user("Here is the first part.", "And the second."))),
    Recipe("system", "parameters", _ask(_SYSTEM, "Say hello."), _OK),
    _request_case("two-systems", "parameters", _ask(_SYSTEM, _SECOND_SYSTEM, "Say hello.")),
    Recipe("sampling", "parameters", _ask("Say hello.", max_tokens=77, temperature=0.25, top_p=0.5), _OK),
    _request_case("zero-temperature", "parameters", _ask("Say hello.", temperature=0)),
    Recipe(
        "stop-sequences",
        "parameters",
        _ask("Say hello.", stop=("END", "###")),
        Reply("Hello.", stop="stop_sequence"),
        needs=frozenset({"stop-sequences"}),
    ),
    _choosing("tool-choice-required", _calls(_ORDER), tool_choice="required"),
    _choosing("tool-choice-tool", _calls(_ORDER), tool_choice="tool:get_order"),
    _choosing("tool-choice-none", _OK, tool_choice="none"),
    _choosing("one-call-at-most", _calls(_ORDER), parallel_tool_calls=False),
    Recipe("inline-image", "images", _ask(_user("What is this?", Image(_PNG))), _OK),
    _request_case(
        "image-in-result",
        "images",
        _after(_CALLED, _result("Here is its label.", "call_a", Image(_PNG))),
        not_in=("openai-chat",),
    ),
    Recipe("tool-call", "tools", _FIND, _calls(_ORDER)),
    Recipe("two-calls", "tools", _FIND, _calls(_ORDER, _WEATHER)),
    Recipe("text-and-call", "tools", _FIND, _calls(_ORDER, text="Let me look.")),
    Recipe("no-arguments", "tools", _FIND, _calls(Call("ping", {}, "call_ping"))),
    Recipe(
        "rich-arguments", "tools", _ask("Save it.", tools=(_SAVE,)), _calls(Call("save", _RECORD, "call_s"))
    ),
    Recipe("tool-result", "tools", _after(_CALLED, _result('{"id": 42, "created": 1}')), _OK),
    _request_case(
        "results-out-of-order",
        "tools",
        _after(_CALLED_TWICE, _result("It is lost.", "call_b"), _result("It has shipped."), "Be brief."),
    ),
    _request_case(
        "failed-tool",
        "tools",
        _after(_CALLED, _result("The disk is full.", is_error=True)),
        needs=frozenset({"error-flag"}),
    ),
    Recipe("round-trip", "tools", _FIND, _OK, first_reply=_calls(_ORDER, _WEATHER)),
    Recipe(
        "reasoning",
        "reasoning",
        _HELLO,
        Reply("Hello.", reasoning="Keep it short.", signature="c2VhbDE="),
        native=_THINKING,
    ),
    Recipe(
        "reasoning-round-trip",
        "reasoning",
        _FIND,
        _OK,
        native=_THINKING,
        first_reply=_calls(_ORDER, reasoning="The order comes first.", signature="c2VhbDI="),
    ),
    Recipe("out-of-tokens", "endings", _HELLO, Reply("Hello th", stop="length")),
    Recipe("content-filter", "endings", _HELLO, Reply("I would rather", stop="content_filter")),
    Recipe(
        "cached-tokens", "endings", _HELLO, Reply("Hello.", usage=Tokens(input=1200, output=9, cached=1024))
    ),
    Recipe("cut", "errors", _HELLO, Reply("Hello there, and welcome.", cut_after=2, cut_cleanly=True)),
    Recipe("dropped", "errors", _HELLO, Reply("Hello there, and welcome.", cut_after=2, pause="20ms")),
    Recipe("cut-call", "errors", _FIND, _calls(_WEATHER, cut_after=2, cut_cleanly=True), stream=True),
    Recipe("late-error", "errors", _HELLO, Reply("Hello there.", status=500, cut_after=1), stream=True),
    *(Recipe(f"status-{status}", "errors", _HELLO, Reply(status=status)) for status in (400, 429, 500)),
    _chunking("whole-call", _ORDER, call_chunks="whole"),
    _chunking("calls-in-one-chunk", _ORDER, _WEATHER, call_chunks="one-chunk"),
    _chunking("interleaved-calls", _ORDER, _WEATHER, call_chunks="interleaved"),
    _chunking("tiny-pieces", _WEATHER, chunk_size=1),
    _bad_call(
        "object-arguments",
        "normalising",
        Call("get_order", {"id": 42}, "call_x", as_object=True),
        _ORDER,
        stream=False,
    ),
    _bad_call("blank-arguments", "normalising", Call("ping", "", "call_x"), Call("ping")),
    _bad_call("no-call-id", "normalising", Call("get_order", {"id": 42}, ""), _ORDER),
    _written_call("tagged-call", _FIND, Reply(f"Let me look.\n{_TAGGED}"), _ORDER, "Let me look."),
    _written_call("function-tag", _FIND, Reply(_FUNCTION_TAG, chunk_size=5), _WEATHER),
    _written_call("patch-block", _ADD_A_FILE, Reply(_PATCH), Call("apply_patch", {"patch": _PATCH})),
    Recipe("talk-of-tags", "harvesting", _FIND, Reply("Some models write a `<tool_call>` tag. I do not.")),
    Recipe("stop-despite-call", "governance", _FIND, _calls(_ORDER, stop="end"), Repair((_ORDER,))),
    Recipe("stop-without-call", "governance", _FIND, Reply("Done.", stop="tool_calls"), Repair((), "Done.")),
    _bad_call("trailing-comma", "governance", Call("get_order", '{"id": 42,}', "call_x"), _ORDER),
    _bad_call(
        "fenced-arguments", "governance", Call("get_order", '```json\n{"id": 42}\n```', "call_x"), _ORDER
    ),
    _bad_call("undeclared-tool", "governance", Call("drop_orders", {"all": True}, "call_x")),
    _bad_call("missing-argument", "governance", Call("get_order", {"size": 1}, "call_x")),
)
