"""Restricts the calling thread, and so all that it starts: Landlock, few capabilities, and seccomp."""

import ctypes
import errno
import os
import struct
import sys
from contextlib import suppress

from tiercel.process.guard.syscalls import Machine

assert sys.platform == "linux"

DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/urandom")
"""Writing to these changes nothing that lasts."""

_libc = ctypes.CDLL(None, use_errno=True)
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION = 0x20080522
_FILE_AND_USER_CAPABILITIES = 0xFF  # CAP_CHOWN to CAP_SETUID

_LANDLOCK_CREATE, _LANDLOCK_ADD, _LANDLOCK_RESTRICT = 444, 445, 446
_WRITE_FILE, _TRUNCATE, _DEVICE_IOCTL = 1 << 1, 1 << 14, 1 << 15
_WRITING_SINCE = {1: _WRITE_FILE | 0x1FF0, 2: 1 << 13, 3: _TRUNCATE, 5: _DEVICE_IOCTL}
_CONNECT_TCP, _SCOPE_SIGNALS_AND_ABSTRACT_SOCKETS = 2, 3

_SET_FILTER, _SPEC_ALLOW, _NEW_LISTENER, _WAIT_KILLABLE = 1, 4, 8, 32


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _syscall(*arguments: int | bytes | None) -> int:
    words = (ctypes.c_long(word) if isinstance(word, int) else word for word in arguments)
    return _checked(_libc.syscall(*words))


def fence(writable: str) -> None:
    """The backstop behind seccomp, as far as this kernel has it. It prevents, but reports nothing."""
    _checked(_libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))))
    _drop_capabilities()
    try:
        version = _syscall(_LANDLOCK_CREATE, None, 0, 1)
    except OSError:
        return
    writing = sum(rights for since, rights in _WRITING_SINCE.items() if since <= version)
    network = _CONNECT_TCP if version >= 4 else 0
    scopes = _SCOPE_SIGNALS_AND_ABSTRACT_SOCKETS if version >= 6 else 0
    rules = _syscall(_LANDLOCK_CREATE, struct.pack("<QQQ", writing, network, scopes), 24, 0)
    allowed = dict.fromkeys(DEVICES, writing & (_WRITE_FILE | _TRUNCATE | _DEVICE_IOCTL))
    for path, rights in {**allowed, "/dev/shm": writing, writable: writing}.items():
        with suppress(FileNotFoundError):
            place = os.open(path, os.O_PATH)
            _syscall(_LANDLOCK_ADD, rules, 1, struct.pack("<Qi", rights, place), 0)
            os.close(place)
    _syscall(_LANDLOCK_RESTRICT, rules, 0)
    os.close(rules)


def _drop_capabilities() -> None:
    """Root keeps its power over files, and loses that over the network, the clock and the kernel."""
    header = ctypes.create_string_buffer(struct.pack("<Ii", _CAPABILITY_VERSION, 0))
    sets = (ctypes.c_uint32 * 6)()
    _checked(_libc.capget(header, sets))
    _checked(
        _libc.capset(header, (ctypes.c_uint32 * 6)(*(s & _FILE_AND_USER_CAPABILITIES for s in sets[:3])))
    )


def listen(machine: Machine) -> int:
    """Install the filter, and return the descriptor on which its questions arrive."""
    code = machine.filter()
    steps = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(steps))
    flags = _NEW_LISTENER | _SPEC_ALLOW
    try:
        return _syscall(machine.seccomp, _SET_FILTER, flags | _WAIT_KILLABLE, program)
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
    return _syscall(machine.seccomp, _SET_FILTER, flags, program)  # before Linux 5.19
