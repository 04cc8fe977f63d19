"""Starts processes through the reapers of `supervisor_program.py`."""

import os
import select
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress

from tiercel.process.guard.syscalls import UNSEEN
from tiercel.process.platform import LINUX, import_path, supervisor_program
from tiercel.process.platform.launch import Attempts, Ending, Launch

assert sys.platform != "win32"


remove_tree = supervisor_program.remove_tree


class Supervisor:
    """Ends every process that it started, and removes `scratch`, when it is closed or its owner dies."""

    def __init__(self, scratch: str) -> None:
        self._lock = threading.Lock()
        self._idle: list[socket.socket] = []
        self._lifeline, far_end = socket.socketpair()
        self._links = [self._lifeline]
        with far_end:
            # Its own session, so that Ctrl-C or a kill of our whole group does not take it along.
            self._program = subprocess.Popen(
                [sys.executable, "-S", "-c", supervisor_program.PROGRAM],
                cwd=os.path.dirname(__file__),
                env={name: value for name, value in os.environ.items() if name != "PYTHONSAFEPATH"},
                stdin=far_end.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        supervisor_program.send(self._lifeline, (scratch, LINUX, import_path()))

    def start(self, launch: Launch) -> "Child":
        """Start a command under an idle or new reaper. Raises OSError if it cannot start."""
        link = self._free_reaper()
        spawn = (launch.program, launch.argv, launch.cwd, launch.env, list(launch.fds), launch.tty)
        supervisor_program.send(
            link, ("start", spawn, launch.linger, launch.writable), [*launch.fds.values()]
        )
        try:
            answer, _ = supervisor_program.receive(link)
        except BaseException:
            link.close()  # interrupted: nobody will hold this child, so its reaper must end it
            raise
        if answer and answer[0] == "started":
            return Child(answer[1], link, self._idle)
        if answer:
            self._idle.append(link)
        raise OSError(0, answer[1] if answer else "Tiercel's supervisor has gone")

    def _free_reaper(self) -> socket.socket:
        with self._lock:
            if self._idle:
                return self._idle.pop()
            link, far_end = socket.socketpair()
            with far_end:
                self._links.append(link)
                supervisor_program.send(self._lifeline, ("reaper", len(self._links)), [far_end.fileno()])
                # macOS may lose a descriptor that is closed on its way: https://bugs.python.org/issue14669
                while supervisor_program.receive(self._lifeline)[0] not in ((), ("got", len(self._links))):
                    pass  # the answer to a call that was interrupted
            return link

    def if_killed(self, key: str, call: tuple[object, ...] | None) -> None:
        """Have (module, function, arguments...) called if we die first. None takes that back."""
        with self._lock, suppress(OSError):
            supervisor_program.send(self._lifeline, ("if killed", key, call))

    def disown(self) -> None:
        """Let go of the sockets. A forked copy of us must, or it would hide our death."""
        for link in self._links:
            link.close()

    def close(self) -> None:
        """End every process, and wait until the scratch folder is removed."""
        for link in self._links:
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)
        self.disown()
        self._program.wait()


class Child:
    """A running command, controlled through the socket of its reaper."""

    def __init__(self, pid: int, link: socket.socket, idle: list[socket.socket]) -> None:
        self.pid = pid
        self._link: socket.socket | None = link
        self._idle = idle
        self._ending: Ending | None = None
        self._lock = threading.Lock()

    def wait(self, timeout: float) -> Ending | None:
        """This and `attempts` are for one thread at a time."""
        if link := self._link:
            poller = select.poll()
            poller.register(link, select.POLLIN)
            if poller.poll(min(timeout * 1000, 2**31 - 1)):
                self._receive(link)
        return self._ending

    def attempts(self) -> Attempts:
        """What the guard has logged since the last call."""
        self._tell("attempts")
        so_far = self._receive(self._link) if self._link else []
        return self._ending[2] if self._ending else so_far

    def _receive(self, link: socket.socket) -> Attempts:
        answer, _ = supervisor_program.receive(link)
        if answer and answer[0] == "attempts":
            return list(answer[1])
        with self._lock:
            self._link = None
        self._ending = (
            answer[1:] if answer else (-signal.SIGKILL, [], [(UNSEEN, "its supervisor was lost", True)])
        )
        if answer:
            self._idle.append(link)
        return []

    def signal(self, number: int) -> None:
        """Signal the command alone."""
        self._tell("signal", int(number))

    def stop(self, grace: float, *, interrupt: bool) -> None:
        """Send its group SIGTERM or SIGINT, and SIGKILL after `grace` seconds."""
        self._tell("stop", int(signal.SIGINT if interrupt else signal.SIGTERM), grace)

    def _tell(self, *message: object) -> None:
        with self._lock, suppress(OSError):
            if self._link:
                supervisor_program.send(self._link, message)
