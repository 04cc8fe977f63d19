"""How an agent is started: its command, and its private folders."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from tiercel.config.acp import Agent
from tiercel.process import environment, platform
from tiercel.process.platform.short_paths import short, temporary_variables
from tiercel.shell.commands import to_argv
from tiercel.shell.placeholders import Values, fill, names_in
from tiercel.shell.plain import without_ending, without_shell

FAKE = (sys.executable, "-m", "tiercel", "acp", "fake")
_INTERPRETERS = r"(python[\d.]*|node|deno|bunx?|npx|uvx?|ruby|java|(ba)?sh|run|env)"


class Launch(Struct, frozen=True):
    """The command, working directory and environment of an agent."""

    argv: tuple[str, ...]
    cwd: Path
    env: dict[str, str]


def name_of(argv: Sequence[str]) -> str:
    """A name for an agent that has no table: its program, or the script that an interpreter runs."""
    words = (word for word in argv if not word.startswith("-"))
    names = [without_ending(Path(word).name) for word in words]
    own = (name for name in names if not re.fullmatch(_INTERPRETERS, name))
    return next(own, Path(argv[0]).name)


def uses_model(table: Agent) -> bool:
    """Whether the agent is pointed at the mock LLM server."""
    return "mock_llm.url" in names_in(table)


def prepare(table: Agent, root: Path, values: Values, place: Path, *, own_login: bool = False) -> Launch:
    """Make a HOME and a temporary folder in `place`. With `own_login`, the user's environment is kept."""
    home, temporary = place / "home", place / "tmp"
    for folder in (home, temporary):
        folder.mkdir()
    values = {**values, "tmp": short(temporary)}
    environment.write_files(home, table.files, values)
    env = environment.inherited() if own_login else environment.minimal(home)
    env |= temporary_variables(temporary)
    env |= environment.configured(table.env, values)
    # cmd.exe would stay between us and the agent, and has no exit code of its own for a missing program.
    run = without_shell(table.run) if platform.WINDOWS else table.run
    return Launch(tuple(to_argv(run, values)), root / fill(table.cwd or "", values), env)
