"""A process that waits in a system call, seen through /proc: its memory, its paths and its addresses."""

import errno
import os
import socket
import sys
from contextlib import suppress

assert sys.platform == "linux"

HERE = -100
"""AT_FDCWD."""
_LONGEST_PATH = 4096
_MOST_LINKS = 40


def signed(word: int) -> int:
    """A C `int` from a register."""
    return (word & 0xFFFFFFFF) - ((word & 0x80000000) << 1)


def descends_from_us(pid: int) -> bool:
    """True as well for a process that has gone, since nothing can happen to it."""
    while pid > 1:
        try:
            with open(f"/proc/{pid}/stat", "rb") as file:
                pid = int(file.read().rpartition(b")")[2].split()[1])
        except (FileNotFoundError, ProcessLookupError):
            return True
        if pid == os.getpid():
            return True
    return False


def members_of(group: int) -> list[int]:
    """A daemon's group has usually outlived its leader, so the group's number alone tells nothing."""
    members = []
    for pid in map(int, filter(str.isdecimal, os.listdir("/proc"))):
        with suppress(OSError):
            members += [pid] * (os.getpgid(pid) == group)
    return members


class Caller:
    """The process that made a system call, with that call's arguments."""

    def __init__(self, pid: int, arguments: tuple[int, ...]) -> None:
        self.arguments = arguments
        self.proc = f"/proc/{pid}"

    def read(self, pointer: int, size: int) -> bytes:
        """Up to `size` bytes: fewer where the memory ends."""
        memory = os.open(f"{self.proc}/mem", os.O_RDONLY)
        try:
            return os.pread(memory, size, pointer & (1 << 56) - 1)  # aarch64 tags the top byte
        finally:
            os.close(memory)

    def word(self, pointer: int, size: int = 8) -> int:
        """The unsigned integer at this address."""
        return int.from_bytes(self.read(pointer, size), "little")

    def text(self, pointer: int) -> str:
        """The C string at this address, or "" for NULL."""
        return os.fsdecode(self.read(pointer, _LONGEST_PATH).partition(b"\0")[0]) if pointer else ""

    def path(self, folder: int, name: str, *, follow: bool) -> str:
        """What `name` means to the caller. An empty name means the descriptor `folder` itself."""
        if not name.startswith("/"):
            start = os.readlink(f"{self.proc}/cwd" if folder == HERE else f"{self.proc}/fd/{folder}")
            if not name:
                return start
            name = f"{start}/{name}"
        return self._resolve(name.rstrip("/"), follow) or "/"

    def _resolve(self, path: str, follow: bool) -> str:
        # Not realpath: /proc/self, and so /dev/stdout and /dev/fd, must mean the caller.
        done, ahead, links = "", path.split("/")[::-1], 0
        while ahead:
            part = ahead.pop()
            if part in ("", ".", ".."):
                done = done.rpartition("/")[0] if part == ".." else done
                continue
            step = f"{done}/{part}"
            if step in ("/proc/self", "/proc/thread-self"):
                done = self.proc
                continue
            try:
                target = os.readlink(step) if ahead or follow else ""
            except OSError:
                target = ""
            if not target:
                done = step
                continue
            if (links := links + 1) > _MOST_LINKS:
                raise OSError(errno.ELOOP, "")
            done = "" if target.startswith("/") else done
            ahead += target.split("/")[::-1]
        return done

    def address(self, pointer: int, size: int) -> tuple[int, str, int]:
        """A socket address as its family, its host or path, and its port."""
        data = self.read(pointer, min(size & 0xFFFFFFFF, 128)).ljust(28, b"\0") if pointer else bytes(28)
        family, port = int.from_bytes(data[:2], "little"), int.from_bytes(data[2:4], "big")
        if family == socket.AF_INET:
            return family, socket.inet_ntop(family, data[4:8]), port
        if family == socket.AF_INET6:
            host = socket.inet_ntop(family, data[8:24])
            return family, host.removeprefix("::ffff:") if "." in host else f"[{host}]", port
        if family != socket.AF_UNIX:
            return family, f"an address of family {family}", port
        if data[2] == 0:
            return family, "@" + os.fsdecode(data[3:].rstrip(b"\0")), 0
        return family, self.path(HERE, os.fsdecode(data[2:].partition(b"\0")[0]), follow=True), 0

    def is_taken(self, address: str) -> bool:
        """Whether a Unix socket cannot be bound there. One that starts with @ has no file."""
        if not address.startswith("@"):
            return os.path.lexists(address)
        with open(f"{self.proc}/net/unix", "rb") as sockets:  # it writes each NUL as @
            return any(line.rstrip(b"@\n").endswith(b" " + os.fsencode(address)) for line in sockets)

    def protocol(self, descriptor: int) -> str:
        """The kernel's name for a socket's kind, such as TCP, UDPv6 or UNIX-STREAM."""
        return os.getxattr(f"{self.proc}/fd/{descriptor}", "system.sockprotoname").rstrip(b"\0").decode()
