"""A snapshot holds no real secret, and its verdict does not depend on which variables are set."""

import re

import pytest

from tests.programs import PY

TOKEN, OTHER = "mq7Zr2Lk9Vw4Xb8Nc3Hd", "Jf5Tg1Ys0Pa-6u2Ee9Rr"


@pytest.fixture
def snapshot(project):
    project.config(PY + "masks = { '\\d+' = '[N]' }")
    project.write(
        "test_it.py",
        """
        import os
        def test_it(cli):
            cli.run("print(input())", stdin=os.environ["SAID"] + "\\n").assert_snapshot()
        """,
    )
    return project.root / "snapshots/test_it/test_it.txt"


def verdict(project, said, *arguments, **env):
    return project.pytest(*arguments, env={"SAID": said, **env}).code


def test_an_ordinary_password_changes_neither_the_file_nor_the_verdict(project, snapshot):
    said = "--db postgres://user:password@host or sqlite"
    assert verdict(project, said, "--tiercel-update-snapshots", DB_PASSWORD="postgres") == 0
    assert said in snapshot.read_text()
    assert [verdict(project, said), verdict(project, said, DB_PASSWORD="password")] == [0, 0]


def test_a_real_secret_is_not_stored_and_matches_only_itself_or_another_secret(project, snapshot):
    secret = "zKqXwvBnmLpRtyHgfD"  # with no digits, which the mask for numbers would change
    assert verdict(project, f"key {secret}, done", "--tiercel-update-snapshots", API_TOKEN=secret) == 0
    assert re.search(r"^key \*\*\*[0-9a-f]{6}, done$", snapshot.read_text(), re.M)
    assert verdict(project, f"key {secret}, done") == 0
    assert verdict(project, f"key {OTHER}, done", API_TOKEN=OTHER) == 0
    assert verdict(project, "key None, done", API_TOKEN=secret) == 1


def test_a_value_that_becomes_a_secret_later_still_matches(project, snapshot):
    assert verdict(project, f"try {TOKEN}", "--tiercel-update-snapshots") == 0
    assert verdict(project, f"try {TOKEN}", API_TOKEN=TOKEN) == 0
    assert verdict(project, f"try {OTHER}", API_TOKEN=TOKEN, B_TOKEN=OTHER) == 1


def test_a_program_that_stops_hiding_its_secret_fails(project, snapshot):
    assert verdict(project, "key ***", "--tiercel-update-snapshots", API_TOKEN=TOKEN) == 0
    outcome = project.pytest(env={"SAID": f"key {TOKEN}", "API_TOKEN": TOKEN})
    assert (outcome.code, TOKEN[:8] in outcome.text) == (1, False)
