"""Each invariant of a single exchange is broken here; and what real providers do is accepted."""

import json

import pytest
from msgspec import structs

from tests.llm.exchanges import (
    CALL,
    CHAT,
    MESSAGES,
    NAMES,
    RESPONSES,
    asking,
    chat_stream,
    edited,
    events,
    faults,
    made,
    swapped,
    with_events,
    with_text,
    without,
)
from tiercel.llm.exchange import Exchange
from tiercel.llm.form import Message, ToolCall, ToolResult
from tiercel.llm.reading import read

TWO_CALLS = [CALL, {"name": "get_order", "arguments": {"id": 43}}]
CACHED = {"input": 100, "cached": 80, "output": 5}


def talking(name):
    return made(name, stream=True, text="one two three")


def calling(name, **reply):
    return made(name, stream=True, tool_calls=TWO_CALLS, chunk_size=4, **reply)


def answered(call_id, **fields):
    call = Message("assistant", (ToolCall("a", "get_order", {"id": 1}),))
    return asking(messages=(call, Message("user", (ToolResult(call_id, ()),))), **fields)


def delta(index, call_id, name, arguments):
    call = {"index": index, "id": call_id, "function": {"name": name, "arguments": arguments}}
    return {"tool_calls": [call]}


def signed():
    return made(
        MESSAGES, stream=True, request=asking(model="claude-x"), reasoning="Hm.", signature="s", text="a"
    )


BROKEN = {
    **{f"lost piece {n}": (without(calling(n), '"2}"'), "tool-arguments", "id") for n in NAMES},
    **{f"orphan {n}": (made(n, request=answered("b"), text="a"), "call-id", 'the call "b"') for n in NAMES},
    **{
        f"cut {n}": (with_events(talking(n), events(talking(n))[:-3]), "cut-stream", "breaks off")
        for n in NAMES
    },
    **{f"twins {n}": (made(n, tool_calls=[CALL | {"id": "x"}] * 2), "call-id", '"x"') for n in NAMES},
    **{
        f"emptied {n}": (made(n, tool_calls=[{"name": "get_order"}]), "tool-arguments", '["id"]')
        for n in NAMES
    },
    **{f"garbled {n}": (made(n, stream=True, text="caf\ufffd\ufffd"), "text", "U+FFFD") for n in NAMES},
    "glued arguments": (
        made(CHAT, tool_calls=[CALL | {"arguments": '{"id": 1}{"id": 2}'}]),
        "tool-arguments",
        '{"id": 1}{"id": 2}',
    ),
    "object arguments": (
        made(CHAT, tool_calls=[CALL | {"as_object": True}]),
        "tool-arguments",
        "JSON string",
    ),
    "string input": (
        made(MESSAGES, tool_calls=[CALL | {"arguments": "{}"}]),
        "tool-arguments",
        "not an object",
    ),
    "lost text": (without(talking(RESPONSES), '" two"'), "text", '"one three"'),
    "other final text": (edited(talking(RESPONSES), "response.completed", "two", "2"), "text", "one 2 three"),
    "other final arguments": (
        edited(calling(RESPONSES), "response.completed", "42", "24"),
        "tool-arguments",
        "24",
    ),
    "other final call": (
        edited(calling(RESPONSES), "response.completed", "call_1_2", "x"),
        "tool-call",
        '"x"',
    ),
    "two ids, one index": (chat_stream(delta(0, "a", "f", "{}"), delta(0, "b", "f", "{}")), "call-id", '"b"'),
    "one id, two indexes": (chat_stream(delta(0, "a", "f", "{"), delta(1, "a", "", "}")), "call-id", '"a"'),
    "nameless": (chat_stream(delta(0, "a", "", "{}")), "tool-call", "no name"),
    "chunk ids": (edited(talking(CHAT), " two", "scripted-1", "other"), "stream-id", '"other"'),
    "response ids": (
        edited(talking(RESPONSES), "response.created", "scripted-1", "other"),
        "stream-id",
        "other",
    ),
    "unopened block": (without(talking(MESSAGES), "content_block_start"), "stream-delta", '"one"'),
    "unclosed block": (without(talking(MESSAGES), "content_block_stop"), "stream-balance", "never closed"),
    "delta of another type": (
        swapped(talking(MESSAGES), '"text_delta", "text"', '"thinking_delta", "thinking"', 1),
        "stream-delta",
        "a text block",
    ),
    "unnamed event": (swapped(talking(MESSAGES), "event: content_block_delta\n", ""), "malformed", "name"),
    "unadded item": (without(talking(RESPONSES), "output_item.added"), "stream-delta", "not open"),
    "unadded part": (without(talking(RESPONSES), "content_part.added"), "stream-delta", "not open"),
    "undone item": (without(talking(RESPONSES), "output_item.done"), "stream-balance", "never done"),
    "another item": (
        edited(talking(RESPONSES), '" two"', '"item_id": "', '"item_id": "x'),
        "stream-delta",
        "names",
    ),
    "call, but stop": (made(CHAT, tool_calls=[CALL], stop="end"), "stop-reason", "get_order"),
    "call, but end_turn": (calling(MESSAGES, stop="end"), "stop-reason", "end_turn"),
    "no call, but tool_use": (made(MESSAGES, text="a", stop="tool_calls"), "stop-reason", "no tool call"),
    "foreign stop": (swapped(talking(MESSAGES), "end_turn", "stop"), "stop-reason", "another protocol"),
    "complete, but cut short": (
        swapped(made(RESPONSES, text="a", stop="length"), '"incomplete"', '"completed"'),
        "stop-reason",
        "length",
    ),
    "clean end of a cut": (without(talking(CHAT), '"stop"'), "cut-stream", "[DONE]"),
    "clean stop of a cut": (without(talking(MESSAGES), "message_delta"), "cut-stream", "no stop reason"),
    "unsigned": (without(signed(), "signature_delta"), "opaque-reasoning", '"Hm."'),
    "cached twice": (swapped(made(CHAT, usage=CACHED), "105", "185"), "usage", "counted twice"),
    "cached left out": (swapped(made(RESPONSES, usage=CACHED), "100", "20"), "usage", "80 tokens are cached"),
    "html error": (Exchange(CHAT, {"messages": []}, 502, "<html>"), "malformed", "<html>"),
    "mute error": (Exchange(CHAT, {"messages": []}, 500, "{}"), "malformed", "no message"),
    "error as success": (structs.replace(made(MESSAGES, status=500), status=200), "hidden-error", "200"),
    "wrong protocol": (structs.replace(made(CHAT, text="a"), protocol=MESSAGES), "malformed", "content"),
    "not streamed": (with_text(talking(CHAT), made(CHAT, text="a").response_text), "streaming", "gets none"),
    "broken event": (edited(talking(CHAT), " two", "}]}", ""), "malformed", "not JSON"),
}
SOUND = {
    **{
        f"{n} {s}": made(n, stream=s, text="a", reasoning="b", tool_calls=TWO_CALLS)
        for n in NAMES
        for s in (False, True)
    },
    **{f"error {n}": made(n, request=answered("b"), status=400) for n in NAMES},
    **{f"late error {n}": made(n, stream=True, text="a b", status=500, cut_after=1) for n in NAMES},
    **{
        f"out of tokens {n}": made(n, stream=True, stop="length", tool_calls=[CALL | {"arguments": '{"id'}])
        for n in NAMES
    },
    **{f"crlf {n}": swapped(talking(n), "\n", "\r\n") for n in NAMES},
    **{f"comments {n}": swapped(talking(n), "\n\n", "\n\n: waiting\n\n") for n in NAMES},
    **{f"no space {n}": swapped(talking(n), "data: ", "data:") for n in NAMES},
    **{f"no last line {n}": with_text(talking(n), talking(n).response_text.rstrip()) for n in NAMES},
    "forced call": made(CHAT, request=asking(tool_choice="tool:get_order"), tool_calls=[CALL], stop="end"),
    "stored history": made(RESPONSES, request=answered("b", extra={"previous_response_id": "r"}), text="a"),
    "no done": chat_stream({"content": "a"}, finish="stop", done=False),
    "no index": chat_stream(
        delta(None, "a", "f", "{}"), delta(None, "b", "f", "{"), delta(None, "", "", "}")
    ),
    "repeated name": chat_stream(delta(0, "a", "f", "{"), delta(0, "a", "f", "}")),
    "whole call": without(
        made(RESPONSES, stream=True, tool_calls=[CALL], call_chunks="whole"), "arguments.delta"
    ),
    "signed": signed(),
    "detail": Exchange(CHAT, {"messages": []}, 422, '{"detail": [{"msg": "no"}]}'),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_exchange_fails_for_the_right_reason(name):
    exchange, cause, fact = BROKEN[name]
    found = faults(exchange)
    assert any(fault.cause == cause and fact in fault.message for fault in found), found


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_exchange_passes(name):
    assert faults(SOUND[name]) == []


def test_the_halves_of_a_surrogate_pair_meet_again():
    assert read(chat_stream({"content": "\ud83e"}, {"content": "\udd85"}, finish="stop")).answer.text == "🦅"


def test_parts_in_deltas_are_read():
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    answer = read(
        chat_stream({"content": ""}, {"content": [thought]}, {"content": "Yes."}, finish="stop")
    ).answer
    assert (answer.reasoning, answer.text) == ("Hm.", "Yes.")


def test_a_long_integer_is_kept():
    exchange = made(CHAT, tool_calls=[{"name": "f", "arguments": {"n": 10**30 + 1}}])
    assert read(exchange).answer.tool_calls[0].arguments == {"n": 10**30 + 1}


def mutations(value):
    """The value with each of its nodes in turn replaced by things of other types."""
    yield from (None, 1, "x", [], [1], {}, [{}], {"a": []})
    for key in range(len(value)) if type(value) is list else value if type(value) is dict else ():
        for changed in mutations(value[key]):
            copy = value.copy()
            copy[key] = changed
            yield copy


@pytest.mark.parametrize("name", NAMES)
def test_no_shape_of_body_or_event_raises(name):
    reply = {"text": "a", "reasoning": "b", "signature": "s", "tool_calls": [CALL], "call_chunks": "whole"}
    whole, streamed = (
        made(name, stream=s, request=answered("a", tool_choice="auto"), **reply) for s in (False, True)
    )
    broken = [
        structs.replace(whole, response_text=json.dumps(one))
        for one in mutations(json.loads(whole.response_text))
    ]
    broken += [structs.replace(whole, request=one) for one in mutations(whole.request) if type(one) is dict]
    frames = events(streamed)
    for at, frame in enumerate(frames):
        head, _, data = frame.partition("data: ")
        for one in mutations(json.loads(data)) if data != "[DONE]" else ():
            text = "\n\n".join([*frames[:at], f"{head}data: {json.dumps(one)}", *frames[at + 1 :], ""])
            broken.append(structs.replace(streamed, response_text=text))
    assert sum(bool(faults(exchange)) for exchange in broken) > len(broken) / 5
