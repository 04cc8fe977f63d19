"""Start services, and keep them running between test runs until "tiercel down".

They outlast this terminal and a lost ssh link, and come back after a crash. A run uses one
only while its files, its program and its table are unchanged.

example:
  tiercel up server && pytest e2e
"""

import argparse

from tiercel import config as configuration
from tiercel.commands.output import add_report_options
from tiercel.commands.status import show_status


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="SERVICE", help="these services; the default is all")
    add_report_options(parser)
    parser.set_defaults(handler=_up)


def _up(options: argparse.Namespace) -> int:
    from tiercel.services import daemon

    config = configuration.load()
    daemon.up(config, daemon.services_to_keep(config, options.names))
    return show_status(options)
