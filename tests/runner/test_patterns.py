"""A pattern means all that it matches; and what layers write among those files."""

import os
import signal
import subprocess

import pytest

from tests.conftest import BIN
from tests.sh_lines import in_shell, link, needs_signals
from tiercel import eventually
from tiercel.core.errors import Unproven
from tiercel.process import git

READS_FLAG = "[layer.unit]\nrun = 'find -L src -name flag.txt | xargs grep -q good'\n"


def ran(project, *arguments):
    outcome = project.tiercel("run", "--json", *arguments)
    assert outcome.code == 0, outcome
    return {name for name, layer in outcome.layers.items() if not layer["cached"]}


@pytest.mark.parametrize("pattern", ["src/**", "src/**/*.txt", "*.txt", "src/*/flag.*", "**"])
@pytest.mark.parametrize("place", ["ignored", "linked inside", "linked outside", "tracked cache"])
def test_a_pattern_matches_ignored_linked_and_tracked_files(project, pattern, place):
    project.write("src/own/flag.txt.md")
    project.write("src/a.txt")
    project.write(".gitignore", "src/gen\n")
    folder = {
        "ignored": project.root / "src/gen",
        "linked inside": project.root / "common",
        "linked outside": project.outside,
        "tracked cache": project.root / "src/node_modules",
    }[place]
    flag = project.write(folder / "flag.txt", "good")
    if place.startswith("linked"):
        link(project, "src/link", folder)
    project.config(f"{READS_FLAG}inputs = ['{pattern}']")
    project.commit()
    assert (ran(project), ran(project)) == ({"unit"}, set())
    flag.write_text("evil")
    assert "flag.txt changed" in project.tiercel("verify").text
    assert project.tiercel("run").code == 1


def test_a_pattern_passes_over_environments_caches_and_what_is_taken_away(project):
    project.write("a.py")
    project.write("env/pyvenv.cfg")
    project.config("[layer.unit]\nrun = 'true'\ninputs = ['**', '!data']")
    ran(project)
    for name in ("env/lib/b.py", "data/big", "web/node_modules/a.js", ".a.py.swp", "__pycache__/a.pyc"):
        project.write(name)
    assert ran(project) == set()


def test_a_layer_without_inputs_sees_behind_a_link(project):
    flag = project.write(project.outside / "flag.txt", "good")
    link(project, "src", project.outside)
    project.config(READS_FLAG)
    ran(project)
    flag.write_text("evil")
    assert "src/flag.txt changed" in project.tiercel("verify").text


@pytest.mark.parametrize("inputs", ["inputs = ['src']", ""])
def test_a_layer_waits_for_another_whose_output_is_its_input(project, inputs):
    project.write("flag.in", "good")
    project.write("src/flag.txt", "old")
    project.config(
        f"{READS_FLAG}{inputs}\n[layer.generate]\nrun = 'cp flag.in src/flag.txt'\n"
        "inputs = ['flag.in']\noutputs = ['src/flag.txt']"
    )
    project.commit()
    assert ran(project) == {"unit", "generate"}
    assert project.tiercel("verify").code == 0
    project.write("flag.in", "evil")
    assert project.tiercel("run", "--json").layers["unit"]["verdict"] == "failed"


def test_layers_that_write_into_each_others_inputs_are_cached_after_one_run(project):
    project.write("web/app.js")
    project.config(
        "".join(
            f"[layer.{name}]\nrun = 'mkdir -p web/{name}; date +%N > web/{name}/out'\n"
            f"inputs = ['web/**']\noutputs = ['web/{name}/**']\nneeds = {needs}\n"
            for name, needs in (("coverage", []), ("docs", []), ("dist", ["coverage"]))
        )
    )
    assert (len(ran(project)), project.tiercel("verify").code, ran(project)) == (3, 0, set())


@pytest.mark.parametrize("was_there", [False, True])
def test_an_ignored_file_that_a_layer_writes_does_not_keep_it_from_the_cache(project, was_there):
    project.write("src/code")
    project.write(".gitignore", "*.log")
    project.config("[layer.unit]\nrun = 'date +%N > src/test.log'\ninputs = ['src']")
    if was_there:  # it could be somebody's edit, until it happens again
        project.write("src/test.log")
        assert "no receipt, since src/test.log changed during the run" in project.tiercel("run").text
    assert (ran(project), ran(project)) == ({"unit"}, set())
    project.write("src/code", "edit")
    assert (ran(project), ran(project)) == ({"unit"}, set())
    project.write("src/test.log", "by hand")
    assert ran(project) == {"unit"}


def test_an_env_file_that_is_edited_during_runs_earns_no_receipt(project):
    project.write("src/code")
    project.write(".gitignore", ".env")
    project.write(".env")
    project.config("[layer.unit]\nrun = 'date +A=%N > .env'\ninputs = ['src']")
    assert ran(project) == ran(project) == ran(project) == {"unit"}


def test_a_layer_that_installs_its_own_packages_is_cached(project):
    project.write("src/code")
    install = "mkdir -p node_modules; echo 1 > node_modules/.package-lock.json; echo 1 > package-lock.json"
    project.config(f"[layer.unit]\nrun = '{install}'\ninputs = ['src']")
    assert (ran(project), ran(project)) == ({"unit"}, set())


@pytest.mark.parametrize(("text", "outputs"), [("#!/usr/bin/env node", "['app.js']"), ("", "[]")])
def test_a_script_that_a_layer_builds_does_not_change_what_it_is_taken_to_run(project, text, outputs):
    project.write("src/app", text)
    project.write(".gitignore", "app.js")
    project.config(f"[layer.build]\nrun = 'cp src/app app.js'\ninputs = ['src']\noutputs = {outputs}")
    assert (ran(project), ran(project)) == ({"build"}, set())


def test_a_log_in_the_build_folder_spoils_neither_layer(project):
    project.write("a.c")
    project.config("""
        [layer.build]
        run = "mkdir -p build && cp a.c build/a"
        inputs = ["a.c"]
        outputs = ["build/**"]
        [layer.unit]
        needs = ["build"]
        inputs = ["a.c"]
        run = "date +%N > build/LastTest.log"
    """)
    assert (len(ran(project)), ran(project)) == (2, set())
    assert (len(ran(project, "--no-cache")), project.tiercel("verify").code) == (2, 0)
    project.write("build/a", "damaged")
    assert "its output build/a changed" in project.tiercel("verify").text


@pytest.mark.parametrize("tracked", [True, False])
def test_a_file_that_once_took_tiercels_output_counts_again(project, tracked):
    project.write("NOTES.md")
    project.config("[layer.unit]\nrun = '! grep -rq TODO --include=*.md .'")
    if tracked:
        project.commit()
    in_shell(project, "tiercel run >> NOTES.md")
    ran(project)
    project.run("sh", "-c", "echo TODO >> NOTES.md")
    assert "NOTES.md" in project.tiercel("verify").text


def test_a_submodule_that_git_refuses_to_read_still_counts(project):
    project.config("[layer.unit]\nrun = 'true'")
    project.write("lib/code")
    project.run(
        "sh",
        "-c",
        "git init -q; git add -A; git -c user.name=t -c user.email=t@example.com commit -qm a",
        cwd="lib",
    )
    project.commit()
    project.write("lib/.git/config", "[broken")
    ran(project)
    project.write("lib/code", "edit")
    assert "lib/code changed" in project.tiercel("verify").text


@pytest.fixture
def slow_git(project):
    project.config("[layer.unit]\nrun = 'true'")
    project.commit()
    hook = project.write(
        project.outside / "hook", f"#!/bin/sh\ntouch '{project.outside}/asked'\nexec sleep 600"
    )
    project.run("chmod", "+x", hook)
    project.run("git", "config", "core.fsmonitor", str(hook))
    return project


@needs_signals
@pytest.mark.parametrize(("number", "code"), [(9, -9), (signal.SIGINT, 130)])
def test_a_slow_git_ends_with_tiercel(slow_git, number, code):
    runner = slow_git.start(BIN / "tiercel", "run", stdout=subprocess.DEVNULL)
    eventually((slow_git.outside / "asked").exists, timeout=30)
    os.kill(runner.pid, number)
    assert runner.wait(30) == code
    eventually(lambda: not slow_git.processes(), timeout=30)


def test_a_git_that_never_answers_is_unproven(slow_git, monkeypatch):
    monkeypatch.setenv("PATH", slow_git.env["PATH"])
    monkeypatch.setattr(git, "TIMEOUT", 0.1)
    with pytest.raises(Unproven, match='"git ls-files" did not answer'):
        git.ask(slow_git.root, "ls-files", "--others")


def test_shards_of_different_trees_do_not_merge_although_they_leave_files(project):
    project.config("[layer.e2e]\npytest = '.'")
    project.write("test_a.py", "def test_a(): open('coverage.xml', 'w').close()\ndef test_b(): test_a()")
    for shard in "12":
        project.write("version.txt", shard)
        (project.outside / shard).write_text(project.tiercel("run", f"--shard={shard}/2", "--json").stdout)
        (project.root / "coverage.xml").unlink()
    outcome = project.tiercel("merge", project.outside / "1", project.outside / "2")
    assert (outcome.code, "different files" in outcome.text) == (3, True)


def test_a_merged_receipt_rests_on_what_each_shard_read(project):
    project.config("[layer.e2e]\npytest = 'test_a.py'\ninputs = ['test_a.py']")
    project.write("test_a.py", "def test_a(): open('a.txt').close()\ndef test_b(): open('b.txt').close()")
    project.write("a.txt"), project.write("b.txt")
    for shard in "12":
        (project.outside / shard).write_text(project.tiercel("run", f"--shard={shard}/2", "--json").stdout)
    for name in ("a.txt", "b.txt"):
        project.tiercel("merge", project.outside / "1", project.outside / "2")
        assert project.tiercel("verify").code == 0
        project.write(name, "edit")
        assert f"{name} changed" in project.tiercel("verify").text
        assert "no receipt" in project.tiercel("merge", project.outside / "1", project.outside / "2").text
        project.write(name)
