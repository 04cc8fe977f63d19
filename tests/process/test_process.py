import os
import signal
import sys
from pathlib import Path

import pytest

from tiercel.process import logs
from tiercel.process.supervised import CannotStart, Process, Stream, capture, is_dead


def shell(line, **options):
    return Process(["sh", "-c", line], cwd=Path("/"), env={"PATH": os.environ["PATH"]}, **options)


def test_streams_and_further_descriptors_reach_the_child():
    reading, writing = os.pipe()
    process = shell(
        "cat; echo err >&2; echo more >&3; exit 5", stdin=Stream.PIPE, stderr=Stream.PIPE, fds={3: writing}
    )
    os.close(writing)
    with process.stdin as stdin:
        stdin.write(b"in")
    with process.stdout, process.stderr, open(reading, "rb") as extra:
        assert (process.stdout.read(), process.stderr.read(), extra.read()) == (b"in", b"err\n", b"more\n")
    assert process.wait().code == 5


def test_a_child_inherits_no_other_descriptor_and_no_ignored_signal():
    _, output = capture(
        ["sh", "-c", "ls /proc/$$/fd; grep SigIgn /proc/$$/status"], cwd=Path("/"), env=os.environ
    )
    *descriptors, _, ignored = output.split()
    assert descriptors == ["0", "1", "2"]
    assert int(ignored, 16) & (1 << signal.SIGPIPE - 1 | 1 << signal.SIGINT - 1) == 0


def test_one_that_ignores_sigterm_is_killed():
    process = shell("trap '' TERM; echo ready; sleep 600")
    with process.stdout:
        process.stdout.readline()
        assert process.poll() is None
        assert str(process.stop(0.05)) == "killed by SIGKILL"


def test_a_signal_reaches_the_command_alone_and_its_survivors_are_named():
    process = shell(
        f"'{sys.executable}' -c 'import signal; print(flush=True); signal.pause()' & wait", linger=0.01
    )
    with process.stdout:
        process.stdout.readline()
        process.signal(signal.SIGTERM)
        (leak,) = process.wait().leaks
    assert "signal.pause()" in leak.command
    assert is_dead(leak.pid)


def test_a_program_that_cannot_start_says_why(tmp_path):
    (tmp_path / "junk").write_bytes(b"\x00\x01")
    (tmp_path / "junk").chmod(0o755)
    with pytest.raises(CannotStart, match="Exec format error"):
        Process(["./junk"], cwd=tmp_path, env={})
    with pytest.raises(CannotStart, match="not on PATH"):
        Process(["junk"], cwd=tmp_path, env={})


def test_a_log_keeps_both_ends_of_a_flood(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "KEPT_AT_EACH_END", 1000)
    log = logs.Log(tmp_path / "log")
    with shell("seq 200000") as process:
        log.follow(process.stdout)
        process.wait()
    log.close()
    text = log.path.read_text()
    assert text.startswith("1\n2\n")
    assert text.endswith("199999\n200000\n")
    assert "bytes left out]" in text
    assert len(text) < 70_000
    assert log.tail(2) == "199999\n200000"
