"""Starts processes in job objects, which Windows ends when their last handle closes.

Type-checked, but never run on Windows.
"""

import ctypes
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from ctypes import wintypes

import psutil

from tiercel.process.platform.launch import Attempts, Ending, Launch
from tiercel.shell.commands import CMD

assert sys.platform == "win32"


_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE
_CREATE_SUSPENDED = 0x4
_KILL_ON_JOB_CLOSE = 0x2000
_SET_QUOTA_AND_TERMINATE = 0x0101
_EXTENDED_LIMITS = 9
_PROCESS_IDS = 3


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION on 64-bit Windows, of which only the flags are set."""

    _fields_ = (("times", ctypes.c_int64 * 2), ("flags", wintypes.DWORD), ("rest", ctypes.c_byte * 124))


class _Members(ctypes.Structure):
    _fields_ = (("assigned", wintypes.DWORD), ("listed", wintypes.DWORD), ("ids", ctypes.c_size_t * 1024))


def remove_tree(path: str) -> None:
    """Remove as much of a folder as can be removed."""
    shutil.rmtree(path, ignore_errors=True)


class Supervisor:
    """Gives each command a job object, and removes `scratch` when it is closed."""

    def __init__(self, scratch: str) -> None:
        self._scratch = scratch

    def if_killed(self, key: str, call: tuple[object, ...] | None) -> None:
        """Nothing of ours outlives a kill here, so nothing is called."""

    def start(self, launch: Launch) -> "Child":
        """Start a command, suspended until it is in its job. Raises OSError if it cannot start."""
        if max(launch.fds) > 2:
            raise OSError(0, "Windows passes only the standard streams")
        process = subprocess.Popen(
            f'"{launch.program}" {CMD.command_line(launch.argv)}',
            cwd=launch.cwd,
            env=launch.env,
            stdin=launch.fds[0],
            stdout=launch.fds[1],
            stderr=launch.fds[2],
            creationflags=subprocess.CREATE_NEW_PROCESS_GROUP | _CREATE_SUSPENDED,
        )
        return Child(process)

    def disown(self) -> None:
        """Windows has no fork."""

    def close(self) -> None:
        """Remove the scratch folder."""
        remove_tree(self._scratch)


class Child:
    """A running command, and the job object that holds its descendants."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self.pid = process.pid
        self._process = process
        self._job = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None))
        limits = _Limits(flags=_KILL_ON_JOB_CLOSE)
        _kernel.SetInformationJobObject(
            self._job, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)
        )
        handle = wintypes.HANDLE(_kernel.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, process.pid))
        _kernel.AssignProcessToJobObject(self._job, handle)
        _kernel.CloseHandle(handle)
        psutil.Process(process.pid).resume()

    def wait(self, timeout: float) -> Ending | None:
        """How it ended, or None after the timeout. What is left of its job is ended."""
        try:
            code = self._process.wait(timeout)
        except subprocess.TimeoutExpired:
            return None
        members = _Members()
        _kernel.QueryInformationJobObject(
            self._job, _PROCESS_IDS, ctypes.byref(members), ctypes.sizeof(members), None
        )
        stayed = []
        for pid in members.ids[: members.listed]:
            with suppress(psutil.Error):
                stayed.append((pid, " ".join(psutil.Process(pid).cmdline())))
        _kernel.CloseHandle(self._job)
        return code, stayed, []

    def attempts(self) -> Attempts:
        """Always empty, since Windows has no guard."""
        return []

    def signal(self, number: int) -> None:
        """Signal the command alone."""
        self._process.send_signal(number)

    def stop(self, grace: float, *, interrupt: bool) -> None:
        """Send Ctrl-Break, and kill it after `grace` seconds."""
        is_asked = _kernel.GenerateConsoleCtrlEvent(signal.CTRL_BREAK_EVENT, self.pid)
        timer = threading.Timer(grace if is_asked else 0, self._kill)
        timer.daemon = True
        timer.start()

    def _kill(self) -> None:
        if self._process.returncode is None:
            _kernel.TerminateJobObject(self._job, 1)
