"""Input past a limit is refused, and within a cap on memory."""

import sys

import pytest

from tests.acp.test_monitor import PROMPT, monitor, update
from tiercel.core.validation import DEEPEST

DEEP = '{"jsonrpc":"2.0","id":0,"result":%s}\n'


@pytest.mark.parametrize(
    ("program", "said"),
    [
        ("while True: print('x' * 65536, end='')", "64 MiB for a line"),
        ("while True: print('y\\n' * 9999)", "500,000 lines"),
        (f"print({DEEP!r} % ('[' * 300 + ']' * 300), flush=True); input(); input()", "200 levels"),
        (f"print({DEEP!r} % ('[' * 10**6), flush=True); input(); input()", "200 levels"),
    ],
    ids=["line", "lines", "deep", "deeper"],
)
def test_an_agent(project, program, said):
    argv = ("acp", "check", "--json", "--timeout", "90s", "--", sys.executable, "-c", program)
    outcome = project.tiercel(*argv, memory_mb=400)
    assert outcome.code == 1
    assert f"exceeded the limit of {said}" in outcome.checks["ACP-INIT-001"]["message"]
    assert not project.processes()


def test_the_schema_is_still_checked_at_the_limit_of_nesting():
    value = []
    for _ in range(DEEPEST - 5):
        value = [value]
    assert "ACP-SCHEMA-001" in monitor(PROMPT, update("tool_call", rawInput=value))[0]


def test_a_client(project):
    outcome = project.tiercel("acp", "fake", stdin="0" * (65 << 20), memory_mb=300)
    assert (outcome.code, "limit of 64 MiB" in outcome.stderr) == (3, True), outcome
    outcome = project.tiercel("acp", "fake", "--strict", stdin=DEEP % ("[" * 300 + "]" * 300), memory_mb=300)
    assert (outcome.code, "limit of 200 levels" in outcome.stderr) == (1, True), outcome


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("#" * (17 << 20), "limit of 16 MiB"),
        ("turn = " + "[" * 5000, "limit of 200 levels"),
        ("[[turn]]\nsteps = [{ say = 'a', times = 1_000_000_000_000 }]", "limit of 64 MiB"),
    ],
    ids=["large", "deep", "endless"],
)
def test_a_script(project, text, said):
    project.write("turns.toml", text.encode())
    outcome = project.tiercel("acp", "fake", "--script", "turns.toml", memory_mb=300)
    assert (outcome.code, "turns.toml" in outcome.stderr, said in outcome.stderr) == (4, True, True), outcome
