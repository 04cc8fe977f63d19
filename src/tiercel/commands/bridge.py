"""Print the debug bridge: a JavaScript module that gives an app modals which tests can answer, an event
log, a state snapshot and a cache hook. Load it in test builds only.

example:
  tiercel bridge -o src/bridge.js
  tiercel bridge --types -o src/bridge.d.ts
"""

import argparse
import sys

from tiercel.commands.destinations import SCRIPT
from tiercel.core.files import write_atomically
from tiercel.ui.js.bundles import FOLDER


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments."""
    parser.add_argument("--types", action="store_true", help="print its TypeScript declarations instead")
    parser.add_argument("-o", "--output", metavar="FILE", type=SCRIPT, help="write it to this file")


def main(options: argparse.Namespace) -> int:
    """Run `tiercel bridge`, and return its exit code."""
    source = FOLDER / ("bridge.d.ts" if options.types else "bridge.js")
    if options.output:
        write_atomically(options.output, source.read_bytes())
    else:
        sys.stdout.buffer.write(source.read_bytes())
    return 0
