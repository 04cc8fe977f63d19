"""Dry runs that once passed without having shown anything."""

from tests.limits import needs_guard

pytestmark = needs_guard

TOOL = """
import argparse, os, shutil, subprocess, sys

parser = argparse.ArgumentParser(prog="tool")
parser.add_argument("--version", action="version", version="1")
parser.add_argument("--dry-run", action="store_true")
commands = parser.add_subparsers(dest="command")
made = {name: commands.add_parser(name, help="Does it") for name in sys.argv[1].split(",")}
for name, argument in (("init", "directory"), ("export", "file")):
    if name in made:
        made[name].add_argument(argument)
options = parser.parse_args(sys.argv[2:])

match options.command:
    case "sound" if not options.dry_run: open("made", "w")
    case "sync": open("made", "w")
    case "init": open(os.path.join(options.directory, "made"), "w")
    case "export" if os.path.isfile(options.file): open(options.file, "w").write("x")
    case "export": sys.exit("There is no such file.")
    case "clean": shutil.rmtree("__pycache__", ignore_errors=True)
    case "edit": subprocess.run([os.environ["EDITOR"], "x"], check=True)
    case "shy": made["shy"].print_help()
"""


def test_a_flag_of_the_root_is_tried_on_every_leaf_and_made_up_paths_are_watched(project, program):
    expected = {
        "sound": ("passed", "--dry-run sound succeeds"),
        "edit": ("passed", "succeeds"),
        "sync": ("failed", "created made"),
        "init": ("failed", "created ~/made-up-folder/made"),
        "export": ("failed", "changed ~/made-up-file"),
        "clean": ("failed", "removed __pycache__/old.pyc"),
        "shy": ("unproven", "only printed its help"),
    }
    program("tool", TOOL, python=True)
    project.write("__pycache__/old.pyc")
    outcome = project.tiercel(
        "cli", "check", "--json", "--only", "dry-run", "--", "./tool", ",".join(expected)
    )
    for name, (verdict, fact) in expected.items():
        check = outcome.checks[f"dry-run:{name}"]
        assert (check["verdict"], fact in check["message"]) == (verdict, True), check
    assert (project.root / "__pycache__/old.pyc").exists()
