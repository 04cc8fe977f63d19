"""Finds a project's .env files and similar ones, and the secrets in them. No such file can stop a run."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from tiercel.core.files import MIB
from tiercel.core.masking import utf16
from tiercel.core.masking.variables import secrets_in
from tiercel.core.masking.words import is_ordinary

_DEEPEST = 3
_MOST_FOLDERS = 500
_NOT_THE_PROJECTS = frozenset(
    {"node_modules", "vendor", "target", "venv", "site-packages", "__pycache__", "fixtures", "testdata"}
)
_OTHER_FILES = (".dev.vars", ".npmrc", ".yarnrc.yml", ".pypirc")
_TEMPLATE = r"(?i)example|sample|template|\.dist$|\.defaults?$"
# Wider than any one loader's syntax, since the product may use any. A bad line spoils no other.
_ASSIGNMENT = r"""(?mx) ^[ \t]* (?:\#[ \t]*)? (?:(?:export|set)[ \t]+|\$env:|//[^\s=]+:)?
    ([\w.-]+) [ \t]* (?:=|:\ ) [ \t]*
    (?= "((?:[^"\\]|\\.|\\\n)*+)" | '([^']*+)' | `([^`]*+)` | ) (.*)"""


def secrets_under(root: Path, folders: Iterable[Path]) -> Iterator[str]:
    """Those of the .env files near the top of the project, and in these further folders."""
    for path in dict.fromkeys(_env_files(root, folders)):
        with suppress(OSError), open(path, "rb") as file:
            found = _secrets_of(utf16.decode(file.read(MIB)))
            is_template = re.search(_TEMPLATE, os.path.basename(path))
            yield from (value for value in found if not (is_template and is_ordinary(value)))


def _env_files(root: Path, folders: Iterable[Path]) -> Iterator[str]:
    waiting = deque([(str(root), 0), *((str(folder), _DEEPEST) for folder in folders)])
    room = _MOST_FOLDERS
    while waiting:
        folder, depth = waiting.popleft()
        with suppress(OSError, ValueError):
            for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
                name = entry.name
                if name.startswith(".env") or name.endswith(".env") or name in _OTHER_FILES:
                    if os.path.isfile(entry):  # reading a FIFO would block, or take its content away
                        yield entry.path
                    elif name == ".envs":
                        waiting.append((entry.path, _DEEPEST))
                elif room and depth < _DEEPEST and _is_own_folder(entry):
                    waiting.append((entry.path, depth + 1))
                    room -= 1


def _is_own_folder(entry: os.DirEntry[str]) -> bool:
    return (
        entry.is_dir(follow_symlinks=False) and entry.name[0] != "." and entry.name not in _NOT_THE_PROJECTS
    )


def _secrets_of(text: str) -> Iterator[str]:
    known: dict[str, str] = {}

    def expand(reference: re.Match[str]) -> str:
        name = reference[1] or reference[3]
        return os.environ.get(name) or known.get(name) or reference[2] or ""

    for name, double, single, back, line in re.findall(_ASSIGNMENT, re.sub(r"\r\n?", "\n", text)):
        value = double or single or back or re.split(r"(?:^|\s)#", line, maxsplit=1)[0].strip().strip("\"'")
        if value.startswith("$("):  # a command of .envrc
            continue
        unescaped = re.sub(r"\\(.)", lambda found: "\n" if found[1] == "n" else found[1], value)
        known[name] = re.sub(r"\$\{(\w+)(?::?-([^{}$]*))?\}|^\$([A-Z_][A-Z0-9_]*)$", expand, value)[:4096]
        readings = {known[name]} if re.search(r"\$\{\w|^\$[A-Z_]+$", value) and not single else {value}
        for reading in readings | {unescaped} if double and value in readings else readings:
            yield from secrets_in(name, reading, from_env_file=True)
