"""Check build outputs: the [artifact.NAME] tables of tiercel.toml.

examples:
  tiercel artifact check           # all of them
  tiercel artifact check server
"""

import argparse
import time

from tiercel import config as configuration
from tiercel.commands.options import subcommands
from tiercel.commands.output import add_baseline_options, add_report_options, apply_baseline, finish
from tiercel.core.errors import UsageError, suggest
from tiercel.core.verdicts import LayerResult, Report
from tiercel.project.evidence import Evidence


def configure(parser: argparse.ArgumentParser) -> None:
    """Add `check`."""
    add_command = subcommands(parser)
    check = add_command("check", _check, "check strings, age, version and deployment", __doc__)
    check.add_argument("names", nargs="*", metavar="NAME", help="artifacts to check (default: all)")
    add_report_options(check)
    add_baseline_options(check)


def _check(options: argparse.Namespace) -> int:
    from tiercel.artifact.checks import check_artifact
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
    layer = LayerResult.of("artifact", checks, since=started)
    return finish(Report((layer,)), options)
