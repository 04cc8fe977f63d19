"""The two shells, and how a value stays text in each. A remote host's need not be this machine's."""

import re
import sys
from collections.abc import Sequence

from tiercel.core.errors import UsageError
from tiercel.shell.placeholders import PLACEHOLDER, Command, Values, fill, look_up, names_in

_ONE_PLAIN_COMMAND = r"[\w @%+=:,./*?-]*"


class Shell:
    """sh. Its parser is loaded only for a line that needs it."""

    start: tuple[str, ...] = ("/bin/sh", "-c")

    def quote(self, value: str) -> str:
        """`value` as one word of a line."""
        import shlex

        return shlex.quote(value)

    def line(self, line: str, values: Values, arguments: Sequence[str] = (), *, strict: bool = False) -> str:
        """Fill a line so that its values stay text. With `strict`, any step that fails unhandled fails it."""
        if not arguments and re.fullmatch(_ONE_PLAIN_COMMAND, line):
            return line
        from tiercel.shell.lines import prepared

        return prepared(line, values, arguments, strict=strict)

    def replaced_by(self, line: str) -> str:
        """The line, such that its last program takes the shell's place, with its pid and its signals."""
        from tiercel.shell.lines import replaced_by

        return replaced_by(line)

    def wrapper(self, name: str, line: str, values: Values) -> tuple[str, str]:
        """The file name and the text of a program that runs a line with its own arguments added."""
        from tiercel.shell.lines import prepared, with_last_word

        script = prepared(self.replaced_by(with_last_word(line, '"$@"')), values)
        return name, f"#!/bin/sh\n{script}\n"


class Cmd(Shell):
    """cmd.exe, whose lines are quoted but not parsed."""

    start = ("cmd.exe", "/d", "/e:on", "/v:off", "/s", "/c")

    def quote(self, value: str, inside: str = "") -> str:
        """`value` as one word, or as a part of one if it is `inside` quotes."""
        if re.fullmatch(r"[\w.:/\\-]*[\w.]", value):
            return value
        if "\n" in value or "\r" in value:
            raise UsageError("cmd.exe cannot take a value with a line break. Write the command as a list.")
        # Backslashes double before a quote. Nothing escapes % in quotes, so an empty expansion follows it.
        text = re.sub(r'(\\+)(?="|\Z)', r"\1\1", value).replace('"', '""').replace("%", "%%cd:~,%")
        return text if inside else f'"{text}"'

    def line(self, line: str, values: Values, arguments: Sequence[str] = (), *, strict: bool = False) -> str:
        """Fill a line with quoted values. With `strict`, its lines are joined by `&&`."""
        inside = ""

        def replace(found: re.Match[str]) -> str:
            nonlocal inside
            if found[0] == '"':
                inside = "" if inside else '"'
            elif found[1] == "args":
                return " ".join(self.quote(argument, inside) for argument in arguments)
            elif found[1] and found[1] in values:
                return self.quote(look_up(found[1], values), inside)
            return found[0]

        if strict:
            line = " && ".join(filter(None, map(str.strip, line.splitlines())))
        if arguments and "args" not in names_in(line):
            line = f"{line.rstrip()} {{args}}"
        return re.sub(PLACEHOLDER + r'|\\[\\"]|"', replace, line)

    def replaced_by(self, line: str) -> str:
        """The line unchanged, since cmd.exe has no `exec`."""
        return line

    def wrapper(self, name: str, line: str, values: Values) -> tuple[str, str]:
        """The file name and the text of a batch file that runs the line with its own arguments added."""
        return f"{name}.cmd", f"@{self.line(line.strip(), values)} %*\r\n"

    def command_line(self, argv: Sequence[str]) -> str:
        """What follows the program's name. cmd.exe reads its line by rules of its own."""
        from subprocess import list2cmdline

        if tuple(argv[:-1]) == self.start:
            return f'{" ".join(argv[1:-1])} "{argv[-1]}"'
        return list2cmdline(argv[1:])


SH = Shell()
CMD = Cmd()
NATIVE = CMD if sys.platform == "win32" else SH


def fill_words(
    words: Sequence[str], values: Values, arguments: Sequence[str] = (), *, shell: Shell = NATIVE
) -> list[str]:
    """Fill a list of arguments. One that is a shell line, as after `sh -c`, is filled as such."""
    from tiercel.shell.nested import code_in

    def filled(some: Sequence[str]) -> list[str]:
        return [part for word in some for part in (arguments if word == "{args}" else [fill(word, values)])]

    code = range(0) if shell is CMD else code_in(words)  # cmd.exe's nested lines are not recognised
    line = " ".join(words[at] for at in code)
    if "{" not in line or re.fullmatch(PLACEHOLDER, line):
        return filled(words)
    from tiercel.shell.lines import for_another_shell

    before, after = filled(words[: code.start]), filled(words[code.stop :])
    return [*before, for_another_shell(line, values, arguments), *after]


def to_argv(
    command: Command,
    values: Values,
    arguments: Sequence[str] = (),
    *,
    shell: Shell = NATIVE,
    strict: bool = False,
) -> list[str]:
    """What to start. `arguments` go where `{args}` stands, or else at the end.

    With `strict`, a shell line fails at the first of its steps that fails unhandled.
    """
    if isinstance(command, str):
        return [*shell.start, shell.line(command, values, arguments, strict=strict)]
    at_end = [] if "args" in names_in(command) else arguments
    return [*fill_words(command, values, arguments, shell=shell), *at_end]
