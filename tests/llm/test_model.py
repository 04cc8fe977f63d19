import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.llm.exchanges import CALL, CHAT, MESSAGES, NAMES, asking, faults, made, saved
from tiercel import eventually
from tiercel.core.errors import Unproven, UsageError
from tiercel.llm.client import send
from tiercel.llm.form import Message, Text, ToolCall, ToolResult
from tiercel.llm.model import ScriptedModel
from tiercel.llm.protocols import PROTOCOLS
from tiercel.llm.reading import read


@pytest.fixture
def ask(client):
    def sent(text="Hi", name=CHAT, **fields):
        protocol = PROTOCOLS[name]
        return read(
            send(client, protocol, protocol.encode_request(asking(text, **fields)), key="k", timeout=20)
        )

    return sent


def test_replies_come_in_order_and_then_a_request_fails(model, ask):
    model.reply("one").reply("two", times=2)
    assert [ask(name=name).answer.text for name in NAMES] == ["one", "two", "two"]
    refused = ask("And now?")
    assert refused.exchange.status == 400
    assert "used up" in refused.answer.error.message
    assert ["And now?" in one.problem for one in model.unmatched] == [True]
    assert [one.protocol for one in model.requests] == [*NAMES, CHAT]


@pytest.mark.parametrize(
    ("when", "fitting"),
    [
        ("weather", {"text": "the weather?"}),
        ({"matches": r"\d+"}, {"text": "order 7"}),
        ({"model": "big"}, {"model": "big"}),
        ({"protocol": MESSAGES}, {"name": MESSAGES}),
        ({"tools": False}, {"tools": ()}),
        ({"system": "title"}, {"messages": (Message("system", (Text("Write a title."),)),)}),
        ({"tool_result": True}, {"messages": (Message("user", (ToolResult("a", ()),)),)}),
        (lambda request: request.temperature == 0, {"temperature": 0}),
    ],
)
def test_a_matching_reply_does_not_use_up_the_script(model, ask, when, fitting):
    model.reply("in order").reply("matched", when=when, repeat=True)
    assert [ask(**fitting).answer.text, ask().answer.text] == ["matched", "in order"]
    assert "wait for" in ask().answer.error.message


def test_only_the_latest_turn_is_matched(model, ask):
    model.reply("again", when="weather")
    turns = [("user", "weather"), ("assistant", "sunny"), ("user", "thanks")]
    assert ask(messages=tuple(Message(role, (Text(text),)) for role, text in turns)).answer.error
    assert [reply.text for reply in model.unused] == ["again"]


def test_a_function_makes_replies(model, ask):
    model.reply("scripted")
    model.respond(lambda request: {"tool_calls": [CALL]} if request.prompt == "call" else None)
    model.respond(lambda request: 1 / 0 if request.prompt == "fail" else None)
    assert ask("call").answer.tool_calls == [ToolCall("call_1_1", "get_order", {"id": 42})]
    assert "ZeroDivisionError" in ask("fail").answer.error.message
    assert ask().answer.text == "scripted"


def test_recordings_are_matched_across_protocols(model, ask, tmp_path):
    for word in ("one", "two"):
        saved(tmp_path / f"{word}.json", made(MESSAGES, request=asking(word), text=word.upper()))
    model.load(tmp_path, match_recordings=True)
    assert [ask(word, stream=True).answer.text for word in ("two", "one", "two")] == ["TWO", "ONE", "TWO"]
    assert ask("three").answer.error


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("cleanly", [False, True])
def test_a_cut(model, ask, name, cleanly):
    model.reply("one two three", cut_after=2, cut_cleanly=cleanly, times=2)
    reading = ask(name=name, stream=True)
    assert (reading.answer.text, bool(reading.exchange.broken)) == ("one two", not cleanly)
    assert {fault.cause for fault in faults(reading.exchange)} == {"cut-stream"}
    assert faults(ask(name=name).exchange)


def test_several_calls_in_one_chunk(model, ask):
    model.reply(tool_calls=[CALL, CALL], call_chunks="one-chunk")
    lines = ask(stream=True).exchange.response_text.split("\n")
    assert [line.count("get_order") for line in lines if "get_order" in line] == [2]


@pytest.mark.parametrize("stream", [False, True])
def test_a_stall_lasts_until_it_is_released(model, ask, stream):
    model.reply("one two", stall_after=1).reply("meanwhile")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(ask, stream=stream)
        stalled = model.wait_for_stall(timeout=20)
        assert ask().answer.text == "meanwhile"
        assert not waiting.done()
        assert read(stalled.exchange).answer.text == ("one" if stream else "")
        model.release()
        assert waiting.result().answer.text == "one two"
    assert not stalled.hung_up


def test_a_stall_can_end_by_itself(model, ask):
    model.reply("one two", stall_for="30ms", pause="1ms")
    assert ask(stream=True).answer.text == "one two"


def test_a_hang_up_is_noticed(model, client):
    model.reply("one two", stall_after=1)
    with client.stream("POST", "/v1/responses", json={"input": "Hi", "stream": True}):
        model.wait_for_stall(timeout=20)
        with pytest.raises(AssertionError, match=r"did not see a client hang up[\s\S]*stalled"):
            model.wait_for_hang_up(timeout=0.05)
    assert model.wait_for_hang_up(timeout=20).request.prompt == "Hi"


def test_closing_ends_a_stall_and_frees_the_port(model, ask):
    model.reply("a", stall_after=0)
    with pytest.raises(Unproven, match=f"cannot listen on port {model.port}"):
        ScriptedModel(port=model.port)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(ask)
        stalled = model.wait_for_stall(timeout=20)
        model.close()
        assert waiting.result().exchange.broken
    eventually(lambda: stalled.finished)
    assert not stalled.hung_up
    ScriptedModel(port=model.port).close()


def test_what_is_no_request_for_a_reply(model, client):
    model.reply("a")
    assert [client.get(path).status_code for path in ("/health", "/v1/models")] == [200, 200]
    assert model.requests == []
    assert client.post("/v1/embeddings", json={}).status_code == 404
    assert client.post("/v1/messages", content=b"{").status_code == 400
    assert client.post("/v1/messages", json={"messages": 3}).status_code == 400
    assert client.post("/v1/messages", content=b"[" * 100_000).status_code == 400
    assert len(model.unmatched) == 4
    assert "/v1/embeddings" in model.unmatched[0].problem


def test_chunked_requests_prefixes_and_headers(model, client):
    model.reply(status=429, headers={"retry-after": "2"})
    body = json.dumps({"messages": []}).encode()
    response = client.post(
        "/api/v1/messages?beta=true", content=iter([body[:5], body[5:]]), headers={"X-A": "b"}
    )
    assert (response.status_code, response.headers["retry-after"]) == (429, "2")
    assert model.wait_for_request().headers["x-a"] == "b"


def test_too_large_a_request_is_refused_unread(model):
    with socket.create_connection(("127.0.0.1", model.port), timeout=20) as connection:
        connection.sendall(b"POST /v1/messages HTTP/1.1\r\ncontent-length: 99999999999\r\n\r\n")
        assert b"limit of 64 MiB" in connection.makefile("rb").read()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"tool_call": []}, 'Did you mean "tool_calls"'),
        ({"stop": "lenght"}, 'Did you mean "length"'),
        ({"pause": "soon"}, "not a duration"),
        ({"when": {"matches": "("}}, "not a regular expression"),
        ({"when": {"protocol": "openai-chats"}}, 'Did you mean "openai-chat"'),
        ({"recording": "absent.json"}, "cannot be read"),
    ],
)
def test_a_mistake_in_a_reply_is_named(model, keys, message):
    with pytest.raises(UsageError, match=message):
        model.reply(**keys)
