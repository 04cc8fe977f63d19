"""A baseline excuses the failure that it recorded, on any machine, and no other."""

import shutil

import pytest

from tests.limits import needs_guard
from tiercel.cli.contract.symptoms import of_both_runs

TOOL = """
case "$*" in
  --help) [ ! -e broken ] || exit 1; printf 'Usage: tool COMMAND\\n\\nCommands:\\n  sync  Syncs\\n' ;;
  --version) echo 1.0 ;;
  'sync --help') [ ! -e half ] || exit 1; printf 'Usage: tool sync\\n\\nOptions:\\n  --dry-run  Try\\n' ;;
  *) . ./dry-run.sh ;;
esac
"""
LOGS = 'mkdir -p logs; echo a >> logs/audit.log; echo b > "logs/$(date +%F)-$$.txt"; mktemp ./job-XXXXXX'


@pytest.fixture
def check(project, program):
    program("tool", TOOL)
    project.write("orders.db", "precious")

    def run(dry_run, *options, cwd="."):
        project.write(f"{cwd}/dry-run.sh", dry_run)
        return project.tiercel("cli", "check", "--json", *options, "--", "./tool", cwd=cwd)

    return run


def entries(project):
    return (project.root / "tiercel-baseline.txt").read_text().splitlines()[2:]


@needs_guard
@pytest.mark.parametrize(
    ("recorded", "later", "new"),
    [
        ("exit 1", "rm orders.db; exit 1", "removes orders.db"),
        ("exit 1", "exit 5", "fails with exit 5"),
        ("exit 1", "echo 'panic: nil' >&2; exit 1", "crashes"),
        ("mkdir ~/notes", "mkdir ~/notes; touch ~/notes/a", "writes ~/notes/a"),
        ("echo >> orders.db", "rm orders.db", "removes orders.db"),
        ("touch orders.db", ": > orders.db", "empties orders.db"),
        ("chmod 600 orders.db", "echo > orders.db", "writes orders.db"),
        (LOGS, f"{LOGS}; echo > orders.db", "writes orders.db"),
    ],
)
def test_a_worse_failure_is_not_excused(check, recorded, later, new):
    assert check(recorded, "--update-baseline").code == check(recorded).code == 0
    outcome = check(later)
    assert (outcome.code, new in outcome.checks["dry-run:sync"]["new_symptoms"]) == (1, True), outcome


@needs_guard
def test_the_same_failure_is_excused_in_another_checkout_with_other_names(project, check):
    assert check(LOGS, "--update-baseline").code == 0
    assert len(entries(project)) == 3
    assert "cli tool: dry-run:sync => writes job-*" in entries(project)
    shutil.copytree(project.root, other := project.outside / "other")
    (other / "logs").mkdir()
    (other / "logs/audit.log").write_text("used\n")
    assert (outcome := check(LOGS, cwd=other)).code == 0, outcome


@pytest.mark.parametrize(
    ("first", "second", "recorded"),
    [
        ("tmpab", "tmpac", "*"),
        ("*", "tmpac", "*"),
        ("~/run-ab.log", "~/run-ac.log", "~/run-*.log"),
        ("ab/out.txt", "cd/out.txt", "*/out.txt"),
    ],
)
def test_a_name_that_differs_between_two_runs_becomes_a_pattern(first, second, recorded):
    runs = ({f"writes {name}": 1, "writes same": 1} for name in (first, second))
    assert of_both_runs(*runs) == {f"writes {recorded}": 1, "writes same": 1}


@needs_guard
@pytest.mark.parametrize("mark", ["broken", "half"])
def test_an_update_keeps_the_entries_of_commands_that_it_could_not_reach(project, check, mark):
    check("exit 1", "--update-baseline")
    project.write(mark)
    assert "dry-run:sync" not in check("exit 1", "--update-baseline").checks
    assert "cli tool: dry-run:sync => fails with exit 1" in entries(project)
    (project.root / mark).unlink()
    assert (check("true", "--update-baseline").code, entries(project)) == (0, [])


@needs_guard
def test_an_entry_with_no_symptom_still_works_and_says_what_it_risks(project, check):
    project.write("tiercel-baseline.txt", "format 1\ncli tool: dry-run:sync  # agreed\n")
    outcome = check("exit 1")
    assert (outcome.code, "--update-baseline" in outcome.layers["cli tool"]["notes"][0]) == (0, True)
    assert not check("exit 1", "--update-baseline").layers["cli tool"]["notes"]
    assert entries(project) == ["cli tool: dry-run:sync => fails with exit 1  # agreed"]


@needs_guard
@pytest.mark.parametrize(
    ("line", "detail"),
    [
        ("chmod 600 f", "mode 644 to 600"),
        ("echo b > f", "content"),
        (": > f", "content removed"),
        ("echo b > f; touch -d 2001-01-01 f; chmod 755 f", "content, mode 644 to 755"),
        ("touch -d 2001-01-01 f", "times"),
    ],
)
def test_watch_says_what_changed(project, line, detail):
    project.write("f", "a\n").chmod(0o644)
    assert f"changed f ({detail})\n" in project.tiercel("cli", "watch", "--", "sh", "-c", line).stdout
