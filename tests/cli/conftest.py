# ruff: noqa: E501  # the programs in strings keep their own lines
import sys
import textwrap

import pytest

from tests.programs import write_program


@pytest.fixture
def program(project):
    """Writes an executable: a shell script, or with `python=True` a Python one."""

    def write(name, text, *, python=False):
        if python:
            write_program(project.root / name, text)
        else:
            project.write(name, f"#!/bin/sh\n{textwrap.dedent(text)}").chmod(0o755)

    return write


# A process tree has room for one listener, so with this one in place Tiercel's own is refused.
_OCCUPY_THE_GUARD = """
import ctypes, os, struct, sys
from tiercel.process.guard.syscalls import MACHINES
libc = ctypes.CDLL(None)
allow = ctypes.create_string_buffer(struct.pack("<HBBI", 6, 0, 0, 0x7FFF0000))
libc.prctl(38, *map(ctypes.c_ulong, (1, 0, 0, 0)))
listener = libc.syscall(MACHINES[os.uname().machine].seccomp, 1, 8, struct.pack("HP", 1, ctypes.addressof(allow)))
assert listener > 0
sys.exit(os.spawnvp(os.P_WAIT, sys.argv[1], sys.argv[1:]))
"""


@pytest.fixture
def unguarded(project):
    """Runs a command where Tiercel can only observe."""
    if sys.platform != "linux":
        return project.run
    return lambda *argv: project.run(sys.executable, "-c", _OCCUPY_THE_GUARD, *argv)
