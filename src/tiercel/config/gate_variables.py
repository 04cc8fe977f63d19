"""Registers a config's secrets, and reads a gate's variables from the environment and its .env file."""

import io
import os
import re
from pathlib import Path

from tiercel.config.model import Config
from tiercel.config.tables import Gate
from tiercel.core import secrets
from tiercel.core.errors import UsageError
from tiercel.core.files import MIB, read_text, shown
from tiercel.shell.placeholders import names_in

_ASSIGNMENT = r"""(?<![\w-])([A-Z_][A-Z0-9_]*)=(?:'([^']*)'|"([^"$`]*)"|([^\s'"$`;&|<>()]+))"""


def register_secrets(config: Config) -> None:
    """Those of its gates, its commands and its .env files, so that every command masks them."""
    folders = {getattr(table, "cwd", None) for _, table in config.tables()}
    secrets.add_project(config.root, [config.root / folder for folder in sorted(filter(None, folders))])
    for gate in config.gates.values():
        read_variables(config.root, gate)
    for table in filter(None, [config.ui.app, *(table for _, table in config.tables())]):
        for command in filter(None, table.commands_by_key().values()):
            _register_assignments(command if isinstance(command, str) else " ".join(command))


def _register_assignments(line: str) -> None:
    """As in `API_TOKEN=... deploy`, which `set -x` or a failure's message would show."""
    for name, *quotings in re.findall(_ASSIGNMENT, line) if "=" in line else ():
        if not any(names_in(value := "".join(quotings))):
            secrets.add_from({name: value})


def read_variables(root: Path, gate: Gate) -> dict[str, str]:
    """The secrets among them are masked from here on, even one that the environment overrides."""
    path = root / gate.env_file if gate.env_file else None
    sources = [_read_env_file(path) if path and path.exists() else {}, os.environ]
    for source in sources:
        secrets.add_from(source, in_names=True)
        for name in gate.secrets:
            secrets.add(source.get(name, ""))
    return {name: value for source in sources for name, value in source.items() if value}


def _read_env_file(path: Path) -> dict[str, str]:
    from dotenv.parser import parse_stream

    values = {}
    for entry in parse_stream(io.StringIO(read_text(path, limit=MIB))):
        if entry.error:
            text = entry.original.string
            line = entry.original.line + text.count("\n", 0, len(text) - len(text.lstrip()))
            raise UsageError(
                f'{shown(path)}: line {line} cannot be read. Write it as NAME=value or NAME="value".'
            )
        if entry.key and entry.value:
            values[entry.key] = entry.value
    return values
