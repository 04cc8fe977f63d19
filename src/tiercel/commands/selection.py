"""The options with which `run` and `verify` select layers."""

import argparse

from tiercel import config
from tiercel.runner.plan import Plan


def add_selection(parser: argparse.ArgumentParser) -> None:
    """Add the layer names and `--profile`, with shell completion."""
    layers = parser.add_argument(
        "layers", nargs="*", metavar="LAYER", help="these layers and their prerequisites"
    )
    profile = parser.add_argument(
        "-p", "--profile", metavar="NAME", help="use the layers and gates of [profile.NAME]"
    )
    vars(layers)["completer"] = lambda **_: list(config.load_or_default().layers)
    vars(profile)["completer"] = lambda **_: list(config.load_or_default().profiles)


def make_plan(options: argparse.Namespace) -> Plan:
    """The plan for the selected layers and profile."""
    plan = Plan(config.load(), options.layers, options.profile)
    plan.note_start([options.junit])
    return plan
