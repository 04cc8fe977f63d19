"""Lets another client into a launched browser, which has no port of its own.

It listens on loopback, at a path that only the test knows, until the test ends.
"""

import json
import os
import threading
from contextlib import suppress
from http import HTTPStatus
from queue import SimpleQueue

from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from tiercel.ui.cdp.connection import Connection
from tiercel.ui.wire import Wire
from tiercel.ui.wire.transport import SOCKET_OPTIONS


class Relay:
    """A WebSocket server that forwards a client's messages over our connection."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._path = f"/devtools/browser/{os.urandom(16).hex()}"
        self._clients: set[ServerConnection] = set()
        self._server = serve(self._serve, "127.0.0.1", 0, process_request=self._admit, **SOCKET_OPTIONS)
        self.url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}{self._path}"
        threading.Thread(target=self._server.serve_forever, name="tiercel-relay", daemon=True).start()

    def _admit(self, client: ServerConnection, request: Request) -> Response | None:
        return None if request.path == self._path else client.respond(HTTPStatus.NOT_FOUND, "")

    def _serve(self, client: ServerConnection) -> None:
        """The client gets its own session with the browser, which it sees as the whole connection."""
        connection = self._connection
        root = connection.call("Target.attachToBrowserTarget")["sessionId"]
        sessions = {root}
        outbox: SimpleQueue[Wire | None] = SimpleQueue()  # a slow client must not block our reader

        def tap(message: Wire) -> None:
            if message.get("method") == "Target.attachedToTarget":
                sessions.add(message["params"]["sessionId"])
                connection.taps[message["params"]["sessionId"]] = tap
            if message["sessionId"] == root:
                del message["sessionId"]
            outbox.put(message)

        def forward() -> None:
            with suppress(ConnectionClosed):
                while message := outbox.get():
                    client.send(json.dumps(message))

        connection.taps[root] = tap
        self._clients.add(client)
        threading.Thread(target=forward, name="tiercel-relay", daemon=True).start()
        with suppress(ConnectionClosed):
            for text in client:
                connection.write({"sessionId": root, **json.loads(text)})
        outbox.put(None)

        def forget(_: Wire) -> None:
            for session in sessions:
                connection.taps.pop(session, None)

        connection.send("Target.detachFromTarget", {"sessionId": root}, then=forget)

    def close(self) -> None:
        """Stop listening, and disconnect the clients."""
        self._server.shutdown()
        for client in list(self._clients):
            client.close()
