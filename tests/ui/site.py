"""A web server whose pages the tests write. It needs only the standard library, so peers can use it too."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qs, urlsplit

PRELUDE = "<!doctype html><meta charset=utf-8><script src=/log.js></script>"
LOG = """
window.log = [];
window.note = (what) => top === window ? void log.push(what) : top.postMessage({ note: what }, "*");
window.$ = (selector) => document.querySelector(selector);
addEventListener("message", ({ data }) => data.note && log.push(data.note));
"""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1
    disable_nagle_algorithm = True

    def do_GET(self):
        site, address = self.server, urlsplit(self.path)
        self.body = self.rfile.read(int(self.headers.get("content-length", 0))).decode(errors="replace")
        site.hits.append((self.command, self.path))
        if delay := parse_qs(address.query).get("delay"):
            site.closing.wait(float(delay[0]))
        status, headers, body = site.pages.get(address.path, (404, {}, "not found"))
        status, body = (one(self) if callable(one) else one for one in (status, body))
        body = body if isinstance(body, bytes) else body.encode()
        self.send_response(status)
        for name, value in {"content-type": "text/html; charset=utf-8", **headers}.items():
            self.send_header(name, value)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_OPTIONS = do_GET

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    """`url`, `other` and `third` are three sites, so their frames get processes of their own."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.other, self.third = (
            f"http://{host}:{self.server_port}" for host in ("127.0.0.1", "localhost", "third.localhost")
        )
        self.pages, self.hits, self.closing = {}, [], threading.Event()
        self._numbers = count()
        self.serve("/log.js", LOG, {"content-type": "text/javascript"})
        self.serve("/echo", lambda it: json.dumps({"headers": dict(it.headers), "body": it.body}))
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def serve(self, path, body, headers=None, status=200):
        self.pages[path] = status, headers or {}, body
        return self.url + path

    def page(self, html, headers=None, origin=None):
        """The address of a new page, in which `note(x)` adds to the top window's `log`."""
        path = f"/page{next(self._numbers)}"
        self.serve(path, PRELUDE + html, headers)
        return (origin or self.url) + path

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
