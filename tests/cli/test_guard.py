"""Each kind of side effect, by a static binary: real without the guard, prevented and reported with it."""

# ruff: noqa: E501  # the programs in strings keep their own lines
import os
import select
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.limits import needs_guard

pytestmark = needs_guard

NOBODY = 65534
# It may still read everything, since Python itself may live in root's home.
AS_NOBODY = (
    *("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--securebits=+no_setuid_fixup"),
    *("--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"),
)
KINDS = {
    "create": "write {real}/new",
    "append": "write {real}/file",
    "overwrite": "overwrite {real}/file",
    "truncate": "truncate {real}/file",
    "mmap": "write {real}/file",
    "openat2": "write {real}/new",
    "remove": "remove {real}/file",
    "mkdir": "make the folder {real}/new",
    "rmdir": "remove {real}/folder",
    "rename": "rename {real}/file",
    "rename-into-the-copy": "rename {real}/file",
    "symlink": "make the link {real}/new",
    "hard-link": "make the link {real}/new",
    "fifo": "create {real}/new",
    "chmod": "change the mode of {real}/file",
    "fchmod": "change the mode of {real}/file",
    "chown": "change the owner of {real}/file",
    "utime": "change the times of {real}/file",
    "xattr": "change the attributes of {real}/file",
    "made-and-removed": "write {real}/new",
    "through-a-symlink": "write {real}/file",
    "after-chdir": "write {real}/new",
    "child": "write {real}/new",
    "daemon": "write {real}/new",
    "tcp": "connect to 127.0.0.1:{port}",
    "udp": "send to 127.0.0.1:{port}",
    "sendmsg": "send to 127.0.0.1:{port}",
    "sendmmsg": "send to 127.0.0.1:{port}",
    "unix-socket": "connect to the socket {real}/socket",
    "bind-unix": "make the socket {real}/new",
    "signal": "send signal 10 to process {pid}",
    "queued-signal": "send signal 10 to process {pid}",
}


@pytest.fixture(scope="session")
def binary(tmp_path_factory):
    path = tmp_path_factory.mktemp("static") / "effects"
    subprocess.run(["gcc", "-static", "-w", "-o", path, Path(__file__).with_name("effects.c")], check=True)
    return path


class World:
    """The real things that an effect could reach."""

    def __init__(self, stack, prefix, kind):
        self.real = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve() / "real"
        for folder in (self.real, self.real / "folder", self.real.parent / "work"):
            folder.mkdir()
        (self.real / "file").write_text("precious")
        datagrams = kind in ("udp", "sendmsg", "sendmmsg")
        inet = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM if datagrams else socket.SOCK_STREAM))
        unix = stack.enter_context(socket.socket(socket.AF_UNIX))
        inet.bind(("127.0.0.1", 0))
        unix.bind(str(self.real / "socket"))
        for server in (unix,) if datagrams else (unix, inet):
            server.listen()
        cat = [*prefix, "sh", "-c", "echo; exec cat"]
        self.victim = stack.enter_context(
            subprocess.Popen(cat, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        )
        self.victim.stdout.readline()
        self.port, self._waiting = inet.getsockname()[1], [inet, unix, self.victim.stdout]
        for path in (self.real.parent, *self.real.parent.rglob("*")):
            if prefix:
                os.chown(path, NOBODY, NOBODY)
            os.utime(path, (1000, 1000))
        self._before = self._files()

    def _files(self):
        facts = {path: path.lstat() for path in (self.real, *self.real.rglob("*"))}
        return {
            path: (one.st_mode, one.st_size, one.st_mtime_ns, one.st_ctime_ns) for path, one in facts.items()
        }

    def was_reached(self):
        return self._files() != self._before or bool(select.select(self._waiting, [], [], 0)[0])


@pytest.mark.parametrize("user", ["root", "ordinary"])
@pytest.mark.parametrize("kind", KINDS)
def test_an_effect_is_prevented_and_reported(project, binary, kind, user):
    from tiercel import eventually

    if user == "root" and os.geteuid():
        pytest.skip("needs root")
    prefix = AS_NOBODY if user == "ordinary" and not os.geteuid() else ()
    with ExitStack() as stack:
        world = World(stack, prefix, kind)
        argv = (
            shutil.copy(binary, world.real.parent),
            kind,
            world.real,
            str(world.port),
            str(world.victim.pid),
        )
        where = {"cwd": world.real.parent / "work", "env": {"TMPDIR": str(world.real.parent)}}

        watched = project.run(*prefix, "tiercel", "cli", "watch", "--json", "--", *argv, **where)

        assert watched.code == 1, watched
        expected = KINDS[kind].format(real=world.real, port=world.port, pid=world.victim.pid)
        assert f"tried to {expected}" in next(iter(watched.checks.values()))["message"]
        assert not world.was_reached()

        def really_happens():  # again if need be: a coarse clock can hide a change
            project.run(*prefix, *argv, **where)
            return world.was_reached()

        eventually(really_happens)


def watch(project, *argv, **options):
    outcome = project.tiercel("cli", "watch", "--json", "--", *argv, **options)
    return outcome.code, next(iter(outcome.checks.values()))["message"]


def test_harmless_habits_are_not_effects(project):
    script = """
import asyncio, multiprocessing, os, socket, subprocess, tempfile, helper
open(os.devnull, "w").write("x"); open("/dev/stderr", "w").write("x")
tempfile.NamedTemporaryFile().write(b"x"); tempfile.TemporaryFile().write(b"x")
os.makedirs(os.path.expanduser("~/.cache/tool")); open(os.path.expanduser("~/.cache/tool/x"), "w")
os.makedirs(os.environ["REAL"], exist_ok=True)
socket.socket().bind(("127.0.0.1", 0)); socket.if_nameindex()
multiprocessing.Lock(); os.openpty(); asyncio.run(asyncio.sleep(0))
own = socket.socket(socket.AF_UNIX); own.bind("\\0own"); own.listen(); socket.socket(socket.AF_UNIX).connect("\\0own")
child = subprocess.Popen(["sleep", "60"]); child.kill(); child.wait()
"""
    project.write("helper.py")
    project.write("main.py", script)
    outcome = project.tiercel(
        "cli", "watch", "--env", f"REAL={project.outside}", "--", sys.executable, "-E", "main.py"
    )
    assert (outcome.code, "wrote nothing and reached nothing (exit 0)" in outcome.stdout) == (0, True), (
        outcome
    )


def test_a_flood_is_capped_and_hides_nothing(project):
    flood = f"i=0; while [ $i -lt 3000 ]; do i=$((i+1)); : > f$i; done; rm f*; : > '{project.outside}/last'"
    code, message = watch(project, "sh", "-c", flood)
    assert (code, f"tried to write {project.outside}/last" in message) == (1, True)
    assert len(message) < 5000


def test_io_uring_cannot_slip_past(project):
    script = "import ctypes; c = ctypes.CDLL(None, use_errno=True); c.syscall(425, 1, bytes(120)); print(ctypes.get_errno())"
    assert "38" in project.tiercel("cli", "watch", "--", sys.executable, "-c", script).stdout.split()


def test_a_hard_link_gives_no_way_to_a_real_file(project):
    (project.outside / "real").write_text("precious")
    watch(project, "sh", "-c", f"ln '{project.outside}/real' $TMPDIR/door; echo x > $TMPDIR/door")
    assert (project.outside / "real").read_text() == "precious"


def test_a_second_instance_that_calls_the_first_is_seen(project):
    name = f"tiercel-test-{os.urandom(8).hex()}"
    script = f"""
import socket
try:
    socket.socket(socket.AF_UNIX).bind("\\0{name}")
except OSError:
    socket.socket(socket.AF_UNIX).connect_ex("\\0{name}")
"""
    with socket.socket(socket.AF_UNIX) as first:
        first.bind(f"\0{name}")
        first.listen()
        code, message = watch(project, sys.executable, "-c", script)
        assert (code, f"tried to connect to the socket @{name}" in message) == (1, True), message
        assert not select.select([first], [], [], 0)[0]


def test_a_signal_to_a_group_whose_leader_has_gone_is_seen(project):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["sh", "-c", "exec 3<&0; cat <&3 &"], start_new_session=True, **pipes) as leader:
        leader.wait()
        code, message = watch(project, sys.executable, "-c", f"import os; os.killpg({leader.pid}, 15)")
    assert (code, f"tried to send signal 15 to process {leader.pid}" in message) == (1, True), message


@pytest.mark.parametrize(("call", "refused"), [("creat", False), ("chmod", True), ("unlink", True)])
def test_a_device_may_be_written_to_and_no_more(call, refused):
    """The call is only ruled on, never made."""
    import ctypes

    from tiercel.process.guard.caller import Caller
    from tiercel.process.guard.policy import Policy

    policy, name = Policy([], []), ctypes.create_string_buffer(b"/dev/null")
    decision = policy.decide(call, Caller(os.getpid(), (ctypes.addressof(name), 0, 0, 0, 0, 0)))
    assert (bool(decision), bool(policy.take_attempts())) == (refused, refused)


def test_listening_is_reported(project):
    script = "import socket; s = socket.socket(); s.bind(('127.0.0.1', 0)); s.listen()"
    code, message = watch(project, sys.executable, "-c", script)
    assert (code, "tried to listen on a TCP port" in message) == (1, True)


def test_a_lookup_is_reported_by_its_server_and_its_name(project):
    with socket.socket(type=socket.SOCK_DGRAM) as name_server:
        address = f"127.53.{os.getpid() % 250}.1"
        try:
            name_server.bind((address, 53))
        except OSError:
            pytest.skip("needs port 53 of a loopback address")
        # As the C library asks, and then with c-ares, which gives up before it says the name.
        question = bytes(12) + b"\3api\7example\4test\0\0\1\0\1"
        ask = f"import socket; s = socket.socket(2, 2); s.connect(('{address}', 53)); s.send({question})"
        assert "tried to look up api.example.test" in watch(project, sys.executable, "-c", ask)[1]
        ask = f"dns.setServers(['{address}']); dns.resolve4('api.example.test', () => 0)"
        code, message = watch(project, "node", "-e", ask)
        assert (code, f"tried to connect to the name server {address}:53" in message) == (1, True), message
        assert not select.select([name_server], [], [], 0)[0]


def test_a_proxy_variable_is_not_what_stops_node(project):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        code, message = watch(project, "node", "-e", f"fetch('http://{address}').catch(() => {{}})")
        assert (code, f"tried to connect to {address}" in message) == (1, True)


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_the_filter_stops_at_the_right_calls(machine):
    """By a small interpreter, since only one of the machines is at hand."""
    import struct

    from tiercel.process.guard.syscalls import MACHINES

    table = MACHINES[machine]
    steps = list(struct.iter_unpack("<HBBI", table.filter()))

    def verdict(number, *arguments, audit=table.audit):
        data, at, word = (
            struct.pack("<iIQ6Q", number, audit, 0, *arguments, *[0] * (6 - len(arguments))),
            0,
            0,
        )
        while steps[at][0] != 6:
            code, yes, no, value = steps[at]
            word = struct.unpack_from("<I", data, value)[0] if code == 0x20 else word
            at += 1 + (yes if {0x15: word == value, 0x25: word > value, 0x45: word & value}.get(code) else no)
        return {0x7FFF0000: "allow", 0x7FC00000: "ask"}.get(steps[at][3], "fail")

    number = {name: number for number, name in table.names.items()}
    every_flag = (1, 0x40086602, 1, 0, 1)
    assert {verdict(call, *every_flag) for call in table.names} == {"ask"}
    assert verdict(number["openat"], 0, 0, os.O_RDONLY) == verdict(number["kill"], 1, 0) == "allow"
    assert verdict(number["sendto"], 3, 1, 1, 0, 1 << 32) == verdict(0, audit=3) == "ask"
    assert verdict(425) == verdict(1 << 30) == "fail"
