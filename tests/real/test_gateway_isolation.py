import os
import socket
import subprocess
import sys

from devtools.isolation import is_isolated, isolated, rerun_isolated


def test_nothing_outside_is_seen(tmp_path, monkeypatch):
    monkeypatch.setenv("A_KEY", "secret")
    with socket.create_server(("127.0.0.1", 0)) as ours:
        code = f"""
import os, socket
assert "A_KEY" not in os.environ and os.environ["GIVEN"] == "a b"
assert socket.socket().connect_ex({ours.getsockname()}) != 0
with socket.create_server(("127.0.0.1", 0)) as inside:
    socket.create_connection(inside.getsockname())
"""
        ran = subprocess.run(isolated([sys.executable, "-c", code], home=tmp_path, env={"GIVEN": "a b"}))
    assert ran.returncode == 0


def test_a_test_moves_itself_in(request):
    if rerun_isolated(request):
        return
    assert is_isolated()
    assert os.environ["HOME"] == os.environ["TMPDIR"]
