"""A user's file is replaced whole or not at all."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.limits import windows_lacks, wine_lacks
from tiercel.core.files import Replacement, read_text, rewrite_text, write_atomically
from tiercel.core.verdicts import Check, LayerResult, Report, Verdict
from tiercel.process.platform import is_root
from tiercel.project.shards import read_timings, save_timings


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755, 0o444])
def test_a_file_keeps_its_mode(tmp_path, mode):
    (path := tmp_path / "file").write_text("old")
    path.chmod(mode)
    before = path.stat().st_mode
    write_atomically(path, b"new")
    assert (path.stat().st_mode, contents(tmp_path)) == (before, {"file": b"new"})


@wine_lacks("symbolic links")
def test_a_link_stays_a_link(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old")
    real.chmod(0o444)
    link.symlink_to("real")
    write_atomically(link, b"new")
    assert (link.is_symlink(), stat.S_IMODE(real.stat().st_mode)) == (True, 0o444)
    assert contents(tmp_path) == {"real": b"new", "link": b"new"}


@windows_lacks("POSIX modes")
def test_a_mode_that_is_asked_for_wins(tmp_path):
    (path := tmp_path / "login").write_text("old")
    write_atomically(path, b"secret", mode=0o600)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.skipif(not is_root(), reason="only root can write as another owner")
@windows_lacks("POSIX owners")
def test_root_leaves_a_file_to_its_owner(tmp_path):
    (path := tmp_path / "theirs").write_text("old")
    os.chown(path, 1234, 1235)
    write_atomically(path, b"new")
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 1235)


def replace_all(folder, names, then=lambda: None):
    with Replacement() as replacement:
        for name in names:
            with replacement.open(folder / name) as file:
                file.write(b"new")
        then()


def test_a_failure_replaces_none_of_several_files(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(ZeroDivisionError):
        replace_all(tmp_path, "ab", then=lambda: 1 / 0)
    assert contents(tmp_path) == {"a": b"old"}


def test_ctrl_c_among_the_renames_still_replaces_all(tmp_path, monkeypatch):
    rename = Path.replace

    def interrupted(draft, target):
        monkeypatch.undo()
        rename(draft, target)
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        replace_all(tmp_path, "ab")
    assert contents(tmp_path) == {"a": b"new", "b": b"new"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_text_keeps_its_encoding_its_mark_and_its_line_endings(tmp_path, encoding):
    (path := tmp_path / "notes").write_bytes("\ufeff汉\r\n".encode(encoding))
    rewrite_text(path, read_text(path) + "b\n")
    assert path.read_bytes() == "\ufeff汉\r\nb\r\n".encode(encoding)


def test_runs_at_once_keep_each_others_timings(tmp_path):
    def save(number):
        check = Check(f"test_{number}", Verdict.PASSED, seconds=1)
        save_timings(tmp_path, Report((LayerResult.of("unit", [check]),)))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(save, range(40)))
    assert (len(read_timings(tmp_path)), os.listdir(tmp_path)) == (40, ["tiercel-timings.json"])
