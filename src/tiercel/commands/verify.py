"""Check that the current files and build outputs have passed, without running a layer.

If they have not, print what changed or which layer needs a rerun, and exit 3.

example:
  tiercel verify --profile release
"""

import argparse

from tiercel.commands.output import add_report_options, finish
from tiercel.commands.selection import add_selection, make_plan
from tiercel.project.tree import Tree
from tiercel.runner.cache.verify import verify


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `tiercel verify`."""
    add_selection(parser)
    add_report_options(parser)


def main(options: argparse.Namespace) -> int:
    """Run `tiercel verify`, and return its exit code."""
    plan = make_plan(options)
    return finish(verify(plan, Tree(plan.config, [options.junit])), options)
