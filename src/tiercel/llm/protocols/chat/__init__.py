"""OpenAI Chat Completions."""

from tiercel.llm.protocol import Event, Marks, Protocol
from tiercel.llm.protocols import openai
from tiercel.llm.protocols.chat import bodies, streams

CHAT = Protocol(
    name="openai-chat",
    family="openai-chat",
    path="/v1/chat/completions",
    decode_request=bodies.decode_request,
    encode_request=bodies.encode_request,
    decode_answer=bodies.decode_answer,
    encode_answer=bodies.encode_answer,
    encode_error=openai.encode_error,
    assemble=streams.assemble,
    stream=streams.stream,
    error_event=lambda error, status: Event("", openai.encode_error(error, status)),
    continued=bodies.continued,
    objections=bodies.objections,
    carries=frozenset({"stop-sequences"}),
    foreign_stops=("end_turn", "tool_use", "max_tokens", "completed"),
    marks=Marks(lambda body: "messages" in body, lambda body: body.get("choices") is not None, '"choices"'),
    judge_keys=lambda form: {
        "response_format": {"response_format": {"type": "json_schema", "json_schema": form}},
        "logprobs": {"logprobs": True, "top_logprobs": openai.ALTERNATIVES},
    },
    newer_keys={"max_completion_tokens": "max_tokens"},  # OpenAI's reasoning models know only this name
)
