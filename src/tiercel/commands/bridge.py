"""Print the debug bridge: a JavaScript module that gives an app modals which tests can answer, an event
log, a state snapshot and a cache hook. Load it in test builds only.

example:
  tiercel bridge > src/bridge.js && tiercel bridge --types > src/bridge.d.ts
"""

import argparse
import sys

from tiercel.ui.sources import FOLDER


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--types", action="store_true", help="print its TypeScript declarations instead")
    parser.set_defaults(handler=_print)


def _print(options: argparse.Namespace) -> int:
    sys.stdout.write((FOLDER / ("bridge.d.ts" if options.types else "bridge.js")).read_text("utf-8"))
    return 0
