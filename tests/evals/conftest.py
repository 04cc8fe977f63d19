import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image, ImageDraw

from tiercel.config import Config
from tiercel.config.judge import Judge as Settings
from tiercel.evals.judge import Judge


class OllamaStandIn(ThreadingHTTPServer):
    """Answers as Ollama 0.24 does. tests/real/test_judge_ollama.py meets the same traps in the real one."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.capabilities = ["completion", "vision"]
        self.own_context = 8192
        self.chats = []
        self.chat = {}
        self.refusal = None
        self.say('{"answer": "yes", "reason": "It is there."}')

    def say(self, content, **fields):
        message = {"role": "assistant", "content": content}
        self.chat = {
            "message": message,
            "done": True,
            "done_reason": "stop",
            "prompt_eval_count": 90,
        } | fields

    def answer(self, path, body):
        if body["model"] != "eyes":
            return 404, {"error": f"model '{body['model']}' not found"}
        if path == "/api/show":
            facts = {"general.architecture": "llama", "llama.context_length": self.own_context}
            return 200, {"capabilities": self.capabilities, "model_info": facts}
        assert path == "/api/chat"
        self.chats.append(body)
        if body.get("think") and "thinking" not in self.capabilities:
            return 400, {"error": '"eyes" does not support thinking'}
        if any(image.startswith("data:") for one in body["messages"] for image in one.get("images", ())):
            return 400, {"error": "illegal base64 data at input byte 4"}
        if len(body["messages"][1]["content"]) > 4 * (context := body["options"]["num_ctx"]):
            if not body.get("truncate", True):
                return 400, {"error": "the input length exceeds the context length"}
            return 200, self.chat | {"prompt_eval_count": context // 2}  # as later versions do
        if body.get("stream", True):
            return 200, self.chat | {"done": False}
        return self.refusal or (200, self.chat)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200, b"Ollama is running")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        status, answer = self.server.answer(self.path, body)
        self.reply(status, json.dumps(answer).encode())

    def reply(self, status, data):
        self.send_response(status)
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def ollama():
    with OllamaStandIn() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def judge_at(tmp_path):
    made = []

    def make(url, model="eyes", **keys):
        made.append(Judge(Config(tmp_path, judge=Settings(url, model, **keys)), dict))
        return made[-1]

    yield make
    for judge in made:
        judge.close()


@pytest.fixture
def png():
    picture = Image.new("RGB", (320, 200), "white")
    ImageDraw.Draw(picture).rectangle((40, 40, 200, 80), outline="black")
    picture.save(file := io.BytesIO(), "PNG")
    return file.getvalue()
