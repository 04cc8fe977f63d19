"""Probes of how the agent ends."""

from tiercel.acp import rules
from tiercel.acp.check.bench import Bench, Stub, probe
from tiercel.acp.check.toolbox import Job


def close_and_judge(bench: Bench, moment: str, *, sigterm: bool = False) -> None:
    client = bench.client
    client.close(sigterm=sigterm, timeout=bench.patience)
    rule, cause = (rules.EXIT_ON_SIGTERM, "SIGTERM") if sigterm else (rules.EXIT_ON_EOF, "Its stdin closed")
    bench.expect(rule, not client.leftovers(), f"{cause} {moment}. {client.leftovers()}.")
    bench.retire()


@probe(rules.EXIT_ON_SIGTERM)
def sigterm_when_idle(bench: Bench) -> None:
    bench.session()
    close_and_judge(bench, "came when idle", sigterm=True)


def _during_a_tool(bench: Bench, moment: str, *, sigterm: bool) -> None:
    stub = Stub("stay")
    turn, scene = bench.play(Job("shell", command=stub.line))
    bench.reach(turn, scene, stub.record, "run the command")
    close_and_judge(bench, moment, sigterm=sigterm)


@probe()
def eof_during_a_tool(bench: Bench) -> None:
    _during_a_tool(bench, "during a tool", sigterm=False)


@probe()
def sigterm_during_a_tool(bench: Bench) -> None:
    _during_a_tool(bench, "came during a tool", sigterm=True)
