# PYTHON_ARGCOMPLETE_OK
"""The entry point. Only the module of the chosen command is imported.

A command's module has a docstring, which is its help and ends with an example, and
`configure(parser)`, which sets `handler` to a function from the parsed options to an exit code.
Whatever follows `--` is in `options.rest`, for commands that set `takes_rest`.
"""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from tiercel import __version__
from tiercel.core.errors import UsageError, suggest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

COMMANDS = {
    "init": "write a first tiercel.toml from the project's files",
    "doctor": "say what is missing, and how to get it",
    "run": "run layers in order of need, side by side where they can",
    "verify": "run no layer: has this exact tree passed?",
    "report": "write the last run as one HTML file",
    "flaky": "list tests that both passed and failed on the same inputs",
    "history": "import the results of other runs",
    "audit": "list tests that pass against a hollow service",
    "mcp": "serve coding agents over stdio",
    "merge": "join the reports of shards",
    "up": "keep services running between test runs",
    "status": "list the services that are kept",
    "down": "end the services that are kept",
    "screenshot": "save a picture of a service's or a host's desktop",
    "artifact": "check what a build contains, and where it is deployed",
    "cli": "check the contract of a command-line program",
    "stress": "put manual load on a command",
    "llm": "serve a scripted model, or check recorded exchanges",
    "parity": "compare two versions of an LLM gateway",
    "acp": "check an ACP agent, smoke-test real ones, or be a fake one",
    "hub": "check an extension hub's install chain, or serve a local hub",
    "visual": "compare two images, or ask a vision model about one",
    "heal": "show, or apply, the selectors that healed",
    "evals": "review a judge's unsure cases, and turn failures into cases",
    "bridge": "print the debug bridge that a test build of a page loads",
    "schema": "print the JSON Schema of tiercel.toml, for editors",
}
_EPILOG = """exit codes:
  0 passed, 1 failed, 2 major differences (parity only), 3 unproven or could not run,
  4 wrong usage or config, 130 interrupted

example:
  tiercel init && tiercel run"""


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: "Any") -> None:
        super().__init__(
            **{"formatter_class": argparse.RawDescriptionHelpFormatter, "allow_abbrev": False, **options}
        )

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
        raise UsageError(f'{self.prog}: {message}. See "{self.prog} --help".')


def build_parser(loaded: Sequence[str]) -> Parser:
    parser = Parser(prog="tiercel", description="Layered end-to-end testing.", epilog=_EPILOG)
    parser.add_argument("--version", action="version", version=f"tiercel {__version__}")
    parser.set_defaults(handler=None, takes_rest=False)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary)
        if name in loaded:
            module = import_module(f"tiercel.commands.{name}")
            command.description = module.__doc__
            module.configure(command)
    return parser


def _split(words: list[str]) -> tuple[list[str], list[str]]:
    split = words.index("--") if "--" in words else len(words)
    return words[:split], words[split + 1 :]


def _parse(words: list[str]) -> argparse.Namespace:
    own, rest = _split(words)
    if own and not own[0].startswith("-") and own[0] not in COMMANDS:
        raise UsageError(f'tiercel: "{own[0]}" is not a command. {suggest(own[0], COMMANDS)}')
    options = build_parser(own[:1]).parse_args(own, argparse.Namespace(rest=rest))
    if rest and not options.takes_rest:
        raise UsageError(
            f'tiercel {own[0]}: does not take "-- {" ".join(rest)}". See "tiercel {own[0]} --help".'
        )
    return options


def _treat_stop_signals_as_ctrl_c() -> None:
    import signal

    from tiercel.process.platform import STOP_SIGNALS

    for name in STOP_SIGNALS:
        number = getattr(signal, name)
        if name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:  # nohup keeps its meaning
            signal.signal(number, signal.default_int_handler)


def _let_go_of_closed_streams() -> None:
    """If the terminal or the pipe has gone, Python's own last flush would turn our exit code into 120."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        except ValueError:  # a command closed it
            pass


def main(arguments: Sequence[str] | None = None) -> int:
    if "_ARGCOMPLETE" in os.environ:
        import argcomplete

        argcomplete.autocomplete(build_parser(os.environ.get("COMP_LINE", "").split()[1:2]))
    # Collecting among the imports, and again at exit, takes a tenth of a cached run.
    gc.set_threshold(50_000)
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    own = _split(words)[0]
    options = argparse.Namespace(json=True) if "--json" in own else argparse.Namespace()
    try:
        if any(word.startswith("--junit") for word in own) and {"-h", "--help"}.isdisjoint(own):
            from tiercel.commands.destinations import junit_in
            from tiercel.commands.output import withdraw_old_report

            options.junit = junit_in(own)
            withdraw_old_report(options)
        options = _parse(words)
        _treat_stop_signals_as_ctrl_c()
        return int(options.handler(options))
    except (Exception, KeyboardInterrupt) as error:
        from tiercel.commands.output import give_up

        return give_up(error, options)
    finally:
        _let_go_of_closed_streams()
        gc.freeze()
