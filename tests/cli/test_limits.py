"""Past a limit, input is refused by name, in little memory."""

import pytest

from tests.limits import needs_guard
from tests.programs import PY

MEMORY_MB = 500
FLOOD = "while True: print('y' * 999_999)"


@pytest.mark.parametrize(
    ("script", "code", "said"),
    [
        (FLOOD, 1, "printed more than the limit of 32 MiB"),
        (r"print('y\n' * 1_500_000)", 3, "limit of 2 MiB for one page of help"),
        pytest.param(
            r"from sys import argv as a; print('Usage: tool', *a[1:], f'COMMAND\nCommands:\n  c{len(a)}  C')",
            *(3, "limit of 8 levels"),
            marks=needs_guard,
        ),
        pytest.param(
            r"print('Usage: tool COMMAND\n\nCommands:', *(f'\n  c{n}  C' for n in range(10_001)))",
            *(3, "limit of 10,000"),
            marks=needs_guard,
        ),
    ],
)
def test_help(project, program, script, code, said):
    program("tool", script, python=True)
    outcome = project.tiercel("cli", "check", "--", "./tool", memory_mb=MEMORY_MB)
    assert (outcome.code, said in outcome.text) == (code, True), outcome


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        ("cli watch -- python -S flood.py", 3, "printed more than the limit of 256 MiB"),
        ("cli watch --stdin ../outside/huge -- cat", 4, "huge is larger than the limit of 64 MiB"),
        ("cli watch --stdin . -- cat", 4, "cannot be read"),
        ("stress --inputs ../outside/huge -- true", 4, "huge: is larger than the limit of 32 MiB"),
        ("stress --inputs long -- true", 4, "long: line 2 is longer than the limit"),
        ("stress --rate 1e-300 -- true", 4, "rate must be at least"),
    ],
)
def test_input_and_output(project, words, code, said):
    with (project.outside / "huge").open("wb") as huge:
        huge.truncate(1 << 30)
    project.write("flood.py", FLOOD)
    project.write("long", "a\n" + "b" * 200_000)
    outcome = project.tiercel(*words.split(), memory_mb=MEMORY_MB)
    assert (outcome.code, said in outcome.text) == (code, True), outcome


def test_a_snapshot(project):
    project.config(PY)
    project.write("test_it.py", "def test_it(cli): cli.run('print(chr(9) * 34_000_000)').assert_snapshot()")
    outcome = project.pytest("--tiercel-update-snapshots", memory_mb=2 * MEMORY_MB)
    assert "test_it.txt: the output is larger than the limit of 32 MiB" in outcome.stdout, outcome
    assert not (project.root / "snapshots").exists()
