"""One shared ssh connection to a host, and the supervisor at its far end that cleans up when it goes."""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from itertools import count

from tiercel.config import Config
from tiercel.config.hosts import Host
from tiercel.core.errors import Unproven
from tiercel.core.waiting import parse_duration
from tiercel.hosts.dialects import BEGINS, Posix, Windows
from tiercel.process import environment, scratch
from tiercel.process.logs import Log
from tiercel.process.platform.short_paths import short
from tiercel.process.supervised import Process, Stream, capture

KEPT_FOR = 86400
"""Seconds for which a host keeps the services of `tiercel up` without hearing from us."""
_SOCKET = "s"
"""Named relative to its folder where we can, since a socket's path may have only about 100 bytes."""
_OVERRIDES = (
    "BatchMode=yes",
    "ClearAllForwardings=yes",
    "PermitLocalCommand=no",
    "RemoteCommand=none",
    "RequestTTY=no",
    "LogLevel=ERROR",
)


class LinkLost(Unproven):
    """The ssh connection ended."""


class Connection:
    """With `keep`, the far end outlasts a lost link, and the connection is made again."""

    def __init__(self, config: Config, name: str, *, keep: bool = False) -> None:
        self.name = name
        self.table = config.hosts.get(name, Host())
        self.dialect: Posix | Windows = Windows() if self.table.os == "windows" else Posix()
        self.keep = keep
        self.root = ""
        self.numbers = count(1)
        self.forwards: list[tuple[str, int, int]] = []
        """("L" or "R", the port here, the port there)."""
        self._link_timeout = parse_duration(self.table.link_timeout)
        self._folder = scratch.new_folder()
        self._options = [f"-oConnectTimeout={max(5, round(self._link_timeout))}"]
        self._options += [f"-o{option}" for option in _OVERRIDES]
        if self.table.ssh_config:
            # Through a link, since xdist's gateways cannot take a path with a space.
            (self._folder / "config").symlink_to(config.root / os.path.expanduser(self.table.ssh_config))
            self._options += ["-F", str(self._folder / "config")]
        self._mark = os.urandom(8).hex()
        self._asking = threading.RLock()
        self._writing = threading.Lock()
        self._closed = threading.Event()
        self._connect()
        scratch.before_closing(self.close)
        threading.Thread(target=self._send_heartbeats, name="tiercel-heartbeat", daemon=True).start()

    def ssh_arguments(self, *, from_anywhere: bool = True) -> list[str]:
        """What follows "ssh" to run a command over this connection."""
        socket = short(self._folder / _SOCKET).replace("%", "%%") if from_anywhere else _SOCKET
        return ["-S", socket, *self._options, "-oControlMaster=no", "--", self.table.address or self.name]

    def _connect(self) -> None:
        with self._asking:
            (self._folder / _SOCKET).unlink(missing_ok=True)
            interval = f"-oServerAliveInterval={max(1, round(self._link_timeout / 4))}"
            options = ["-oControlMaster=yes", "-oControlPersist=no", interval, "-oServerAliveCountMax=3"]
            master = self._ssh(options, self.dialect.entry, Stream.PIPE)
            self._master, self._errors = master, Log()
            self._answers = open(master.stdout.fileno(), "rb", closefd=False)  # noqa: SIM115
            self._errors.follow(master.stderr)
            self._write(self.dialect.library())
            try:
                self.call("t_listening", "1")  # whatever the login scripts print goes into this answer
            except LinkLost:
                raise Unproven(
                    f'Could not connect to host "{self.name}": {self._last_error()}\n'
                    f'"ssh {self.table.address or self.name}" must work without asking anything.'
                ) from None
            silence = KEPT_FOR if self.keep else self._link_timeout
            self.root = os.fsdecode(
                self.call("t_open", f"{silence:g}", "yes" if self.keep else "", self.root)
            )
            for forward in self.forwards:
                self._control("forward", *forward)

    def _ssh(self, first: Sequence[str], command: str, stderr: Stream) -> Process:
        # Of an option given twice, ssh takes the first.
        argv = ["ssh", *first, *self.ssh_arguments(from_anywhere=False), command]
        return Process(argv, cwd=self._folder, env=environment.inherited(), stdin=Stream.PIPE, stderr=stderr)

    def session(self, command: str, *, stderr: Stream = Stream.PIPE) -> Process:
        """Run a command in a new ssh session, with the login scripts' output skipped."""
        if not self.alive:
            raise self._lost()
        process = self._ssh((), self.dialect.announcement + command, stderr)
        while self.dialect.announcement and (line := process.stdout.readline()) and not line.endswith(BEGINS):
            pass
        return process

    def call(self, *words: str) -> bytes:
        """Call one of the supervisor's functions, and return what it printed."""
        ending = f"{self._mark} ".encode()
        lines = []
        with self._asking:
            self._write(self.dialect.call(words, self._mark))
            while not (line := self._answers.readline()).startswith(ending):
                if not line:
                    raise self._lost()
                lines.append(line)
        answer = b"".join(lines)[:-1]
        if int(line.removeprefix(ending)):
            raise Unproven(f'On host "{self.name}": {answer.decode("utf-8", "replace").strip()}')
        return answer

    def _write(self, data: bytes) -> None:
        with self._writing, suppress(OSError, ValueError):  # the answer that does not come tells the caller
            send(self._master, data)

    def _last_error(self) -> str:
        ended = self._master.poll(2) or self._master.stop(0)
        self._errors.drain()
        return self._errors.tail(15) or f"ssh ended ({ended})."

    def _lost(self) -> LinkLost:
        return LinkLost(f'The link to host "{self.name}" was lost: {self._last_error()}')

    @property
    def alive(self) -> bool:
        """Whether ssh is still running. The host is not asked."""
        return self._master.poll() is None

    def _send_heartbeats(self) -> None:
        while not self._closed.wait(min(self._link_timeout / 4, 5)):
            if self.alive:
                self._write(self.dialect.call(["t_beat"]))
            elif not self.keep:
                return
            else:
                with suppress(Unproven):
                    self._disconnect()
                    self._connect()

    def path(self, relative: str) -> str:
        """Something in our folder on the host, with that host's separators."""
        return f"{self.root}/{relative}".rstrip("/").replace("/", "/" if self.root.startswith("/") else "\\")

    def forward(self, direction: str, here: int, there: int) -> None:
        """Forward a loopback port: "L" from here to the host, "R" from the host to here."""
        self._control("forward", direction, here, there)
        self.forwards.append((direction, here, there))

    def cancel(self, direction: str, here: int, there: int) -> None:
        """Undo a `forward`."""
        self.forwards.remove((direction, here, there))
        with suppress(Unproven):
            self._control("cancel", direction, here, there)

    def _control(self, request: str, direction: str, here: int, there: int) -> None:
        listen, connect = (here, there) if direction == "L" else (there, here)
        route = f"-{direction}127.0.0.1:{listen}:127.0.0.1:{connect}"
        argv = ["ssh", "-F", "none", "-S", _SOCKET, "-O", request, route, "tiercel"]
        ended, output = capture(argv, cwd=self._folder, env=environment.inherited())
        if ended.code:
            raise Unproven(
                f'Host "{self.name}" did not forward port {there}; is AllowTcpForwarding on? {output}'
            )

    def _disconnect(self) -> None:
        with self._writing:
            self._master.stdin.close()
        if self._master.poll(self._link_timeout) is None:
            self._master.stop(0)

    def close(self) -> None:
        """End all that runs there, and remove our folder."""
        self._closed.set()
        self._write(self.dialect.call(["t_close"]))
        self._disconnect()


def send(process: Process, data: bytes) -> None:
    """Write all of the data to the process's unbuffered stdin."""
    while data:
        data = data[process.stdin.write(data) :]


_shared: dict[tuple[str, str], Connection] = {}
_locks: dict[tuple[str, str], threading.Lock] = {}


def connect(config: Config, name: str, *, keep: bool = False) -> Connection:
    """This process's connection to a host: a new one if there is none, or the last was lost."""
    key = str(config.root), name
    with _locks.setdefault(key, threading.Lock()):
        if key not in _shared or not (keep or _shared[key].alive):
            _shared[key] = Connection(config, name, keep=keep)
        return _shared[key]
