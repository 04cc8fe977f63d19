"""Probes of how the agent exits."""

from tiercel.acp import rules
from tiercel.acp.check.tester import Skip, Tester, probe
from tiercel.process import platform


def close_and_judge(tester: Tester, moment: str, *, sigterm: bool = False) -> None:
    """Close stdin or send SIGTERM, and expect every process to exit."""
    client = tester.client
    client.close(sigterm=sigterm, timeout=tester.grace)
    rule = rules.EXIT_ON_SIGTERM if sigterm else rules.EXIT_ON_EOF
    cause = "SIGTERM was sent" if sigterm else "Stdin was closed"
    tester.expect(rule, not client.leftovers(), f"{cause} {moment}. {client.leftovers()}.")
    tester.stop()


def _needs_sigterm() -> None:
    if platform.WINDOWS:
        raise Skip("Windows has no SIGTERM.")


@probe(rules.EXIT_ON_SIGTERM)
def sigterm_when_idle(tester: Tester) -> None:
    """Send SIGTERM while no turn runs."""
    _needs_sigterm()
    tester.session()
    close_and_judge(tester, "when idle", sigterm=True)


@probe()
def eof_during_a_tool(tester: Tester) -> None:
    """Close stdin while a command runs."""
    tester.start_command()
    close_and_judge(tester, "during a tool")


@probe()
def sigterm_during_a_tool(tester: Tester) -> None:
    """Send SIGTERM while a command runs."""
    _needs_sigterm()
    tester.start_command()
    close_and_judge(tester, "during a tool", sigterm=True)
