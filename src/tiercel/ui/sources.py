"""The JavaScript that we put into pages, from the files in `js/`."""

import json
from pathlib import Path

from tiercel.core.javascript import bundle

FOLDER = Path(__file__).with_name("js")
WORLD = "tiercel"
BINDING = "__tiercelReport"
MARK = 1
"""The `twist` of a guarded press in a launched browser. No mouse has one."""


def script(entry: str, **options: object) -> str:
    name = entry.partition("/")[0].removesuffix(".js")
    body = f'"use strict";\n{bundle(FOLDER / entry)}'
    return f"((options) => {{{body}}})({json.dumps(options)});\n//# sourceURL=tiercel:{name}"
