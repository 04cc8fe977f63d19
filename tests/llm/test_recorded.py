"""Exchanges that real providers sent."""

import json

import pytest
from msgspec import structs

from tests.llm.exchanges import NAMES, events, faults, with_events
from tiercel.llm.client import send
from tiercel.llm.exchange import read_exchange
from tiercel.llm.form import Image, Other, Reasoning, ToolCall
from tiercel.llm.protocols import PROTOCOLS
from tiercel.llm.reading import read


@pytest.fixture(scope="module")
def files(shared_data):
    found = sorted((shared_data / "llm-exchanges").glob("*.json"))
    assert len(found) >= 60
    return found


def test_all_pass_and_assemble_to_what_the_sdks_made_of_them(project, files):
    outcome = project.tiercel("llm", "check", "--json", *files)
    assert outcome.code == 0, outcome
    assert len(outcome.checks) == len(files)
    expected = {file.as_posix(): json.loads(file.read_bytes()).get("expected") for file in files}
    streams = {name: answer for name, answer in expected.items() if answer}
    assert len(streams) >= 32
    assert {name: outcome.checks[name]["answer"] for name in streams} == streams


def test_a_request_survives_encoding_with_all_that_is_not_modelled(files):
    for exchange in map(read_exchange, files):
        protocol = PROTOCOLS[exchange.protocol]
        first = protocol.decode_request(exchange.request)
        again = protocol.decode_request(protocol.encode_request(first))
        assert again.extra.items() >= first.extra.items()
        assert again.tools == first.tools
        for kind in (Image, Reasoning, ToolCall, Other):
            assert list(again.parts(kind)) == list(first.parts(kind))
        assert (again.system, again.prompt, again.tool_results) == (
            first.system,
            first.prompt,
            first.tool_results,
        )


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("stream", [False, True])
def test_every_recording_can_be_given_in_every_protocol(files, model, client, name, stream):
    for file in files:
        recorded = read(read_exchange(file))
        model.reply(recording=file)
        body = {"model": "m", "messages": [], "input": [], "stream": stream}
        exchange = send(client, PROTOCOLS[name], body, key="k", timeout=10)
        answer = read(exchange).answer
        assert faults(exchange) == [], file
        if recorded.answer.error:
            assert answer.error.message == recorded.answer.error.message, file
            continue
        assert (answer.text, answer.stop) == (recorded.answer.text, recorded.answer.stop), file
        assert answer.reasoning == recorded.answer.reasoning, file
        assert [call.name for call in answer.tool_calls] == [call.name for call in recorded.answer.tool_calls]
        if (name, stream) == (recorded.exchange.protocol, recorded.streamed):
            assert exchange.response_text == recorded.exchange.response_text


def test_no_stream_passes_once_it_is_cut(files):
    for exchange in map(read_exchange, files):
        if "event-stream" in exchange.content_type and not read(exchange).answer.error:
            frames = events(exchange)
            for kept in {1, len(frames) // 2, len(frames) - 3}:
                assert "cut-stream" in [fault.cause for fault in faults(with_events(exchange, frames[:kept]))]
            torn = structs.replace(exchange, response_text=exchange.response_text[: len(frames[0]) + 20])
            assert "cut-stream" in [fault.cause for fault in faults(torn)]
