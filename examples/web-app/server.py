"""A notes app. Test sign-in and the debug bridge exist only if a flag turns them on."""

import argparse
import json
import queue
import secrets
from contextlib import suppress
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from websockets.datastructures import Headers
from websockets.http11 import Request
from websockets.server import ServerProtocol

from store import Store

STATIC = Path(__file__).with_name("static")
BRIDGE_TAG = '<script type="module" src="/bridge.js"></script>'


class Server(ThreadingHTTPServer):
    def __init__(self, port, store, test_token=None, bridge=None):
        super().__init__(("127.0.0.1", port), Handler)
        self.store, self.test_token = store, test_token
        self.listeners = {}
        page = (STATIC / "index.html").read_text()
        self.files = {
            "/": ("text/html", page.replace("<!-- bridge -->", BRIDGE_TAG if bridge else "")),
            "/app.js": ("text/javascript", (STATIC / "app.js").read_text()),
            **({"/bridge.js": ("text/javascript", bridge.read_text())} if bridge else {}),
        }


class Handler(BaseHTTPRequestHandler):
    def answer(self, status, data=None, kind="application/json", session=None):
        body = (json.dumps(data) if kind == "application/json" else data).encode()
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        if session:
            self.send_header("Set-Cookie", f"session={session}; Path=/; HttpOnly; SameSite=Strict")
        self.end_headers()
        self.wfile.write(body)

    def route(self):
        try:
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
            self.route_public(body)
        except (ValueError, KeyError) as error:
            self.answer(400, {"error": str(error)})

    do_GET = do_POST = do_PUT = do_DELETE = route

    def route_public(self, body):
        server, store = self.server, self.server.store
        match self.command, self.path:
            case "GET", "/health":
                self.answer(200, "ok")
            case "GET", path if path in server.files:
                kind, text = server.files[path]
                self.answer(200, text, kind)
            case "POST", "/api/sign-in":
                session = store.sign_in(body["user"], body["password"])
                self.answer(*((200, {}) if session else (403, {"error": "Wrong password."})), session=session)
            case "POST", "/api/test/sign-in" if server.test_token:
                allowed = secrets.compare_digest(body["token"].encode(), server.test_token.encode())
                self.answer(200, {}, session=store.open_session(body["user"])) if allowed else self.answer(
                    403
                )
            case _, path if path.startswith(("/api/notes", "/api/live")):
                cookie = SimpleCookie(self.headers.get("Cookie")).get("session")
                user = cookie and store.user_of(cookie.value)
                self.route_user(user, body) if user else self.answer(401, {"error": "Sign in first."})
            case _:
                self.answer(404)

    def route_user(self, user, body):
        store = self.server.store
        match self.command, self.path.split("/")[2:]:
            case "GET", ["live"]:
                return self.push_changes(user)
            case "GET", ["notes"]:
                return self.answer(200, store.notes(user))
            case "POST", ["notes"]:
                changed = store.add(user, body["text"])
            case "PUT", ["notes", id]:
                changed = store.rename(user, int(id), body["text"])
            case "DELETE", ["notes", id]:
                changed = store.delete(user, int(id))
            case _:
                changed = False
        for inbox, listener in list(self.server.listeners.items()):
            if changed and listener == user:
                inbox.put("changed")
        return self.answer(200 if changed else 404, {})

    def push_changes(self, user):
        """A WebSocket that says when the user's notes have changed."""
        protocol, inbox = ServerProtocol(), queue.SimpleQueue()
        self.server.listeners[inbox] = user
        protocol.send_response(protocol.accept(Request(self.path, Headers(self.headers.items()))))
        with suppress(OSError):
            while True:
                self.wfile.write(b"".join(protocol.data_to_send()))
                protocol.send_text(inbox.get().encode())
        del self.server.listeners[inbox]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--db", default="notes.db")
    parser.add_argument("--test-token", help="let whoever knows this sign in as anyone")
    parser.add_argument("--bridge", type=Path, help="the output of `tiercel bridge`, to load in the page")
    options = parser.parse_args()
    Server(options.port, Store(options.db), options.test_token, options.bridge).serve_forever()
