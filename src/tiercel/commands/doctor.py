"""Check that the tools this project needs are installed, and say how to get missing ones.

Starts the shell, the toolchains, pytest and the browser, but runs no layer and writes nothing. Without
a tiercel.toml, checks the layers that "tiercel init" would create.

example:
  tiercel doctor
"""

import argparse

from tiercel.commands.output import add_report_options, finish
from tiercel.core.verdicts import ExitCode, LayerResult, Report
from tiercel.setup.doctor import examine


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `tiercel doctor`."""
    add_report_options(parser)


def main(options: argparse.Namespace) -> ExitCode:
    """Run `tiercel doctor`, and return its exit code."""
    checks = examine()
    width = max(len(check.id) for check in checks)
    rows = []
    for check in checks:
        message = check.message.replace("\n", "\n" + " " * (width + 14))
        rows.append(f"  {check.verdict:9} {check.id:{width}}  {'(advisory) ' * check.advisory}{message}")
    return finish(Report((LayerResult.of("doctor", checks),)), options, before="\n".join(rows), details=False)
