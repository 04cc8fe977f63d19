"""Finds and reads tiercel.toml."""

import os
from pathlib import Path
from typing import Any

from tiercel.config.consistency import check_config
from tiercel.config.gate_variables import register_secrets
from tiercel.config.model import FILE_NAME, Config
from tiercel.config.stubs import Stub
from tiercel.core.errors import UsageError, suggest
from tiercel.core.files import MIB, shown
from tiercel.core.validation import convert, read_toml, unusable_character


def find_config(start: Path | None = None) -> Path | None:
    """The nearest tiercel.toml, in this folder or above it."""
    folder = Path(os.path.abspath(start or "."))
    return next(
        (path for parent in (folder, *folder.parents) if (path := parent / FILE_NAME).is_file()), None
    )


def load(start: Path | None = None) -> Config:
    """The nearest tiercel.toml. Raises UsageError if there is none."""
    if path := find_config(start):
        return read_config(path)
    raise UsageError(f'There is no {FILE_NAME} in this folder or above it. "tiercel init" writes one.')


def load_or_default(start: Path | None = None) -> Config:
    """For what also works with no tiercel.toml."""
    if path := find_config(start):
        return read_config(path)
    config = Config(Path(os.path.abspath(start or ".")))
    register_secrets(config)
    return config


def read_config(path: Path) -> Config:
    """Read and validate a config file, and register its secrets."""
    data: dict[str, Any] = read_toml(path, limit=MIB)
    where = shown(path)
    if unusable_character(data):  # TOML itself refuses all but this one
        raise UsageError(
            f'{where}: has "\\u0000", which no command, variable or file name can hold. Remove it.'
        )
    keys = Config.__struct_encode_fields__[1:]
    for key in data:
        if key not in keys:
            raise UsageError(f"{where}: [{key}] is not a table that Tiercel knows. {suggest(key, keys)}")
    config = convert({**data, "root": path.parent}, Config, where)
    try:
        check_config(config)
    except ValueError as error:
        raise UsageError(f"{where}: {error}") from None
    register_secrets(config)
    stub = Stub.current()
    return stub.applied_to(config) if stub else config
