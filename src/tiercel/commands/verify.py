"""Say whether this exact tree and its outputs have passed, without running a layer.

If not, say what changed or which layer needs a run, and exit 3.

example:
  tiercel verify --profile release
"""

import argparse

from tiercel.commands.output import add_report_options, finish
from tiercel.commands.selection import add_selection, make_plan
from tiercel.project.tree import Tree
from tiercel.runner.cache.verify import verify


def configure(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    add_report_options(parser)
    parser.set_defaults(handler=_verify)


def _verify(options: argparse.Namespace) -> int:
    plan = make_plan(options)
    return finish(verify(plan, Tree(plan.config, [options.junit])), options)
