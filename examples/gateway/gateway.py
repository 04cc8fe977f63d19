"""A tiny LLM gateway in two versions. It serves Anthropic Messages from a provider that speaks OpenAI Chat.

    python gateway.py VERSION PORT PROVIDER_URL

Version 2 fixes one fault of version 1, and brings a worse one. Both places are marked.
"""

import json
import sys
import urllib.error
import urllib.request
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

VERSION, PORT, PROVIDER = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
STOPS = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens"}
if VERSION >= 2:
    STOPS["content_filter"] = "refusal"  # the fix


def blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def chat_part(block):
    if block["type"] == "text":
        return {"type": "text", "text": block["text"]}
    source = block["source"]
    url = source.get("url") or f"data:{source['media_type']};base64,{source['data']}"
    return {"type": "image_url", "image_url": {"url": url}}


def chat_messages(message):
    parts, calls = [], []
    for block in blocks(message["content"]):
        if block["type"] == "tool_use":
            function = {"name": block["name"], "arguments": json.dumps(block["input"])}
            calls.append({"id": block["id"], "type": "function", "function": function})
        elif block["type"] == "tool_result":
            text = "".join(inner.get("text", "") for inner in blocks(block["content"]))
            text = f"Error: {text}" if block.get("is_error") else text
            yield {"role": "tool", "tool_call_id": block["tool_use_id"], "content": text}
            parts += [chat_part(inner) for inner in blocks(block["content"]) if inner["type"] == "image"]
        elif block["type"] in ("text", "image"):
            parts.append(chat_part(block))
    if parts or calls:
        yield {"role": message["role"], "content": parts or None, "tool_calls": calls or None}


def chat_request(request):
    system = [{"role": "system", "content": request["system"]}] if "system" in request else []
    chat = {key: request[key] for key in ("model", "max_tokens", "temperature", "top_p") if key in request}
    chat |= {"stream": True, "stream_options": {"include_usage": True}, "stop": request.get("stop_sequences")}
    chat["messages"] = [one for message in system + request["messages"] for one in chat_messages(message)]
    for tool in request.get("tools", []):
        function = {
            "name": tool["name"],
            "description": tool.get("description"),
            "parameters": tool["input_schema"],
        }
        chat.setdefault("tools", []).append({"type": "function", "function": function})
    if choice := request.get("tool_choice"):
        named = {"type": "function", "function": {"name": choice.get("name")}}
        chat["tool_choice"] = {"any": "required", "tool": named}.get(choice["type"], choice["type"])
        chat["parallel_tool_calls"] = not choice.get("disable_parallel_tool_use")
    return chat


def add_call(calls, delta):
    if delta["index"] not in calls:
        calls[delta["index"]] = {"id": delta["id"], "name": delta["function"]["name"], "arguments": ""}
        if VERSION >= 2:
            return  # the regression: arguments that come with the name are dropped
    arguments = delta["function"].get("arguments") or ""
    calls[delta["index"]]["arguments"] += arguments if isinstance(arguments, str) else json.dumps(arguments)


def answer_from(stream):
    text, thinking, calls, finish, usage = "", "", {}, None, None
    for line in stream:
        chunk = json.loads(line[5:]) if line.startswith(b"data: {") else {}
        usage = chunk.get("usage") or usage
        for choice in chunk.get("choices", []):
            text += choice["delta"].get("content") or ""
            thinking += choice["delta"].get("reasoning_content") or ""
            finish = choice["finish_reason"] or finish
            for delta in choice["delta"].get("tool_calls", []):
                add_call(calls, delta)
    if not (finish and usage):
        raise ValueError("the provider's stream broke off")
    content = [{"type": "thinking", "thinking": thinking, "signature": ""}] if thinking else []
    content += [{"type": "text", "text": text}] if text else []
    for index, call in calls.items():
        arguments = json.loads(call["arguments"] or "{}")
        content.append(
            {
                "type": "tool_use",
                "id": call["id"] or f"toolu_{index}",
                "name": call["name"],
                "input": arguments,
            }
        )
    if finish in ("stop", "tool_calls"):
        finish = "tool_calls" if calls else "stop"
    cached = usage["prompt_tokens_details"]["cached_tokens"]
    counts = {"input_tokens": usage["prompt_tokens"] - cached, "output_tokens": usage["completion_tokens"]}
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": STOPS.get(finish, "end_turn"),
        "usage": counts | {"cache_read_input_tokens": cached},
    }


def events_of(answer):
    yield "message_start", {"message": answer | {"content": [], "stop_reason": None}}
    for index, block in enumerate(answer["content"]):
        if block["type"] == "tool_use":
            empty, delta = (
                {"input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(block["input"])},
            )
        else:
            empty, delta = (
                {block["type"]: ""},
                {"type": f"{block['type']}_delta", block["type"]: block[block["type"]]},
            )
        yield "content_block_start", {"index": index, "content_block": block | empty}
        yield "content_block_delta", {"index": index, "delta": delta}
        yield "content_block_stop", {"index": index}
    yield "message_delta", {"delta": {"stop_reason": answer["stop_reason"]}, "usage": answer["usage"]}
    yield "message_stop", {}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path != "/v1/messages":
            return self.fail(404, "Only /v1/messages is served.")
        try:
            body = json.dumps(chat_request(request)).encode()
            with urllib.request.urlopen(f"{PROVIDER}/v1/chat/completions", body, timeout=60) as stream:
                answer = answer_from(stream) | {"model": request["model"]}
        except urllib.error.HTTPError as error:
            return self.fail(error.code, json.load(error)["error"]["message"])
        except (ValueError, HTTPException, OSError) as error:
            return self.fail(502, str(error))
        if not request.get("stream"):
            return self.send(200, "application/json", json.dumps(answer))
        events = (
            f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n"
            for kind, data in events_of(answer)
        )
        return self.send(200, "text/event-stream", "".join(events))

    def fail(self, status, message):
        error = {"type": "error", "error": {"type": "api_error", "message": message}}
        self.send(status, "application/json", json.dumps(error))

    def send(self, status, kind, text):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(text.encode())


ThreadingHTTPServer(("127.0.0.1", PORT), Handler).serve_forever()
