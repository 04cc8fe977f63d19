"""Joins our own JavaScript modules into one script."""

import re
from functools import cache
from pathlib import Path

_IMPORT = re.compile(r'^import [^;]*? from "(\.\.?/[\w./]+)";\n', re.MULTILINE)


@cache
def bundle(entry: Path) -> str:
    """The modules in one scope, each after those that it imports. Their top-level names are all distinct."""
    parts: dict[Path, str] = {}

    def add(path: Path) -> None:
        source = path.read_text("utf-8")
        for name in _IMPORT.findall(source):
            if (module := (path.parent / name).resolve()) not in parts:
                add(module)
        parts[path] = re.sub(r"(?m)^export ", "", _IMPORT.sub("", source))

    add(entry)
    return "".join(parts.values())
