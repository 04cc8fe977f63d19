"""Real programs, installed fresh: the known answers, and how much of each command tree is found."""

import json
from functools import partial

import pytest

from devtools.isolation import is_isolated, rerun_isolated
from devtools.peers import debian_packages, npm_packages, python_env

PYTHON = partial(
    python_env,
    "cli-python",
    "pipx==1.22.0",
    "sigstore==4.6.0",
    "sqlite-utils==4.4",
    "hatch==1.18.2",
    "uv==0.14.0",
    "pip",
)
NODE = partial(npm_packages, "cli-node", "knex@3.3.0", "sequelize-cli@6.6.5", "sequelize@6")


def installed(name):
    if name == "snow":
        return python_env("cli-snow", "snowflake-cli==3.30.0") / name
    if name in ("gh", "restic"):
        if not is_isolated():
            debian_packages(name)
        return name
    return NODE() / ".bin" / name if name in ("knex", "sequelize") else PYTHON() / name


def offline(project, *words):
    assert is_isolated()  # in case the guard lets an update check through
    return project.tiercel("cli", *words, timeout=1200)


def help_checks(project, program):
    outcome = offline(project, "check", "--json", "--only", "help", "--", program)
    return {name.removeprefix("help:"): check for name, check in outcome.checks.items()}


@pytest.mark.parametrize(("folder", "version", "writes"), [("old", "2.29.7", True), ("new", "2.31.1", False)])
def test_changeset_init_help(project, request, folder, version, writes):
    changeset = npm_packages(f"changesets-{folder}", f"@changesets/cli@{version}") / ".bin/changeset"
    if rerun_isolated(request):
        return
    project.write("package.json", '{"name": "x", "version": "1.0.0"}')
    watched = offline(project, "watch", "--", changeset, "init", "--help")
    checked = help_checks(project, changeset)["init"]
    assert (watched.code, checked["verdict"]) == ((1, "failed") if writes else (0, "passed")), checked
    for text in (watched.stdout, checked["message"]):
        assert ("created .changeset/config.json" in text, "created .changeset/README.md" in text) == (
            writes,
        ) * 2
    assert not (project.root / ".changeset").exists()


@pytest.mark.parametrize("name", ["gh", "hatch", "pipx", "sqlite-utils"])
def test_help_is_clean(project, request, name):
    program = installed(name)
    if rerun_isolated(request):
        return
    outcome = offline(project, "watch", "--", program, "--help")
    assert (outcome.code, "(exit 0)" in outcome.stdout) == (0, True), outcome


@pytest.mark.parametrize("name", ["hatch", "knex", "pipx", "sigstore", "snow", "sqlite-utils"])
def test_the_whole_tree_is_found(project, request, shared_data, name):
    program = installed(name)
    if rerun_isolated(request):
        return
    tree = json.loads((shared_data / "cli-help" / name / "_tree.json").read_text())
    visible, ahead = set(), [""]
    while ahead:
        visible.add(path := ahead.pop())
        ahead += [f"{path} {word}".strip() for word in tree[path]["subcommands"]]
    found = help_checks(project, program).keys()
    print(f"{name}: {len(found & visible)} of {len(visible)}; invented: {len(found - visible)}")
    assert found - visible == set()
    assert len(found & visible) >= 0.98 * len(visible), visible - found


@pytest.mark.parametrize(
    ("name", "some"),
    [
        ("uv", "pip install"),
        ("gh", "repo deploy-key add"),
        ("restic", "rebuild-index"),
        ("sequelize", "db:seed"),
    ],
)
def test_other_frameworks(project, request, name, some):
    program = installed(name)
    if rerun_isolated(request):
        return
    found = help_checks(project, program)
    assert found[some]["verdict"] == "passed"
    assert {path for path, check in found.items() if check["verdict"] != "passed"} <= {"extension exec"}
