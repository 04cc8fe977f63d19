"""What a baseline entry of an artifact excuses, and when it may go."""

import shutil

import pytest

from tests.limits import WINDOWS
from tiercel.artifact.search import Search
from tiercel.core.files import MIB

BUILD = {"assets/index-BxK3_a9Z.js": "flag flag", "help.txt": "flag"}


@pytest.fixture
def check(project):
    project.config('artifact.app = { path = "dist", lacks = ["flag"] }')

    def run(files, *options):
        shutil.rmtree(project.root / "dist", ignore_errors=True)
        for name, text in files.items():
            project.write(f"dist/{name}", text)
        return project.tiercel("artifact", "check", *options).code

    return run


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({"assets/index-q-7TTw0a.js": "\n\nflag, flag", "help.txt": "flag"}, 0),
        ({"help.txt": "flag"}, 0),
        (BUILD | {"help.txt": "flag flag"}, 1),
        (BUILD | {"assets/index-Zz9.js": "flag"}, 1),
        ({"login.js": "flag"}, 1),
    ],
)
def test_more_matches_or_other_files_fail_and_a_new_hash_does_not(check, files, code):
    assert check(BUILD, "--update-baseline") == 0
    assert check(files) == code


def test_an_artifact_that_is_not_built_keeps_its_entries(project, check):
    check(BUILD, "--update-baseline")
    before = (project.root / "tiercel-baseline.txt").read_text()
    assert check({}, "--update-baseline") == check({}) == 3
    assert (project.root / "tiercel-baseline.txt").read_text() == before


def test_a_crash_is_not_excused_as_a_wrong_version(project):
    run = "{python} app" if WINDOWS else "{python} app | head -1"  # cmd.exe reports only a pipe's last step
    project.config(f'artifact.app = {{ path = "app", version = {{ run = "{run}", equals = "2.0" }} }}')
    project.write("app", "print(1.0)")
    assert project.tiercel("artifact", "check", "--update-baseline").code == 0
    project.write("app", "print(1.0); exit(3)")
    assert "New: fails with exit 3" in project.tiercel("artifact", "check").stdout


@pytest.mark.parametrize("start", [MIB - 10, MIB - 2, MIB])
def test_a_match_near_the_end_of_a_block_counts_once(tmp_path, start):
    (path := tmp_path / "big").write_bytes(b"x" * start + b"flag" + b"x" * 99 + b"flag")
    search = Search([], counted=["flag"])
    search.look_in(path, "big")
    assert search.counts["flag"] == {"big": 2}
