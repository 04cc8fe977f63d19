"""Every difference between operating systems lives in this package. Only Linux has been run."""

import os
import sys

HAS_GUARD = sys.platform == "linux"
UNSEEN = "do what the guard cannot see:"
"""The action of an attempt that the guard refused without being able to read it."""

if sys.platform == "win32":
    WINDOWS = True
    VENV_PYTHON = "Scripts/python.exe"
    SHELL = (os.environ.get("COMSPEC", "cmd.exe"), "/c")
    STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGBREAK")
    COMMAND_NOT_FOUND = 9009

    def quote(value: str, inside: str = "") -> str:
        """`value` as one word of a shell line, at a place where the quote `inside` is open."""
        doubled = value.replace('"', '""')
        plain = value and all(char.isalnum() or char in "-_.:/\\" for char in value)
        return doubled if inside == '"' or plain else f'"{doubled}"'

    def wrapper(name: str, line: str) -> tuple[str, str]:
        """The file name and the text of a program that runs a shell line with its own arguments."""
        return f"{name}.cmd", f"@{line} %*\r\n"

    def is_root() -> bool:
        return False

else:
    WINDOWS = False
    VENV_PYTHON = "bin/python"
    SHELL = ("/bin/sh", "-c")
    STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")
    COMMAND_NOT_FOUND = 127

    def quote(value: str, inside: str = "") -> str:
        """`value` as one word of a shell line, at a place where the quote `inside` is open."""
        import shlex

        quoted = shlex.quote(value)
        return quoted if quoted == value else f"{inside}{quoted}{inside}"

    def wrapper(name: str, line: str) -> tuple[str, str]:
        """The file name and the text of a program that runs a shell line with its own arguments."""
        return name, f'#!/bin/sh\nexec env {line} "$@"\n'

    def is_root() -> bool:
        return os.geteuid() == 0
