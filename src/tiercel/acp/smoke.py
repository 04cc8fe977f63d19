"""`tiercel acp smoke`: checks that each agent starts, answers and exits."""

import os
import time
from pathlib import Path

from tiercel.acp import conversation
from tiercel.acp.client import AgentClient
from tiercel.acp.launch import FAKE, Launch, prepare, uses_model
from tiercel.config import Config
from tiercel.config.acp import Agent
from tiercel.core.errors import Unproven
from tiercel.core.secrets import mask
from tiercel.core.verdicts import Check, Verdict
from tiercel.core.waiting import parse_duration
from tiercel.process import scratch
from tiercel.process.supervised import CannotStart, find_program
from tiercel.project.evidence import Evidence
from tiercel.services.group import ServiceGroup

GATE = "ACP_SMOKE_REAL"
BUILT_IN = "fake"
# Installed commands, never npx: nothing is downloaded implicitly.
PRESETS = {
    "claude": Agent(("claude-agent-acp",), timeout="2m"),
    "codex": Agent(("codex-acp",), timeout="2m"),
    "goose": Agent(("goose", "acp"), timeout="2m"),
}
_PACKAGES = {
    "claude-agent-acp": "@agentclientprotocol/claude-agent-acp",
    "codex-acp": "@agentclientprotocol/codex-acp",
}


def agents_of(config: Config) -> dict[str, Agent]:
    """The fake agent, the presets and the project's own agents, by name."""
    own = {f"agent.{name}" if name == BUILT_IN else name: table for name, table in config.agents.items()}
    return {BUILT_IN: Agent(FAKE), **PRESETS, **own}


def smoke(
    name: str, table: Agent, config: Config, services: ServiceGroup, evidence: Evidence, *, named: bool
) -> Check:
    """Test one agent. One that was `named` is required, so it is unproven if it is not installed."""
    absent = Verdict.UNPROVEN if named else Verdict.SKIPPED
    real = table.run != FAKE
    if real and os.environ.get(GATE) != "1":
        return Check(name, Verdict.SKIPPED, f"This is a real agent. Set {GATE}=1 to run it.")
    if uses_model(table):
        services.model.reset()
        services.model.reply("OK", repeat=True)
    with scratch.folder() as place, scratch.folder() as folder:
        own_login = real and not table.files and not uses_model(table)
        launch = prepare(table, config.root, services.values, place, own_login=own_login)
        program = launch.argv[0]  # for a shell command, the exit code shows a missing program
        if not os.path.dirname(program) and not find_program(program, launch.cwd, launch.env):
            hint = f' "npm install -g {_PACKAGES[program]}" installs it.' if program in _PACKAGES else ""
            return Check(name, absent, f'"{program}" is not on PATH.{hint}')
        try:
            return _run(name, table, launch, folder, evidence, absent)
        except CannotStart as error:
            return Check(name, Verdict.UNPROVEN, str(error))


def _run(name: str, table: Agent, launch: Launch, folder: Path, evidence: Evidence, absent: Verdict) -> Check:
    began, step = time.monotonic(), "initialize"
    client = AgentClient(
        launch, folder, name=name, timeout=parse_duration(table.timeout), login=table.authenticate
    )
    try:
        title = conversation.shake_hands(client)
        step = "session"
        session = client.new_session()
        step = "prompt"
        answer = conversation.get_answer(client, session)
        step = "exit"
        ending = client.close(timeout=10)
        if wrong := client.leftovers() or (ending.code and f"The agent ended with {ending}"):
            raise AssertionError(f"Stdin was closed. {wrong}.")
        conversation.assert_valid(client)
        verdict, message = Verdict.PASSED, f"{title} said {mask(answer)[:80]!r}, and left nothing behind."
    except (AssertionError, Unproven) as error:
        verdict = Verdict.UNPROVEN if isinstance(error, Unproven) else Verdict.FAILED
        message = f'At the step "{step}": {error}'
    finally:
        client.kill()
    if step == "initialize" and isinstance(table.run, str) and client.connection.is_command_not_found():
        return Check(name, absent, f"The agent's command is not on PATH: {client.stderr}")
    paths = () if verdict is Verdict.PASSED else tuple(client.save(evidence))
    return Check(
        name, verdict, message, evidence=paths, seconds=time.monotonic() - began, extra={"step": step}
    )
