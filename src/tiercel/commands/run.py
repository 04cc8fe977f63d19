"""Run the test layers, in parallel and in dependency order.

With no layer or profile, run all layers. Arguments after "--" are passed to the one named layer;
such a partial run is not cached and writes no receipt.

examples:
  tiercel run --profile release --junit report.xml
  tiercel run e2e -- -k checkout
  tiercel run --watch
"""

import argparse
from contextlib import closing

from tiercel.commands.main import on_stop_signals
from tiercel.commands.output import add_report_options, people_stream, write_for_machines
from tiercel.commands.selection import add_selection, make_plan
from tiercel.config.model import TIMINGS
from tiercel.core.errors import UsageError
from tiercel.core.verdicts import ExitCode
from tiercel.project.shards import Shard, save_timings
from tiercel.project.tree import Tree
from tiercel.report import json_report
from tiercel.report.progress import progress_on, show_outcome
from tiercel.report.terminal import Screen
from tiercel.runner.layer_run import Options
from tiercel.runner.run import Run

_NOT_WITH_WATCH = {
    "failed": 'Failed tests run first anyway, and the key "f" runs only them.',
    "json": 'Each round stores its report, and --junit or "tiercel report" gives the latest.',
    "shard": 'To watch some of the tests, name a layer, and select them after "--".',
    "save_timings": "Timings need one whole run.",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `tiercel run`."""
    add_selection(parser)
    parser.add_argument(
        "--watch", action="store_true", help="keep running, and rerun what each change affects"
    )
    parser.add_argument("--failed", action="store_true", help="rerun the layers and pytest tests that failed")
    parser.add_argument("--no-cache", action="store_true", help="run layers even if their result is cached")
    parser.add_argument("-j", "--jobs", type=int, metavar="N", help="run at most N layers at once")
    parser.add_argument("-v", "--verbose", action="store_true", help="stream each layer's output")
    parser.add_argument(
        "--shard", metavar="I/N", help="run only this shard of each pytest layer; see tiercel merge"
    )
    parser.add_argument("--save-timings", action="store_true", help=f"write {TIMINGS}, which balances shards")
    add_report_options(parser)
    parser.set_defaults(takes_rest=True)


def main(options: argparse.Namespace) -> int:
    """Run `tiercel run`, and return its exit code."""
    if options.rest and len(options.layers) != 1:
        raise UsageError(
            'tiercel run: arguments after "--" need exactly one layer, as in "tiercel run unit -- -k x".'
        )
    if options.jobs is not None and options.jobs < 1:
        raise UsageError("tiercel run: --jobs must be at least 1.")
    if options.rest and options.shard:
        raise UsageError(
            'tiercel run: --shard cannot take arguments after "--". Put them in the layer\'s "pytest".'
        )
    if options.watch and (other := next((one for one in _NOT_WITH_WATCH if vars(options)[one]), None)):
        raise UsageError(
            f"tiercel run: --watch cannot be used with --{other.replace('_', '-')}. {_NOT_WITH_WATCH[other]}"
        )
    plan = make_plan(options)
    arguments = {options.layers[0]: options.rest} if options.rest else {}
    if options.failed:
        from tiercel.runner.rerun_failed import what_failed

        if options.rest or options.shard:
            raise UsageError('tiercel run: --failed cannot be used with --shard or arguments after "--".')
        plan, arguments = what_failed(plan, json_report.unfinished_layers(plan.config.root))
    screen = Screen(people_stream(options), list(plan.layers))
    shard = Shard.parse(options.shard) if options.shard else None
    settings = Options(not options.no_cache, options.jobs, arguments, shard)
    if options.watch:
        from tiercel.commands.watching import Watch

        return Watch(plan, settings, options, screen).run()
    progress = progress_on(screen, list(plan.layers), verbose=options.verbose)
    run = Run(plan, Tree(plan.config, [options.junit]), settings, progress)
    json_report.begin(run.folder, plan.layers)
    on_stop_signals(lambda *_: run.interrupt())
    with closing(progress), closing(run):
        report = run.execute()

    json_report.save(report, run.folder)
    if options.save_timings:
        save_timings(plan.config.root, report)
    show_outcome(screen, report, has_rows=progress.leaves_rows)
    write_for_machines(report, options)
    return ExitCode.INTERRUPTED if run.interrupted else report.exit_code
