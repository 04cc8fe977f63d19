"""Stop the services that "tiercel up" started, and remove their folders.

example:
  tiercel down
"""

import argparse
from pathlib import Path

from tiercel.config import find_config


def main(_: argparse.Namespace) -> int:
    """Run `tiercel down`, and return its exit code."""
    from tiercel.services import daemon

    path = find_config()  # not read: a mistake in it must not keep them running
    ended = daemon.down(path.parent if path else Path.cwd())
    print(f"Ended: {', '.join(ended)}" if ended else "No service was up.")
    return 0
