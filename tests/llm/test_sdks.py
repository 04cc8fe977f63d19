"""The official SDKs as clients of the mock LLM server."""

import json

import anthropic
import httpx2
import openai
import pytest

REPLY = {
    "text": "Voilà: 你好 🦅.",
    "reasoning": "Let me see.",
    "signature": "c2lnbmVk",
    "tool_calls": [
        {"name": "get_order", "arguments": {"id": 42, "note": 'a "b"\n'}, "id": "a"},
        {"name": "ping", "id": "b"},
    ],
    "usage": {"input": 30, "cached": 10, "output": 7},
}
CALLS = [("a", "get_order", {"id": 42, "note": 'a "b"\n'}), ("b", "ping", {})]
MESSAGES = [{"role": "user", "content": "Hi"}]
DELIVERIES = [
    {},
    {"call_chunks": "one-chunk"},
    {"call_chunks": "interleaved"},
    {"split_bytes": 1},
    {"chunk_size": 1},
]


@pytest.fixture
def gpt(model):
    options = {"max_retries": 0, "_strict_response_validation": True}
    http = openai.DefaultHttpxClient(trust_env=False)
    with openai.OpenAI(base_url=f"{model.url}/v1", api_key="k", http_client=http, **options) as client:
        yield client


@pytest.fixture
def claude(model):
    options = {"max_retries": 0, "_strict_response_validation": True}
    http = httpx2.Client(trust_env=False)  # the SDK's own sets TCP options that Wine lacks
    with anthropic.Anthropic(base_url=model.url, api_key="k", http_client=http, **options) as client:
        yield client


def both_ways(model, whole, streamed):
    model.reply(**REPLY)
    yield whole()
    for delivery in DELIVERIES:
        model.reply(**REPLY, **delivery)
        yield streamed()


def test_chat(model, gpt):
    def streamed():
        with gpt.chat.completions.stream(
            model="m", messages=MESSAGES, stream_options={"include_usage": True}
        ) as s:
            return s.get_final_completion()

    for answer in both_ways(
        model, lambda: gpt.chat.completions.create(model="m", messages=MESSAGES), streamed
    ):
        (choice,) = answer.choices
        calls = [(c.id, c.function.name, json.loads(c.function.arguments)) for c in choice.message.tool_calls]
        assert (choice.message.content, calls, choice.finish_reason) == (REPLY["text"], CALLS, "tool_calls")
        assert (answer.usage.prompt_tokens, answer.usage.prompt_tokens_details.cached_tokens) == (30, 10)


def test_messages(model, claude):
    asked = {"model": "m", "max_tokens": 9, "messages": MESSAGES}

    def streamed():
        with claude.messages.stream(**asked) as stream:
            return stream.get_final_message()

    for answer in both_ways(model, lambda: claude.messages.create(**asked), streamed):
        thought, text, *calls = answer.content
        assert (thought.thinking, thought.signature, text.text) == ("Let me see.", "c2lnbmVk", REPLY["text"])
        assert ([(call.id, call.name, call.input) for call in calls], answer.stop_reason) == (
            CALLS,
            "tool_use",
        )
        usage = answer.usage
        assert (usage.input_tokens, usage.cache_read_input_tokens, usage.output_tokens) == (20, 10, 7)


def test_responses(model, gpt):
    def streamed():
        with gpt.responses.stream(model="m", input="Hi") as stream:
            deltas = [event.delta for event in stream if event.type == "response.output_text.delta"]
            assert "".join(deltas) == REPLY["text"]
            return stream.get_final_response()

    for answer in both_ways(model, lambda: gpt.responses.create(model="m", input="Hi"), streamed):
        thought, _, *calls = answer.output
        assert (thought.encrypted_content, answer.output_text) == ("c2lnbmVk", REPLY["text"])
        assert [(call.call_id, call.name, json.loads(call.arguments)) for call in calls] == CALLS
        assert (answer.status, answer.usage.total_tokens) == ("completed", 37)


@pytest.mark.parametrize(("status", "error"), [(429, "RateLimitError"), (500, "InternalServerError")])
def test_errors(model, gpt, claude, status, error):
    model.reply(status=status, error="Not now.", repeat=True)
    with pytest.raises(getattr(openai, error), match="Not now"):
        gpt.chat.completions.create(model="m", messages=MESSAGES)
    with pytest.raises(getattr(openai, error), match="Not now"):
        gpt.responses.create(model="m", input="Hi", stream=True)
    with pytest.raises(getattr(anthropic, error), match="Not now"):
        claude.messages.create(model="m", max_tokens=9, messages=MESSAGES)


def test_an_error_inside_a_stream(model, gpt, claude):
    model.reply("one two three", status=500, error="Overloaded.", cut_after=1, repeat=True)
    with pytest.raises(openai.APIError, match="Overloaded"):
        list(gpt.chat.completions.create(model="m", messages=MESSAGES, stream=True))
    with pytest.raises(openai.APIError, match="Overloaded"):
        list(gpt.responses.create(model="m", input="Hi", stream=True))
    with pytest.raises(anthropic.APIError, match="Overloaded"):
        list(claude.messages.create(model="m", max_tokens=9, messages=MESSAGES, stream=True))
