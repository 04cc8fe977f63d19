"""Run nothing, and say whether this exact tree and its outputs have passed.

If not, say which file changed or which layer is owed, and exit 3.

example:
  tiercel verify --profile release
"""

import argparse

from tiercel.commands.output import add_report_options, finish
from tiercel.commands.selection import add_selection, make_plan
from tiercel.core.tree import Tree
from tiercel.runner.verify import verify


def configure(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    add_report_options(parser)
    parser.set_defaults(handler=_verify)


def _verify(options: argparse.Namespace) -> int:
    plan = make_plan(options)
    return finish(verify(plan, Tree(plan.config, [options.junit])), options)
