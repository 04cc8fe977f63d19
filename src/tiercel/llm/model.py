"""The mock LLM server, and the API that scripts it."""

import threading
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self

from tiercel.config.llm import Reply, When
from tiercel.core.validation import DEEPEST, convert
from tiercel.core.waiting import eventually
from tiercel.llm import protocols
from tiercel.llm.form import Request
from tiercel.llm.playback import JSON, Playback, plan_playback, refusal
from tiercel.llm.protocol import Protocol
from tiercel.llm.script import Condition, Cursor, Line, lines_in, why_none
from tiercel.llm.server import Received, Server
from tiercel.llm.wire import brief, loads, to_bytes

Responder = Callable[[Request], Reply | dict[str, Any] | str | None]

_MODELS = {
    "object": "list",
    "data": [{"id": "scripted", "object": "model", "created": 0, "owned_by": "tiercel"}],
}


class ScriptedModel(AbstractContextManager["ScriptedModel"]):
    """A mock LLM server on loopback, for every protocol. Its methods may be called from any thread."""

    def __init__(
        self,
        lines: Iterable[Line] = (),
        *,
        port: int = 0,
        on_request: Callable[[Received], None] = lambda _: None,
        keep: bool = True,
    ) -> None:
        """Without `keep`, `requests` stays empty, for a model that may run for days."""
        self._keep = keep
        self._lines = list(lines)
        self._on_request = on_request
        self._lock = threading.RLock()
        self.requests: list[Received] = []
        """Every request since the last `reset`, in order."""
        self.reset()
        self._server = Server(port, self._answer)
        self.port: int = self._server.port
        self.url = f"http://127.0.0.1:{self.port}"
        """Without the /v1."""

    def reset(self) -> None:
        """Forget all requests, and go back to the script that it started with."""
        with self._lock:
            self.release()
            self._cursor, self._standing = Cursor(), Cursor(self._lines)
            self._count = 0
            self._responders: list[Responder] = []
            self.requests = []

    def reply(
        self, text: str = "", *, when: When | dict[str, Any] | str | Condition | None = None, **keys: Any
    ) -> Self:
        """Add a reply, ahead of the script that it started with. It takes the keys of `[[mock_llm.reply]]`.

        `when` may also be text that the prompt contains, or a function of the request.
        """
        __tracebackhide__ = True
        table = None if callable(when) else {"contains": when} if isinstance(when, str) else when
        keys |= {"recording": fspath(keys["recording"])} if keys.get("recording") else {}
        reply = convert({"text": text, "when": table, **keys}, Reply, "reply()")
        line = Line.of(reply, Path(), when if callable(when) else None)
        with self._lock:
            self._cursor.add(line)
        return self

    def load(self, *paths: str | PathLike[str], match_recordings: bool = False) -> Self:
        """Add TOML scripts, recorded exchanges, or folders of exchanges."""
        lines = lines_in(map(Path, paths), match_recordings=match_recordings)
        with self._lock:
            for line in lines:
                self._cursor.add(line)
        return self

    def respond(self, function: Responder) -> Responder:
        """Ask `function` before the script. It returns text, a reply or its keys, or None to pass."""
        self._responders.append(function)
        return function

    def release(self) -> None:
        """End the stalls of all requests so far."""
        for received in self.requests:
            received.release()

    def wait_for_request(self, number: int = 1, *, timeout: float | str = 5) -> Received:
        """Wait for the request of this number, counted from 1, and return it."""
        return self._wait(f"get {number} request(s)", lambda: self.requests[number - 1 :], timeout)

    def wait_for_stall(self, *, timeout: float | str = 5) -> Received:
        """Wait until a reply stalls, and return its request."""
        return self._wait("stall", lambda: [one for one in self.requests if one.stalled], timeout)

    def wait_for_hang_up(self, *, timeout: float | str = 5) -> Received:
        """Wait until a client disconnects in mid-answer, and return its request."""
        return self._wait(
            "see a client hang up", lambda: [one for one in self.requests if one.hung_up], timeout
        )

    def _wait(self, what: str, found: Callable[[], list[Received]], timeout: float | str) -> Received:
        __tracebackhide__ = True

        def first() -> Received:
            fitting = found()
            assert fitting, f"its requests are {self.requests[-5:]}"
            return fitting[0]

        return eventually(first, timeout=timeout, message=f"The mock LLM server did not {what}")

    @property
    def unmatched(self) -> list[Received]:
        """The requests that got no reply. Each one's `problem` says why."""
        return [received for received in self.requests if received.problem]

    @property
    def unused(self) -> list[Reply]:
        """The replies that were never given."""
        with self._lock:
            return [*self._cursor.unused, *self._standing.unused]

    def _answer(self, received: Received) -> Playback:
        path = protocols.bare(received.path)
        if received.method in ("GET", "HEAD") and (path in ("", "/health") or path.endswith("/models")):
            return Playback(200, JSON, [to_bytes(_MODELS if path.endswith("/models") else {"status": "ok"})])
        protocol = protocols.at_path(path) if received.method == "POST" else None
        playback = self._choose_reply(received, protocol) if protocol and not received.problem else None
        if playback is None:
            paths = ", ".join(one.path for one in protocols.PROTOCOLS.values())
            why = received.problem or f"It answers POST {paths}."
            received.problem = f"The mock LLM server has no reply for {received.method} {path}. {why}"
            playback = refusal(protocol or protocols.CHAT, 400 if protocol else 404, received.problem)
        if self._keep:
            self.requests.append(received)
        self._on_request(received)
        return playback

    def _choose_reply(self, received: Received, protocol: Protocol) -> Playback | None:
        received.protocol = protocol.name
        try:
            received.body = loads(received.raw)
            received.request = request = protocol.decode_request(received.body)
        except ValueError as error:
            received.problem = f"Its body is not {protocol.name}: {error}."
            return None
        except RecursionError:
            received.problem = f"Its body is nested deeper than the limit of {DEEPEST} levels."
            return None
        line = None
        try:
            line = self._ask_responders(request)
            with self._lock:
                for cursor in (self._cursor, self._standing):
                    line = line or cursor.take(protocol.name, request)
                self._count = number = self._count + 1
                why = "" if line else why_none(self._cursor, self._standing)
            if line:
                return plan_playback(line, protocol, request, number)
        except Exception as error:  # a user's function; its test must fail, not this thread
            recording = line and line.reply.recording
            doing = f"Converting the recording {recording}" if recording else "Choosing a reply"
            why = f"{doing} raised {type(error).__name__}: {error}"
        offered = f", and offers {brief(request.tool_names)}" if request.tools else ""
        received.problem = f"It says {brief(request.prompt, 300)} to {brief(request.model)}{offered}. {why}"
        return None

    def _ask_responders(self, request: Request) -> Line | None:
        for function in self._responders:
            if (reply := function(request)) is not None:
                keys = {"text": reply} if isinstance(reply, str) else reply
                return Line.of(convert(keys, Reply, "respond()"), Path())
        return None

    def close(self) -> None:
        """Stop the server."""
        self._server.close()

    def __exit__(self, *_: object) -> None:
        self.close()
