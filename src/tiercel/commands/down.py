"""Stop the services that "tiercel up" started, and remove their folders.

example:
  tiercel down
"""

import argparse
from pathlib import Path

from tiercel.config import find_config


def configure(parser: argparse.ArgumentParser) -> None:
    """Set the handler of `tiercel down`, which has no options."""
    parser.set_defaults(handler=_down)


def _down(_: argparse.Namespace) -> int:
    from tiercel.services import daemon

    path = find_config()  # not read: a mistake in it must not keep them running
    ended = daemon.down(path.parent if path else Path.cwd())
    print(f"Ended: {', '.join(ended)}" if ended else "No service was up.")
    return 0
