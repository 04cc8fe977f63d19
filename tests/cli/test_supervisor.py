import os
import sys

from tests.limits import windows_lacks
from tiercel.process.supervised import Process

pytestmark = windows_lacks("SIGTERM")

SERVER = """
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
print("up", flush=True)
signal.sigwait([signal.SIGTERM])
print("hurried" if signal.sigtimedwait([signal.SIGTERM], 0.5) else "in peace")
"""


def test_a_server_behind_a_shell_gets_the_whole_grace(tmp_path):
    argv = ["sh", "-c", '"$0" -c "$1"; true', sys.executable, SERVER]
    with Process(argv, cwd=tmp_path, env=os.environ, linger=0) as process, process.stdout as output:
        assert output.readline() == b"up\n"
        assert process.stop(grace=60).leaks == ()
        assert output.read() == b"in peace\n"
