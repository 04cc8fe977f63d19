# PYTHON_ARGCOMPLETE_OK
"""The entry point. Only the module of the chosen command is imported.

A command's module has a docstring, which is its help and ends with an example; `configure(parser)`, if it
has options; and `main(options)`, which returns the exit code. Subcommands each name a `handler` instead.
Whatever follows `--` is in `options.rest`, for commands that set `takes_rest`. A command that checks
something is named in `storing.py`, and has its run in `options.stored`.
"""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from tiercel import __version__
from tiercel.commands.storing import Storing
from tiercel.core.errors import UsageError, suggest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

COMMANDS = {
    "init": "create tiercel.toml from the project's files",
    "doctor": "check that the tools your tests need are installed",
    "run": "run the test layers, in parallel and in dependency order",
    "verify": "check that the current files have passed, without running tests",
    "report": "write an HTML report of the last run",
    "flaky": "list flaky tests: those that passed and failed on the same inputs",
    "history": "import test results from other runs, such as CI's",
    "audit": "find tests that still pass when a service is replaced by a stub",
    "mcp": "start an MCP server for coding agents",
    "merge": "merge the reports of a sharded run",
    "up": "start services and keep them running between test runs",
    "status": 'show the services that "tiercel up" started',
    "down": 'stop the services that "tiercel up" started',
    "screenshot": "take a screenshot of a service's or a host's desktop",
    "artifact": "check what a build contains, and where it is deployed",
    "cli": "check a command-line program's help, errors and exit codes",
    "stress": "load-test a command by running it many times",
    "llm": "start a mock LLM server, or validate recorded API traffic",
    "parity": "compare two versions of an LLM gateway",
    "acp": "test an Agent Client Protocol agent, or run a mock one",
    "hub": "test installing from an extension hub, or serve a local hub",
    "visual": "compare two images, or ask a vision model about one",
    "heal": "show or apply fixes for broken selectors",
    "evals": "review an LLM judge's verdicts, and turn failures into eval cases",
    "bridge": "print the debug bridge script for a web app's test build",
    "schema": "print the JSON Schema of tiercel.toml, for editors",
}
_EPILOG = """exit codes:
  0 passed, 1 failed, 2 major differences (parity only), 3 unproven or could not run,
  4 usage or config error, 130 interrupted

example:
  tiercel init && tiercel run"""


class Parser(argparse.ArgumentParser):
    """An argument parser that raises `UsageError`, and suggests the nearest spelling."""

    def __init__(self, **options: "Any") -> None:
        super().__init__(formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False, **options)

    def _check_value(self, action: argparse.Action, value: "Any") -> None:
        """As argparse's own, but with the nearest spelling."""
        if action.choices is not None and value not in action.choices:
            kind = action.option_strings[-1] if action.option_strings else str(action.metavar or action.dest)
            hint = suggest(str(value), map(str, action.choices))
            raise UsageError(f'{self.prog}: {kind} cannot be "{value}". {hint}')

    def parse_known_args(self, *arguments: "Any", **options: "Any") -> "Any":
        """Refuse unknown words in the innermost command, which knows what they may have meant."""
        parsed, unknown = super().parse_known_args(*arguments, **options)
        if unknown and "_ARGCOMPLETE" not in os.environ:
            name = unknown[0].partition("=")[0]
            hint = suggest(name, self._option_string_actions) if name.startswith("-") else ""
            if self.get_default("takes_rest") and not name.startswith("-"):
                hint = 'A command, or its arguments, go after "--".'
            hint = hint or f'See "{self.prog} --help".'
            raise UsageError(f'{self.prog}: does not take "{" ".join(unknown)}". {hint}')
        return parsed, unknown

    def error(self, message: str) -> "NoReturn":
        """Raise instead of exiting, so that the error also reaches `--json` and `--junit`."""
        raise UsageError(f'{self.prog}: {message}. See "{self.prog} --help".')


def build_parser(loaded: Sequence[str]) -> Parser:
    """The parser of all commands. Only those in `loaded` are imported and get their options."""
    about = "Run all of a project's tests, from unit to end-to-end, and pass only if they really ran."
    parser = Parser(prog="tiercel", description=about, epilog=_EPILOG)
    parser.add_argument("--version", action="version", version=f"tiercel {__version__}")
    parser.set_defaults(handler=None, takes_rest=False)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    # The other commands' parsers would cost a twentieth of a cached run.
    for name in [name for name in loaded if name in COMMANDS] or COMMANDS:
        command = commands.add_parser(name, help=COMMANDS[name])
        if name in loaded:
            module = import_module(f"tiercel.commands.{name}")
            command.description = module.__doc__
            command.set_defaults(handler=getattr(module, "main", None))
            if hasattr(module, "configure"):
                module.configure(command)
    return parser


def _parse(own: list[str], rest: list[str]) -> argparse.Namespace:
    if own and not own[0].startswith("-") and own[0] not in COMMANDS:
        raise UsageError(f'tiercel: "{own[0]}" is not a command. {suggest(own[0], COMMANDS)}')
    options = build_parser(own[:1]).parse_args(own, argparse.Namespace(rest=rest, stored=None))
    if rest and not options.takes_rest:
        raise UsageError(
            f'tiercel {own[0]}: does not take "-- {" ".join(rest)}". See "tiercel {own[0]} --help".'
        )
    return options


def on_stop_signals(handler: "Any" = None) -> None:
    """Handle every signal that asks us to stop; by default, as Ctrl-C."""
    import signal

    from tiercel.process.platform import STOP_SIGNALS

    for name in STOP_SIGNALS:
        number = getattr(signal, name)
        if name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:  # nohup keeps its meaning
            signal.signal(number, signal.default_int_handler if handler is None else handler)


def _write_utf8() -> None:
    """On Windows, redirected output would be in a legacy code page, which lacks most characters."""
    if sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ:
        for stream in (sys.stdout, sys.stderr):
            if reconfigure := getattr(stream, "reconfigure", None):
                reconfigure(encoding="utf-8", errors="backslashreplace")


def _detach_closed_streams() -> None:
    """If the terminal or the pipe has gone, Python's own last flush would turn our exit code into 120."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        except ValueError:  # a command closed it
            pass


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code."""
    if "_ARGCOMPLETE" in os.environ:
        import argcomplete

        argcomplete.autocomplete(build_parser(os.environ.get("COMP_LINE", "").split()[1:2]))
    # Collecting among the imports, and again at exit, takes a tenth of a cached run.
    gc.set_threshold(50_000)
    _write_utf8()
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    own = words[: words.index("--")] if "--" in words else words
    options = argparse.Namespace(json=True) if "--json" in own else argparse.Namespace()
    options.stored = None
    storing = Storing(words)
    try:
        if any(word.startswith("--junit") for word in own) and {"-h", "--help"}.isdisjoint(own):
            from tiercel.commands.destinations import junit_in
            from tiercel.commands.output import withdraw_old_report

            options.junit = junit_in(own)
            withdraw_old_report(options)
        options = _parse(own, words[len(own) + 1 :])
        on_stop_signals()
        storing.before_handler(options)
        return int(options.handler(options))
    except (Exception, KeyboardInterrupt) as error:
        from tiercel.commands.output import give_up

        storing.before_giving_up(options)
        return give_up(error, options)
    finally:
        if options.stored:
            options.stored.close()
        _detach_closed_streams()
        gc.freeze()
