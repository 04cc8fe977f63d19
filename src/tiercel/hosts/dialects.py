"""How a call of a supervisor's function is written for a POSIX host and for a Windows one. No I/O.

Calls travel on stdin, so the only text on an ssh command line is the fixed `entry`.
"""

import os
import shlex
from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files
from pathlib import PurePosixPath, PureWindowsPath
from subprocess import list2cmdline

from tiercel.core.errors import Unproven
from tiercel.shell.commands import CMD, SH, Shell

BEGINS = b"tiercel-begins\n"
"""Ends whatever a login script prints, which would spoil an archive or a layer's results."""
_POWERSHELL = ("powershell", "-NoProfile", "-NonInteractive")
_BOOTSTRAP = (
    "$reader = New-Object IO.StreamReader ([Console]::OpenStandardInput());"
    "$library = [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($reader.ReadLine()));"
    "Invoke-Expression $library; Start-Serving $reader"
)
_LONGEST_TASK_COMMAND = 261


class Posix:
    """A host with sh."""

    shell: Shell = SH
    path_type = PurePosixPath
    entry = "exec sh -s"
    """What ssh is asked to run. It must mean the same in any login shell."""
    announcement = f"echo {BEGINS.decode().strip()}; "
    """Put before a command, it prints BEGINS."""

    def library(self) -> bytes:
        """supervisor.sh, with LF line endings. It is the first thing that `entry` reads."""
        return files(__package__).joinpath("supervisor.sh").read_bytes().replace(b"\r\n", b"\n")

    def call(self, words: Sequence[str], mark: str = "") -> bytes:
        """The call as a quoted line of sh.

        With a mark, the answer ends in a newline, the mark, a space, its status and a newline.
        """
        ending = f" </dev/null 2>&1; printf '\\n{mark} %s\\n' $?" if mark else ""
        return os.fsencode(f"{shlex.join(words)}{ending}\n")

    def program(self, argv: Sequence[str]) -> list[str]:
        """A command in the form that `t_run` takes: the arguments as they are."""
        return list(argv)


class Windows:
    """A host with Windows PowerShell."""

    shell: Shell = CMD
    path_type = PureWindowsPath
    announcement = ""
    """Its login shells agree on no way to print BEGINS."""
    entry = " ".join([*_POWERSHELL, "-EncodedCommand", b64encode(_BOOTSTRAP.encode("utf-16-le")).decode()])

    def library(self) -> bytes:
        """supervisor.ps1, as one line of Base64."""
        return b64encode(files(__package__).joinpath("supervisor.ps1").read_bytes()) + b"\n"

    def call(self, words: Sequence[str], mark: str = "") -> bytes:
        """The call as a line of Base64 words, with the mark first."""
        return f"{encode_words([mark, *words])}\n".encode()

    def program(self, argv: Sequence[str]) -> list[str]:
        """The program, and its arguments as one command line."""
        return [argv[0], CMD.command_line(argv)]


def encode_words(words: Sequence[str]) -> str:
    """Each word in Base64, so that PowerShell never reads one as code."""
    return " ".join(b64encode(word.encode("utf-8", "replace")).decode() for word in words)


def task_command_lines(name: str, script: str) -> list[str]:
    """For schtasks: create, run and delete a one-off task that runs a script on the user's desktop."""
    command = list2cmdline(
        [*_POWERSHELL, "-WindowStyle", "Hidden", "-ExecutionPolicy", "Bypass", "-File", script]
    )
    if len(command) > _LONGEST_TASK_COMMAND or "'" in script:  # schtasks turns ' into "
        raise Unproven(
            f"A scheduled task cannot run {script}. Give that user a short TEMP with no apostrophe."
        )
    return [
        list2cmdline(["/Create", "/TN", name, "/TR", command, "/SC", "ONCE", "/ST", "00:00", "/IT", "/F"]),
        list2cmdline(["/Run", "/TN", name]),
        list2cmdline(["/Delete", "/TN", name, "/F"]),
    ]
