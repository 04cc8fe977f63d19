"""A release gate for chezmoi, set up from the wheel as its team would. Then a build whose dry run writes."""

from devtools.isolation import rerun_isolated
from devtools.peers import conda_env

# Only commands that work on local files are given a dry run.
CONFIG = """
[cli.chezmoi]
run = "dist/chezmoi"
usage_exit = 1
files = { ".bashrc" = "alias l=ls", ".local/share/chezmoi/dot_profile" = "hello" }

[cli.chezmoi.commands.add]
example = ["{home}/.bashrc"]

[artifact.chezmoi]
path = "dist/chezmoi"
version = "2.70.0"
lacks = ["--test-login"]

[layer.build]
run = "sh build.sh"
outputs = ["dist/chezmoi"]

[layer.tests]
needs = ["build"]
pytest = "tests"

[layer.contract]
needs = ["build"]
run = "tiercel cli check --json --only help --only dry-run:add --only dry-run:apply"
results = "tiercel"

[layer.artifact]
needs = ["build"]
run = "tiercel artifact check --json"
results = "tiercel"

[profile.release]
layers = ["tests", "contract", "artifact"]
"""
TESTS = """
def test_a_file_is_kept_until_it_is_purged(cli, journey):
    marker, bashrc = journey.marker(), cli.home / ".bashrc"
    with journey.step("add"):
        bashrc.write_text(marker)
        cli.run("add", bashrc)
        journey.recall(marker, lambda: cli.run("cat", bashrc))
    with journey.step("purge"):
        cli.run("purge", "--no-tty", answers={"Remove": "all"})
        assert not (cli.home / ".local/share/chezmoi").exists()
"""
FORGETS_THE_FLAG = """#!/bin/sh
for word; do shift; [ "$word" = --dry-run ] || set -- "$@" "$word"; done
exec '{}' "$@"
"""


def test_a_release_is_proven_and_a_dry_run_that_writes_is_named(project, request, from_wheel):
    programs, chezmoi = from_wheel, conda_env("cli-chezmoi", "chezmoi==2.70.0") / "chezmoi"
    if rerun_isolated(request):
        return
    project.env |= {"PATH": f"{programs}:/usr/bin:/bin", "VIRTUAL_ENV": str(programs.parent)}
    project.config(CONFIG)
    project.write("tests/test_dotfiles.py", TESTS)
    project.write("build.sh", f"mkdir -p dist; cp '{chezmoi}' dist/chezmoi")

    def tiercel(*words):
        return project.run(programs / "tiercel", *words)

    assert tiercel("doctor").code == 0
    sound = tiercel("run", "--profile", "release", "--json")
    assert sound.code == 0, sound
    assert {"help:state get-bucket", "dry-run:apply", "version:chezmoi"} <= sound.checks.keys()
    assert tiercel("verify", "--profile", "release").code == 0

    project.write("broken", FORGETS_THE_FLAG.format(chezmoi)).chmod(0o755)
    project.write("build.sh", "cp broken dist/chezmoi")
    assert tiercel("verify", "--profile", "release").code == 3
    broken = tiercel("run", "--profile", "release", "--json")
    assert broken.code == 1
    assert "created ~/.profile" in broken.checks["dry-run:apply"]["message"]
    assert "created ~/.local/share/chezmoi/dot_bashrc" in broken.checks["dry-run:add"]["message"]
