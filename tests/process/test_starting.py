"""What a command is given when it starts, on any build of Python."""

import os
import sys

import pytest

from tests.limits import windows_lacks
from tiercel.process.supervised import CannotStart, Process, capture


@windows_lacks("sessions")
def test_a_command_leads_its_own_session(tmp_path):
    ended, output = capture(
        [sys.executable, "-c", "import os; print(os.getsid(0) == os.getpid())"], cwd=tmp_path, env=os.environ
    )
    assert (ended.code, output.strip()) == (0, "True")


@windows_lacks("POSIX signals")
@pytest.mark.parametrize("name", ["PIPE", "QUIT", "XFSZ"])
def test_signals_that_python_ignores_have_their_default_action(tmp_path, name):
    line = f"ulimit -c 0; exec perl -e 'kill {name} => $$'"  # bash itself always ignores SIGQUIT
    ended, _ = capture(["sh", "-c", line], cwd=tmp_path, env=os.environ)
    assert str(ended) == f"killed by SIG{name}"


@windows_lacks("arguments that are not text")
def test_bytes_that_are_no_text_arrive_unchanged(tmp_path):
    odd = os.fsdecode(b"\xff\xe9 " + "项".encode())
    with Process(["sh", "-c", 'printf %s "$0$A"', odd], cwd=tmp_path, env={"A": odd}) as process:
        assert process.stdout.read() == os.fsencode(odd) * 2


@pytest.mark.parametrize(
    ("word", "env", "message"),
    [("a\0b", {}, "null byte"), ("a", {"A": "a\0b"}, "null byte"), ("a", {"A=B": "c"}, "has an = in it")],
)
def test_what_the_system_would_cut_short_is_refused(tmp_path, word, env, message):
    with pytest.raises(CannotStart, match=message):
        Process([sys.executable, word], cwd=tmp_path, env=env)
