"""Check that a hub's extensions install, or serve a local hub.

examples:
  tiercel hub serve extensions/ --port 8000
  tiercel hub check http://127.0.0.1:8000/index.json --yes
"""

import argparse
import sys
import time
from functools import partial
from pathlib import Path

from msgspec import structs

from tiercel.commands.options import add_env_option, add_repeatable, duration, port, subcommands, variables
from tiercel.commands.output import add_baseline_options, add_report_options, apply_baseline, finish
from tiercel.core.errors import UsageError
from tiercel.core.files import MIB
from tiercel.core.secrets import mask
from tiercel.core.verdicts import Report
from tiercel.report.terminal import Screen

_CHECK = """Install each extension of an AionHub index, or each agent of the ACP registry, under a private
HOME and PATH, and check every step from the download to a first prompt. Hooks and agents are third-party
code: without --yes they are listed but not run, and their steps are unproven.

examples:
  tiercel hub check dist/index.json
  tiercel hub check agent.json --yes"""
_SERVE = """Build a zip from each extension folder in FOLDER, and serve them with their index on loopback,
until stopped. With no FOLDER, it serves a fake extension, whose hook installs the fake agent. The first line
printed has the URL.

example:
  tiercel hub serve extensions/ --slow 2s --fail-once my-extension"""


def configure(parser: argparse.ArgumentParser) -> None:
    """Add `check` and `serve`."""
    add_command = subcommands(parser)
    check = add_command("check", _check, "check each extension's install steps", _CHECK)
    check.add_argument("index", metavar="INDEX", help="a path or a URL")
    check.add_argument("--yes", action="store_true", help="run the hooks and the agents")
    add_repeatable(check, "--only", "NAME", "check only this extension")
    check.add_argument(
        "--timeout",
        metavar="DURATION",
        type=duration,
        help="limit for an agent's answer (default: 30s) or a hook",
    )
    check.add_argument(
        "--max-size",
        metavar="N",
        type=int,
        help="limit in MiB for an unpacked archive (default: 100, or 1024 for a registry's binary)",
    )
    check.add_argument("--serial", action="store_true", help="check one extension at a time, not four")
    add_env_option(check)
    add_baseline_options(check)
    add_report_options(check)
    serve = add_command("serve", _serve, "serve a local hub, to test an installer", _SERVE)
    serve.add_argument(
        "folder", metavar="FOLDER", type=Path, nargs="?", help="an extension, or a folder of them"
    )
    serve.add_argument("--port", type=port, default=0, help="the port to listen on (default: a free one)")
    serve.add_argument("--fake", action="store_true", help="serve the fake extension too")
    serve.add_argument(
        "--slow", metavar="DURATION", type=duration, default=0, help="how long each download takes"
    )
    for flag, what in (
        ("--corrupt", "corrupt this extension's archive"),
        ("--fail-once", "return 503 for its first download"),
    ):
        add_repeatable(serve, flag, "NAME", f"{what} (default: all)", nargs="?", const="*")


def _check(options: argparse.Namespace) -> int:
    from tiercel.config import load_or_default
    from tiercel.hub.check import TITLE, check_hub, summary, with_baseline
    from tiercel.hub.install_chain import Limits
    from tiercel.project.evidence import Evidence

    if options.max_size is not None and options.max_size < 1:
        raise UsageError("--max-size must be at least 1.")
    started, root = time.time(), load_or_default().root
    evidence = Evidence.for_project(root)
    limits = Limits(options.yes, options.max_size and options.max_size * MIB, options.timeout)
    layer = check_hub(
        options.index, options.only, limits, variables(options), evidence, serial=options.serial
    )
    layer = with_baseline(layer, options.only, partial(apply_baseline, options, root, TITLE))
    layer = structs.replace(layer, started=started, seconds=time.time() - started)
    return finish(Report((layer,)), options, before=summary(layer), details=False)


def _serve(options: argparse.Namespace) -> int:
    from tiercel.config import load_or_default
    from tiercel.hub.server import Hub

    load_or_default()  # it names the secrets
    faults = {"slow": options.slow, "corrupt": options.corrupt, "fail_once": options.fail_once}
    with Hub(options.folder, fake=options.fake, port=options.port, **faults) as hub:
        Screen(sys.stdout).text(f"Serving a hub at {hub.url}")
        for one in hub.extensions.values():
            Screen(sys.stdout).text(f"  {one.name} {one.entry['version']}")
        for warning in hub.warnings:
            Screen(sys.stderr).text(f"warning: {mask(warning)}")
        while True:
            time.sleep(3600)
