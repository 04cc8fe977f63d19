"""The files and terminals that a client can offer, confined to its sessions' folders."""

import itertools
import signal
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

from tiercel.acp.traffic import Json, Message, tables
from tiercel.core.files import MIB
from tiercel.process import scratch
from tiercel.process.platform import HAS_GUARD
from tiercel.process.supervised import CannotStart, Process, WritableFolders, find_program
from tiercel.shell.commands import NATIVE

INVALID_PARAMS, NOT_FOUND, INTERNAL = -32602, -32002, -32603
_MOST_OUTPUT = _LARGEST_FILE = 16 * MIB


class Refusal(Exception):
    """The JSON-RPC error for a request that the host will not carry out."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.error = {"code": code, "message": message}


class _Terminal:
    def __init__(self, request: Message, process: Process) -> None:
        self.request, self.process = request, process
        limit = request.params.get("outputByteLimit")
        self._limit = _MOST_OUTPUT if limit is None else min(int(limit), _MOST_OUTPUT)
        self._output = bytearray()
        self._truncated = False
        self._reader = threading.Thread(target=self._read, name="tiercel-acp-terminal", daemon=True)
        self._reader.start()

    def _read(self) -> None:
        with self.process.stdout as stream:
            while chunk := stream.read(1 << 16):
                self._output += chunk
                if (excess := len(self._output) - self._limit) > 0:
                    del self._output[:excess]
                    self._truncated = True

    def wait(self) -> Json:
        code = self.process.wait().code
        self._reader.join()
        return {"exitCode": code} if code >= 0 else {"signal": signal.Signals(-code).name}

    def output(self) -> Json:
        status = {"exitStatus": self.wait()} if self.process.poll() else {}
        whole_characters = bytes(self._output).lstrip(bytes(range(0x80, 0xC0)))
        return {"output": whole_characters.decode("utf-8", "replace"), "truncated": self._truncated, **status}


class Host:
    """Serves fs/* and terminal/* requests, whose params must already be validated."""

    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        self._folder, self._env = folder, env
        self.folders: dict[str, Path] = {}
        """The folder of each session."""
        self._terminals: dict[str, _Terminal] = {}
        self._numbers = itertools.count(1)
        self.created = 0
        self.methods: dict[str, Callable[[Message], Json]] = {
            "fs/read_text_file": self._read,
            "fs/write_text_file": self._write,
            "terminal/create": self._create,
            "terminal/output": lambda request: self._terminal(request).output(),
            "terminal/wait_for_exit": lambda request: self._terminal(request).wait(),
            "terminal/kill": self._kill,
            "terminal/release": self._release,
        }

    def answer(self, request: Message) -> Json:
        """Carry out a request, and return the `result` or `error` part of the reply."""
        try:
            return {"result": self.methods[request.body["method"]](request)}
        except Refusal as refusal:
            return {"error": refusal.error}
        except (OSError, ValueError, RuntimeError, CannotStart) as error:
            code = NOT_FOUND if isinstance(error, FileNotFoundError) else INTERNAL
            return {"error": {"code": code, "message": str(error)}}

    def _inside(self, request: Message, key: str) -> Path:
        home = self.folders.get(request.params["sessionId"], self._folder).resolve()
        path = Path(request.params.get(key) or home)
        if not path.is_absolute():
            raise Refusal(INVALID_PARAMS, f"{path} is not an absolute path.")
        if not any((real := path.resolve()).is_relative_to(root) for root in (home, self._folder)):
            raise Refusal(INVALID_PARAMS, f"{path} is outside the session's folder, {home}.")
        return real

    def _read(self, request: Message) -> Json:
        first, limit = int(request.params.get("line") or 1) - 1, request.params.get("limit")
        end, path = None if limit is None else first + int(limit), self._inside(request, "path")
        if path.stat().st_size > _LARGEST_FILE:
            raise Refusal(INTERNAL, f"{path} is larger than the limit of {_LARGEST_FILE // MIB} MiB.")
        with path.open(encoding="utf-8", newline="") as file:
            return {"content": "".join(itertools.islice(file, first, end))}

    def _write(self, request: Message) -> Json:
        path = self._inside(request, "path")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(request.params["content"].encode())
        return {}

    def _create(self, request: Message) -> Json:
        params, cwd = request.params, self._inside(request, "cwd")
        env = {**self._env, **{pair["name"]: pair["value"] for pair in tables(params.get("env"))}}
        argv = [params["command"], *params.get("args", ())]
        if not argv[1:] and not find_program(argv[0], cwd, env):  # editors accept a whole shell line too
            argv = [*NATIVE.start, argv[0]]
        fenced = HAS_GUARD and cwd.is_relative_to(scratch.root())
        writable = WritableFolders((), (self._folder,), listening=False) if fenced else None
        name = f"terminal-{next(self._numbers)}"
        self._terminals[name] = _Terminal(request, Process(argv, cwd=cwd, env=env, writable=writable))
        self.created += 1
        return {"terminalId": name}

    def _terminal(self, request: Message) -> _Terminal:
        if terminal := self._terminals.get(request.params["terminalId"]):
            return terminal
        raise Refusal(NOT_FOUND, f"There is no terminal {request.params['terminalId']}.")

    def _kill(self, request: Message) -> Json:
        self._terminal(request).process.stop(0)
        return {}

    def _release(self, request: Message) -> Json:
        terminal = self._terminal(request)
        self._terminals.pop(request.params["terminalId"], None)
        terminal.process.stop(0)
        return {}

    def unreleased(self) -> list[Message]:
        """The requests that created terminals which have exited but were never released."""
        return [terminal.request for terminal in list(self._terminals.values()) if terminal.process.poll()]

    def close(self) -> None:
        """Kill the commands of all remaining terminals."""
        while self._terminals:
            self._terminals.popitem()[1].process.stop(0)
