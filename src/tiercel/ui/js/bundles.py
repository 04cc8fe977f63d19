"""Builds the scripts that we inject into pages from the modules in this folder."""

import json
from pathlib import Path

from tiercel.core.javascript import bundle

FOLDER = Path(__file__).parent


def script(entry: str, **options: object) -> str:
    """An entry module and its imports as one script, in which `options` is defined."""
    name = entry.partition("/")[0].removesuffix(".js")
    body = f'"use strict";\n{bundle(FOLDER / entry)}'
    return f"((options) => {{{body}}})({json.dumps(options)});\n//# sourceURL=tiercel:{name}"
