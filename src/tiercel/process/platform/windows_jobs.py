"""The Win32 calls for a process in a job object, which Windows ends when its last handle closes."""

import ctypes
import msvcrt
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from ctypes import byref, c_size_t, c_void_p, sizeof
from ctypes.wintypes import DWORD, HANDLE, WORD
from typing import Any

assert sys.platform == "win32"

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.CreateFileW.restype = HANDLE
_THIS_PROCESS = _INVALID_HANDLE = HANDLE(-1)
_MOST_PROCESSES = 4096
_KILL_ON_JOB_CLOSE = 0x2000
_PROCESS_IDS, _EXTENDED_LIMITS = 3, 9
_HANDLE_LIST, _JOB_LIST = 0x20002, 0x2000D
_UNICODE_ENVIRONMENT, _EXTENDED_STARTUP_INFO = 0x400, 0x80000
_SAME_ACCESS = 2
_GENERIC_WRITE, _OPEN_ALWAYS = 0x40000000, 4
_WAIT_TIMEOUT = 0x102


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are set."""

    _fields_ = (
        *(("times", ctypes.c_int64 * 2), ("flags", DWORD), ("working_set", c_size_t * 2)),
        *(("processes", DWORD), ("affinity", c_size_t), ("classes", DWORD * 2)),
        *(("io", ctypes.c_uint64 * 6), ("memory", c_size_t * 4)),
    )


class _Members(ctypes.Structure):
    """JOBOBJECT_BASIC_PROCESS_ID_LIST."""

    _fields_ = (("assigned", DWORD), ("listed", DWORD), ("ids", c_size_t * _MOST_PROCESSES))


class _Startup(ctypes.Structure):
    """STARTUPINFOEXW."""

    _fields_ = (
        *(("size", DWORD), ("names", c_void_p * 3), ("window", DWORD * 7), ("flags", DWORD)),
        *(("show", WORD * 2), ("reserved", c_void_p), ("streams", HANDLE * 3), ("attributes", c_void_p)),
    )


class _Started(ctypes.Structure):
    """PROCESS_INFORMATION."""

    _fields_ = (("process", HANDLE), ("thread", HANDLE), ("pid", DWORD), ("thread_id", DWORD))


def _checked(result: Any) -> Any:
    if not result:
        code = ctypes.get_last_error()
        raise ctypes.WinError(code, ctypes.FormatError(code).replace("%1", "the file").rstrip(". "))
    return result


def _close(handle: HANDLE) -> None:
    _kernel.CloseHandle(handle)


class Job:
    """A command and all its descendants. It is born in the job, so no kill of ours can leave it outside."""

    def __init__(
        self, program: str, line: str, cwd: str, env: Mapping[str, str], streams: Sequence[int]
    ) -> None:
        self._job = HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
        try:
            limits = _Limits(flags=_KILL_ON_JOB_CLOSE)
            _checked(
                _kernel.SetInformationJobObject(self._job, _EXTENDED_LIMITS, byref(limits), sizeof(limits))
            )
            started = self._start(program, line, cwd, env, streams)
        except BaseException:
            _close(self._job)
            raise
        _close(HANDLE(started.thread))
        self._process = HANDLE(started.process)
        self.pid: int = started.pid

    def _start(
        self, program: str, line: str, cwd: str, env: Mapping[str, str], streams: Sequence[int]
    ) -> _Started:
        with ExitStack() as cleanup:
            handles = (HANDLE * 3)(*(_inheritable(stream, cleanup) for stream in streams))
            size = c_size_t()
            _kernel.InitializeProcThreadAttributeList(None, 2, 0, byref(size))  # fails, and tells the size
            attributes = ctypes.create_string_buffer(size.value)
            _checked(_kernel.InitializeProcThreadAttributeList(attributes, 2, 0, byref(size)))
            cleanup.callback(_kernel.DeleteProcThreadAttributeList, attributes)
            for kind, value in ((_HANDLE_LIST, handles), (_JOB_LIST, self._job)):
                attribute = (c_size_t(kind), byref(value), c_size_t(sizeof(value)))
                _checked(_kernel.UpdateProcThreadAttribute(attributes, 0, *attribute, None, None))
            startup = _Startup(sizeof(_Startup), flags=subprocess.STARTF_USESTDHANDLES, streams=handles)
            startup.attributes = ctypes.addressof(attributes)
            flags = subprocess.CREATE_NEW_PROCESS_GROUP | _UNICODE_ENVIRONMENT | _EXTENDED_STARTUP_INFO
            names = sorted(env, key=str.upper)
            block = ctypes.create_unicode_buffer("".join(f"{name}={env[name]}\0" for name in names) + "\0")
            command, started = ctypes.create_unicode_buffer(line), _Started()
            _checked(
                _kernel.CreateProcessW(
                    program, command, None, None, True, flags, block, cwd, byref(startup), byref(started)
                )
            )
            return started

    def exit_code(self, timeout: float) -> int | None:
        """The command's, or None if it is still running after the timeout."""
        if _kernel.WaitForSingleObject(self._process, round(timeout * 1000)) == _WAIT_TIMEOUT:
            return None
        code = DWORD()
        _checked(_kernel.GetExitCodeProcess(self._process, byref(code)))
        return code.value

    def members(self) -> list[int]:
        """The processes that still run."""
        members = _Members()
        is_whole = _kernel.QueryInformationJobObject(
            self._job, _PROCESS_IDS, byref(members), sizeof(members), None
        )
        _checked(is_whole or members.listed)
        return list(members.ids[: members.listed])

    def send_break(self) -> bool:
        """Send the command's group Ctrl-Break. False if none of the job shares our console, and could get it.

        Ctrl-C cannot be sent to one group: learn.microsoft.com/windows/console/generateconsolectrlevent
        """
        attached = (DWORD * _MOST_PROCESSES)()
        count = _kernel.GetConsoleProcessList(attached, _MOST_PROCESSES)
        if set(attached[:count]).isdisjoint(self.members()):
            return False
        return bool(_kernel.GenerateConsoleCtrlEvent(signal.CTRL_BREAK_EVENT, self.pid))

    def end_command(self, code: int) -> None:
        """End the command alone."""
        _checked(_kernel.TerminateProcess(self._process, code) or self.exit_code(0) is not None)

    def end_all(self, code: int) -> None:
        """Begin to end every process."""
        _checked(_kernel.TerminateJobObject(self._job, code))

    def close(self) -> None:
        """Let go of the job, which ends what is left in it."""
        _close(self._job)
        _close(self._process)


def _inheritable(descriptor: int, cleanup: ExitStack) -> HANDLE:
    original, copy = HANDLE(msvcrt.get_osfhandle(descriptor)), HANDLE()
    _checked(
        _kernel.DuplicateHandle(_THIS_PROCESS, original, _THIS_PROCESS, byref(copy), 0, True, _SAME_ACCESS)
    )
    cleanup.callback(_close, copy)
    return copy


def claim(path: str) -> int:
    """A descriptor of a file, new or old, that nobody else can open meanwhile. Raises OSError if one has."""
    handle = _kernel.CreateFileW(path, _GENERIC_WRITE, 0, None, _OPEN_ALWAYS, 0, None)
    _checked(handle != _INVALID_HANDLE.value)
    return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)
