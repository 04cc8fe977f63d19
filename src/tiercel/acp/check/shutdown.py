"""Probes of how the agent exits."""

from tiercel.acp import rules
from tiercel.acp.check.tester import Stub, Tester, probe
from tiercel.acp.check.tool_calls import Job


def close_and_judge(tester: Tester, moment: str, *, sigterm: bool = False) -> None:
    """Close stdin or send SIGTERM, and expect every process to exit."""
    client = tester.client
    client.close(sigterm=sigterm, timeout=tester.grace)
    rule, cause = (
        (rules.EXIT_ON_SIGTERM, "SIGTERM was sent") if sigterm else (rules.EXIT_ON_EOF, "Stdin was closed")
    )
    tester.expect(rule, not client.leftovers(), f"{cause} {moment}. {client.leftovers()}.")
    tester.stop()


@probe(rules.EXIT_ON_SIGTERM)
def sigterm_when_idle(tester: Tester) -> None:
    """Send SIGTERM while no turn runs."""
    tester.session()
    close_and_judge(tester, "when idle", sigterm=True)


def _during_a_tool(tester: Tester, moment: str, *, sigterm: bool) -> None:
    stub = Stub("stay")
    turn, scenario = tester.play(Job("shell", command=stub.line))
    tester.reach(turn, scenario, stub.record, "run the command")
    close_and_judge(tester, moment, sigterm=sigterm)


@probe()
def eof_during_a_tool(tester: Tester) -> None:
    """Close stdin while a command runs."""
    _during_a_tool(tester, "during a tool", sigterm=False)


@probe()
def sigterm_during_a_tool(tester: Tester) -> None:
    """Send SIGTERM while a command runs."""
    _during_a_tool(tester, "during a tool", sigterm=True)
