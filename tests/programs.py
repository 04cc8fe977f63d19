"""Small programs for tests to run, which work on every system."""

import signal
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


# Ctrl-C goes to a whole console, so this does what Windows then does: it raises SIGINT in a new thread.
_WITH_CTRL_C = """
import os, runpy, signal, sys, threading, time
def press():
    while not os.path.exists(os.environ["OUTSIDE"] + "-ctrl-c"):
        time.sleep(0.05)
    signal.raise_signal(signal.SIGINT)
threading.Thread(target=press, daemon=True).start()
runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
"""


def interruptible(module):
    """The words that run a module so that `press_ctrl_c` reaches it."""
    return (sys.executable, "-c", _WITH_CTRL_C, module) if WINDOWS else (sys.executable, "-m", module)


def press_ctrl_c(project, process):
    if WINDOWS:
        project.outside.with_name(f"{project.outside.name}-ctrl-c").touch()
    else:
        process.send_signal(signal.SIGINT)
