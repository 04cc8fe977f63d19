"""Merge the --json reports of a sharded run into one report, and write its receipts.

The result is unproven if a shard is missing, or if no shard ran some test.

example:
  tiercel run --shard 1/2 --json > shard-1.json    # and 2/2 on another machine
  tiercel merge shard-*.json --junit report.xml
"""

import argparse
from pathlib import Path

from tiercel.commands.options import expanded
from tiercel.commands.output import add_report_options, finish
from tiercel.config import find_config, read_config
from tiercel.config.model import TIMINGS
from tiercel.core.files import shown
from tiercel.project.evidence import COMMAND, new_run_folder
from tiercel.project.shards import save_timings
from tiercel.project.tree import Tree
from tiercel.report import json_report
from tiercel.runner.merging import Merge


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `tiercel merge`."""
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="one report for each shard")
    parser.add_argument(
        "--save-timings", action="store_true", help=f"write {TIMINGS}, which balances later shards"
    )
    add_report_options(parser)


def main(options: argparse.Namespace) -> int:
    """Run `tiercel merge`, and return its exit code."""
    files = expanded(options.files)
    merge = Merge({shown(path): json_report.read(path) for path in files})
    if path := find_config():
        config = read_config(path)
        if run := options.stored.folder:
            (run / COMMAND).unlink()  # receipts will point to it
        tree = Tree(config, [*files, options.junit])
        merge.record(config, tree, run or new_run_folder(config.root))
        tree.save_cache()
    if options.save_timings:
        save_timings(path.parent if path else Path.cwd(), merge.report())
    return finish(merge.report(options.stored.start.origin()), options)
