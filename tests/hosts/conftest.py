import os
import select
import socket
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

from devtools.hosts import Keys
from tests.limits import PORTABLE, skip_if, windows_lacks
from tiercel import eventually
from tiercel.hosts.ports import free_port, is_open


class Link:
    """A relay before sshd that can go silent, as a cut cable does, or drop what is connected."""

    def __init__(self, target):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.target, self.peers, self.silent = target, {}, False
        self.thread = threading.Thread(target=self.relay, daemon=True)
        self.thread.start()

    def relay(self):
        with suppress(OSError, ValueError):
            while True:
                for ready in select.select(
                    [self.listener, *([] if self.silent else self.peers)], [], [], 0.05
                )[0]:
                    if ready is self.listener:
                        near, far = ready.accept()[0], socket.create_connection(("127.0.0.1", self.target))
                        for one, other in ((near, far), (far, near)):
                            one.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                            self.peers[one] = other
                    elif ready in self.peers and not self.pass_on(ready):
                        for end in (ready, self.peers.pop(ready)):
                            self.peers.pop(end, None)
                            end.close()

    def pass_on(self, source):
        with suppress(OSError):
            if data := source.recv(1 << 16):
                self.peers[source].sendall(data)
                return True
        return False

    def drop(self):
        for end in list(self.peers):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


class Box:
    """A real sshd on loopback, whose sessions have their own HOME and temporary folder."""

    def __init__(self, project, keys):
        self.is_shared = True
        self.project, self.temp = project, project.root.parent / "box temp"
        self.temp.mkdir()
        port = free_port()
        env = {"TMPDIR": self.temp, "HOME": project.outside, "OUTSIDE": project.outside, "LANG": "C.UTF-8"}
        if PORTABLE:
            env |= {"TIERCEL_PORTABLE": "1", "PATH": os.environ["PATH"]}
        self.sshd = subprocess.Popen(keys.sshd("127.0.0.1", port, env), stderr=subprocess.DEVNULL)
        eventually(lambda: is_open(port), timeout=30)
        self.link = Link(port)
        project.write(
            "ssh config", keys.client_config(dict.fromkeys(("box", "other"), ("127.0.0.1", self.link.port)))
        )

    def config(self, text, patience="20s"):
        facts = f'ssh_config = "ssh config"\npython = "{sys.executable}"\nlink_timeout = "{patience}"\n'
        facts += f"share_connection = {str(self.is_shared).lower()}\n"
        self.project.config(f"[host.box]\n{facts}[host.other]\n{facts}{text}")

    def assert_clean(self, timeout=3):
        def clean():
            assert self.project.processes() == []
            assert [*self.temp.iterdir(), *self.project.temp.iterdir()] == []

        eventually(clean, timeout=timeout)


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    skip_if(windows_lacks("a POSIX sshd to test against"))
    return Keys(tmp_path_factory.mktemp("keys"))


@pytest.fixture
def box(project, keys):
    box = Box(project, keys)
    yield box
    box.link.drop()
    box.link.listener.close()
    box.sshd.terminate()
    box.sshd.wait()
