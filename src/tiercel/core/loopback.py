"""An HTTP server on 127.0.0.1, which runs in a background thread and stops at once."""

import socket
import socketserver
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

from tiercel.core.errors import Unproven


class QuietHandler(BaseHTTPRequestHandler):
    """The base of a `LoopbackServer`'s handler."""

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing."""


class LoopbackServer(socketserver.ThreadingTCPServer):
    """Not an `HTTPServer`, which looks up its own name in DNS. `title` names the server in errors."""

    daemon_threads = True
    allow_reuse_address = hasattr(socket, "SO_REUSEPORT")  # on Windows it would let two share a port
    request_queue_size = 256

    def __init__(self, port: int, handler: type[QuietHandler], title: str) -> None:
        self.closing = False
        self._connections: set[Any] = set()
        try:
            super().__init__(("127.0.0.1", port), handler)
        except OSError as error:
            raise Unproven(f"{title} cannot listen on port {port}: {error.strerror}.") from None
        self.port = self.socket.getsockname()[1]
        self._thread = threading.Thread(target=self._accept, name="tiercel-http", daemon=True)
        self._thread.start()

    def _accept(self) -> None:
        while not self.closing:
            self.handle_request()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        """Remember the connection, so that `close` can end it."""
        self._connections.add(request)
        return not self.closing

    def close_request(self, request: Any) -> None:
        """Forget and close the connection."""
        self._connections.discard(request)
        super().close_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Ignore a client that disconnects, and raise any other error."""
        with suppress(OSError):
            raise

    def close(self) -> None:
        """Stop listening, and end all open connections."""
        if not self.closing:
            self.closing = True
            with suppress(OSError):  # wakes the thread, where `shutdown` would wait out a poll
                socket.create_connection(("127.0.0.1", self.port), timeout=1).close()
            self._thread.join()
            self.server_close()
            for connection in self._connections.copy():
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
