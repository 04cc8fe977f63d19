"""The fake agent's side of the stdio connection."""

import itertools
import json
import os
import sys
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from functools import cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Json = dict[str, "Any"]
INVALID_PARAMS, INTERNAL, NOT_FOUND = -32602, -32603, -32002


class RpcError(Exception):
    """An error to send as the reply to a request."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class OpenRequest:
    """A request from the fake agent that the client has not answered yet."""

    def __init__(self, method: str, params: Json) -> None:
        self.method, self.params = method, params
        self.answer: Json | None = None
        self.cancelled = False
        """Whether the client has cancelled the turn that it belongs to."""


class Link:
    """Writes messages to stdout, and tracks the requests that await a reply."""

    def __init__(self, faults: Collection[str]) -> None:
        self._faults = faults
        self.changed = threading.Condition()
        """Notified when a reply or a cancel arrives."""
        self.requests: dict[int, OpenRequest] = {}
        self._ids = itertools.count(1 if "reuse-id" in faults else 0)
        self._writing = threading.Lock()
        self._held = b""

    def write(self, data: bytes) -> None:
        """Write raw bytes to stdout, from any thread."""
        with self._writing, suppress(OSError):  # the client has exited, so stdin will close too
            rest, self._held = memoryview(self._held + data), b""
            in_pieces = "split-writes" in self._faults and len(rest) < 4096
            while rest:
                rest = rest[os.write(1, rest[:7] if in_pieces else rest) :]
                if in_pieces:
                    time.sleep(0.0002)  # otherwise the pieces would reach the client as one

    def encode(self, message: Json) -> bytes:
        """The bytes of a JSON-RPC message, with its newline."""
        indent = 1 if "multi-line" in self._faults else None
        text = json.dumps(
            {"jsonrpc": "2.0", **message}, ensure_ascii=False, indent=indent, separators=(",", ":")
        )
        return text.encode("utf-8", "backslashreplace") + b"\n"

    def update(self, session: str, update: Json, *, times: int = 1) -> None:
        """Send a session/update notification, `times` times."""
        data = self.encode({"method": "session/update", "params": {"sessionId": session, "update": update}})
        if "bad-utf8" in self._faults:
            data = data.replace(b'"text":"', b'"text":"\xe9')
        if "one-write" in self._faults and update.get("sessionUpdate") == "agent_message_chunk":
            self.write(b"")
            self._held = data * times
        else:
            self.write(data * times)

    def reply(self, request_id: object, outcome: Json | RpcError) -> None:
        """Send a result or an error."""
        if "wrong-id" in self._faults and type(request_id) is int:
            request_id = str(request_id)
        if isinstance(outcome, RpcError):
            also: Json = {"result": {}} if "result-and-error" in self._faults else {}
            answer = {"error": {"code": outcome.code, "message": str(outcome)}, **also}
        else:
            answer = {"result": outcome}
        self.write(self.encode({"id": request_id, **answer}))

    def ask(self, method: str, params: Json) -> OpenRequest:
        """Send a request without waiting for the reply."""
        with self.changed:
            number = 0 if "reuse-id" in self._faults and 0 not in self.requests else next(self._ids)
            request = self.requests[number] = OpenRequest(method, params)
        self.write(self.encode({"id": number, "method": method, "params": params}))
        return request

    def answered(self, reply: Json) -> OpenRequest | None:
        """Deliver the client's reply, and return the request that it answers, if any."""
        with self.changed:
            request = self.requests.pop(reply["id"], None) if type(reply.get("id")) is int else None
            if request:
                request.answer = reply
                self.changed.notify_all()
        return request


def masked(data: "Any") -> "Any":
    """The data with all known secrets masked."""
    from tiercel.core.secrets import mask_data, mask_stored

    _learn_secrets()
    return mask_data(data, mask_stored)


@cache
def _learn_secrets() -> None:
    """Load the secrets of the project's gates. Under Tiercel, the environment already names them."""
    if "TIERCEL_SCRATCH" not in os.environ:
        from tiercel.config import load_or_default
        from tiercel.core.errors import UsageError

        with suppress(UsageError):
            load_or_default()


def log(text: str) -> None:
    """Print a line on stderr."""
    with suppress(OSError):
        print(text, file=sys.stderr, flush=True)


def die(why: str) -> None:
    """Exit immediately with code 1, as a crash would."""
    log(why)
    os._exit(1)
