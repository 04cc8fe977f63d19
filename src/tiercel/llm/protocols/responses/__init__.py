"""OpenAI Responses."""

from tiercel.llm.protocol import Marks, Protocol
from tiercel.llm.protocols import openai
from tiercel.llm.protocols.responses import bodies, streams

RESPONSES = Protocol(
    name="openai-responses",
    family="openai-responses",
    path="/v1/responses",
    decode_request=bodies.decode_request,
    encode_request=bodies.encode_request,
    decode_answer=bodies.decode_answer,
    encode_answer=bodies.encode_answer,
    encode_error=openai.encode_error,
    assemble=streams.Items.assemble,
    stream=streams.stream,
    error_event=streams.error_event,
    continued=bodies.continued,
    carries=frozenset({"reasoning", "opaque-reasoning"}),
    foreign_stops=("stop", "tool_calls", "length", "end_turn", "tool_use", "max_tokens"),
    marks=Marks(bodies.is_request, lambda body: body.get("output") is not None, '"response.created"'),
    judge_keys=lambda form: {
        "text.format": {"text": {"format": {"type": "json_schema", **form}}},
        "logprobs": {"include": ["message.output_text.logprobs"], "top_logprobs": openai.ALTERNATIVES},
        "store": {"store": False},
    },
)
