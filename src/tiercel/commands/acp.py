"""Check an Agent Client Protocol agent, smoke-test real ones, or run a fake one.

examples:
  tiercel acp check -- node my-agent.js
  ACP_SMOKE_REAL=1 tiercel acp smoke
  tiercel acp fake --fault long-line
"""

import argparse
import os
import time
from collections.abc import Callable

from tiercel.commands.main import Parser
from tiercel.core.errors import UsageError, suggest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tiercel.config import Config
    from tiercel.config.acp import Agent

_CHECK = """Check that an agent follows the protocol, under a private HOME. A violated MUST fails; other
rules are advisory. If its model is {mock_llm.url}, it is also made to stall, use tools and run out of tokens.

examples:
  tiercel acp check                     # every [agent.NAME] of tiercel.toml
  tiercel acp check -- node my-agent.js
  tiercel acp check --env 'OPENAI_BASE_URL={mock_llm.url}/v1' -- my-agent --acp"""
_SMOKE = """Start each agent, send a prompt, and check that it streams an answer and leaves nothing behind.
The fake agent always runs. Real agents (claude, codex, goose and each [agent.NAME]) run only with
ACP_SMOKE_REAL=1, and use your own login.

example:
  ACP_SMOKE_REAL=1 tiercel acp smoke goose"""
_FAKE = """Run a fake agent on stdin and stdout, for testing a client. It echoes each prompt, and supports
/tool, /plan, /read PATH, /write PATH TEXT, /run COMMAND, /stall, /flood N and /error. The client's protocol
errors go to stderr. Arguments after -- are ignored, such as those that a client passes to a real agent.

example:
  tiercel acp fake --script turns.toml --fault one-write --report client-faults.jsonl"""


class _Deferred(Parser):
    """Gets its options only when it is chosen, so that the fake imports nothing of the other commands."""

    def __init__(self, *, fill: Callable[[Parser], None], **options: "Any") -> None:
        super().__init__(**options)
        self._pending = [fill]

    def parse_known_args(self, args: "Any" = None, namespace: "Any" = None) -> "Any":
        while self._pending:
            self._pending.pop()(self)
        return super().parse_known_args(args, namespace)


def configure(parser: argparse.ArgumentParser) -> None:
    """Add `check`, `smoke` and `fake`."""
    commands = parser.add_subparsers(
        title="commands", metavar="COMMAND", required=True, parser_class=_Deferred
    )
    commands.add_parser("check", help="check an agent's conformance", description=_CHECK, fill=_check_options)
    commands.add_parser(
        "smoke", help="check that real agents start and answer", description=_SMOKE, fill=_smoke_options
    )
    commands.add_parser(
        "fake", help="run a fake agent, to test a client", description=_FAKE, fill=_fake_options
    )


def _check_options(parser: Parser) -> None:
    from tiercel.commands.options import add_env_option, duration
    from tiercel.commands.output import add_baseline_options, add_report_options

    parser.usage = "%(prog)s [options] [NAME | -- AGENT...]"
    parser.add_argument("name", metavar="NAME", nargs="?", help="an [agent.NAME] of tiercel.toml")
    parser.add_argument(
        "--timeout", metavar="DURATION", type=duration, help="limit for start-up and each turn (default: 30s)"
    )
    parser.add_argument(
        "--authenticate", metavar="NAME", help="the login method to use, if the agent requires one"
    )
    parser.add_argument("--serial", action="store_true", help="never run two copies of the agent at once")
    add_env_option(parser)
    add_baseline_options(parser)
    add_report_options(parser)
    parser.set_defaults(handler=_check, takes_rest=True)


def _smoke_options(parser: Parser) -> None:
    from tiercel.commands.output import add_report_options

    parser.add_argument(
        "names", metavar="NAME", nargs="*", help="an agent that must run (default: all that are installed)"
    )
    add_report_options(parser)
    parser.set_defaults(handler=_smoke)


def _pause(text: str) -> float:
    from tiercel.commands.options import duration

    if text in ("0", "0ms", "0s"):
        return 0
    return duration(f"{text}ms" if text.replace(".", "").isdecimal() else text)


def _fake_options(parser: Parser) -> None:
    parser.add_argument("--script", metavar="FILE", help="what to do for each prompt, in TOML")
    parser.add_argument("--model-url", metavar="URL", help="get answers and tool calls from this model")
    parser.add_argument("--fault", metavar="NAME", action="append", default=[], help="inject this fault")
    parser.add_argument("--list-faults", action="store_true", help="print the faults, and exit")
    parser.add_argument(
        "--pause",
        metavar="DURATION",
        type=_pause,
        default=0.01,
        help="delay before each echoed chunk; here a bare number is milliseconds (default: 10ms)",
    )
    parser.add_argument("--login", action="store_true", help='require a login, with the method "fake"')
    parser.add_argument("--minimal", action="store_true", help="advertise no optional capability")
    parser.add_argument(
        "--state", metavar="FOLDER", help="save sessions here, so that a later run can load them"
    )
    parser.add_argument(
        "--report", metavar="FILE", help="append the client's errors to this file, as JSON lines"
    )
    parser.add_argument("--strict", action="store_true", help="exit 1 if the client did anything wrong")
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)  # such as the "acp" of "goose acp"
    parser.add_argument("--acp", "--experimental-acp", "--stdio", action="store_true", help=argparse.SUPPRESS)
    parser.set_defaults(handler=_fake, takes_rest=True)


def _fake(options: argparse.Namespace) -> int:
    from tiercel.acp.fake.agent import Agent
    from tiercel.acp.fake.client_report import ClientReport
    from tiercel.acp.fake.faults import FAULTS
    from tiercel.acp.fake.serving import serve
    from tiercel.acp.fake.sessions import Store, default_folder
    from tiercel.acp.fake.state import State

    if options.list_faults:
        for name, (rule, text) in FAULTS.items():
            print(f"{name:24} {f'ACP-{rule}' if rule else 'legal':28} {text}")
        return 0
    for name in options.fault:
        if name not in FAULTS:
            raise UsageError(
                f'--fault: there is no fault "{name}". {suggest(name, FAULTS)} --list-faults has them all.'
            )
    if options.model_url and not options.model_url.startswith("http://"):
        raise UsageError(f'--model-url is "{options.model_url}". Give it a URL that begins with http://.')
    script = None
    if options.script:
        from tiercel.acp.fake.script import read_script

        script = read_script(options.script)
    if options.state:
        os.makedirs(options.state, exist_ok=True)
    state = State(
        Store(options.state or default_folder()),
        faults=frozenset(options.fault),
        script=script,
        model_url=options.model_url,
        pause=options.pause,
        login=options.login,
        minimal=options.minimal,
    )
    report = ClientReport(options.report)
    serve(Agent(state, report))
    return int(options.strict and report.faults > 0)


def _subjects(options: argparse.Namespace, config: "Config") -> "dict[str, Agent]":
    from msgspec import structs

    from tiercel.acp.launch import name_of
    from tiercel.commands.options import variables
    from tiercel.config.acp import Agent

    if options.name and options.rest:
        raise UsageError("tiercel acp check: takes a NAME or an agent after --, not both.")
    if options.rest:
        chosen = {name_of(options.rest): Agent(tuple(options.rest), cwd=os.getcwd())}
    elif not config.agents:
        example = f"tiercel acp check -- {options.name or './my-agent'}"
        raise UsageError(
            f"No [agent.NAME] is defined in a tiercel.toml. Name an agent after --, as in: {example}"
        )
    elif options.name and options.name not in config.agents:
        raise UsageError(f'There is no agent "{options.name}". {suggest(options.name, config.agents)}')
    else:
        chosen = {name: table for name, table in config.agents.items() if options.name in (None, name)}
    changes = {key: value for key in ("timeout", "authenticate") if (value := getattr(options, key))}
    return {
        name: structs.replace(table, env=table.env | variables(options), **changes)
        for name, table in chosen.items()
    }


def _check(options: argparse.Namespace) -> int:
    from tiercel.acp.check.run import check_agent, summary
    from tiercel.commands.output import apply_baseline, finish
    from tiercel.config import load_or_default
    from tiercel.core.verdicts import LayerResult, Report
    from tiercel.project.evidence import Evidence
    from tiercel.services.group import ServiceGroup

    config = load_or_default()
    subjects, evidence = _subjects(options, config), Evidence.for_project(config.root)
    layers = []
    for name, table in subjects.items():
        started, title = time.time(), f"acp {name}"
        with ServiceGroup.joining_layer(config, evidence) as services:
            outcome = check_agent(table, config, services, evidence.child(title), serial=options.serial)
        checks = (
            apply_baseline(options, config.root, title, outcome.checks, outcome.covers) + services.checks()
        )
        extra = {"start_up_seconds": round(outcome.start_up, 3), "longest_line": outcome.longest_line}
        layers.append(LayerResult.of(title, checks, since=started, extra=extra))
    return finish(Report(tuple(layers)), options, before="\n".join(map(summary, layers)))


def _smoke(options: argparse.Namespace) -> int:
    from tiercel.acp.smoke import BUILT_IN, agents_of, smoke
    from tiercel.commands.output import finish
    from tiercel.config import load_or_default
    from tiercel.core.verdicts import LayerResult, Report
    from tiercel.project.evidence import Evidence
    from tiercel.services.group import ServiceGroup

    started, config = time.time(), load_or_default()
    agents, evidence = agents_of(config), Evidence.for_project(config.root)
    for name in options.names:
        if name not in agents:
            raise UsageError(f'There is no agent "{name}". {suggest(name, agents)}')
    with ServiceGroup.joining_layer(config, evidence) as services:
        names = dict.fromkeys([BUILT_IN, *(options.names or agents)])
        checks = [
            smoke(name, agents[name], config, services, evidence, named=name in options.names)
            for name in names
        ]
    rows = [f"  {check.verdict:9} {check.id:8} {check.message.splitlines()[0]}" for check in checks]
    layer = LayerResult.of("acp smoke", checks + services.checks(), since=started)
    return finish(Report((layer,)), options, before="\n".join(rows))
