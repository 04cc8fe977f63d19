"""Server-sent events, against the standard's rules and against the OpenAI SDK's decoder."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai._streaming import SSEDecoder

from tests.llm.exchanges import (
    CALL,
    CHAT,
    MESSAGES,
    NAMES,
    events,
    faults,
    made,
    swapped,
    with_events,
    with_text,
)
from tiercel.llm.reading import read
from tiercel.llm.sse import events_in

LINES = [
    "",
    "",
    "data: a",
    "data:b",
    "data:  c ",
    "data",
    "data:",
    "event: e",
    "event:f ",
    "event",
    ": x",
    "y",
]


@given(st.lists(st.tuples(st.sampled_from(LINES), st.sampled_from(["\n", "\r\n", "\r"]))))
def test_the_sdk_finds_the_same_events(lines):
    text = "".join(line + end for line, end in lines)
    theirs = [(one.event or "", one.data) for one in SSEDecoder().iter_bytes(iter([text.encode()]))]
    ours = [(name, data) for name, data, ended in events_in(text) if ended]
    # Against the standard, it also dispatches a name that has no data.
    assert [one for one in ours if one[1] or not one[0]] == [one for one in theirs if one[1] or not one[0]]


@pytest.mark.parametrize("name", NAMES)
def test_every_spelling_of_a_stream_gives_the_same_answer(name):
    sound = made(name, stream=True, text="é 你", tool_calls=[CALL])
    text = sound.response_text
    for spelled in (
        text.replace("\n", "\r"),
        text.replace("\n", "\r\n"),
        "\ufeff" + text,
        "\n" * 100 + text,
        "hello\n\n" + text,
        text.replace("\n\n", "\n: still here\nid: 1\n\n"),
        text.replace("data: ", "data:"),
        text.replace("data: {", "data: {\ndata\ndata: "),
    ):
        exchange = with_text(sound, spelled)
        assert (read(exchange).answer, faults(exchange)) == (read(sound).answer, []), spelled[:40]


def test_what_an_official_sdk_stumbles_over():
    for name, causes in ((CHAT, ["malformed"]), (MESSAGES, [])):
        sound = made(name, stream=True, text="a")
        assert [one.cause for one in faults(with_events(sound, ["data:", *events(sound)]))] == causes
    padded = swapped(sound, "event: content_block_delta", "event: content_block_delta ")
    assert [one.cause for one in faults(padded)] == ["malformed"]
