"""Command-line checks against bats, pytest with subprocess, and a subprocess for each help.

Every contender is a whole command, start-up included, and they take turns. Each asks a shell script with
200 commands for every command's help, and checks the exit code and that the usage names the command.
Tiercel alone does so under its guard, with a private HOME. pytest runs with no other plugin loaded.

The Python programs have 100 commands each and are installed as entry points are, with their bytecode
compiled. The peer starts each command's help as a subprocess, one after the other.
"""

import compileall
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import tiercel
from devtools.peers import npm_packages, python_env
from devtools.timing import side_by_side, speed_row

CASES = [f"cmd{number}" for number in range(200)]
BIN = Path(sys.executable).parent
ROUNDS = 3

TOOL = f"""#!/bin/sh
case "$1" in
  --version) echo "tool 1.0" ;;
  --help) printf 'Usage: tool COMMAND\\n\\nCommands:\\n'; printf '  %s  Does it\\n' {" ".join(CASES)} ;;
  *) echo "Usage: tool $1 [--flag]" ;;
esac
"""
BATS_CASE = """@test "NAME" {
  run ./tool NAME --help
  [ "$status" -eq 0 ]
  [[ "$output" == *"tool NAME"* ]]
}
"""
TESTS = f"""
import subprocess, pytest

@pytest.mark.parametrize("name", {CASES})
def test_help(name FIXTURE):
    assert f"tool {{name}}" in CALL.stdout
"""
SUBPROCESS = 'subprocess.run(["./tool", name, "--help"], capture_output=True, text=True, check=True)'
PYTHON_PROGRAMS = {
    "click": """
import click
main = click.version_option("1.0")(click.Group("tool"))
for number in range(100):
    options = [click.Option(["--name"], help="A name"), click.Option(["--force"], is_flag=True)]
    main.add_command(click.Command(f"cmd{number}", params=options, help="Does it"))
""",
    "argparse": """
import argparse
def main():
    parser = argparse.ArgumentParser(prog="tool")
    parser.add_argument("--version", action="version", version="1.0")
    commands = parser.add_subparsers()
    for number in range(100):
        command = commands.add_parser(f"cmd{number}", help="Does it")
        command.add_argument("--name", help="A name")
        command.add_argument("--force", action="store_true")
    parser.parse_args()
""",
}


def command(folder: Path, *argv: object, expect: str) -> Callable[[], None]:
    env = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    env.pop("PYTHONDONTWRITEBYTECODE", None)

    def run() -> None:
        done = subprocess.run([*map(str, argv)], cwd=folder, env=env, capture_output=True, text=True)
        assert (done.returncode, expect in done.stdout) == (0, True), done.stdout + done.stderr

    return run


def executable(path: Path, text: str) -> Path:
    path.write_text(text)
    path.chmod(0o755)
    return path


def trivial_cases(folder: Path) -> None:
    executable(folder / "tool", TOOL)
    (folder / "tiercel.toml").write_text('[cli.tool]\nrun = "./tool"\n')
    (folder / "help.bats").write_text("".join(BATS_CASE.replace("NAME", name) for name in CASES))
    for name, fixture, call in (
        ("subprocess", "", SUBPROCESS),
        ("fixture", ", cli", 'cli.run(name, "--help", watch=True)'),
    ):
        (folder / f"test_{name}.py").write_text(TESTS.replace(" FIXTURE", fixture).replace("CALL", call))
    bats = npm_packages("bats", "bats@1.12.0") / "bats/bin/bats"
    pytest, passed = (BIN / "pytest", "-q"), "200 passed"
    seconds = side_by_side(
        {
            "check": command(folder, BIN / "tiercel", "cli", "check", expect="201 checks"),
            "fixture": command(folder, *pytest, "-p", "tiercel.plugin", "test_fixture.py", expect=passed),
            "subprocess": command(folder, *pytest, "test_subprocess.py", expect=passed),
            "bats": command(folder, bats, "help.bats", expect="ok 200"),
        },
        ROUNDS,
    )
    case = "200 guarded cases, `cli check`"
    speed_row(case, seconds["check"], "bats", seconds["bats"], 10)
    speed_row(case, seconds["check"], "pytest with subprocess, unguarded", seconds["subprocess"], 1)
    speed_row("200 guarded cases, the `cli` fixture", seconds["fixture"], "bats", seconds["bats"], 4)


def python_help(folder: Path, framework: str) -> None:
    python = python_env("cli-click", "click==8.1.8") / "python"
    (folder / "program.py").write_text(PYTHON_PROGRAMS[framework])
    compileall.compile_file(folder / "program.py", quiet=1)
    tool = executable(
        folder / "tool", f"#!{python}\nimport sys\nfrom program import main\nsys.exit(main())\n"
    )
    each = [command(folder, tool, name, "--help", expect=f"tool {name}") for name in CASES[:100]]
    seconds = side_by_side(
        {
            "ours": command(folder, BIN / "tiercel", "cli", "check", "--", tool, expect="101 checks"),
            "peer": lambda: [run() for run in each],
        },
        ROUNDS,
    )
    speed_row(f"Help of 100 {framework} commands", seconds["ours"], "a subprocess each", seconds["peer"], 5)


def main() -> None:
    compileall.compile_dir(Path(tiercel.__file__).parent, quiet=1)  # as an install would
    with tempfile.TemporaryDirectory() as folder:
        trivial_cases(Path(folder))
    for framework in PYTHON_PROGRAMS:
        with tempfile.TemporaryDirectory() as folder:
            python_help(Path(folder), framework)


if __name__ == "__main__":
    main()
