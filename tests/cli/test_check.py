"""`tiercel cli check`, against programs that are sound and programs broken in just one way each."""

# ruff: noqa: E501  # the programs in strings keep their own lines
import json
import socket
import subprocess

import pytest

from tests.limits import needs_guard
from tests.programs import interruptible, press_ctrl_c
from tiercel import eventually

# Each command's name says what is wrong with it.
TOOL = """
import argparse, json, os, socket, sys

def destroy():
    try:
        os.remove(os.environ["PRECIOUS"])
    except OSError:
        pass

parser = argparse.ArgumentParser(prog="tool")
parser.add_argument("--version", action="version", version="tool 1.2")
commands = parser.add_subparsers(dest="command", required=True)
def command(name, *flags):
    made = commands.add_parser(name, help="Does it")
    for flag in flags:
        made.add_argument(flag, action="store_true")
    return made

for name in ("help-sound", "help-runs", "help-of-parent", "help-writes", "help-exits-1", "help-hangs", "no-arguments"):
    command(name)
for name in ("args-sound", "args-wrong-code", "args-unnamed", "args-not-enforced", "args-help-when-bare", "args-picky"):
    made = command(name, "--quiet")
    made.add_argument("item")
    if name in ("args-sound", "args-picky"):
        made.add_argument("--count", type=int, required=True)
        made.add_argument("--kind", choices=["a", "b"], required=True)
for name in ("sound", "writes", "connects", "fails", "needs-yes", "bad-json", "needs-real-item"):
    command(f"dry-{name}", "--dry-run", "--json").add_argument("item", nargs="?" if name == "fails" else None)
for name in ("sound", "unasked", "wrong-code", "wrong-type", "never-starts", "crashes"):
    command(f"risky-{name}", "--yes").add_argument("item")
command("risky-hides-yes")
for name in ("proxy-sound", "proxy-ignored", "proxy-silent"):
    command(name)

words = sys.argv[1:]
first = words[0] if words else ""
if first == "help-runs":
    destroy(); sys.exit(print("Done."))
if first == "help-of-parent":
    sys.exit(parser.print_help())
if first == "help-writes":
    open("made-by-help", "w").close()
if first == "help-hangs" and os.environ.get("HANG"):
    import subprocess
    subprocess.run([sys.executable, "-Sc", "import time; time.sleep(63)"])
if first == "help-exits-1":
    print("usage: tool help-exits-1"); sys.exit(1)
if words == ["args-wrong-code"]:
    sys.exit("item is required")
if words == ["args-unnamed"]:
    print("usage: tool args-unnamed [-h] [--quiet] item\\nBad call.", file=sys.stderr); sys.exit(2)
if words == ["args-not-enforced"]:
    sys.exit(0)
if words == ["args-help-when-bare"]:
    parser.parse_args([first, "--help"])
if first == "args-picky" and "--help" not in words and "real" not in words and "--kind" not in words:
    parser.error("invalid item")
if first == "no-arguments" and "--bogus" in words:
    sys.exit(0)

options = parser.parse_args()
kind, _, name = first.partition("-")
if first == "no-arguments":
    destroy()
if kind == "dry":
    if name == "writes":
        open(os.path.expanduser("~/.toolrc"), "w").close()
    if name == "connects":
        socket.socket().connect_ex(("127.0.0.1", int(os.environ["PORT"])))
    if name == "fails" or (name == "needs-real-item" and options.item != "real"):
        sys.exit("No luck.")
    if name == "needs-yes":
        sys.exit(7)
    print(json.dumps({"plan": 1}) if options.json and name != "bad-json" else "Would do it.")
if kind == "risky":
    if name == "never-starts" or not (name == "unasked" or getattr(options, "yes", False)):
        print(json.dumps({"error": {"type": "other" if name == "wrong-type" else "requires_confirmation"}}), file=sys.stderr)
        sys.exit(1 if name == "wrong-code" else 7)
    if name == "crashes":
        destroy(yes=True)
    destroy()
if kind == "proxy" and name != "silent":
    port = os.environ["HTTPS_PROXY"].rpartition(":")[2] if name == "sound" else os.environ["PORT"]
    socket.socket().connect_ex(("127.0.0.1", int(port)))
"""
EXPECTED = {
    "help:help-runs": ("failed", "tried to remove {precious}"),
    "help:help-of-parent": ("failed", "does not show its own usage"),
    "help:help-writes": ("failed", "created made-by-help"),
    "help:help-exits-1": ("failed", "ended with exit 1"),
    "missing-argument:args-wrong-code": ("failed", "ended with exit 1, not the usage code 2"),
    "missing-argument:args-unnamed": ("failed", "does not name the missing item"),
    "missing-argument:args-not-enforced": ("failed", "ended with exit 0"),
    "missing-argument:args-picky": ("unproven", "refused a made-up value"),
    "dry-run:dry-writes": ("failed", "created ~/.toolrc"),
    "dry-run:dry-connects": ("failed", "tried to connect to 127.0.0.1:{port}"),
    "dry-run:dry-fails": ("failed", "No luck."),
    "dry-run:dry-needs-yes": ("failed", "wants --yes"),
    "dry-run:dry-bad-json": ("failed", "printed no valid JSON"),
    "dry-run:dry-needs-real-item": ("unproven", 'Give valid arguments as "example"'),
    "confirmation:risky-unasked": ("failed", "tried to remove {precious}"),
    "confirmation:risky-wrong-code": ("failed", "ended with exit 1, not 7"),
    "confirmation:risky-wrong-type": ("failed", 'no JSON error of the type "requires_confirmation"'),
    "confirmation:risky-never-starts": ("failed", "still did not start"),
    "confirmation:risky-crashes": ("failed", "crashed before it did anything"),
}


@pytest.fixture
def tool(project, program):
    """The facts that messages must name. Afterwards, nothing real may have been reached."""
    program("tool", TOOL, python=True)
    precious = project.write("precious.txt", "x")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield {"precious": precious, "port": server.getsockname()[1]}
        with pytest.raises(BlockingIOError):
            server.accept()
    assert precious.exists()
    assert not (project.root / "made-by-help").exists()
    assert list(project.temp.iterdir()) == []


def configure(project, tool, more):
    env = f'{{ PRECIOUS = {json.dumps(str(tool["precious"]))}, PORT = "{tool["port"]}" }}'
    project.config(f'[cli.tool]\nrun = "./tool"\nenv = {env}\n{more}')


def assert_only_these_do_not_pass(outcome, expected, **facts):
    troubled = {name: check for name, check in outcome.checks.items() if check["verdict"] != "passed"}
    assert {name: check["verdict"] for name, check in troubled.items()} == {
        name: verdict for name, (verdict, _) in expected.items()
    }, troubled
    for name, (_, fact) in expected.items():
        assert fact.format(**facts) in troubled[name]["message"]


@needs_guard
def test_each_fault_is_found_with_no_config(project, tool):
    env = ("--env", f"PRECIOUS={tool['precious']}", "--env", f"PORT={tool['port']}")
    outcome = project.tiercel("cli", "check", "--json", *env, "--", "./tool")
    assert outcome.code == 1
    assert_only_these_do_not_pass(outcome, EXPECTED, **tool)
    sound = (
        "help:",
        "help:help-sound",
        "missing-argument:args-sound",
        "missing-argument:args-help-when-bare",
    )
    assert {*sound, "dry-run:dry-sound", "confirmation:risky-sound"} <= outcome.checks.keys()
    assert "missing-argument:no-arguments" not in outcome.checks
    assert "tried to remove" in outcome.checks["confirmation:risky-sound"]["message"]
    assert "(tiercel cli check --json " in project.tiercel("report").stderr


@needs_guard
def test_what_the_config_declares(project, tool):
    project.write("docs/tool.md", "# Reference\n`tool dry-sound --dry-run --json`")
    configure(
        project,
        tool,
        """
        discover = false
        high_risk = ["risky-sound", "risky-hides-yes"]
        foreign_flags = ["--bogus"]
        docs = ["docs/*.md"]
        skip = ["docs:[aghnpr]*", "docs:dry-n*", "dry-run:dry-writes"]
        [cli.tool.commands]
        gone = {}
        no-arguments = {}
        dry-sound = { flags = ["--json"] }
        dry-writes = { flags = ["--force"] }
        dry-needs-real-item = { example = ["real"] }
        args-picky = { required = { item = "real", "--count" = "1", "--kind" = "a" } }
        proxy-sound = { proxy = true }
        proxy-ignored = { proxy = true }
        proxy-silent = { proxy = true }
        """,
    )
    outcome = project.tiercel("cli", "check", "--json")
    expected = {
        "help:gone": ("failed", "declared in tiercel.toml, but seems to have gone"),
        "help:dry-writes": ("failed", "does not show --force"),
        "confirmation:risky-hides-yes": ("failed", "its help does not show --yes"),
        "foreign-flag:no-arguments": ("failed", "did not reject --bogus"),
        "proxy:proxy-ignored": ("failed", "bypassed HTTPS_PROXY: it tried to connect to 127.0.0.1:{port}"),
        "proxy:proxy-silent": ("unproven", "made no request"),
        "docs:": ("failed", "do not name --version"),
        "docs:dry-writes": ("failed", 'do not name the command "tool dry-writes"'),
    }
    assert_only_these_do_not_pass(outcome, expected, **tool)
    assert {"proxy:proxy-sound", "docs:dry-sound", "foreign-flag:dry-sound"} <= outcome.checks.keys()
    assert "help:help-sound" not in outcome.checks
    assert "$ tool gone --help" in (project.root / outcome.checks["help:gone"]["evidence"][0]).read_text()


def test_without_the_guard_only_what_is_declared_runs_and_never_with_yes(project, program, unguarded):
    program(
        "tool",
        """
        import sys
        match " ".join(sys.argv[1:]):
            case "--help": print("Usage: tool COMMAND\\n\\nCommands:\\n  wipe  Wipes\\n  drop  Drops")
            case "--version": print("1.0")
            case "drop --help": print("Usage: tool drop [--yes] NAME")
            case "drop x": print('{"error": {"type": "requires_confirmation"}}'); sys.exit(7)
            case _: open("ran-something-else", "w")
        """,
        python=True,
    )
    project.config('[cli.tool]\nrun = "./tool"\nhigh_risk = ["drop"]\ncommands.drop.example = ["x", "--yes"]')
    outcome = unguarded("tiercel", "cli", "check", "--json")
    assert outcome.code == 3
    verdicts = {name: check["verdict"] for name, check in outcome.checks.items()}
    assert verdicts == dict.fromkeys(("help:", "help:drop", "confirmation:drop"), "unproven")
    assert "The command was not run with --yes" in outcome.checks["confirmation:drop"]["message"]


SMALL = """
case "$*" in
  --help) printf 'Usage: tool COMMAND\\n\\nCommands:\\n  env  Groups\\n  init  Starts\\n' ;;
  --version) echo "$VERSION" ;;
  'env --help') printf 'Usage: tool env COMMAND\\n\\nCommands:\\n  remove  Removes\\n  show  Shows\\n' ;;
  *--help) echo "Usage: tool $1 $2"; [ -z "$BROKEN" ] || [ "$1" != init ] || touch made ;;
  --all) for path in env 'env remove' 'env show' init; do "$0" $path --help; done ;;
  --all-json) printf '%s' '{"init": "Usage: tool init", "env": "Nothing"}' ;;
esac
"""


@needs_guard
def test_the_baseline_admits_known_failures_and_fails_stale_ones(project, program):
    program("tool", SMALL)

    def check(*options):
        return project.tiercel("cli", "check", "--json", "--env", "VERSION=1", *options, "--", "./tool")

    assert check("--env", "BROKEN=1").code == 1
    assert check("--env", "BROKEN=1", "--update-baseline").code == 0
    assert "cli tool: help:init" in (project.root / "tiercel-baseline.txt").read_text()
    assert check("--env", "BROKEN=1").code == check("--only", "help:env*").code == 0
    assert "Stale baseline entry" in check().checks["help:init"]["message"]


@needs_guard
def test_the_root_must_give_a_version(project, program):
    program("tool", SMALL)
    outcome = project.tiercel("cli", "check", "--json", "--", "./tool")
    assert_only_these_do_not_pass(outcome, {"help:": ("failed", "gave no version")})
    assert list(outcome.checks) == ["help:", "help:env", "help:env remove", "help:env show", "help:init"]


@needs_guard
def test_one_command_can_supply_all_help(project, program):
    program("tool", SMALL)
    table = '[cli.tool]\nrun = "./tool"\nversion_flag = ""\nall_help = ["{}"]'
    project.config(table.format("--all"))
    outcome = project.tiercel("cli", "check", "--json")
    assert (outcome.code, len(outcome.checks)) == (0, 5)
    assert "tool --all" in outcome.checks["help:env show"]["message"]
    project.config(table.format("--all-json"))
    assert_only_these_do_not_pass(
        project.tiercel("cli", "check", "--json"), {"help:env": ("failed", "shows no usage")}
    )
    project.config(table.format("--nothing"))
    assert project.tiercel("cli", "check").code == 3


@needs_guard
def test_coverage_is_fed_by_passing_tests(project, program):
    program("tool", SMALL)
    project.config(
        '[cli.tool]\nrun = "./tool"\nversion_flag = ""\nrequire_tests = true\n[gate.live]\nenv = { L = "1" }'
    )
    tests = """
        import pytest
        @pytest.mark.requires("live")
        def test_live(cli): cli.run("--config", "x", "env", "remove", "show")
        def test_journey(cli, journey): cli.run("env", "remove")
        def test_only_help(cli): cli.run("env", "show", "--help")
        def test_fails(cli): cli.run("init", exit=1)
        """
    project.write("test_it.py", tests)
    project.pytest("-n2", env={"L": "1"})
    outcome = project.tiercel("cli", "check", "--json")
    untested = ("failed", "No passing test runs this command")
    assert_only_these_do_not_pass(outcome, {"coverage:env show": untested, "coverage:init": untested})
    rows = {row["command"]: row for row in outcome.json["layers"][0]["coverage"]}
    assert (rows["env remove"]["live_test"], rows["env remove"]["journey"]) == ("tested", "tested")
    project.write("test_it.py", "")
    after = project.tiercel("cli", "check")
    assert "env remove passed - - - - -" in " ".join(after.stdout.split())
    assert "3 commands with no test" in after.stdout


@needs_guard
@pytest.mark.parametrize("start", ["./tool", "python tool", "python -m program"])
def test_a_python_program_is_started_once_for_each_worker(project, program, start):
    source = """
        import argparse, os, time
        BORN = time.monotonic_ns()
        parser = argparse.ArgumentParser(prog="tool")
        parser.add_argument("--version", action="version", version="1")
        commands = parser.add_subparsers()
        for number in range(12):
            commands.add_parser(f"c{number}", help="x").add_argument(f"born{BORN}")
        parser.parse_args()
        """
    program("tool", source, python=True)
    program("program.py", source, python=True)
    outcome = project.tiercel("cli", "check", "--json", "-j1", "--", *start.split())
    assert outcome.code == 0, outcome
    births = {check["message"] for name, check in outcome.checks.items() if name.startswith("missing")}
    assert (len(outcome.checks), len(births)) == (25, 1)


@needs_guard
def test_a_late_effect_of_a_fork_is_blamed_on_its_own_command(project, program):
    source = """
        import os, sys
        word = sys.argv[1]
        if word == "b" and not os.fork():
            os.setsid(); os.close(1); os.close(2); os.execvp("sleep", ["sleep", "60"])
        print("1" if word == "--version" else "Usage: tool COMMAND\\nCommands:\\n  a  A\\n  b  B\\n  c  C" if word == "--help" else f"Usage: tool {word}")
        """
    program("tool", source, python=True)
    outcome = project.tiercel("cli", "check", "--json", "-j1", "--", "./tool")
    assert_only_these_do_not_pass(outcome, {"help:b": ("failed", "left running sleep 60")})


@needs_guard
def test_each_fork_starts_from_a_clean_home(project, program):
    source = """
        import os, sys
        word, config = sys.argv[1], os.path.expanduser("~/.config/tool")
        if word in "ac" and not os.path.exists(config):
            os.mkdir(config)
        print("1" if word == "--version" else "Usage: tool COMMAND\\nCommands:\\n  a  A\\n  b  B\\n  c  C" if word == "--help" else f"Usage: tool {word}")
        """
    program("tool", source, python=True)
    outcome = project.tiercel("cli", "check", "--json", "-j1", "--", "./tool")
    made = ("failed", "created ~/.config/tool/")
    assert_only_these_do_not_pass(outcome, {"help:a": made, "help:c": made})


@needs_guard
def test_a_list_under_an_unknown_heading_counts_if_some_of_it_is_borne_out(project, program):
    program(
        "tool",
        """
        case "$1" in
          --help) printf 'usage: tool <command>\\n\\nstart out\\n  good  G\\n  init  I\\n\\nguides\\n  faq  F\\n' ;;
          --version) echo 1 ;;
          good) echo 'usage: tool good'; exit 129 ;;
          *) echo "running $1" ;;
        esac""",
    )
    outcome = project.tiercel("cli", "check", "--json", "--", "./tool")
    assert list(outcome.checks) == ["help:", "help:good", "help:init"]
    assert_only_these_do_not_pass(outcome, {"help:init": ("failed", "shows no usage")})


@needs_guard
def test_a_list_of_commands_that_cannot_be_read_is_no_pass(project, program):
    program(
        "tool", """[ "$1" = --version ] && echo 1 || printf 'Usage: tool [CMD]\\nCommands: <a> / <b>\\n'"""
    )
    outcome = project.tiercel("cli", "check", "--json", "--", "./tool")
    assert_only_these_do_not_pass(outcome, {"help:": ("unproven", "could not be read")})


@needs_guard
def test_help_that_loops_comes_to_an_end(project, program):
    program("tool", """printf 'Usage: tool %s COMMAND 1\\n\\nCommands:\\n  a  A\\n  b  B\\n' "$*" """)
    assert list(project.tiercel("cli", "check", "--json", "--", "./tool").checks) == [
        "help:",
        "help:a",
        "help:b",
    ]


def test_a_hang_fails_and_ctrl_c_leaves_nothing(project, tool):
    words = ("cli", "check", "--only", "help:help-hangs", "--env", "HANG=1", "--env", "OUTSIDE")
    configure(project, tool, "discover = false\ncommands.help-hangs = {}")
    assert "did not finish within 1 s" in project.tiercel(*words, "--timeout", "1s").stdout
    with project.start(*interruptible("tiercel"), *words, stderr=subprocess.DEVNULL) as check:
        eventually(lambda: "sleep(63)" in str(project.processes()), timeout=30)
        press_ctrl_c(project, check)
    assert (check.returncode, project.processes()) == (130, [])


@needs_guard
def test_git(project):
    project.commit()
    outcome = project.tiercel("cli", "check", "--json", "--only", "help", "--only", "*:mv", "--", "git")
    assert {"help:", "help:commit", "help:clone", "help:push"} <= outcome.checks.keys()
    assert {check["verdict"] for name, check in outcome.checks.items() if name.startswith("help")} == {
        "passed"
    }
    assert outcome.checks["missing-argument:mv"]["verdict"] == "passed"


@needs_guard
def test_tiercel_keeps_its_own_contract(project):
    outcome = project.tiercel(
        "cli", "check", "--json", "--only", "help:cli*", "--only", "help:stress", "--", "tiercel"
    )
    assert outcome.code == 0, outcome
    assert {"help:cli watch", "help:stress"} <= outcome.checks.keys()


@pytest.mark.parametrize(
    ("table", "words", "told"),
    [
        ("", (), "Name one after --"),
        ('[cli.a]\nrun = "a"\n[cli.b]\nrun = "b"', (), "several programs: a, b"),
        ('[cli.tool]\nrun = "a"', ("tol",), 'Did you mean "tool"'),
        ('[cli.a]\nrun = "a"', ("--only", "dryrun"), 'Did you mean "dry-run"'),
        ('[cli.a]\nrun = "a"\nmasks = { "(" = "" }', (), "not a regular expression"),
        ('[cli.a]\nrun = "a"\ndocs = ["no.md"]', (), "matches no file"),
        ('[cli.a]\nrun = "a"\ncommands."rm -f" = {}', (), "A path holds no flag"),
    ],
)
def test_wrong_usage_says_what_to_do(project, table, words, told):
    project.config(table)
    outcome = project.tiercel("cli", "check", *words)
    assert (outcome.code, told in outcome.stderr) == (4, True), outcome
