"""The JavaScript that we put into pages, from the files in `js/`."""

import json
import re
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).with_name("js")
WORLD = "tiercel"
BINDING = "__tiercelReport"
MARK = 1
"""The `twist` of a guarded press in a launched browser. No mouse has one."""

_IMPORT = re.compile(r'^import [^;]*? from "\./([\w.]+)";\n', re.MULTILINE)


@cache
def _bundle(entry: str) -> str:
    """The modules in one scope, each after those that it imports. Their top-level names are all distinct."""
    parts: dict[Path, str] = {}

    def add(path: Path) -> None:
        source = path.read_text("utf-8")
        for name in _IMPORT.findall(source):
            if path.with_name(name) not in parts:
                add(path.with_name(name))
        parts[path] = re.sub(r"(?m)^export ", "", _IMPORT.sub("", source))

    add(FOLDER / entry)
    return "".join(parts.values())


def script(entry: str, **options: object) -> str:
    name = entry.partition("/")[0].removesuffix(".js")
    body = f'"use strict";\n{_bundle(entry)}'
    return f"((options) => {{{body}}})({json.dumps(options)});\n//# sourceURL=tiercel:{name}"
