"""A gateway that passes everything on as it is, but for the changes that a test asks for."""

import threading
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress
from http.client import IncompleteRead
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        relay = self.server
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        relay.seen.append((self.path, dict(self.headers)))
        status, kind, text = relay.instead(self.path, body) or self._ask(relay.up(body))
        with suppress(ConnectionError):  # the client of a relay that hangs has long gone
            self.send_response(status)
            self.send_header("content-type", kind)
            self.end_headers()
            self.wfile.write(relay.down(text).encode())

    def _ask(self, body):
        request = urllib.request.Request(self.server.upstream + self.path, body.encode(), self.server.headers)
        try:
            response = _OPENER.open(request, timeout=30)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            kind = response.headers["content-type"]
            try:
                text = response.read()
            except IncompleteRead as cut:
                text = cut.partial
        return response.status, kind, text.decode()


@contextmanager
def relay(upstream_port, *, up=str, down=str, instead=lambda path, body: None, headers=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.upstream, server.seen = f"http://127.0.0.1:{upstream_port}", []
        server.up, server.down, server.instead, server.headers = up, down, instead, headers or {}
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
