"""The mock LLM server's HTTP side: it reads requests, and sends each `Playback` byte by byte."""

import selectors
import socket
import threading
from collections.abc import Callable
from typing import Any

from tiercel.core.files import MIB
from tiercel.core.loopback import LoopbackServer, QuietHandler
from tiercel.core.waiting import Deadline
from tiercel.llm.exchange import DROPPED, LIMIT, Exchange
from tiercel.llm.form import Request
from tiercel.llm.playback import JSON, Playback, Wait
from tiercel.llm.wire import brief

_GLANCE = 0.01
"""How long a stall goes without a look at its client."""


class Received:
    """A request that the mock LLM server got. It changes while the request is being answered."""

    def __init__(self, method: str, path: str, headers: dict[str, str], raw: bytes) -> None:
        self.method, self.path, self.headers, self.raw = method, path, headers, raw
        self.protocol = ""
        self.body: Any = None
        """Its JSON."""
        self.request = Request()
        """Its common form."""
        self.problem = ""
        """Why it got no reply, if it got none."""
        self.stalled = False
        self.hung_up = False
        """The client went away before the answer was complete."""
        self.finished = False
        self.playback: Playback | None = None
        self.sent: list[bytes] = []
        self.released = threading.Event()

    def __repr__(self) -> str:
        states = [name for name in ("stalled", "hung_up", "finished") if getattr(self, name)]
        said = brief(self.request.prompt, 60)
        return f"<{self.method} {self.path.partition('?')[0]} {said} {' '.join(states) or 'under way'}>"

    def release(self) -> None:
        """End its stall."""
        self.released.set()

    @property
    def exchange(self) -> Exchange:
        """With as much of the answer as has been sent."""
        playback = self.playback or Playback(0, "", [])
        broken = DROPPED if playback.dropped else ""
        text = b"".join(self.sent).decode("utf-8", "replace")
        body = self.body if type(self.body) is dict else {}
        return Exchange(self.protocol, body, playback.status, text, playback.content_type, broken)


class _Handler(QuietHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Server"

    def _serve(self) -> None:
        raw, problem = b"", ""
        try:
            raw = self._body()
        except ValueError as error:
            problem, self.close_connection = f"Its body cannot be read: {error}.", True
        received = Received(self.command, self.path, {k.lower(): v for k, v in self.headers.items()}, raw)
        received.problem = problem
        received.playback = playback = self.server.answer(received)
        try:
            self._perform(received, playback)
        except OSError:
            received.hung_up, self.close_connection = not self.server.closing, True
        finally:
            received.finished = True

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = _serve

    def _body(self) -> bytes:
        chunked = "chunked" in self.headers.get("transfer-encoding", "").lower()
        body = bytearray()
        size = self._chunk_size() if chunked else int(self.headers.get("content-length") or 0)
        while size:
            if not 0 < size <= LIMIT - len(body):
                raise ValueError(f"it is larger than the limit of {LIMIT // MIB} MiB")
            body += (more := self.rfile.read(size))
            if len(more) < size:
                raise ConnectionAbortedError
            size = self._chunk_size() if chunked and self.rfile.readline(2) else 0
        while chunked and self.rfile.readline(1024).strip():
            pass
        return bytes(body)

    def _chunk_size(self) -> int:
        return int(self.rfile.readline(1024).partition(b";")[0], 16)

    def _perform(self, received: Received, playback: Playback) -> None:
        pieces = [step for step in playback.steps if isinstance(step, bytes)]
        chunked = playback.content_type != JSON or playback.split or playback.dropped
        headers = {"content-type": playback.content_type, **playback.headers}
        if self.request_version == "HTTP/1.0":  # as nginx speaks it: the end of the connection ends the body
            chunked, self.close_connection = False, True
        elif chunked:
            headers["transfer-encoding"] = "chunked"
        else:
            headers["content-length"] = str(sum(map(len, pieces)))
        reason = self.responses.get(playback.status, ("Scripted",))[0]
        lines = [f"HTTP/1.1 {playback.status} {reason}", *map(": ".join, headers.items()), "", ""]
        pending, begun = ["\r\n".join(lines).encode()], False
        for step in playback.steps if self.command != "HEAD" else ():
            if isinstance(step, Wait):
                if begun:
                    self._flush(pending)
                self._wait(received, step)
            elif step:
                begun = True
                received.sent.append(step)
                pending.append(b"%x\r\n%b\r\n" % (len(step), step) if chunked else step)
                if playback.split:
                    self._flush(pending)
        self.close_connection |= playback.dropped
        self._flush([*pending, b"0\r\n\r\n"] if chunked and not playback.dropped else pending)

    def _flush(self, pending: list[bytes]) -> None:
        self.connection.sendall(b"".join(pending))
        pending.clear()

    def _wait(self, received: Received, wait: Wait) -> None:
        deadline = Deadline(float("inf") if wait.seconds is None else wait.seconds)
        received.stalled = wait.stall
        with selectors.DefaultSelector() as selector:
            selector.register(self.connection, selectors.EVENT_READ)
            try:
                while not (deadline.expired or (wait.stall and received.released.is_set())):
                    if selector.select(min(_GLANCE, deadline.remaining)):
                        if not self.connection.recv(1, socket.MSG_PEEK):
                            raise ConnectionAbortedError
                        received.released.wait(_GLANCE)  # its next request is waiting, so this would spin
                    if self.server.closing:
                        raise ConnectionAbortedError
            finally:
                received.stalled = False


class Server(LoopbackServer):
    """Passes each request to `answer`, and plays back what that returns."""

    def __init__(self, port: int, answer: Callable[[Received], Playback]) -> None:
        self.answer = answer
        super().__init__(port, _Handler, "The mock LLM server")
