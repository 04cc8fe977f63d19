"""Runs all the probes against one agent."""

import re
import textwrap
from collections.abc import Sequence
from functools import cache, partial

from msgspec import Struct

from tiercel.acp import rules
from tiercel.acp.check import cancels, rpc, sessions, shutdown, startup, tools, turns
from tiercel.acp.check.scenarios import ScenarioModel
from tiercel.acp.check.tester import CheckRun, Probe, Tester
from tiercel.acp.launch import prepare, uses_model
from tiercel.config import Config
from tiercel.config.acp import Agent
from tiercel.core.parallel import in_parallel
from tiercel.core.verdicts import Check, LayerResult, Verdict
from tiercel.core.waiting import parse_duration
from tiercel.process import scratch
from tiercel.project.evidence import Evidence
from tiercel.services.group import ServiceGroup

# A group's probes share a HOME, and a process while it keeps working, because starting one is slow.
# Probes in which Tiercel violates the protocol come last.
GROUPS: tuple[tuple[Probe, ...], ...] = (
    (
        *(rpc.odd_ids, rpc.custom_request, rpc.unknown_method, rpc.idle_cancel, rpc.unknown_notification),
        *(sessions.options, sessions.listing, sessions.delete_twice, sessions.close_idle),
        *(turns.awkward_text, turns.two_sessions, turns.token_limit, turns.model_error),
        *(sessions.restart, turns.offering(turns.READ_ONLY), turns.long_lines),
        *(sessions.unknown_session, rpc.bad_params, rpc.broken_json, rpc.not_a_request),
    ),
    (
        *(cancels.straight_after, cancels.before_the_first_byte),
        *(cancels.in_mid_stream, cancels.while_it_speaks),
        *(cancels.during_a_permission, cancels.during_a_tool, cancels.prompt_again, cancels.cancel_request),
        *(cancels.close_when_busy, cancels.listen, shutdown.eof_during_a_tool, startup.future_version),
    ),
    (
        *(tools.write_twice, tools.read, tools.refusal, tools.relative_path),
        *(tools.run_a_command, tools.plan_twice),
        *(tools.hold_a_permission, tools.ignore_custom_requests, shutdown.sigterm_during_a_tool),
    ),
    (
        turns.offering(turns.EVERYTHING),
        *(tools.relative_path, tools.run_a_command, tools.release_terminals),
        *(*turns.CONTENT, sessions.mcp_server, shutdown.sigterm_when_idle),
    ),
)
_MOST_IDS = 25
_WITHOUT_A_SESSION = (rpc.custom_request, rpc.unknown_method, startup.future_version)


class Outcome(Struct, frozen=True):
    """The result of checking one agent."""

    checks: list[Check]
    start_up: float
    """Seconds until the first answer to initialize."""
    longest_line: int
    cleared: set[str]
    """The rules that passed, if the check got far enough for that to be meaningful."""

    def covers(self, rule: str) -> bool:
        """Whether its baseline entries may go. A failing rule keeps all: the fixture may see others."""
        return rule in self.cleared or rule not in rules.RULES


def check_agent(
    table: Agent, config: Config, services: ServiceGroup, evidence: Evidence, *, serial: bool = False
) -> Outcome:
    """Run every probe, on several copies of the agent in parallel unless `serial` is set."""
    run = CheckRun(
        lambda: prepare(table, config.root, services.values, scratch.new_folder()),
        parse_duration(table.timeout),
        table.authenticate,
        ScenarioModel(services.model, table.tools) if uses_model(table) else None,
    )
    first = Tester(run)
    try:
        if startup.start_up(first):
            testers = [first, *(Tester(run) for _ in GROUPS[1:])]
            jobs = [partial(_run_group, *each) for each in zip(testers, GROUPS, strict=True)]
            in_parallel(range(1 if serial else len(jobs)), jobs)
        elif first.is_up:
            _run_group(first, _WITHOUT_A_SESSION)
    finally:
        run.abandoned = True
        first.stop()
    if run.longest_line > 1 << 16:
        note = f"The agent's longest line was {run.longest_line // 1000} KB, which is legal."
        run.results.note(Verdict.PASSED, [rules.LONG_LINES], note)
    checks = run.results.checks(cache(lambda client: client.save(evidence)))
    unproven = [check for check in checks if check.verdict is Verdict.UNPROVEN and not check.advisory]
    passed = {check.id for check in checks if check.verdict is Verdict.PASSED}
    cleared = set() if unproven or run.results.halted else passed
    return Outcome(checks, run.start_up, run.longest_line, cleared)


def _run_group(tester: Tester, group: Sequence[Probe], _worker: int = 0) -> None:
    for one in group:
        tester.perform(one)
    tester.stop()


def summary(layer: LayerResult) -> str:
    """The skipped rules, grouped by reason. Failures are shown in full elsewhere."""
    reasons: dict[str, list[str]] = {}
    for check in layer.checks:
        if check.verdict is Verdict.SKIPPED:
            why = re.sub(r"(does not advertise) .*", r"\1 the capability.", check.message)
            reasons.setdefault(why, []).append(check.id)
    listed = {why: f"{len(ids)} rules" if ids[_MOST_IDS:] else ", ".join(ids) for why, ids in reasons.items()}
    paragraphs = [f"skipped {layer.name}: {ids}\n    {why}\n" for why, ids in listed.items()]
    return "\n".join(
        textwrap.fill(line, 110, subsequent_indent="    ", break_on_hyphens=False)
        for text in paragraphs
        for line in text.split("\n")
    )
