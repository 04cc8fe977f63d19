"""Sound exchanges in any protocol, and ways to break them."""

import json

import msgspec

from tiercel.config.llm import Reply
from tiercel.llm.exchange import Exchange
from tiercel.llm.form import Message, Request, Text, Tool
from tiercel.llm.invariants import faults_of
from tiercel.llm.playback import plan_playback
from tiercel.llm.protocols import PROTOCOLS
from tiercel.llm.reading import read
from tiercel.llm.script import Line

CHAT, MESSAGES, RESPONSES = NAMES = ("openai-chat", "anthropic-messages", "openai-responses")
SCHEMA = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}
CALL = {"name": "get_order", "arguments": {"id": 42}}


def asking(text="Hi", **fields):
    fields.setdefault("messages", (Message("user", (Text(text),)),))
    return Request(**{"model": "m", "tools": (Tool("get_order", "Find an order.", SCHEMA),), **fields})


def made(name, *, stream=False, request=None, **reply):
    protocol = PROTOCOLS[name]
    body = protocol.encode_request(msgspec.structs.replace(request or asking(), stream=stream))
    playback = plan_playback(Line(msgspec.convert(reply, Reply)), protocol, protocol.decode_request(body), 1)
    return Exchange(name, body, playback.status, b"".join(playback.steps).decode(), playback.content_type)


def with_text(exchange, text):
    assert text != exchange.response_text
    return msgspec.structs.replace(exchange, response_text=text)


def swapped(exchange, old, new, count=-1):
    return with_text(exchange, exchange.response_text.replace(old, new, count))


def events(exchange):
    return exchange.response_text.split("\n\n")[:-1]


def with_events(exchange, frames):
    return with_text(exchange, "".join(f"{frame}\n\n" for frame in frames))


def without(exchange, text, which=0):
    """Drop one of the events that contain `text`."""
    frames = events(exchange)
    del frames[[at for at, frame in enumerate(frames) if text in frame][which]]
    return with_events(exchange, frames)


def edited(exchange, text, old, new, which=0):
    """Change one of the events that contain `text`."""
    frames = events(exchange)
    at = [at for at, frame in enumerate(frames) if text in frame][which]
    frames[at] = frames[at].replace(old, new)
    return with_events(exchange, frames)


def chat_stream(*deltas, finish="tool_calls", done=True):
    chunks = [{"id": "c", "choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    chunks.append({"id": "c", "choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
    text = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n" * done
    return Exchange(CHAT, {"messages": [], "stream": True}, 200, text)


def faults(exchange):
    return faults_of(read(exchange))


def saved(path, exchange):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(msgspec.to_builtins(exchange), indent=1))
    return path
