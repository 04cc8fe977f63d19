import os
import signal
import sys
from pathlib import Path

import pytest

from tests.limits import macos_lacks, windows_lacks
from tiercel.process import logs
from tiercel.process.supervised import CannotStart, Exit, Process, Stream, capture, is_dead


def shell(line, **options):
    return Process(["sh", "-c", line], cwd=Path("/"), env={"PATH": os.environ["PATH"]}, **options)


def python(code, **options):
    return Process([sys.executable, "-S", "-c", code], cwd=Path("/"), env={}, **options)


@windows_lacks("further descriptors")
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


@windows_lacks("/proc")
@macos_lacks("/proc")
def test_a_child_inherits_no_other_descriptor_and_no_ignored_signal():
    _, output = capture(
        ["sh", "-c", "ls /proc/$$/fd; grep SigIgn /proc/$$/status"], cwd=Path("/"), env=os.environ
    )
    *descriptors, _, ignored = output.split()
    assert descriptors == ["0", "1", "2"]
    assert int(ignored, 16) & (1 << signal.SIGPIPE - 1 | 1 << signal.SIGINT - 1) == 0


@windows_lacks("POSIX signals")
def test_one_that_ignores_sigterm_is_killed():
    process = shell("trap '' TERM; echo ready; sleep 600")
    with process.stdout:
        process.stdout.readline()
        assert process.poll() is None
        assert str(process.stop(0.05)) == "killed by SIGKILL"


@windows_lacks("POSIX signals")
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
    (tmp_path / "junk.exe").write_bytes(b"\x00\x01")
    (tmp_path / "junk.exe").chmod(0o755)
    with pytest.raises(CannotStart, match=r"Exec format error|Bad EXE format|not (a valid|compatible)"):
        Process(["./junk.exe"], cwd=tmp_path, env={})
    with pytest.raises(CannotStart, match="not on PATH"):
        Process(["junk.exe"], cwd=tmp_path, env={})


@pytest.mark.parametrize(
    ("code", "output", "is_missing"),
    [
        (127, "sh: 1: x: not found", True),
        (
            1,
            "'x' is not recognized as an internal or external command,\noperable program.",
            True,
        ),
        (9009, "Der Befehl ist entweder falsch geschrieben", True),
        (1, "key: not found", False),
        (1, "'x' is not recognized as an internal or external command,\noperable.\n\n1 failed", False),
    ],
)
def test_a_missing_program_is_known_from_either_shell(code, output, is_missing):
    assert Exit(code).is_command_not_found(output) == is_missing


def test_a_log_keeps_both_ends_of_a_flood(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "KEPT_AT_EACH_END", 1000)
    log = logs.Log(tmp_path / "log")
    with python(r"open(1, 'wb').writelines(b'%d\n' % n for n in range(1, 200001))") as process:
        log.follow(process.stdout)
        process.wait()
    log.close()
    text = log.path.read_text()
    assert text.startswith("1\n2\n")
    assert text.endswith("199999\n200000\n")
    assert "bytes left out]" in text
    assert len(text) < 70_000
    assert log.tail(2) == "199999\n200000"
