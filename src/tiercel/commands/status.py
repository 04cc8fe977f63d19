"""Show the services that "tiercel up" started. Exits 3 if there are none, or one is stale or down.

example:
  tiercel status --json
"""

import argparse

from tiercel import config as configuration
from tiercel.commands.output import add_report_options, finish
from tiercel.core.verdicts import Report


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `tiercel status`."""
    add_report_options(parser)


def main(options: argparse.Namespace) -> int:
    """Report the state of each service that is up, and return the exit code."""
    from tiercel.services.reuse import status

    services = status(configuration.load())
    doubts = () if services else ('No service is up. "tiercel up" starts them.',)
    return finish(Report(services, doubts), options, details=False)
