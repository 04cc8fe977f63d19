"""No division of an answer, into deltas or into bytes, changes it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.llm.exchanges import NAMES, asking, made
from tiercel.core import http
from tiercel.llm.client import send
from tiercel.llm.model import ScriptedModel
from tiercel.llm.protocols import PROTOCOLS
from tiercel.llm.reading import read

TEXT = st.text(st.sampled_from('a \n\r"\\é你🦅\u2028\x85\0:'), max_size=12)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT, lambda inner: st.lists(inner, max_size=2), max_leaves=3
)
ARGUMENTS = st.dictionaries(TEXT, VALUES, max_size=2)
REPLIES = st.fixed_dictionaries(
    {
        "text": TEXT,
        "reasoning": TEXT,
        "tool_calls": st.lists(
            st.fixed_dictionaries({"name": st.just("f"), "arguments": ARGUMENTS}), max_size=3
        ),
        "chunk_size": st.none() | st.integers(1, 5),
        "call_chunks": st.sampled_from(["pieces", "whole", "one-chunk", "interleaved"]),
    }
)


def meaning(answer):
    return answer.text, answer.reasoning, [call.arguments for call in answer.tool_calls]


def scripted(reply):
    return reply["text"], reply["reasoning"], [call["arguments"] for call in reply["tool_calls"]]


@pytest.fixture(scope="module")
def served():
    with ScriptedModel() as model, http.client(model.url) as client:
        yield model, client


@given(st.sampled_from(NAMES), REPLIES, st.integers(3, 50) | st.lists(st.integers(1, 3000), min_size=1))
def test_no_split_of_the_bytes_changes_the_result(served, name, reply, split):
    model, client = served
    model.reply(**reply, split_bytes=split)
    protocol = PROTOCOLS[name]
    reading = read(send(client, protocol, protocol.encode_request(asking(stream=True)), key="k", timeout=20))
    assert (meaning(reading.answer), reading.faults) == (scripted(reply), [])


@given(st.sampled_from(NAMES), REPLIES)
def test_streamed_equals_not_streamed(name, reply):
    whole, streamed = (read(made(name, stream=stream, **reply)).answer for stream in (False, True))
    assert meaning(whole) == meaning(streamed) == scripted(reply)
    assert (whole.stop, whole.usage) == (streamed.stop, streamed.usage)


def test_the_bytes_really_arrive_split(served):
    model, client = served
    model.reply("é", split_bytes=1)
    with client.stream("POST", "/v1/messages", json={"messages": [], "stream": True}) as response:
        assert b"\xc3" in list(response.iter_raw())
