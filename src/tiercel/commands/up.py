"""Start services, and keep them running between test runs until "tiercel down".

They survive a closed terminal and a lost SSH connection, and restart after a crash. A run reuses
a service only while its files, its program and its config are unchanged.

example:
  tiercel up server && pytest e2e
"""

import argparse

from tiercel import config as configuration
from tiercel.commands import status
from tiercel.commands.output import add_report_options


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `tiercel up`."""
    parser.add_argument("names", nargs="*", metavar="SERVICE", help="the services to start (default: all)")
    add_report_options(parser)


def main(options: argparse.Namespace) -> int:
    """Run `tiercel up`, and return its exit code."""
    from tiercel.services import daemon

    config = configuration.load()
    daemon.up(config, daemon.services_to_keep(config, options.names))
    return status.main(options)
