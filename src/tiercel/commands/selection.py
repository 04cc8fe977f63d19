"""How `run` and `verify` are told which layers."""

import argparse

from tiercel import config
from tiercel.runner.plan import Plan


def add_selection(parser: argparse.ArgumentParser) -> None:
    layers = parser.add_argument("layers", nargs="*", metavar="LAYER", help="these, and all that they need")
    profile = parser.add_argument(
        "-p", "--profile", metavar="NAME", help="the layers and gates of [profile.NAME]"
    )
    vars(layers)["completer"] = lambda **_: list(config.load_or_default().layers)
    vars(profile)["completer"] = lambda **_: list(config.load_or_default().profiles)


def make_plan(options: argparse.Namespace) -> Plan:
    return Plan(config.load(), options.layers, options.profile)
