"""Lines that are only words: reading one without a shell, and writing one for a person to run."""

import re
import shlex
from collections.abc import Mapping, Sequence

from tiercel.shell.commands import CMD, NATIVE, Shell
from tiercel.shell.placeholders import Command

_NEEDS_SH = re.compile(r"[|&;<>()$`*?~#\n\[]|^\s*(?:\w+=|exec |\. )|['\"].*\{args\}")
_NEEDS_CMD = re.compile(
    r'[|&<>()^%\n]|[\\"]"|".*\{args\}|^\s*(?:@|(?:call|cd|chdir|copy|del|dir|echo|erase|exit|for|if|md|mkdir'
    r"|mklink|move|pushd|rd|rem|ren|rename|rmdir|set|start|type|ver)(?![\w-]))",
    re.IGNORECASE,
)


def split(line: str, shell: Shell = NATIVE) -> list[str]:
    """A line's words. For cmd.exe, only double quotes group them. Raises ValueError if one is not closed."""
    if shell is not CMD:
        return shlex.split(line)
    reader = shlex.shlex(line, posix=True)
    reader.whitespace_split, reader.quotes, reader.escape, reader.commenters = True, '"', "", ""
    return list(reader)


def without_ending(program: str) -> str:
    """A program's name as every system has it: "npm" for "npm.cmd"."""
    return re.sub(r"(?i)\.(exe|cmd|bat)$", "", program)


def without_shell(run: Command, shell: Shell = NATIVE) -> Command:
    """The words of a line that needs no shell. Any other command is returned as it is."""
    if not isinstance(run, str) or (_NEEDS_CMD if shell is CMD else _NEEDS_SH).search(run):
        return run
    try:
        return split(run, shell) or run
    except ValueError:  # the shell will say what is wrong with it
        return run


def to_type(argv: Sequence[str], env: Mapping[str, str] | None = None, cwd: str = "") -> str:
    """A line that runs this command in this machine's shell."""
    variables = [f"{name}={value}" for name, value in (env or {}).items()]
    if NATIVE is not CMD:
        line = shlex.join([*(["env"] if env else []), *variables, *argv])
        return f"(cd {shlex.quote(cwd)} && {line})" if cwd else line
    steps = [["cd", "/d", cwd]] * bool(cwd) + [["set", one] for one in variables]
    is_a_line = tuple(argv[:-1]) == CMD.start
    return " && ".join([*map(_for_cmd, steps), argv[-1] if is_a_line else _for_cmd(argv)])


def _for_cmd(words: Sequence[str]) -> str:
    """cmd.exe cannot take a line break, so one is shown as a space."""
    return " ".join(CMD.quote(re.sub(r"[\r\n]", " ", word)) for word in words)
