"""Find tests that still pass when a service, an agent or a program is replaced by a stub.

Each layer runs again, without its prerequisites, against a service that answers 200 to everything,
an agent that never answers, or a program that only exits 0. No receipt or history is written.

example:
  tiercel audit e2e --service server
"""

import argparse
from functools import partial

from tiercel import config as configuration
from tiercel.commands.output import add_baseline_options, add_report_options, apply_baseline, finish
from tiercel.core.verdicts import LayerResult, Report


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `tiercel audit`."""
    parser.add_argument(
        "layers", nargs="*", metavar="LAYER", help="the layers to audit (default: all that have no outputs)"
    )
    for option, kind in (("--service", "service"), ("--agent", "agent"), ("--program", "cli")):
        parser.add_argument(
            option,
            dest="subjects",
            action="append",
            type=lambda name, kind=kind: (kind, name),  # type: ignore[misc]
            metavar="NAME",
            help=f"replace this [{kind}.NAME] with a stub (default: each in turn)",
        )
    add_report_options(parser)
    add_baseline_options(parser)


def main(options: argparse.Namespace) -> int:
    """Run `tiercel audit`, and return its exit code."""
    from tiercel.runner.audit import audit, was_audited

    config = configuration.load()
    layers = []
    for layer in audit(config, options.layers, options.subjects or ()):
        covers = partial(was_audited, layer)
        checks = tuple(apply_baseline(options, config.root, f"audit {layer.name}", layer.checks, covers))
        layers.append(
            layer if checks == layer.checks else LayerResult.of(layer.name, checks, seconds=layer.seconds)
        )
    doubts = () if layers else ("No layer has a service, an agent or a program to replace.",)
    return finish(Report(tuple(layers), doubts), options)
