"""Turns a `[cli.NAME]` table into calls: the arguments, the environment and the files."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from tiercel.cli.execution import Call
from tiercel.cli.workspace import Workspace
from tiercel.config import Config
from tiercel.config.cli import Program
from tiercel.core.errors import UsageError, suggest
from tiercel.core.waiting import parse_duration
from tiercel.process.environment import configured, write_files
from tiercel.process.platform.short_paths import short
from tiercel.process.supervised import find_program
from tiercel.shell.commands import fill_words, to_argv
from tiercel.shell.placeholders import Values, fill
from tiercel.shell.plain import without_ending, without_shell

_INTERPRETER = re.compile(
    r"(?i)(?:(?:python|pypy)[\d.]*|py|node|bun|tsx|(?:ba|da|z)?sh|ruby|perl|php|java)(?:\.exe|\.cmd)?"
)


def choose_program(config: Config, name: str | None, how: str = "") -> str:
    """The named program, or the only one. `how` shows in the error how to name one."""
    if name is None and len(config.programs) == 1:
        return next(iter(config.programs))
    if name in config.programs:
        return name
    if not config.programs:
        raise UsageError('No program is defined. Add [cli.NAME] with run = "..." to tiercel.toml.')
    if name is None:
        raise UsageError(f"There are several programs: {', '.join(config.programs)}. Name one, as in {how}.")
    raise UsageError(f'There is no program "{name}". {suggest(name, config.programs)}')


def name_for(words: Sequence[str]) -> str:
    """What to call a program that has no table: "tool.py" for "python bin/tool.py"."""
    names = [os.path.basename(word) for word in words if not word.startswith("-")] or [words[0]]
    names[0] = without_ending(names[0])  # a baseline serves every system
    return " ".join(names[1:] if names[1:] and _INTERPRETER.fullmatch(names[0]) else names)


class Launcher:
    """One program in one workspace."""

    def __init__(self, name: str, table: Program, root: Path, values: Values, space: Workspace) -> None:
        self._name = name
        self._values = {**values, "home": str(space.home), "tmp": short(space.tmp)}
        self._timeout = parse_duration(table.timeout)
        self.folder = root / fill(table.cwd, values) if table.cwd else root
        """The real folder that its relative paths are written for."""
        self.env = space.environment()
        self._run = without_shell(table.run)  # as words, it can be anchored and served from forks
        self.words: list[str] | None = None
        """What comes before a call's arguments, unless a shell line or {args} places them."""
        if not isinstance(self._run, str):
            self._run = self._anchored(fill_words(self._run, self._values, ["{args}"]), root)
            self.words = None if "{args}" in self._run else self._run
        self.env |= configured(table.env, self._values)
        if self.words and (program := find_program(self.words[0], self.folder, self.env)):
            self.words[0] = os.path.abspath(program)
        write_files(space.home, table.files, self._values)

    def _anchored(self, words: list[str], root: Path) -> list[str]:
        """The program, or its script, is found from any folder. Other paths stay in the private one."""
        places = [0] if os.path.dirname(words[0]) else []
        if _INTERPRETER.fullmatch(os.path.basename(words[0])):
            places += [at for at, word in enumerate(words) if at and not word.startswith("-")][:1]
            if "-m" in words[1 : places[-1] if places else 0]:
                self.env["PYTHONPATH"] = str(self.folder)
        for at in places:
            found = (path for folder in (self.folder, root) if os.path.isfile(path := folder / words[at]))
            words[at] = str(next(found, words[at]))
        return words

    def fill(self, words: Sequence[str]) -> list[str]:
        """Replace the placeholders in the words."""
        return [fill(word, self._values) if "{" in word else word for word in words]

    def call(self, arguments: Sequence[str], cwd: Path, env: Mapping[str, str] | None = None) -> Call:
        """A call of the program with these arguments."""
        if self.words:
            argv = [*self.words, *arguments]
        elif isinstance(self._run, str):
            argv = to_argv(self._run, self._values, arguments)
        else:
            argv = [part for word in self._run for part in (arguments if word == "{args}" else [word])]
        return Call(
            argv, [self._name, *arguments], cwd, {**self.env, **env} if env else self.env, self._timeout
        )
