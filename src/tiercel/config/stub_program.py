"""Stubs that respond and do nothing, for `tiercel audit`: stub_program.py KIND LOG [PORT]

It runs as a script, and adds a byte to LOG each time that it is used.
"""

import sys


def note_use() -> None:
    """Add a byte to the log."""
    with open(sys.argv[2], "ab") as log:
        log.write(b".")


def serve(port: int) -> None:
    """Answer every HTTP request with 200 and an empty JSON object."""
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    from socketserver import TCPServer

    class Handler(BaseHTTPRequestHandler):
        def answer(self) -> None:
            if self.path != "/favicon.ico":  # a browser asks by itself, and maybe during the next test
                note_use()
            self.rfile.read(int(self.headers.get("Content-Length") or 0))
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", "2")
            self.send_header("Access-Control-Allow-Origin", "*")
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else b"{}")

        do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = answer

    class Server(ThreadingHTTPServer):
        server_bind = TCPServer.server_bind  # without the look-up of its own name, which can hang on macOS

    Server(("127.0.0.1", port), Handler).serve_forever()


if __name__ == "__main__":
    if sys.argv[1] == "service":
        serve(int(sys.argv[3]))
    note_use()
    while sys.argv[1] == "agent" and sys.stdin.buffer.readline():
        note_use()
