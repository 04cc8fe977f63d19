"""Serve coding agents over stdio, by the Model Context Protocol.

The tools run layers, explain failures, drive the app, write tests and apply heals. They run only what
tiercel.toml declares, and write only test files of the project. It needs the extra "mcp".

example:
  tiercel mcp --project path/to/project
"""

import argparse
import os
import signal
from importlib.util import find_spec
from pathlib import Path

from tiercel import config
from tiercel.commands.main import on_stop_signals
from tiercel.core.errors import Unproven, UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments."""
    parser.add_argument(
        "--project", metavar="FOLDER", type=Path, default=Path(), help="where tiercel.toml is (default: here)"
    )


def main(options: argparse.Namespace) -> int:
    """Run `tiercel mcp`, and return its exit code."""
    if not find_spec("mcp"):
        raise Unproven(
            'tiercel mcp needs the extra "mcp". In a clone of Tiercel, run: pip install ".[mcp]"\n'
            'Or, with the address of its repository: pip install "tiercel[mcp] @ git+URL"'
        )
    if not options.project.is_dir():
        raise UsageError(f'tiercel mcp: --project "{options.project}" is not a folder.')
    # A file with a mistake in it does not stop the server: the tools tell the agent, which can fix it.
    found = config.find_config(options.project)
    root = found.parent if found else config.load(options.project).root
    os.chdir(root)
    # An exception would wait for the SDK's read of stdin. The supervisor stops everything we started.
    on_stop_signals(signal.SIG_DFL)

    from tiercel.mcp.server import serve

    serve(root)
    return 0
