"""The two shells, and how a value stays text in each. A remote host's need not be this machine's."""

import re
import sys
from collections.abc import Sequence

from tiercel.core.errors import UsageError


class Shell:
    """sh."""

    start: tuple[str, ...] = ("/bin/sh", "-c")
    quotes = "\"'"

    def quote(self, value: str, inside: str = "") -> str:
        """`value` as one word of a line, at a place where the quote `inside` is open."""
        import shlex

        quoted = shlex.quote(value)
        return quoted if quoted == value else f"{inside}{quoted}{inside}"

    def all_must_succeed(self, lines: str) -> str:
        """Several lines, such that the first to fail decides. By itself, a shell heeds only the last."""
        return f"set -e; {lines.lstrip()}" if "\n" in lines.strip() else lines

    def replaced_by(self, line: str) -> str:
        """The line, such that a lone program takes the shell's place, and with it its pid and its signals."""
        lone = not re.search(r"[;&|()\n`]|^(\S*=|exec |exit |\. )", line.strip())
        return f"exec {line.strip()}" if lone else line

    def wrapper(self, name: str, line: str) -> tuple[str, str]:
        """The file name and the text of a program that runs a line with its own arguments added."""
        return name, f'#!/bin/sh\nexec env {line} "$@"\n'


class Cmd(Shell):
    start = ("cmd.exe", "/d", "/e:on", "/v:off", "/s", "/c")
    quotes = '"'

    def quote(self, value: str, inside: str = "") -> str:
        if re.fullmatch(r"[\w.:/\\-]*[\w.]", value):
            return value
        if "\n" in value or "\r" in value:
            raise UsageError("cmd.exe cannot take a value with a line break. Write the command as a list.")
        # Backslashes double before a quote. Nothing escapes % in quotes, so an empty expansion follows it.
        text = re.sub(r'(\\+)(?="|\Z)', r"\1\1", value).replace('"', '""').replace("%", "%%cd:~,%")
        return text if inside else f'"{text}"'

    def all_must_succeed(self, lines: str) -> str:
        return " && ".join(filter(None, map(str.strip, lines.splitlines())))

    def replaced_by(self, line: str) -> str:
        return line

    def wrapper(self, name: str, line: str) -> tuple[str, str]:
        return f"{name}.cmd", f"@{line} %*\r\n"

    def command_line(self, argv: Sequence[str]) -> str:
        """What follows the program's name. cmd.exe reads its line by rules of its own."""
        from subprocess import list2cmdline

        if tuple(argv[:-1]) == self.start:
            return f'{" ".join(argv[1:-1])} "{argv[-1]}"'
        return list2cmdline(argv[1:])


SH = Shell()
CMD = Cmd()
NATIVE = CMD if sys.platform == "win32" else SH
