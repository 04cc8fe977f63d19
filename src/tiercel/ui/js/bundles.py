"""Builds the scripts that we inject into pages from the modules in this folder."""

import json
from pathlib import Path

from tiercel.core.javascript import bundle
from tiercel.ui.js.forms import shielded

FOLDER = Path(__file__).parent


def script(entry: str, shield: bool = True, **options: object) -> str:
    """An entry module and its imports as one script, with `options` defined. forms.py explains `shield`."""
    name = entry.partition("/")[0].removesuffix(".js")
    source = bundle(FOLDER / entry)
    body = f'"use strict";\n{shielded(source) if shield and name == "world" else source}'
    return f"((options) => {{{body}}})({json.dumps(options)});\n//# sourceURL=tiercel:{name}"
