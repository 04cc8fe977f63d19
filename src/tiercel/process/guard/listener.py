"""A reaper's guard: a restricted thread that starts commands, and the answers to their system calls.

Restrictions belong to a thread and pass to its children, so the reaper itself stays free. The thread
lasts, since installing a filter costs more than a short command does.
"""

from __future__ import annotations

import errno
import fcntl
import os
import socket
import struct
import sys
import threading
from contextlib import suppress
from queue import SimpleQueue

assert sys.platform == "linux"

# ruff: noqa: E402
from tiercel.process.guard import confinement
from tiercel.process.guard.caller import Caller, signed
from tiercel.process.guard.policy import ALLOW, INTERCEPT_DNS, Policy
from tiercel.process.guard.syscalls import MACHINES, UNSEEN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_RECEIVE, _SEND, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
_QUESTION = struct.Struct("<QIIiIQ6Q")
_CONTINUE = _REPLACE = 1


class Guard:
    """Lets commands write only below `scratch`. Without `listening`, that silent fence is all."""

    def __init__(self, scratch: str, *, listening: bool) -> None:
        self.policy = Policy([], [])
        self._listener: int | None = None
        self._name_servers: dict[int, socket.socket] = {}
        self._jobs: SimpleQueue[Callable[[], Any]] = SimpleQueue()
        self._results: SimpleQueue[Any] = SimpleQueue()
        threading.Thread(target=self._work, daemon=True).start()
        self._in_thread(lambda: confinement.fence(scratch))
        if listening:
            if os.uname().machine not in MACHINES or sys.maxsize < 2**32:
                raise OSError(0, "its guard knows only 64-bit x86 and Arm")
            self._machine = MACHINES[os.uname().machine]
            self._listener = self._in_thread(lambda: confinement.listen(self._machine))

    def _work(self) -> None:
        while True:
            try:
                self._results.put(self._jobs.get()())
            except Exception as error:
                self._results.put(error)

    def _in_thread(self, job: Callable[[], Any]) -> Any:
        self._jobs.put(job)
        if isinstance(result := self._results.get(), Exception):
            raise result
        return result

    def start(self, spawn: Callable[[], int], watched: list[str], ignored: list[str]) -> int:
        """Call `spawn` in the restricted thread, under a new policy, and return the pid."""
        self.policy = Policy(watched, ignored)
        while self._name_servers:
            self._name_servers.popitem()[1].close()
        return int(self._in_thread(spawn))

    @property
    def descriptors(self) -> list[int]:
        """The descriptors to wait on. Call `serve` for each that becomes readable."""
        return [] if self._listener is None else [self._listener, *self._name_servers]

    def serve(self, descriptor: int) -> None:
        """Answer one system call, or log one DNS query."""
        if descriptor == self._listener:
            with suppress(FileNotFoundError, InterruptedError):  # the caller died, or took a signal
                self._answer(descriptor)
            return
        with self._name_servers.pop(descriptor) as server, suppress(OSError):
            # Left unread, it makes our closing an error over there. A plain end would set c-ares spinning.
            if question := server.recv(512, socket.MSG_PEEK):
                self.policy.log("look up", _name_in(question))

    def _answer(self, listener: int) -> None:
        question = bytearray(_QUESTION.size)
        fcntl.ioctl(listener, _RECEIVE, question)
        ticket, pid, _, number, architecture, _, *arguments = _QUESTION.unpack(question)
        if architecture != self._machine.audit:
            self.policy.log(UNSEEN, "a 32-bit program")
            decision = errno.ENOSYS
        else:
            decision = self._decide(self._machine.names[number], Caller(pid, tuple(arguments)))
        if decision == INTERCEPT_DNS:
            self._intercept_dns(listener, ticket, signed(arguments[0]))
        answer = struct.pack("<QqiI", ticket, 0, -max(decision, 0), _CONTINUE if decision == ALLOW else 0)
        fcntl.ioctl(listener, _SEND, answer)

    def _decide(self, call: str, caller: Caller) -> int:
        try:
            return self.policy.decide(call, caller)
        except PermissionError:
            self.policy.log(UNSEEN, f"{call}, from a process whose memory is closed to us")
            return errno.EACCES
        except OSError as error:  # a bad pointer or descriptor, which the kernel would refuse as well
            return error.errno or errno.EINVAL

    def _intercept_dns(self, listener: int, ticket: int, descriptor: int) -> None:
        """Swap the caller's socket for one of ours, so that the report can name the host that it wanted."""
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
        with theirs:
            swap = struct.pack("<QIIII", ticket, _REPLACE, theirs.fileno(), descriptor, os.O_CLOEXEC)
            self._name_servers[ours.fileno()] = ours
            fcntl.ioctl(listener, _ADD_DESCRIPTOR, bytearray(swap))


def _name_in(question: bytes) -> str:
    labels, at = [], 12
    while at < len(question) and (size := question[at]):
        labels.append(question[at + 1 : at + 1 + size].decode("ascii", "replace"))
        at += 1 + size
    return ".".join(labels) or "a name"
