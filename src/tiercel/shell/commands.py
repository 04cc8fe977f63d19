"""The two shells, and how a value stays text in each. A remote host's need not be this machine's."""

import re
import sys
from collections.abc import Sequence

from tiercel.core.errors import UsageError
from tiercel.shell.placeholders import PLACEHOLDER, Command, Values, fill, names_in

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

    def like_sh(self, line: str) -> str:
        """A line in which sh's parser finds the same programs and files. It is only for reading."""
        return line

    def replaced_by(self, line: str) -> str:
        """The line, such that its last program takes the shell's place, with its pid and its signals."""
        from tiercel.shell.lines import replaced_by

        return replaced_by(line)

    def wrapper(self, name: str, line: str, values: Values) -> dict[str, str]:
        """A program that runs a line with its own arguments added: the text of each file, by its name."""
        from tiercel.shell.lines import prepared, with_last_word

        script = prepared(self.replaced_by(with_last_word(line, '"$@"')), values)
        return {name: f"#!/bin/sh\n{script}\n"}


class Cmd(Shell):
    """cmd.exe."""

    start = ("cmd.exe", "/d", "/e:on", "/v:off", "/s", "/c")

    def quote(self, value: str) -> str:
        """`value` as one word of a line."""
        from tiercel.shell.cmd_filling import finished, quoted

        if "\n" in value or "\r" in value:
            raise UsageError(
                "cmd.exe cannot take a value with a line break. Pass it in a file or a variable."
            )
        return finished(quoted(value), in_a_file=False)

    def line(self, line: str, values: Values, arguments: Sequence[str] = (), *, strict: bool = False) -> str:
        """Fill a line so that its values stay text. With `strict`, any step that fails unhandled fails it."""
        if not arguments and re.fullmatch(r"(?i)(?!@?for )[\w @+=:,./*?\\-]*", line):
            return line
        from tiercel.shell.cmd_lines import prepared

        return prepared(line, values, arguments, strict=strict)

    def like_sh(self, line: str) -> str:
        """With sh's "/", "$X" and ";"."""
        line = re.sub(r"%(\w+)%", r"${\1}", re.sub(r'\\(?!")', "/", line)).replace("^\n", " ")
        return re.sub(r'"[^"]*"|(?<![&<>])&(?!&)', lambda found: ";" if found[0] == "&" else found[0], line)

    def replaced_by(self, line: str) -> str:
        """A service's line, which stays as it is: cmd.exe has no `exec`."""
        if "|" in line:
            from tiercel.shell.cmd_lines import refuse_pipes

            refuse_pipes(line)
        return line

    def wrapper(self, name: str, line: str, values: Values) -> dict[str, str]:
        """A batch file that runs the line with its own arguments added, and then the files that it needs."""
        from tiercel.shell.cmd_lines import batch_files

        return batch_files(name, line, values)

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

    if shell is CMD and any(names_in(words)):
        from tiercel.shell.cmd_lines import check_words

        check_words(words, values, arguments)
    code = code_in(words)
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
