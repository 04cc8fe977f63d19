"""Anthropic Messages."""

from tiercel.llm.protocol import Event, Marks, Protocol
from tiercel.llm.protocols.messages import bodies, streams

MESSAGES = Protocol(
    name="anthropic-messages",
    family="anthropic-messages",
    path="/v1/messages",
    decode_request=bodies.decode_request,
    encode_request=bodies.encode_request,
    decode_answer=bodies.decode_answer,
    encode_answer=bodies.encode_answer,
    encode_error=bodies.encode_error,
    assemble=streams.Blocks.assemble,
    stream=streams.stream,
    error_event=lambda error, status: Event("error", bodies.encode_error(error, status)),
    continued=bodies.continued,
    objections=bodies.objections,
    headers=lambda key: {"x-api-key": key, "anthropic-version": "2023-06-01"},
    carries=frozenset({"stop-sequences", "error-flag", "reasoning", "opaque-reasoning"}),
    foreign_stops=("stop", "tool_calls", "length", "content_filter", "completed"),
    marks=Marks(bodies.is_request, bodies.is_answer, '"message_start"'),
    judge_keys=lambda form: {
        "output": {"output_config": {"format": {"type": "json_schema", "schema": form["schema"]}}}
    },
)
