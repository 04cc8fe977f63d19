"""Run a mock LLM server, or check recorded exchanges.

example:
  tiercel llm serve --reply "Hello." --port 8000
  tiercel llm check recordings/"""

import argparse
from pathlib import Path

from tiercel.commands.options import add_repeatable, port, subcommands
from tiercel.commands.output import (
    add_baseline_options,
    add_report_options,
    apply_baseline,
    finish,
    people_stream,
)
from tiercel.config import Config, load_or_default
from tiercel.core.errors import UsageError
from tiercel.core.verdicts import ExitCode, LayerResult, Report

_SERVE = """Serve the OpenAI Chat, Anthropic Messages and OpenAI Responses APIs on localhost, until stopped.
The first line printed has the URL. The exit code is 1 if any request matched no reply.
With no FILE and no --reply, the script is [mock_llm] in tiercel.toml.

example:
  tiercel llm serve script.toml --port 8000"""
_CHECK = """Validate recorded requests and responses against the rules of their protocol.

example:
  tiercel llm check recordings/*.json --json"""


def add_plugin_option(parser: argparse.ArgumentParser) -> None:
    """Add `--plugin`."""
    add_repeatable(parser, "--plugin", "FILE", "a Python file that adds rules or protocols", type=Path)


def config_with_plugins(options: argparse.Namespace) -> Config:
    """Load the config, and run its plugins and those of `--plugin`."""
    from tiercel.llm import plugins

    config = load_or_default()
    plugins.load(config, options.plugin)
    return config


def configure(parser: argparse.ArgumentParser) -> None:
    """Add `serve` and `check`."""
    add_command = subcommands(parser)
    serve = add_command("serve", _serve, "run a mock LLM server", _SERVE)
    serve.add_argument(
        "files",
        metavar="FILE",
        type=Path,
        nargs="*",
        help="a TOML script, an exchange, or a folder of exchanges",
    )
    serve.add_argument("--reply", metavar="TEXT", help="the reply to any request that has no other")
    serve.add_argument(
        "--match", action="store_true", help="replay recordings by matching requests, not in order"
    )
    serve.add_argument("--port", type=port, default=0, help="the port to listen on (default: a free one)")
    check = add_command("check", _check, "check recorded exchanges", _CHECK)
    check.add_argument("files", metavar="FILE", type=Path, nargs="+", help="an exchange, or a folder of them")
    add_baseline_options(check)
    for command in (serve, check):
        add_plugin_option(command)
        add_report_options(command)


def _check(options: argparse.Namespace) -> ExitCode:
    from tiercel.llm.check import check_paths

    config = config_with_plugins(options)
    checks = check_paths(options.files)
    checked = {check.id for check in checks}
    checks = apply_baseline(options, config.root, "llm check", checks, checked.__contains__)
    return finish(Report((LayerResult.of("llm check", checks),)), options)


def _serve(options: argparse.Namespace) -> ExitCode:
    from tiercel.config.llm import Reply
    from tiercel.llm.script import Line, configured_lines, lines_in
    from tiercel.llm.serving import serve_until_stopped
    from tiercel.report.terminal import Screen

    config = config_with_plugins(options)
    lines = lines_in(options.files, match_recordings=options.match)
    if options.reply is not None:
        lines.append(Line(Reply(options.reply, repeat=True)))
    elif not options.files:
        lines = configured_lines(config.mock_llm, config.root)
    if not lines:
        raise UsageError(
            "tiercel llm serve: there is no reply to give. "
            'Name a script or a recording, use --reply "Hello.", or add [[mock_llm.reply]] to tiercel.toml.'
        )
    checks = serve_until_stopped(lines, options.port, Screen(people_stream(options)).text)
    if not checks:
        raise KeyboardInterrupt
    return finish(Report((LayerResult.of("llm serve", checks),)), options)
