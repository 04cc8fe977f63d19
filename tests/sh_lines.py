"""A `project` whose `run` lines may be written for sh on Windows too. A conftest imports it.

There, a line that cmd.exe reads alike stays as it is, and finds `cat` or `true` on PATH. Any other line is
handed to sh, which under Wine cannot start Windows programs: write a line that runs Python for both shells.
"""

import json
import re
import subprocess
import tomllib

import pytest

from tests.conftest import Outcome, Project
from tests.limits import WINDOWS, WINE, windows_lacks

needs_signals = windows_lacks("POSIX signals")

_STRING = r"""'''[\s\S]*?'{3,5}|\"\"\"[\s\S]*?"{3,5}|'[^'\n]*'|"(?:\\.|[^"\\\n])*\""""
_COMMAND = re.compile(rf"(\brun = |\btools = \[)({_STRING})")
_ONLY_FOR_SH = re.compile(r"""[;$`']|^\s*(?:!|\./|\w+=|:)|mkdir -p|\bdate |\bfind |/dev/""")
_IN_THE_STORE = re.compile(r"(?<!\S)\.tiercel(\\[\w.-]+)+")
_IN_QUOTES = r'"[^"$]*"'


def _for_windows(found):
    [line] = tomllib.loads(f"run = {found[2]}").values()
    if not _ONLY_FOR_SH.search(re.sub(_IN_QUOTES, "", line)):
        return found[0]
    words = ["sh", "-ec", line, "sh"]
    return found[1] + json.dumps(words, ensure_ascii=False)


class ShProject(Project):
    def __init__(self, base):
        super().__init__(base)
        self.add_unix_programs()

    def run(self, *argv, **options):
        """Messages name the files in .tiercel with "/", as on other systems."""
        outcome = super().run(*argv, **options)
        for stream in ("text", "stdout", "stderr"):
            text = _IN_THE_STORE.sub(lambda path: path[0].replace("\\", "/"), getattr(outcome, stream))
            setattr(outcome, stream, text)
        return outcome

    def write(self, name, text=""):
        path = super().write(name, text)
        if path.name == "tiercel.toml" and isinstance(text, str):
            path.write_bytes(_COMMAND.sub(_for_windows, path.read_bytes().decode()).encode())
        return path


def in_shell(project, line):
    """Run a line as a person would, in this system's shell."""
    command = f'cmd /d /s /c "{line}"' if WINDOWS else line
    options = {"capture_output": True, "encoding": "utf-8", "errors": "replace", "input": "", "timeout": 120}
    return Outcome(subprocess.run(command, shell=not WINDOWS, cwd=project.root, env=project.env, **options))


def program(path, *steps):
    """Write a script that starts by its name. Its steps must mean the same to sh and to cmd.exe."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path = path.with_suffix(".cmd") if WINDOWS else path
    path.write_text("\n".join(["@echo off" if WINDOWS else "#!/bin/sh", *steps, ""]))
    path.chmod(0o755)


def link(project, path, target):
    """Make a symbolic link. Wine cannot, but it follows those of Linux."""
    if WINE:
        assert project.run("sh", "-c", 'ln -s "$1" "$2"', "sh", target, project.root / path).code == 0
    else:
        (project.root / path).symlink_to(target)


@pytest.fixture
def project(tmp_path_factory):
    return (ShProject if WINDOWS else Project)(tmp_path_factory.mktemp("p"))
