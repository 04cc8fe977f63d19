"""Finds what a command has started, on a system where orphans go to init and not to their supervisor."""

import os
import sys
import time
from contextlib import suppress

import psutil

assert sys.platform != "win32"

_MOST_LISTINGS = 10
_LONGEST_EXEC = 0.2
_SETTLED_AFTER = 5


class Descendants:
    """A process is one if its session or its parent is, or if its environment has the mark.

    A mark without a value matches any value. `find` must be called every few seconds, since pids are reused.
    """

    def __init__(self, mark: str, value: str | None) -> None:
        self._mark, self._value = mark, value
        self._strangers = {*psutil.pids(), os.getpid()}
        self._found: dict[int, psutil.Process] = {}
        self._sessions: set[int] = set()

    def find(self, leader: int) -> list[psutil.Process]:
        """Those that are running. `leader` is the pid of the process that began the first session."""
        self._sessions.add(leader)
        examined: set[int] = set()
        for _ in range(_MOST_LISTINGS):  # one that forks and exits during a listing is in the next
            self._strangers &= (pids := set(psutil.pids()))
            if not (new := pids - self._strangers - examined - self._found.keys()):
                break
            examined |= new
            for pid in sorted(new):
                with suppress(OSError, psutil.Error):
                    self._examine(psutil.Process(pid))
        sessions = {pid: _session(process) for pid, process in self._found.items()}
        self._found = {pid: process for pid, process in self._found.items() if sessions[pid]}
        self._sessions = set(filter(None, sessions.values()))
        return list(self._found.values())

    def _examine(self, process: psutil.Process) -> None:
        if not (session := _session(process)):
            return
        if session in self._sessions or process.ppid() in self._found or self._is_marked(process):
            self._found[process.pid] = process
            self._sessions.add(session)
        elif time.time() - process.create_time() > _SETTLED_AFTER:
            self._strangers.add(process.pid)

    def _is_marked(self, process: psutil.Process) -> bool:
        if process.uids().real != os.getuid():
            return False
        end = time.monotonic() + _LONGEST_EXEC
        while _session(process) and time.monotonic() < end:
            with suppress(OSError, psutil.AccessDenied):  # during an exec, there is neither
                words = process.cmdline()
                if (env := process.environ()) or (words and words == process.cmdline()):
                    return self._mark in env and self._value in (None, env[self._mark])
            time.sleep(0.002)
        return False


def _session(process: psutil.Process) -> int:
    """0 if it has ended."""
    with suppress(OSError, psutil.Error):
        if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            return os.getsid(process.pid)
    return 0
