"""One agent process, and the JSON-RPC connection to it over stdio.

Reading and writing have a thread each, so an agent that floods or stops reading never blocks the caller.
"""

import itertools
import json
import queue
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from tiercel.acp.framing import Framer
from tiercel.acp.launch import Launch
from tiercel.acp.monitor import Monitor
from tiercel.acp.traffic import Findings, Json, Message, table, without_split_secrets
from tiercel.core.errors import Unproven
from tiercel.core.files import MIB
from tiercel.core.secrets import mask
from tiercel.core.waiting import Deadline, show_duration, wait_for
from tiercel.process import scratch
from tiercel.process.logs import Log
from tiercel.process.supervised import Exit, Process, Stream, is_dead
from tiercel.project.evidence import Evidence
from tiercel.shell.commands import NATIVE

LINGER = 2.0
"""How long descendants have to exit after the agent does."""
MOST_LINES, MOST_BYTES = 500_000, 512 * MIB
_SAVED_AT_EACH_END = 2500
_KEPT_OF_A_LINE = 1 << 16
_READ_SIZE = 1 << 16


class AgentError(AssertionError):
    """The agent answered a request with an error."""

    def __init__(self, request: Message, reply: Message) -> None:
        error = table(reply.body.get("error"))
        self.code, self.message, self.data = error.get("code"), str(error.get("message")), error.get("data")
        self.said = mask(self.message).strip().partition("\n")[0][:200]
        """The start of the message, masked for display."""
        heading = f'{request.body["method"]} returned error {self.code} ("{self.said}").'
        super().__init__(f"{heading}\n  {request.show()}\n  {reply.show(600)}")


class NoAnswer(AssertionError):
    """The agent exited, or the timeout expired, before it answered."""


class Call:
    """A request that was sent to the agent."""

    def __init__(self, connection: "Connection", request: Message) -> None:
        self._connection = connection
        self.request = request
        self.reply: Message | None = None
        self.on_reply: Callable[[], None] = lambda: None

    def wait(self, timeout: float) -> Message:
        """Wait for the reply, whether it is a result or an error."""
        __tracebackhide__ = True
        self._connection.wait(
            lambda: self.reply, Deadline(timeout), f"answer {self.request.body['method']}", self.request
        )
        assert self.reply
        return self.reply

    def result(self, timeout: float) -> Json:
        """Wait for the result. An error raises `AgentError`."""
        __tracebackhide__ = True
        reply = self.wait(timeout)
        if reply.body.get("error") is not None and not reply.result:
            raise AgentError(self.request, reply)
        return reply.result


class Connection:
    """Starts the agent. `serve` is called with each of its calls, on the reading thread, under `changed`."""

    def __init__(self, launch: Launch, findings: Findings, serve: Callable[[Message], None]) -> None:
        self._launch, self._serve = launch, serve
        self.changed = threading.Condition()
        self.transcript: list[Message] = []
        self._passed_limit = ""
        self._crash: Exception | None = None
        self.framer, self.monitor = Framer(findings), Monitor(findings)
        self.ended = False
        """Whether the agent's stdout is closed."""
        self._calls: dict[int, Call] = {}
        self._ids = itertools.count()
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self.started = time.monotonic()
        self.process = Process(
            launch.argv, cwd=launch.cwd, env=launch.env, stdin=Stream.PIPE, stderr=Stream.PIPE, linger=LINGER
        )
        self._log_path = scratch.new_folder() / "stderr.log"
        self.stderr = Log(self._log_path)
        self.stderr.follow(self.process.stderr)
        self._reader = threading.Thread(target=self._read, name="tiercel-acp-read", daemon=True)
        threading.Thread(target=self._write, name="tiercel-acp-write", daemon=True).start()

    def listen(self) -> None:
        """Start reading the agent's stdout."""
        self._reader.start()

    def send(self, body: Json | bytes) -> Message:
        """Queue a message. Bytes are sent unchanged, as one line."""
        if isinstance(body, bytes):
            message = Message("client", time.monotonic(), body, {})
        else:
            body = {"jsonrpc": "2.0", **body}
            text = json.dumps(body, ensure_ascii=False, separators=(",", ":"))
            message = Message("client", time.monotonic(), text.encode("utf-8", "backslashreplace"), body)
        with self.changed:
            self.transcript.append(message)
            self.monitor.sent(message)
            self._outbox.put(message.raw + b"\n")
        return message

    def call(self, method: str, params: object, *, request_id: int | str | None = None) -> Call:
        """Queue a request, with the next free id by default."""
        with self.changed:
            request_id = next(self._ids) if request_id is None else request_id
            request = self.send({"id": request_id, "method": method, "params": params})
            call = self._calls[id(request)] = Call(self, request)
        return call

    def wait(
        self, condition: Callable[[], object], deadline: Deadline, goal: str, cause: Message | None = None
    ) -> None:
        """Wait until the condition is true, or raise `NoAnswer` to say that the agent did not `goal`."""
        __tracebackhide__ = True
        with self.changed:
            wait_for(self.changed, lambda: condition() or self.ended, deadline.remaining)
            if condition():
                return
        if self._crash:  # a bug in Tiercel, not the agent's fault
            raise Unproven(self.unread) from self._crash
        raise NoAnswer(self._explain(goal, deadline.seconds, cause))

    @property
    def unread(self) -> str:
        """Why the end of the agent's output was never checked. Empty if all of it was."""
        if self._crash:
            return f"Tiercel could not continue reading from the agent: {mask(repr(self._crash))[:200]}"
        return self._passed_limit and f"The agent exceeded the limit of {self._passed_limit}"

    def _explain(self, goal: str, timeout: float, cause: Message | None) -> str:
        if self._passed_limit:
            heading = f"{self.unread}, and did not {goal}. Make it write less."
        elif not self.ended:
            heading = f"The agent did not {goal} within {show_duration(round(timeout, 1))}."
        elif ending := self.process.poll(LINGER + 2):
            self.stderr.drain()
            heading = f"The agent ended ({ending}) and did not {goal}."
        else:
            heading = f"The agent closed its stdout and did not {goal}."
        with self.changed:
            last = without_split_secrets(self.transcript[-_SAVED_AT_EACH_END:])[-4:]
            unfinished = Message("agent", 0, bytes(self.framer.unfinished), {})
        shown = [cause, *last] if cause and not any(cause is one for one in last) else last
        lines = [heading, *(f"  {message.show()}" for message in shown)]
        if unfinished.raw:
            lines.append(f"  {unfinished.show()}, and no newline")
        if tail := self.stderr.tail(8):
            lines += ["The end of its stderr:", *(f"  {line[:300]}" for line in tail.split("\n"))]
        return "\n".join(lines)

    def _read(self) -> None:
        try:
            with self.process.stdout as stream:
                size = 0
                while not self._passed_limit and (chunk := stream.read(_READ_SIZE)):
                    self._take(chunk)
                    size += len(chunk)
                    self._passed_limit = self.framer.passed_limit
                    if size > MOST_BYTES or len(self.transcript) > MOST_LINES:
                        self._passed_limit = f"{MOST_LINES:,} lines or {MOST_BYTES // MIB} MiB"
            if not self._passed_limit:
                self._take(b"")
        except Exception as error:
            self._crash = error
        finally:
            with self.changed:
                self.ended = True
                self.changed.notify_all()

    def _take(self, chunk: bytes) -> None:
        with self.changed:
            for message in self.framer.feed(chunk, time.monotonic()):
                self.transcript.append(message)
                if not message.body:
                    continue
                if request := self.monitor.received(message):
                    if call := self._calls.pop(id(request), None):
                        call.reply = message
                        call.on_reply()
                elif type(message.body.get("method")) is str:
                    self._serve(message)
            self.changed.notify_all()

    def _write(self) -> None:
        with suppress(OSError), self.process.stdin as stream:
            while (data := self._outbox.get()) is not None:
                rest = memoryview(data)
                while rest:
                    rest = rest[stream.write(rest) :]

    def close_stdin(self) -> None:
        """Close stdin once everything queued has been written."""
        self._outbox.put(None)

    def is_command_not_found(self) -> bool:
        """Whether a shell has ended for lack of the agent's program."""
        if not (ending := self.process.poll()):
            return False
        self.stderr.drain()
        return ending.is_command_not_found(self.stderr.tail())

    def terminate(self) -> None:
        """Send SIGTERM to the agent alone, as an editor does."""
        if self._launch.argv[:-1] == NATIVE.start:
            with suppress(psutil.Error):
                shell = psutil.Process(self.process.pid)
                if tuple(shell.cmdline()) == self._launch.argv:  # Tiercel's shell, not part of the agent
                    for child in shell.children():
                        child.terminate()
                    return
        self.process.signal(signal.SIGTERM)

    def exits_within(self, seconds: float) -> bool:
        """Whether the agent's own process exits in time."""
        return bool(self.process.poll(seconds) or (is_dead(self.process.pid) and self.process.wait()))

    def stop(self) -> Exit:
        """Kill the agent and its descendants, and read the remaining output."""
        ending = self.process.stop(1)
        self.close_stdin()
        self._reader.join(5)
        self.stderr.close()
        return ending

    def save(self, evidence: Evidence, name: str) -> list[str]:
        """Write the transcript and stderr."""
        with self.changed:
            messages = self.transcript.copy()
        left_out = len(messages) - 2 * _SAVED_AT_EACH_END
        messages = without_split_secrets(messages)
        del messages[_SAVED_AT_EACH_END:-_SAVED_AT_EACH_END]
        lines = [f"{one.at - self.started:8.3f} {one.show(_KEPT_OF_A_LINE)}\n" for one in messages]
        if left_out > 0:
            lines.insert(_SAVED_AT_EACH_END, f"[{left_out} lines omitted]\n")
        paths = [evidence.write_text(f"{name}-transcript.txt", "".join(lines))]
        if errors := self._log_path.read_bytes():
            paths.append(evidence.write_bytes(f"{name}-stderr.log", errors))  # the log is masked already
        return [str(path) for path in paths]
