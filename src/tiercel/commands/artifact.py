"""Check build outputs: the [artifact.NAME] tables of tiercel.toml.

examples:
  tiercel artifact check           # all of them
  tiercel artifact check server
"""

import argparse
import time

from tiercel import config as configuration
from tiercel.commands.output import add_baseline_options, add_report_options, apply_baseline, finish
from tiercel.core.errors import UsageError, suggest
from tiercel.core.verdicts import LayerResult, Report
from tiercel.project.evidence import Evidence


def configure(parser: argparse.ArgumentParser) -> None:
    """Add `check`."""
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    check = commands.add_parser(
        "check", help="check strings, age, version and deployment", description=__doc__
    )
    check.add_argument("names", nargs="*", metavar="NAME", help="artifacts to check (default: all)")
    add_report_options(check)
    add_baseline_options(check)
    check.set_defaults(handler=_check)


def _check(options: argparse.Namespace) -> int:
    from tiercel.artifact import check_artifact
    from tiercel.services.group import ServiceGroup

    started, config = time.time(), configuration.load()
    for name in options.names:
        if name not in config.artifacts:
            raise UsageError(f'tiercel.toml has no artifact "{name}". {suggest(name, config.artifacts)}')
    if not (names := options.names or list(config.artifacts)):
        raise UsageError("tiercel.toml has no artifact to check. Add an [artifact.NAME] table.")
    checks = []
    with ServiceGroup.joining_layer(config, Evidence.for_project(config.root)) as services:
        for name in names:
            found = check_artifact(config, name, services.values)
            checks += apply_baseline(options, config.root, f"artifact {name}", found)
    layer = LayerResult.of("artifact", checks, started=started, seconds=time.time() - started)
    return finish(Report((layer,)), options)
