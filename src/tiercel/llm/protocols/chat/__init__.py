"""OpenAI Chat Completions."""

from tiercel.llm.protocol import Protocol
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
    error_event=streams.error_event,
    continued=bodies.continued,
    objections=bodies.objections,
    carries=frozenset({"stop-sequences"}),
    foreign_stops=("end_turn", "tool_use", "max_tokens", "completed"),
)
