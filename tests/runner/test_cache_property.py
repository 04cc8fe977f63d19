"""After any sequence of edits, a cached run and `verify` never pass where `--no-cache` fails.

Each place below feeds a layer in another way. The layers pass exactly while no place holds "bad".
"""

import os
import random

import pytest

from tests.limits import WINE
from tests.sh_lines import link

SHELL_LAYERS = """
    [layer.generate]
    run = "mkdir -p src/made && cp schema.in src/made/schema"
    inputs = ["schema.in"]
    outputs = ["src/made/**"]

    [layer.unit]
    run = "sh test.sh $TARGET"
    inputs = ["src/**"]
    tools = ["printenv VERSION"]

    [layer.build]
    needs = ["unit"]
    run = "mkdir -p dist && cp app.in dist/app"
    inputs = ["app.in"]
    outputs = ["dist/**"]

    [layer.e2e]
    needs = ["build"]
    run = "! grep -Rq bad dist e2e"
    inputs = ["e2e/**/*.case"]
"""
SCRIPT = """
    date +%N > src/test.log
    checker || exit 1
    test "$1" != bad && test "$NODE_ENV" != bad && test "$(printenv VERSION)" != bad || exit 1
    ! grep -Rsq bad src package-lock.json node_modules/.package-lock.json .env
"""
SHELL_PLACES = [
    *("src/code", "src/new/deep/file", "src/ignored/file", "src/made/schema", "schema.in", "app.in"),
    *("common/behind-a-link", "../outside/shared/a.case", "e2e/a.case", "dist/app", "README.md"),
    *("package-lock.json", "node_modules/.package-lock.json", ".env", "$TARGET", "$NODE_ENV", "$VERSION"),
    *("../outside/bin/checker", "test.sh"),
]
PYTEST_LAYER = "[layer.unit]\nrun = '{python} -m pytest -q -p no:cacheprovider tests'\ninputs = ['src']"
TESTS = """
    import glob, os
    import helper
    def test_all():
        for path in ("data/ignored", *glob.glob("cases/*")):
            assert not os.path.exists(path) or "bad" not in open(path).read()
"""
PYTEST_PLACES = [
    *("helper.py", "conftest.py", "tests/deep/test_new.py", "tests/conftest.py", "pytest.ini"),
    *("data/ignored", "cases/a", "cases/b", "$PYTEST_ADDOPTS", "README.md"),
]
NEEDED = ("schema.in", "app.in", "src/code", "e2e/a.case", "helper.py", "test.sh", "checker", "data/ignored")


def content(place, word):
    """What makes a place fail if the word is "bad". Good and bad are of one size."""
    if place.endswith(".py"):
        return f"assert '{word}' != 'b' + 'ad'"
    if place.endswith(("pytest.ini", "ADDOPTS")):
        option = "--bad-option" if word == "bad" else f"-ocache_dir={word}"
        return option if place[0] == "$" else f"[pytest]\naddopts = {option}"
    if place.endswith(("checker", "test.sh")):
        return f"#!/bin/sh\ntest {word} != bad || exit 1\n{SCRIPT if place == 'test.sh' else ''}"
    return word


def edit(project, place, word):
    """A file keeps its modification time, and None removes it."""
    if place[0] == "$":
        project.env[place[1:]] = content(place, word or "nil")
    elif word is None and not place.endswith(NEEDED):
        (project.root / place).unlink(missing_ok=True)
    else:
        path = project.write(place, content(place, word or "nil").encode())
        path.chmod(0o755)
        if WINE and place.endswith("checker"):
            project.run("chmod", "+x", path)
        os.utime(path, (1_000_000, 1_000_000))


def passes_afresh(project):
    """In a copy, since `--no-cache` would itself change the receipts."""
    copy = project.root.with_name("copy")
    assert project.run("rm", "-rf", copy).code == 0  # under Wine, rmtree would follow Linux's links
    assert project.run("cp", "-a", project.root, copy).code == 0
    return project.tiercel("run", "--no-cache", cwd=copy).code == 0


def wander(project, places, seed, rounds):
    """Break a place, and fix it again, among harmless edits. Return the number of cache hits."""
    chance, hits = random.Random(seed), 0
    for place in chance.sample(places, rounds):
        steps = [(chance.choice(places), chance.choice(["one", "two", None])), (place, "bad")]
        for where, word in [*steps, (place, chance.choice(["one", None]))]:
            edit(project, where, word)
            if chance.random() < 0.2:
                project.commit()
            verified = project.tiercel("verify").code == 0
            is_sound = passes_afresh(project) if word == "bad" else True
            outcome = project.tiercel("run", "--json")
            assert is_sound or not verified, (where, word)
            assert (outcome.code == 0) == is_sound, (where, word, outcome)
            hits += sum(layer["cached"] for layer in outcome.layers.values())
    return hits


@pytest.mark.parametrize("seed", range(int(os.environ.get("TIERCEL_TEST_SEEDS", 2))))
def test_edits_around_shell_layers(project, seed):
    project.config(SHELL_LAYERS)
    project.write(".gitignore", "ignored/\n*.log\ndist/\n.env\nnode_modules/")
    project.env["PATH"] = f"{project.outside / 'bin'}{os.pathsep}{project.env['PATH']}"
    for place in SHELL_PLACES:
        edit(project, place, "one")
    link(project, "src/common", "../common")
    link(project, "e2e/shared", project.outside / "shared")
    assert project.tiercel("run").code == 0
    assert wander(project, SHELL_PLACES, seed, rounds=9) > 9


@pytest.mark.parametrize("seed", range(int(os.environ.get("TIERCEL_TEST_SEEDS", 1))))
def test_edits_around_pytest(project, seed):
    project.config(PYTEST_LAYER)
    project.write(".gitignore", "data/")
    project.write("tests/test_a.py", TESTS)
    for place in ("src/code", "helper.py", "data/ignored", "cases/a"):
        edit(project, place, "one")
    assert project.tiercel("run").code == 0
    wander(project, PYTEST_PLACES, seed, rounds=4)
    assert project.tiercel("run", "--json").layers["unit"]["cached"]
