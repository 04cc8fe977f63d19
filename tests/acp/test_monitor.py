"""The rules that monitor traffic, without a process."""

import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiercel.acp import framing, rules
from tiercel.acp.framing import Framer
from tiercel.acp.monitor import Monitor
from tiercel.acp.traffic import Findings, Message

REPLY = b'{"jsonrpc":"2.0","id":1,"result":{"text":"\xe4\xbd\xa0"}}'


def frame(*chunks):
    framer = Framer(findings := Findings())
    messages = [message for chunk in (*chunks, b"") for message in framer.feed(chunk, 0)]
    return [message.body["id"] for message in messages if message.body], set(findings.broken)


@given(st.lists(st.integers(1, 2 * len(REPLY) + 2), unique=True))
def test_reads_may_end_anywhere(cuts):
    data, ends = REPLY + b"\r\n" + REPLY + b"\n", [0, *sorted(cuts), None]
    assert frame(*(data[start:end] for start, end in pairwise(ends))) == ([1, 1], set())


@pytest.mark.parametrize(
    ("data", "ids", "broken"),
    [
        (b"\x1b]0;title\x07" + REPLY, [1], {rules.CLEAN_STDOUT}),
        (b"\xef\xbb\xbf" + REPLY, [1], {rules.CLEAN_STDOUT}),
        (b'{"level":"info","error":"none"}\n' + REPLY, [1], {rules.CLEAN_STDOUT}),
        (b"\n" + REPLY, [1], {rules.CLEAN_STDOUT}),
        (b"[" * 100_000, [], {rules.CLEAN_STDOUT}),
        (REPLY.replace(b'"\xe4\xbd\xa0"', b"NaN"), [1], {rules.CLEAN_STDOUT}),
        (REPLY.replace(b"\xa0", b""), [1], {rules.UTF8}),
        (REPLY + REPLY, [1, 1], {rules.CLEAN_STDOUT, rules.ONE_LINE}),
        (REPLY.replace(b"\xe4", b"a\nb\xe4"), [1], {rules.CLEAN_STDOUT, rules.ONE_LINE}),
    ],
    ids=range(9),
)
def test_a_bad_line_is_reported_and_its_message_is_not_lost(data, ids, broken):
    assert frame(data + b"\n") == (ids, broken)


def test_an_endless_line_is_given_up(monkeypatch):
    monkeypatch.setattr(framing, "LONGEST_LINE", 100)
    assert rules.ONE_LINE in frame(b"x" * 101)[1]


def test_a_message_over_many_lines_is_joined_in_linear_time(monkeypatch):
    read, parse = [], framing._messages_in
    monkeypatch.setattr(framing, "_messages_in", lambda text: read.append(len(text)) or parse(text))
    data = b'{"jsonrpc":"2.0","id":1,"result":[{}\n' + b' ,{"a":1}\n' * 1900 + b"]\n}\n"
    assert frame(data)[0] == [1]
    assert sum(read) < 5 * len(data)


def monitor(*bodies):
    """Those with a "sent" key are the client's."""
    watcher = Monitor(findings := Findings())
    for body in bodies:
        body = {"jsonrpc": "2.0", **body}
        sent = body.pop("sent", False)
        message = Message("client" if sent else "agent", 0, json.dumps(body).encode(), body)
        (watcher.sent if sent else watcher.received)(message)
    return [f"{finding.rule.id}: {finding.text}" for finding in findings.all()]


def request(id, method, **params):
    return {"sent": True, "id": id, "method": method, "params": params}


def update(kind, **fields):
    return {
        "method": "session/update",
        "params": {"sessionId": "s", "update": {"sessionUpdate": kind, **fields}},
    }


PROMPT = request(1, "session/prompt", sessionId="s")
TEXT = {"type": "text", "text": "a"}


def test_what_the_spec_allows_is_not_reported():
    assert not monitor(
        request(0, "session/load", sessionId="s"),
        update("tool_call", toolCallId="a", title="Replayed", status="completed"),
        {"id": 0, "result": None},
        PROMPT,
        update("agent_message_chunk", content={**TEXT, "text": "\ud83d", "_meta": {"mine": {"x": 1}}}),
        update("tool_call", toolCallId="b", title="", rawInput={"any": {"path": "here"}}),
        update("tool_call", toolCallId="b", title="Again, with more known", locations=[{"path": "C:\\a"}]),
        {"id": 1, "method": "_mine/ask", "params": []},
        {"method": "$/cancel_request", "params": {"requestId": 1}},
        {"id": 1, "result": {"stopReason": "cancelled", "usage": {"a draft": "may change"}}},
        update("usage_update", used=1, size=2),
        request(2, "session/new"),
        {"id": 2, "result": {"sessionId": "t", "models": {}}},
    )


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (
            update("agent_message_chunk", content={"type": "text"}),
            'params.update.content: "text" is a required',
        ),
        (update("chat", content=TEXT), "params.update.sessionUpdate: expected one of"),
        (
            update("plan", entries=[{"content": "", "priority": "high", "status": "done"}]),
            'entries[0].status: expected one of completed, in_progress, pending, got "done"',
        ),
        (update("agent_message_chunk", content={**TEXT, "uri": ""}), "has no params.update.content.uri"),
        (update("tool_call", toolCallId="", title="", locations=[{"path": "/", "x": 1}]), "locations[].x"),
        ({**update("plan", entries=[]), "id": 5}, "must be sent as a notification"),
        ({**update("plan", entries=[]), "jsonrpc": "1.0"}, "ACP-TRANSPORT-001"),
        ({"id": True, "result": {"stopReason": "end_turn"}}, "an id that no request had"),
        ({"id": "1", "result": {"stopReason": "end_turn"}}, "an id that no request had"),
        ({"id": 1, "error": {"code": "-1", "message": ""}}, "lacks an integer code"),
        (update("chat", content={**TEXT, "text": "\ud83d"}), "params.update.sessionUpdate: expected one of"),
        ({"id": [], "method": "_mine"}, "not a string or a number"),
        ({"id": 1}, "neither a result nor an error"),
    ],
)
def test_a_finding_names_the_place(body, said):
    (finding,) = monitor(PROMPT, body)
    assert said in finding


def test_a_null_id_is_right_only_for_a_line_that_may_have_been_too_long_to_read():
    refusal = {"id": None, "error": {"code": -32700, "message": "Parse error"}}
    assert not monitor(request(1, "session/prompt", text="a" * 70_000), refusal)
    assert "ACP-JSONRPC-001" in monitor(PROMPT, refusal)[0]


KEYS = [
    "sessionId",
    "update",
    "sessionUpdate",
    "toolCallId",
    "locations",
    "path",
    "content",
    "configOptions",
    "stopReason",
    "type",
    "mode",
]
WORDS = ["s", "tool_call", "tool_call_update", "config_option_update", "cancelled", "diff"]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=8,
)


@given(JSON, JSON, st.sampled_from(["session/update", "fs/read_text_file", "elicitation/create"]))
def test_nothing_that_an_agent_sends_breaks_the_monitor(id, value, method):
    findings = monitor(PROMPT, {"method": method, "params": value}, {"id": id, "result": value})
    assert any(finding.startswith("ACP-SCHEMA-001") for finding in findings)
