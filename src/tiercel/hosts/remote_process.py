"""One command on another machine, with the interface of a local process."""

import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO

from tiercel.core.errors import Unproven
from tiercel.core.verdicts import Leak
from tiercel.core.waiting import LONGEST_BLOCK
from tiercel.hosts import dialects
from tiercel.hosts.connection import Connection, send
from tiercel.process.supervised import Exit, Process, Stream

_LOST = Exit(255)
_FOLLOW_PAUSE = 0.1


class RemoteProcess:
    """A remote command. Its output comes from its ssh session or, if it must outlive that, a polled log."""

    pid = 0

    def __init__(
        self,
        connection: Connection,
        name: str,
        argv: Sequence[str],
        cwd: str,
        env: Mapping[str, str],
        *,
        stderr: Stream,
        interactive: bool,
    ) -> None:
        self._connection = connection
        self._name = name
        self._ended = threading.Event()
        self._given_up = threading.Event()
        self._exit = _LOST
        self._session: Process | None = None
        dialect = connection.dialect
        detached = interactive or connection.keep
        mode = "detached" if detached else "apart" if stderr is Stream.PIPE else "merged"
        variables = [f"{key}={value}" for key, value in env.items()]
        words = [connection.root, name, cwd, mode, str(len(variables)), *variables, *dialect.program(argv)]
        if interactive:
            script = connection.path(f"steps/{name}ps1")
            lines = dialects.task_command_lines(f"tiercel-{os.urandom(6).hex()}", script)
            connection.call("t_run_on_desktop", name, dialects.encode_words(words), *lines)
        else:
            self._session = connection.session(dialect.entry, stderr=stderr)
            with self._session.stdin, suppress(OSError):  # how the session ends says why
                send(self._session, dialect.library() + dialect.call(["t_run", *words]))
        log = None
        if self._session and not detached:
            self.stdout = self._session.stdout
        else:
            reading, writing = os.pipe()
            self.stdout, log = os.fdopen(reading, "rb", buffering=0), os.fdopen(writing, "wb")
        threading.Thread(target=self._wait_for_exit, args=(log,), name="tiercel-step", daemon=True).start()

    @property
    def stderr(self) -> IO[bytes]:
        """The error output of its ssh session."""
        assert self._session
        return self._session.stderr

    def _wait_for_exit(self, log: IO[bytes] | None) -> None:
        try:
            if log:
                with log:
                    self._follow(log)
            elif self._session:
                self._session.wait()
            answer = self._connection.call("t_finish", self._name)
            code, *lines = answer.decode("utf-8", "replace").splitlines()
            left = (line.strip().partition(" ") for line in lines)
            host = self._connection.name
            leaks = [Leak(int(pid), f"{command} (on {host})") for pid, _, command in left if command]
            self._exit = Exit(int(code), tuple(leaks))
        except Unproven:
            pass  # `Place.why_lost` gives the reason
        finally:
            if log and self._session:
                self._session.stop(0)
                self._session.stdout.close()
            self._ended.set()

    def _follow(self, log: IO[bytes]) -> None:
        offset = 0
        while True:
            try:
                answer = self._connection.call("t_follow", self._name, str(offset))
            except Unproven:
                if not self._connection.keep:
                    raise
                answer = b"0"
            offset += log.write(answer[1:])
            log.flush()
            if answer == b"1" or (answer == b"0" and self._given_up.wait(_FOLLOW_PAUSE)):
                return

    def poll(self, timeout: float = 0) -> Exit | None:
        """How it ended, or None if it is still running after `timeout` seconds."""
        return self._exit if self._ended.wait(timeout) else None

    def wait(self) -> Exit:
        """Wait until it has ended. A lost connection gives exit code 255."""
        while not self._ended.wait(LONGEST_BLOCK):
            pass
        return self._exit

    def ask_to_stop(self, grace: float = 2, *, interrupt: bool = False) -> None:
        """Signal it from a thread, and end its session after `grace` seconds."""

        def stop() -> None:
            with suppress(Unproven):
                self._connection.call("t_signal", self._name, "INT" if interrupt else "TERM")
            if not self._ended.wait(grace):  # the supervisor then ends whatever is left
                self._given_up.set()
                if self._session:
                    self._session.ask_to_stop(0)

        if not self._ended.is_set():
            threading.Thread(target=stop, name="tiercel-stop", daemon=True).start()
