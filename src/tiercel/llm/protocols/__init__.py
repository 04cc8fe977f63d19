"""The protocols that Tiercel knows, by name."""

from tiercel.core.errors import UsageError, suggest
from tiercel.llm.protocol import Protocol
from tiercel.llm.protocols import chat, chat_stream, messages, messages_stream, openai, responses
from tiercel.llm.protocols import responses_stream as item_stream

CHAT = Protocol(
    name="openai-chat",
    family="openai-chat",
    path="/v1/chat/completions",
    decode_request=chat.decode_request,
    encode_request=chat.encode_request,
    decode_answer=chat.decode_answer,
    encode_answer=chat.encode_answer,
    encode_error=openai.encode_error,
    assemble=chat_stream.assemble,
    stream=chat_stream.stream,
    error_event=chat_stream.error_event,
    continued=chat.continued,
    objections=chat.objections,
    carries=frozenset({"stop-sequences"}),
)
MESSAGES = Protocol(
    name="anthropic-messages",
    family="anthropic-messages",
    path="/v1/messages",
    decode_request=messages.decode_request,
    encode_request=messages.encode_request,
    decode_answer=messages.decode_answer,
    encode_answer=messages.encode_answer,
    encode_error=messages.encode_error,
    assemble=messages_stream.Blocks.assemble,
    stream=messages_stream.stream,
    error_event=messages_stream.error_event,
    continued=messages.continued,
    objections=messages.objections,
    headers=lambda key: {"x-api-key": key, "anthropic-version": "2023-06-01"},
    carries=frozenset({"stop-sequences", "error-flag", "reasoning", "opaque-reasoning"}),
)
RESPONSES = Protocol(
    name="openai-responses",
    family="openai-responses",
    path="/v1/responses",
    decode_request=responses.decode_request,
    encode_request=responses.encode_request,
    decode_answer=responses.decode_answer,
    encode_answer=responses.encode_answer,
    encode_error=openai.encode_error,
    assemble=item_stream.Items.assemble,
    stream=item_stream.stream,
    error_event=item_stream.error_event,
    continued=responses.continued,
    carries=frozenset({"reasoning", "opaque-reasoning"}),
)
PROTOCOLS = {protocol.name: protocol for protocol in (CHAT, MESSAGES, RESPONSES)}


def register(protocol: Protocol) -> None:
    PROTOCOLS[protocol.name] = protocol


def named(name: str, where: str) -> Protocol:
    if name not in PROTOCOLS:
        raise UsageError(f'{where}: "{name}" is not a protocol. {suggest(name, PROTOCOLS)}')
    return PROTOCOLS[name]


def bare(path: str) -> str:
    return path.partition("?")[0].rstrip("/")


def at_path(path: str) -> Protocol | None:
    """Clients differ in what they put before a protocol's path, and in whether they add the /v1."""
    fitting = [one for one in PROTOCOLS.values() if bare(path).endswith(bare(one.path).removeprefix("/v1"))]
    return max(fitting, key=lambda one: len(one.path), default=None)
