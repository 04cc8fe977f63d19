"""Says why the system could not start a program, without running any of the program's own code."""

import os
import re
import struct
from collections.abc import Mapping
from pathlib import Path

from tiercel.process import platform
from tiercel.process.supervised import CannotStart, capture, find_program

_HEAD = 1 << 16
_DEEPEST = 4
"""How many interpreters in a row the kernel follows."""
_PT_INTERP = 3


def obstacle(path: str, cwd: Path, env: Mapping[str, str], *, in_shell: bool, depth: int = 0) -> str | None:
    """A shell runs a text file that has no `#!` line itself; the system does not."""
    try:
        with open(path, "rb") as file:
            head = file.read(_HEAD)
    except OSError:  # a program need not be readable
        return None
    if platform.WINDOWS or depth > _DEEPEST:
        return None
    if head.startswith(b"#!"):
        return _of_script(path, os.fsdecode(head[2:].partition(b"\n")[0]), cwd, env, depth)
    if head.startswith(b"\x7fELF"):
        return _of_binary(path, head, cwd, env)
    if head.startswith(b"\xef\xbb\xbf#!"):
        return f"{path} has a byte order mark before its #! line. Save it without one."
    if not in_shell and b"\0" not in head[:256]:
        return f'{path} has no #! line. Add one, such as "#!/bin/sh".'
    return None


def _of_script(path: str, line: str, cwd: Path, env: Mapping[str, str], depth: int) -> str | None:
    if line.endswith("\r"):
        return f"{path} has Windows line endings, which break its #! line. Save it with LF."
    if not (words := line.split()):
        return None
    name = words[0]
    interpreter = find_program(os.path.join(os.curdir, name), cwd, env)
    if interpreter and os.path.basename(name) == "env":
        name = "".join(words[2:3] if words[1:2] == ["-S"] else words[1:2])
        if not re.fullmatch(r"[\w./][\w./+-]*", name):  # an option or a variable, which only env can judge
            return None
        interpreter = find_program(name, cwd, env)
    if not interpreter:
        return (
            f'The #! line of {path} names "{name}", which is not installed. '
            "Install it or fix that line. If an environment was moved, create it again."
        )
    return obstacle(interpreter, cwd, env, in_shell=True, depth=depth + 1)


def _of_binary(path: str, head: bytes, cwd: Path, env: Mapping[str, str]) -> str | None:
    if not (loader := _loader(head)):
        return None
    if not os.path.exists(loader):
        return f"{path} needs {loader}, which does not exist. Install a build for this system."
    if not re.fullmatch(r"ld-(linux|musl)[\w.-]*", os.path.basename(loader)):
        return None
    try:  # as ldd does: the loader finds the libraries, and stops before any of their code
        _, output = capture([loader, "--list", os.path.realpath(path)], cwd=cwd, env=env)
    except CannotStart:
        return None
    signs = r"error while loading shared libraries: .*|Error loading shared library .*|.*(?:=>|') not found"
    if missing := re.search(signs, output):
        return f"{path} lacks a library: {missing[0].strip()}. Install the package that has it."
    return None


def _loader(head: bytes) -> str | None:
    """The dynamic loader that a 64-bit, little-endian ELF file asks for."""
    if head[4:6] != b"\2\1":
        return None
    try:
        table, size, count = struct.unpack_from("<Q14xHH", head, 32)
        for index in range(count):
            kind, start, length = struct.unpack_from("<I4xQ16xQ", head, table + index * size)
            if kind == _PT_INTERP:
                return os.fsdecode(head[start : start + length].partition(b"\0")[0])
    except (struct.error, OverflowError):
        return None
    return None
