"""Check that the tools this project needs are installed, and say how to get missing ones.

Starts the shell, the toolchains, pytest and the browser, but runs no layer and writes nothing. Without
a tiercel.toml, checks the layers that "tiercel init" would create.

example:
  tiercel doctor
"""

import argparse

from tiercel.commands.output import add_report_options, finish
from tiercel.core.verdicts import Check, ExitCode, LayerResult, Report
from tiercel.setup.doctor import examine


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `tiercel doctor`, and set its handler."""
    add_report_options(parser)
    parser.set_defaults(handler=_doctor)


def _doctor(options: argparse.Namespace) -> ExitCode:
    checks = examine()
    width = max(len(check.id) for check in checks)
    table = "\n".join(_row(check, width) for check in checks)
    return finish(Report((LayerResult.of("doctor", checks),)), options, before=table, details=False)


def _row(check: Check, width: int) -> str:
    message = check.message.replace("\n", "\n" + " " * (width + 14))
    return f"  {check.verdict:9} {check.id:{width}}  {'(advisory) ' * check.advisory}{message}"
