"""An ssh connection to a host, and the supervisor at its far end that cleans up when it goes.

Sessions and forwards share it. Where ssh cannot share, as on Windows, each makes a connection of its own.
"""

import os
import re
import shutil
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
from tiercel.process.platform import WINDOWS
from tiercel.process.platform.short_paths import short
from tiercel.process.supervised import Process, Stream, capture

KEPT_FOR = 86400
"""Seconds for which a host keeps the services of `tiercel up` without hearing from us."""
_SOCKET = "s"
"""Named relative to its folder where we can, since a socket's path may have only about 100 bytes."""
_MOST_LOGINS = 8
"""At once. By default, sshd drops connections while ten others have not yet logged in."""
_OVERRIDES = (
    "BatchMode=yes",
    "ClearAllForwardings=yes",
    "PermitLocalCommand=no",
    "RemoteCommand=none",
    "RequestTTY=no",
    "LogLevel=ERROR",
    "ServerAliveCountMax=3",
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
        self._options += [f"-oServerAliveInterval={max(1, round(self._link_timeout / 4))}"]
        self._options += [f"-o{option}" for option in _OVERRIDES]
        if self.table.ssh_config:
            # A copy, since xdist's gateways cannot take a path with a space. ssh reports a missing one.
            with suppress(OSError):
                own = config.root / os.path.expanduser(self.table.ssh_config)
                shutil.copyfile(own, self._folder / "config")
            self._options += ["-F", str(self._folder / "config")]
        self._is_shared = self.table.share_connection and not WINDOWS
        self._tunnels: dict[tuple[str, int, int], Process] = {}
        """The ssh of each forward, if the connection is not shared."""
        self._logins = threading.BoundedSemaphore(_MOST_LOGINS)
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
        socket = socket if self._is_shared else "none"
        return ["-S", socket, *self._options, "-oControlMaster=no", "--", self.table.address or self.name]

    def _connect(self) -> None:
        with self._asking:
            (self._folder / _SOCKET).unlink(missing_ok=True)
            options = ["-oControlMaster=yes", "-oControlPersist=no"] if self._is_shared else []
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
                self._open_forward(*forward)

    def _ssh(self, first: Sequence[str], command: str, stderr: Stream) -> Process:
        # Of an option given twice, ssh takes the first.
        argv = ["ssh", *first, *self.ssh_arguments(from_anywhere=False), command]
        return Process(argv, cwd=self._folder, env=environment.inherited(), stdin=Stream.PIPE, stderr=stderr)

    def session(self, command: str, *, stderr: Stream = Stream.PIPE) -> Process:
        """Run a command in a new ssh session, with the login scripts' output skipped."""
        if not self.alive:
            raise self._lost()
        announcement = self.dialect.announcement
        with self._logins:
            process = self._ssh((), announcement + command, stderr)
            while announcement and (line := process.stdout.readline()) and not line.endswith(BEGINS):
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
        if any(tunnel.poll() for tunnel in self._tunnels.copy().values()):
            self._master.stop(0)  # without one of its forwards, the link is as good as lost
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
        self._open_forward(direction, here, there)
        self.forwards.append((direction, here, there))

    def cancel(self, direction: str, here: int, there: int) -> None:
        """Undo a `forward`."""
        self.forwards.remove((direction, here, there))
        if self._is_shared:
            self._control("cancel", _route(direction, here, there))
        elif tunnel := self._tunnels.pop((direction, here, there), None):
            _end(tunnel)

    def _open_forward(self, direction: str, here: int, there: int) -> None:
        if self._is_shared:
            problem = self._control("forward", _route(direction, here, there))
        else:
            problem = self._open_tunnel(direction, here, there)
        if problem:
            raise Unproven(
                f'Host "{self.name}" did not forward port {there}; is AllowTcpForwarding on? {problem}'
            )

    def _control(self, request: str, route: str) -> str:
        """Ask the shared connection, and return what went wrong."""
        argv = ["ssh", "-F", "none", "-S", _SOCKET, "-O", request, route, "tiercel"]
        ended, output = capture(argv, cwd=self._folder, env=environment.inherited())
        return (output or str(ended)) if ended.code else ""

    def _open_tunnel(self, direction: str, here: int, there: int) -> str:
        """Start an ssh that holds one forward, and return what went wrong.

        The forwards in the user's config cannot be cleared without ours, so a failed one must not end ssh.
        It warns of each before its session answers.
        """
        options = ["-oClearAllForwardings=no", "-oExitOnForwardFailure=no", "-oLogLevel=INFO"]
        refusal = rf"listen (to )?port:? {here if direction == 'L' else there}\b".encode()
        words = ["t_tunnel", self.root] if isinstance(self.dialect, Posix) else ["t_listening", "1"]
        said = b""
        with self._logins:
            tunnel = self._ssh([*options, _route(direction, here, there)], self.dialect.entry, Stream.STDOUT)
            with suppress(OSError):
                send(tunnel, self.dialect.library() + self.dialect.call(words, self._mark))
            while self._mark.encode() not in said and (line := tunnel.stdout.readline()):
                said += line
        Log().follow(tunnel.stdout)
        warnings, answered, _ = said.partition(self._mark.encode())
        if answered and not re.search(refusal, warnings):
            self._tunnels[direction, here, there] = tunnel
            return ""
        _end(tunnel)
        return warnings.decode("utf-8", "replace").strip() or "ssh ended."

    def _disconnect(self) -> None:
        while self._tunnels:
            _end(self._tunnels.popitem()[1])
        with self._writing:
            self._master.stdin.close()
        if self._master.poll(self._link_timeout) is None:
            self._master.stop(0)

    def close(self) -> None:
        """End all that runs there, and remove our folder."""
        self._closed.set()
        self._write(self.dialect.call(["t_close"]))
        self._disconnect()


def _route(direction: str, here: int, there: int) -> str:
    listen, connect = (here, there) if direction == "L" else (there, here)
    return f"-{direction}127.0.0.1:{listen}:127.0.0.1:{connect}"


def _end(tunnel: Process) -> None:
    tunnel.stdin.close()
    tunnel.stop(0)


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
