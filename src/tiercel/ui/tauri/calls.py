"""The IPC calls of one test, and the stubs that answer them."""

import json
import threading
from base64 import b64decode, b64encode
from collections import deque
from collections.abc import Callable
from pathlib import PurePath
from time import monotonic
from typing import Any

import msgspec

from tiercel.core.errors import Unproven
from tiercel.ui.backend.frames import World
from tiercel.ui.backend.page import Page
from tiercel.ui.errors import CommandError, UiError
from tiercel.ui.js import Json
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.state.pending import Pending

__tracebackhide__ = True

KEPT = 5000
_ANSWER = "(id, isError, value) => __tiercelTauri.answer(id, isError, value)"


def _as_text(value: object) -> str:
    if isinstance(value, PurePath):
        return str(value)
    raise TypeError(f"A command cannot return a {type(value).__name__}. Give JSON data or bytes.")


def encode(value: object) -> Json:
    """A result or an error, for the page."""
    if isinstance(value, bytes | bytearray):
        return {"bytes": b64encode(value).decode()}
    return {"json": msgspec.json.encode(value, enc_hook=_as_text).decode()}


class IpcCall:
    """One `invoke` of a command. Raw data is `bytes`, and all else is parsed JSON."""

    def __init__(self, message: Json, page: Page, world: World) -> None:
        self.command: str = message["command"]
        self.stubbed = False
        self._id, self._args, self._page, self._world = message["id"], message["args"], page, world
        self._answer: Json | None = None
        self._failed, self._began, self._seconds = False, monotonic(), 0.0

    def __repr__(self) -> str:
        return (
            f"{self.command} ({'failed' if self._failed else 'returned' if self.done else 'no answer yet'})"
        )

    @property
    def done(self) -> bool:
        """Whether it has returned or failed."""
        return self._answer is not None

    @property
    def args(self) -> Any:
        """What the page sent."""
        return self._read(self._args, "arguments")

    @property
    def ok(self) -> bool:
        """Whether it returned, rather than failed. It raises while there is no answer."""
        if not self.done:
            raise UiError(f'The command "{self.command}" has no answer yet. Wait for it with ui.ipc.wait().')
        return not self._failed

    @property
    def result(self) -> Any:
        """What it returned. It raises if the command failed."""
        if not self.ok:
            raise UiError(f'The command "{self.command}" has no result. It failed with {self.error!r}.')
        return self._read(self._answer, "result")

    @property
    def error(self) -> Any:
        """What it failed with, or None if it returned."""
        return None if self.ok else self._read(self._answer, "error")

    def _read(self, value: Json | None, what: str) -> Any:
        assert value
        if "size" in value:
            raise Unproven(f'Only 1 MB is recorded of the {what} of "{self.command}", which had more.')
        return json.loads(value["json"]) if "json" in value else b64decode(value["bytes"])

    def _reply(self, value: Json | None, is_error: bool = False) -> Pending:
        """Without a value, the call goes on to the app."""
        return self._world.run(_ANSWER, self._id, is_error, value)

    def _texts(self) -> tuple[str, str]:
        """Its arguments and its answer, for a trace."""
        return _shown(self._args), _shown(self._answer) if self._answer else ""


def _shown(value: Json) -> str:
    return str(value.get("json") or f"({value.get('size') or len(b64decode(value['bytes']))} bytes)")


class IpcStub:
    """What `ui.ipc.stub` returns. `calls` lists the calls that it has handled."""

    def __init__(self, command: str, answer: Callable[[Any], object], times: int | None) -> None:
        self.command, self._answer, self._times = command, answer, times
        self.calls: list[IpcCall] = []

    def _takes(self, call: IpcCall) -> bool:
        return call.command == self.command and (self._times is None or len(self.calls) < self._times)


class IpcLog:
    """Takes the reports of `js/main/tauri.js`. `unstubbed` gets each held call that no stub wants."""

    def __init__(self, test: CurrentTest, unstubbed: Callable[[IpcCall], object]) -> None:
        self._test, self._unstubbed = test, unstubbed
        self.calls: deque[IpcCall] = deque(maxlen=KEPT)
        self.count = 0
        self.stubs: list[IpcStub] = []
        self.running: list[threading.Thread] = []
        self._unanswered: dict[tuple[str, int], IpcCall] = {}

    def receive(self, message: Json, page: Page, world: World) -> None:
        """It never blocks."""
        key = message["document"], message["id"]
        if message["event"] == "call":
            self._unanswered[key] = made = IpcCall(message, page, world)
            self.calls.append(made)
            self.count += 1
            self._test.history.add("ipc", made.command, made)
        elif message["event"] == "held" and key in self._unanswered:
            self._decide(self._unanswered[key])
        elif message["event"] == "answer" and (call := self._unanswered.pop(key, None)):
            call._failed, call._seconds = message["isError"], monotonic() - call._began
            call._answer = message["value"]

    def _decide(self, call: IpcCall) -> None:
        stub = next((one for one in reversed(self.stubs) if one._takes(call)), None)
        if not stub:
            self._unstubbed(call)
            return
        call.stubbed = True
        stub.calls.append(call)
        # The function is the test's code, and may block.
        thread = threading.Thread(None, self._run, "tiercel-stub", (stub, call), daemon=True)
        thread.start()
        self.running = [*(one for one in self.running if one.is_alive()), thread]

    def _run(self, stub: IpcStub, call: IpcCall) -> None:
        try:
            try:
                call._reply(encode(stub._answer(call.args)))
            except CommandError as error:
                call._reply(encode(error.value), is_error=True)
        except BaseException as error:  # pytest.fail() raises no Exception
            error.add_note(f'Raised by the stub of the command "{call.command}"')
            self._test.routes.errors.append(error)
            call._reply(encode("The test's stub of this command failed."), is_error=True)
