"""Small programs for tests to run, which work on every system."""

import sys
import textwrap

from tests.limits import WINDOWS

PYTHON = (sys.executable, "-Sc")
PY = '[cli.py]\nrun = ["{python}", "-Sc"]\n'
"""A program whose argument is Python code."""


def write_program(path, code):
    """Write Python code as a program, and return the file to start. On Windows that is a .cmd wrapper."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(f"#!{sys.executable} -S\n{textwrap.dedent(code)}".encode())
    path.chmod(0o755)
    if not WINDOWS:
        return path
    wrapper = path.with_name(f"{path.name}.cmd")  # beside a script for sh, as npm leaves it
    wrapper.write_bytes(f'@"{sys.executable}" -S "%~dp0{path.name}" %*\r\n'.encode())
    return wrapper
