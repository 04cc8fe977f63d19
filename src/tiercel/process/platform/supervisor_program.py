"""The POSIX supervisor: a small program that outlives Tiercel just long enough to clean up after it.

One supervisor per Tiercel process forks reapers on demand. A reaper runs one command at a time, as its
parent, and on Linux adopts its orphans, so that not even a daemon can escape. Elsewhere it searches for
them. Each holds a socket to Tiercel, and the end of that socket, however Tiercel died, means "end
everything".

It runs without `site` and, to start quickly, imports nothing of Tiercel's that it can do without.
"""

import marshal
import os
import select
import signal
import socket
import sys
import time
from contextlib import suppress
from functools import cache

assert sys.platform != "win32"

TYPE_CHECKING = False
if TYPE_CHECKING:
    import ctypes
    from collections.abc import Callable, Sequence
    from typing import Any

    import psutil

    from tiercel.process.platform.descendants import Descendants

    if sys.platform == "linux":
        from tiercel.process.guard.listener import Guard
    else:
        Guard = Any

    Message = tuple[Any, ...]

PROGRAM = "import supervisor_program; supervisor_program.main()"
_LAST_GRACE = 1.0
_ABOVE_TARGETS = 64
_PR_SET_CHILD_SUBREAPER = 36
_POSIX_SPAWN_SETSID = 0x80
_MARK = "TIERCEL_MARK_"
_BETWEEN_SEARCHES = 1.0


def send(link: socket.socket, message: "Message", fds: "Sequence[int]" = ()) -> None:
    """Send a message, and descriptors with it. They must stay open until it has been answered."""
    body = marshal.dumps(message)
    data = len(body).to_bytes(4) + body
    sent = socket.send_fds(link, [data[:4]], fds) if fds else 0  # macOS buffers only 8 KiB
    link.sendall(data[sent:])


def receive(link: socket.socket) -> "tuple[Message, list[int]]":
    """The next message and its descriptors, or an empty message once the other end has gone."""
    try:
        header, fds, _, _ = socket.recv_fds(link, 4, 16, socket.MSG_WAITALL)
        body = b""
        while missing := int.from_bytes(header) - len(body):
            if not (part := link.recv(missing)):
                return (), []
            body += part
    except ConnectionError:
        return (), []
    return (marshal.loads(body), fds) if body else ((), [])


@cache
def _libc() -> "ctypes.CDLL":
    import ctypes

    return ctypes.CDLL(None)


class _Parent:
    """Serves one socket and cleans up every process below this one.

    `mark` names the variable by which descendants are known. Linux adopts them instead, and has none.
    """

    def __init__(self, link: socket.socket, mark: str) -> None:
        self.link, self.mark = link, mark
        self.descendants: Descendants | None = None
        self.searched_at = 0.0
        self.abandoned = False
        self.pid = 0
        self.code: int | None = None
        self.guard: Guard | None = None
        if not mark:
            _libc().prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self.wake, self.waker = os.pipe()
        os.set_blocking(self.waker, False)
        signal.set_wakeup_fd(self.waker, warn_on_full_buffer=False)
        # A command inherits an ignored signal, but gets the default action for one that is handled.
        for number in (signal.SIGCHLD, signal.SIGPIPE, signal.SIGXFSZ, signal.SIGQUIT):
            signal.signal(number, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(self, "abandoned", True))
        signal.pthread_sigmask(signal.SIG_SETMASK, ())

    def sleep(self, timeout: float | None, *also: int) -> list[int]:
        """Until a signal, a question for the guard, something to read in `also`, or the timeout."""
        asking = self.guard.descriptors if self.guard else []
        ready = select.select([self.wake, *also, *asking], [], [], timeout)[0]
        for descriptor in ready:
            if descriptor == self.wake:
                os.read(self.wake, 4096)
            elif self.guard and descriptor in asking:
                self.guard.serve(descriptor)
        return ready

    def listen(self, timeout: float | None = None) -> "tuple[Message, list[int]]":
        """Sleep, and return the message that came, if one did."""
        if self.descendants:
            if time.monotonic() > self.searched_at + _BETWEEN_SEARCHES:
                self.survivors()
            timeout = _BETWEEN_SEARCHES if timeout is None else timeout
        if self.link.fileno() not in self.sleep(timeout, self.link.fileno()):
            return (), []
        message, fds = receive(self.link)
        self.abandoned |= not message
        return message, fds

    def reap(self) -> bool:
        """Reap the children that have exited, and say whether any process may still be running."""
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self.pid:
                    self.code = os.waitstatus_to_exitcode(ended[1])
            return True
        return bool(self.descendants and self.survivors())

    def start_searching(self, value: str | None) -> None:
        if self.mark:
            from tiercel.process.platform.descendants import Descendants

            self.descendants, self.searched_at = Descendants(self.mark, value), time.monotonic()

    def signal_group(self, number: int) -> bool:
        with suppress(OSError):
            if self.pid:
                os.killpg(self.pid, number)
                return True
        return False

    def wait_for(self, done: "Callable[[], bool]", seconds: float) -> bool:
        end = time.monotonic() + seconds
        while not done():
            if (left := end - time.monotonic()) <= 0:
                return False
            self.sleep(min(left, 0.02))
        return True

    def survivors(self) -> "list[psutil.Process]":
        import psutil

        if not self.descendants:
            return psutil.Process().children(recursive=True)
        self.searched_at = time.monotonic()
        return self.descendants.find(self.pid or os.getpid())

    def end_all(self, linger: float) -> list[tuple[int, str]]:
        """Give all descendants `linger` seconds to exit, then end and list those that remain."""
        if self.wait_for(lambda: not self.reap(), linger):
            return []
        import psutil

        stayed = []
        for process in self.survivors():
            with suppress(psutil.Error):
                command = " ".join(process.cmdline())
                if command and PROGRAM not in command:
                    stayed.append((process.pid, command))
                process.terminate()
                process.resume()
        timeout = _LAST_GRACE
        for _ in range(100):  # they may fork as fast as we kill
            if self.wait_for(lambda: not self.reap(), timeout):
                break
            timeout = 0.05
            self.signal_group(signal.SIGKILL)
            for process in self.survivors():
                with suppress(psutil.Error):
                    process.kill()
        return stayed


class _Reaper(_Parent):
    def __init__(self, link: socket.socket, mark: str, scratch: str) -> None:
        super().__init__(link, mark)
        self.terminal = ""
        self.scratch = scratch
        self.guards: dict[bool, Guard] = {}

    def serve(self) -> None:
        try:
            while not self.abandoned:
                message, fds = self.listen()
                if message and message[0] == "start":  # anything else was meant for a command that has ended
                    self.run(fds, *message[1:])
        finally:
            self.end_all(linger=0)

    def spawn(self, fds: list[int], launch: "Message", writable: "Message | None") -> int:
        self.guard = None
        program, argv, cwd, env, targets, tty = launch
        if any("=" in name for name in env):
            raise ValueError("the name of an environment variable has an = in it")
        if self.mark:
            self.start_searching(me := str(os.getpid()))
            self.terminal = os.ttyname(fds[0]) if tty else ""
            passed_on = (name for name in os.environ if name.startswith((_MARK, "TIERCEL_PORTABLE")))
            env = {**env, **{name: os.environ[name] for name in passed_on}, self.mark: me}
            return _fork_and_exec(fds, program, argv, cwd, env, targets, tty)
        if writable is None:
            return _spawn(fds, *launch)
        watched, ignored, listening = writable
        if sys.platform == "linux" and listening not in self.guards:
            from tiercel.process.guard.listener import Guard

            self.guards[listening] = Guard(self.scratch, listening=listening)
        self.guard = self.guards[listening]
        return int(self.guard.start(lambda: _spawn(fds, *launch), watched, ignored))

    def attempts(self) -> list[tuple[str, str, bool]]:
        if self.guard is None:
            return []
        self.sleep(0)  # a question to a name server may still be unread
        return list(self.guard.policy.take_attempts())

    def run(self, fds: list[int], launch: "Message", linger: float, writable: "Message | None") -> None:
        self.code = None
        try:
            self.pid = self.spawn(fds, launch, writable)
        except (OSError, ValueError) as error:
            self.descendants = None
            send(self.link, ("refused", getattr(error, "strerror", None) or str(error)))
            return
        finally:
            for fd in fds:
                os.close(fd)
        send(self.link, ("started", self.pid))
        self.follow()
        stayed = self.end_all(0 if self.abandoned else linger)
        self.pid, self.descendants = 0, None
        send(
            self.link, ("ended", -signal.SIGKILL if self.code is None else self.code, stayed, self.attempts())
        )

    def follow(self) -> None:
        """Until the command ends. After a stop, the rest of its group may use what is left of the grace."""
        kill_at: float | None = None
        while self.reap() and not self.abandoned:
            if self.code is not None and (kill_at is None or not self.signal_group(0)):
                return
            if kill_at is not None and time.monotonic() >= kill_at:
                self.signal_group(signal.SIGKILL)
                self.drop_unread_output()
                # They are about to go, and a search for survivors would take longer than that.
                self.wait_for(lambda: not (self.reap() and self.signal_group(0)), _LAST_GRACE)
                kill_at = None
                continue
            match self.listen(None if kill_at is None else min(0.05, max(0, kill_at - time.monotonic())))[0]:
                case ("signal", number) if self.code is None:
                    os.kill(self.pid, number)
                case ("attempts",):
                    send(self.link, ("attempts", self.attempts()))
                case ("stop", number, grace):
                    if self.descendants:  # while their parents are there to tell
                        self.survivors()
                    self.signal_group(number)
                    self.signal_group(signal.SIGCONT)
                    kill_at = min(kill_at or float("inf"), time.monotonic() + grace)

    def drop_unread_output(self) -> None:
        """On macOS, not even SIGKILL ends a session's leader until its terminal's output has been read."""
        if not self.terminal or self.code is not None:
            return
        import termios

        with suppress(OSError, termios.error):
            terminal = os.open(self.terminal, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
            try:
                termios.tcflush(terminal, termios.TCOFLUSH)
            finally:
                os.close(terminal)


def _fork_and_exec(
    fds: list[int],
    program: str,
    argv: list[str],
    cwd: str,
    env: dict[str, str],
    targets: list[int],
    tty: bool,
) -> int:
    """macOS's posix_spawn opens files before its `setsid`, so it cannot give a child a terminal.

    A reaper has no other thread here, which makes the fork safe.
    """
    import fcntl
    import termios

    reading, failure = os.pipe()
    with open(reading, "rb") as failures:
        try:
            pid = os.fork()
        except OSError:
            os.close(failure)
            raise
        if pid == 0:
            try:
                failure, *sources = _out_of_the_way([failure, *fds])
                os.setsid()
                if tty:
                    fcntl.ioctl(fds[0], termios.TIOCSCTTY, 0)
                for fd in fds:
                    os.close(fd)
                for source, target in zip(sources, targets, strict=True):
                    os.dup2(source, target)
                os.chdir(cwd)
                os.execve(program, argv, env)
            except Exception as error:
                os.write(failure, (getattr(error, "strerror", None) or str(error)).encode())
            finally:
                os._exit(127)
        os.close(failure)
        if reason := failures.read():
            os.waitpid(pid, 0)
            raise OSError(0, reason.decode())
    return pid


def _out_of_the_way(fds: list[int]) -> list[int]:
    """Copies that placing a child's descriptors cannot overwrite."""
    import fcntl

    return [fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, _ABOVE_TARGETS) for fd in fds]


def _spawn(
    fds: list[int],
    program: str,
    argv: list[str],
    cwd: str,
    env: dict[str, str],
    targets: list[int],
    tty: bool,
) -> int:
    """Linux's posix_spawn. Python's has no `setsid` where it was built against an old C library,
    as conda's and uv's are, and `subprocess` can give a child neither a terminal nor descriptor 3 and up.
    """
    import ctypes

    words, variables = _c_strings(argv), _c_strings([f"{name}={value}" for name, value in env.items()])
    libc, pid = _libc(), ctypes.c_int()
    actions, attributes = ((ctypes.c_uint64 * 128)() for _ in range(2))  # opaque, and far smaller
    sources = _out_of_the_way(fds)
    try:
        _checked(libc.posix_spawn_file_actions_init(actions))
        _checked(libc.posix_spawnattr_init(attributes))
        _checked(libc.posix_spawnattr_setflags(attributes, _POSIX_SPAWN_SETSID))
        for fd in fds:
            _checked(libc.posix_spawn_file_actions_addclose(actions, fd))
        if tty:  # opening it makes it the session's terminal; read-only, so that the guard need not be asked
            terminal = os.fsencode(os.ttyname(fds[0]))
            _checked(libc.posix_spawn_file_actions_addopen(actions, 0, terminal, os.O_RDONLY, 0))
        for source, target in zip(sources, targets, strict=True):
            _checked(libc.posix_spawn_file_actions_adddup2(actions, source, target))
        os.chdir(cwd)
        path = os.fsencode(program)
        _checked(libc.posix_spawn(ctypes.byref(pid), path, actions, attributes, words, variables))
        return pid.value
    finally:
        libc.posix_spawn_file_actions_destroy(actions)
        libc.posix_spawnattr_destroy(attributes)
        os.chdir("/")
        for source in sources:
            os.close(source)


def _c_strings(texts: list[str]) -> object:
    import ctypes

    if any("\0" in text for text in texts):
        raise ValueError("embedded null byte")
    return (ctypes.c_char_p * (len(texts) + 1))(*map(os.fsencode, texts))


def _checked(error: int) -> None:
    if error:
        raise OSError(error, os.strerror(error))


def remove_tree(path: str) -> None:
    """Remove a folder, even one with read-only parts, such as Go's module cache."""
    import shutil

    shutil.rmtree(path, ignore_errors=True)
    if os.path.lexists(path):
        with suppress(OSError):
            os.chmod(path, 0o700)
            for folder, names, _ in os.walk(path):
                for name in names:
                    if not os.path.islink(inner := os.path.join(folder, name)):
                        os.chmod(inner, 0o700)
        shutil.rmtree(path, ignore_errors=True)


def main() -> None:
    """Fork reapers until the socket on stdin closes, and then clean up."""
    link = socket.socket(fileno=0)
    settings, _ = receive(link)
    if not settings:
        return
    scratch, is_linux, sys.path[:] = settings
    os.chdir("/")
    supervisor = _Parent(link, "" if is_linux else _MARK + os.urandom(6).hex())
    supervisor.start_searching(None)
    last_calls: dict[str, Message | None] = {}
    try:
        while not supervisor.abandoned:
            message, fds = supervisor.listen()
            if message[:1] == ("if killed",):
                last_calls[message[1]] = message[2]
            for fd in fds:
                os.set_inheritable(fd, False)
                if os.fork() == 0:
                    _become_reaper(supervisor, fd, scratch)
                os.close(fd)
                send(link, ("got", message[1]))
            supervisor.reap()
    finally:
        supervisor.end_all(linger=0.05)
        for module, function, *arguments in filter(None, last_calls.values()):
            with suppress(Exception):  # there is nobody left to tell
                getattr(__import__(module, fromlist=[function]), function)(*arguments)
        try:
            os.rmdir(scratch)
        except OSError:
            remove_tree(scratch)
        os._exit(0)


def _become_reaper(supervisor: _Parent, fd: int, scratch: str) -> None:
    try:
        os.dup2(1, 0)  # lets go of the supervisor's socket
        os.close(supervisor.wake)
        _Reaper(socket.socket(fileno=fd), supervisor.mark, scratch).serve()
    finally:
        os._exit(0)
