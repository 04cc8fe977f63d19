import os
import time
from pathlib import Path

import pytest

from tests.limits import WINDOWS, macos_lacks, windows_lacks
from tests.sh_lines import link
from tiercel import eventually
from tiercel.config import load
from tiercel.process.platform import file_times
from tiercel.project.hashes import is_settled, stamp_of
from tiercel.project.tree import Tree

ODD_NAME = "a b/汉 字" if WINDOWS else "a b/汉\n字"


@pytest.fixture(autouse=True)
def _same_path(project, monkeypatch):
    monkeypatch.setenv("PATH", project.env["PATH"])


def files(project, patterns=None):
    tree = Tree(load(project.root))
    return sorted(tree.to_upload(patterns)[0] if patterns else tree.snapshot(tree.paths))


@pytest.fixture(params=["git", "plain"])
def filled(request, project):
    if request.param == "git":
        project.commit()
    project.config("[layer.a]\nrun = 'true'\noutputs = ['dist/**', '!dist/README']")
    project.write(".gitignore", "\ufeff*.log\r\n/gen/\r\n.env\r\n".encode())
    project.write("web/.gitignore", "!keep.log\nlocal")
    for name in (
        *("src/target/mod.rs", "web/keep.log", "local", "dist/README", ODD_NAME),
        *("a.log", "gen/a", ".env", "web/local", "dist/app", "target/debug/app", "web/node_modules/x/a.js"),
        *("src/__pycache__/a.pyc", ".pytest_cache/v", ".tiercel/x"),
    ):
        project.write(name)
    if not WINDOWS:
        os.mkfifo(project.root / "pipe")
    return project


def test_the_tree_leaves_out_ignored_files_outputs_and_caches(filled):
    assert files(filled) == [
        *(".gitignore", ODD_NAME, "dist/README", "local", "src/target/mod.rs"),
        *("tiercel.toml", "web/.gitignore", "web/keep.log"),
    ]


def test_an_ignored_or_outside_file_counts_when_it_is_named(filled):
    (filled.outside / "lib.py").touch()
    assert files(filled, [".env", "gen/**", "../outside/*.py"]) == ["../outside/lib.py", ".env", "gen/a"]


def test_a_tracked_file_counts_whatever_its_folder_is_called(project):
    project.config("")
    project.write("target/tracked")
    project.write("gone")
    project.commit()
    (project.root / "gone").unlink()
    assert files(project) == ["target/tracked", "tiercel.toml"]


def test_a_repository_inside_the_project_is_looked_into(project):
    project.config("")
    project.commit()
    project.write("vendor/lib/a.c")
    project.run("git", "init", "-q", cwd="vendor/lib")
    assert files(project) == ["tiercel.toml", "vendor/lib/a.c"]


def test_a_project_that_an_outer_repository_ignores_still_has_files(project):
    project.write(".gitignore", "inner/")
    project.commit()
    project.write("inner/tiercel.toml")
    project.write("inner/a.py")
    assert Tree(load(project.root / "inner")).paths == ["a.py", "tiercel.toml"]


def test_a_link_changes_with_the_file_behind_it(project):
    project.config("")
    target = project.outside / "target"
    link(project, "link", target)
    hashes = set()
    for content in ("a", "b"):
        target.write_text(content)
        hashes.add(Tree(load(project.root)).snapshot(["link"])["link"][0])
    assert len(hashes) == 2


@macos_lacks("file names that are not UTF-8")
@windows_lacks("file names that are bytes")
def test_a_name_that_is_not_utf8_is_no_obstacle(project):
    project.config("[layer.a]\nrun = 'true'")
    odd = project.root / os.fsdecode(b"caf\xe9")
    odd.touch()
    assert project.tiercel("run").code == project.tiercel("verify").code == 0
    odd.write_text("x")
    assert project.tiercel("verify").code == project.tiercel("verify", "--json").code == 3
    assert project.tiercel("run").code == 0


@pytest.mark.skipif(not WINDOWS, reason="only Windows has drives")
def test_a_report_and_an_input_may_be_on_another_drive(project):
    project.config("")
    here = Path(__file__)
    assert list(Tree(load(project.root), [here.with_name("report.xml")]).snapshot([str(here)])) == [str(here)]


@pytest.mark.skipif(not WINDOWS, reason="only Windows has file systems without change times")
def test_without_a_change_time_no_hash_is_kept(project, monkeypatch):
    path = project.write("a")
    eventually(lambda: is_settled(stamp_of(file_times.lstat(path))))
    monkeypatch.setattr(file_times, "_change_ticks", lambda *_: 0)
    monkeypatch.setattr(time, "time_ns", lambda: 1 << 62)
    assert not is_settled(stamp_of(file_times.lstat(path)))
