"""What the guard decides for each system call of one command, and its log of them.

There are three zones. Ignored folders: allow. Watched folders: allow and log. All else, and every socket
that the command did not make itself: refuse and log. The kernel reads a call's arguments again after we
have, so this holds for honest programs, and is no security boundary.
"""

import errno
import os
import socket
import sys

assert sys.platform == "linux"

# ruff: noqa: E402
from tiercel.process.guard.caller import HERE, Caller, descends_from_us, members_of, signed
from tiercel.process.guard.confinement import DEVICES
from tiercel.process.guard.syscalls import SIGNALLING, WRITING_FLAGS

ALLOW = 0
INTERCEPT_DNS = -1
"""The answer to a connection to a name server: let the guard read the query."""
_MOST_ATTEMPTS = 500
_NO_FOLLOW = 0x100
_LINK_FOLLOW = 0x400

# call: (action, argument with the folder, argument with the name, whether a last link is followed).
# A number in the last place is the argument whose flags say so.
_PATH_CALLS: dict[str, tuple[str, int | None, int | None, bool | int]] = {
    "creat": ("write", None, 0, True),
    "truncate": ("truncate", None, 0, True),
    "mkdir": ("make the folder", None, 0, False),
    "mkdirat": ("make the folder", 0, 1, False),
    "mknod": ("create", None, 0, False),
    "mknodat": ("create", 0, 1, False),
    "rmdir": ("remove", None, 0, False),
    "unlink": ("remove", None, 0, False),
    "unlinkat": ("remove", 0, 1, False),
    "symlink": ("make the link", None, 1, False),
    "symlinkat": ("make the link", 1, 2, False),
    "chmod": ("change the mode of", None, 0, True),
    "fchmod": ("change the mode of", 0, None, True),
    "fchmodat": ("change the mode of", 0, 1, True),
    "fchmodat2": ("change the mode of", 0, 1, 3),
    "chown": ("change the owner of", None, 0, True),
    "lchown": ("change the owner of", None, 0, False),
    "fchown": ("change the owner of", 0, None, True),
    "fchownat": ("change the owner of", 0, 1, 4),
    "utime": ("change the times of", None, 0, True),
    "utimes": ("change the times of", None, 0, True),
    "futimesat": ("change the times of", 0, 1, True),
    "utimensat": ("change the times of", 0, 1, 3),
    "ioctl": ("change the attributes of", 0, None, True),
    "file_setattr": ("change the attributes of", 0, 1, 4),
    **{
        form.format(verb): ("change the attributes of", *place)
        for verb in ("set", "remove")
        for form, place in {
            "{}xattr": (None, 0, True),
            "l{}xattr": (None, 0, False),
            "f{}xattr": (0, None, True),
            "{}xattrat": (0, 1, 2),
        }.items()
    },
}
_CREATING = ("write", "create", "replace", "make the folder", "make the link", "make the socket")
_DEVICES = tuple(f"{path}/" for path in DEVICES)
# What runtimes and the C library try on their own, and do well without.
_NOISY_PATHS = ("/hsperfdata_", "/sys/kernel/debug/tracing/", "/sys/kernel/tracing/")
_NOISY_SOCKETS = (
    *("/dev/log", "/run/systemd/journal/", "/run/systemd/userdb/"),
    *("/run/nscd/", "/var/run/nscd/", "/var/lib/sss/"),
)


class Policy:
    """Decides one command's system calls. Each decision is ALLOW, INTERCEPT_DNS or an errno."""

    def __init__(self, watched: list[str], ignored: list[str]) -> None:
        self._watched = tuple(f"{path}/" for path in watched)
        self._ignored = (*(f"{path}/" for path in ignored), "/dev/shm/sem.", "/dev/pts/", "/memfd:")
        self._own_sockets: set[str] = set()
        self._reached: set[str] = set()
        self._missed: dict[str, str] = {}
        # Capped apart, so that a flood of allowed writes cannot crowd out a refused one.
        self._logs: dict[bool, dict[tuple[str, str], None]] = {False: {}, True: {}}

    def take_attempts(self) -> list[tuple[str, str, bool]]:
        """Return and clear the log: each action, its target, and whether it was refused."""
        for path, action in self._missed.items():
            self.log(action, path)
        self._reached, self._missed = set(), {}
        logs, self._logs = self._logs, {False: {}, True: {}}
        return [(*attempt, refused) for refused, log in logs.items() for attempt in log]

    def log(self, action: str, target: str, *, refused: bool = True) -> None:
        """Record an attempt, unless the log is full."""
        if len(self._logs[refused]) < _MOST_ATTEMPTS:
            self._logs[refused][action, target] = None

    def _refuse(self, action: str, target: str, code: int = errno.EACCES) -> int:
        self.log(action, target)
        return code

    def decide(self, call: str, caller: Caller) -> int:
        """The decision for a system call, by its name."""
        if call in _PATH_CALLS:
            action, folder, name, follow = _PATH_CALLS[call]
            if not isinstance(follow, bool):
                follow = not caller.arguments[follow] & _NO_FOLLOW
            return self._change(action, _path(caller, folder, name, follow), caller)
        if call in ("open", "openat", "openat2"):
            return self._open(call, caller)
        if call.startswith(("rename", "link")):
            return self._two_ends(call, caller)
        if call in ("connect", "bind", "listen", "sendto", "sendmsg", "sendmmsg"):
            return self._network(call, caller)
        if call in SIGNALLING:
            return self._signal(call, caller)
        return self._refuse("change the system with", call, errno.EPERM)

    def _open(self, call: str, caller: Caller) -> int:
        flags = caller.arguments[1 if call == "open" else 2]
        flags = caller.word(flags) if call == "openat2" else flags
        if not flags & WRITING_FLAGS:
            return ALLOW
        follow = not flags & (os.O_NOFOLLOW | os.O_EXCL)
        path = _path(caller, None, 0, follow) if call == "open" else _path(caller, 0, 1, follow)
        if not flags & (os.O_CREAT | os.O_TRUNC | os.O_APPEND) and not os.path.lexists(path):
            return ALLOW  # a look for something that is not there
        return self._change(
            "overwrite" if flags & os.O_TRUNC and os.path.exists(path) else "write", path, caller
        )

    def _two_ends(self, call: str, caller: Caller) -> int:
        follow = call == "linkat" and bool(caller.arguments[4] & _LINK_FOLLOW)
        source = _path(caller, 0, 1, follow) if "at" in call else _path(caller, None, 0, False)
        target = _path(caller, 2, 3, False) if "at" in call else _path(caller, None, 1, False)
        if call.startswith("rename"):
            return max(self._change("rename", source, caller), self._change("replace", target, caller))
        is_watched = f"{source}/".startswith(self._watched) and not self._is_ignored(target)
        if not (is_watched or self._is_ignored(source)):
            # The new name would be a way to write to the file unseen. This error makes programs copy it.
            return self._change("make the link", target, caller) or errno.EXDEV
        return self._change("make the link", target, caller)

    def _change(self, action: str, path: str, caller: Caller) -> int:
        below = f"{path}/"
        # A pipe or a socket, reached through its descriptor, has a name such as "pipe:[7]".
        if self._is_ignored(path) or not path.startswith("/") or path.startswith(f"{caller.proc}/fd/"):
            return ALLOW
        if action in ("write", "overwrite", "truncate") and below.startswith(_DEVICES):
            return ALLOW
        if action == "make the folder" and os.path.lexists(path):
            return errno.EEXIST
        # Python writes its bytecode unasked, but only a program that cleans up removes it.
        is_bytecode = "/__pycache__/" in below and not (action == "remove" and os.path.lexists(path))
        if below.startswith(self._watched):
            self.log(action, path, refused=False)
            if not is_bytecode:
                self._note_if_missed(action, path)
            return ALLOW
        if is_bytecode or path.startswith(f"{caller.proc}/") or any(part in below for part in _NOISY_PATHS):
            return errno.EACCES
        return self._refuse(action, path)

    def _is_ignored(self, path: str) -> bool:
        return f"{path}/".startswith(self._ignored)

    def _note_if_missed(self, action: str, path: str) -> None:
        """The private HOME is nearly empty, so a change that a real one would suffer can fail in it.

        That counts as refused, unless the command also gets at the path, as with a lock that it clears first.
        """
        needed = os.path.dirname(path) if action in _CREATING else path
        if os.path.lexists(needed) or path.endswith(" (deleted)"):
            self._reached.add(path)
            self._missed.pop(path, None)
        elif path not in self._reached and len(self._missed) < _MOST_ATTEMPTS:
            self._missed[path] = action

    def _network(self, call: str, caller: Caller) -> int:
        descriptor, second, third, _, fifth, sixth = caller.arguments
        if call == "listen":
            protocol = caller.protocol(signed(descriptor))
            return ALLOW if protocol.startswith("UNIX") else self._refuse("listen on", f"a {protocol} port")
        if call == "bind":
            return self._bind(*caller.address(second, third), caller)
        if call == "connect":
            family, host, port = caller.address(second, third)
            if port == 53 and caller.protocol(signed(descriptor)).startswith("UDP"):
                self.log("connect to", f"the name server {host}:{port}")
                return INTERCEPT_DNS
            return self._reach("connect to", family, host, port)
        if call == "sendto":
            return self._reach("send to", *caller.address(fifth, sixth))
        headers = range(second, second + 64 * (min(signed(third), 1024) if call == "sendmmsg" else 1), 64)
        addresses = [caller.address(caller.word(header), caller.word(header + 8, 4)) for header in headers]
        return max([self._reach("send to", *address) for address in addresses], default=ALLOW)

    def _bind(self, family: int, host: str, port: int, caller: Caller) -> int:
        if family == socket.AF_UNIX:
            decision = ALLOW if host.startswith("@") else self._change("make the socket", host, caller)
            if decision == ALLOW and not caller.is_taken(host):
                self._own_sockets.add(host)
            return decision
        if family == socket.AF_NETLINK or port == 0:  # runtimes bind port 0 to see whether IPv6 works
            return ALLOW
        return self._refuse("listen on", f"{host}:{port}")

    def _reach(self, action: str, family: int, host: str, port: int) -> int:
        if family in (socket.AF_UNSPEC, socket.AF_NETLINK) or host in self._own_sockets:
            return ALLOW
        if family == socket.AF_UNIX:
            quiet = host.startswith(_NOISY_SOCKETS)
            return errno.ENOENT if quiet else self._refuse(action, f"the socket {host}", errno.ECONNREFUSED)
        if port == 0 and action == "connect to":  # getaddrinfo does this to sort addresses
            return errno.ENETUNREACH
        return self._refuse(action, f"{host}:{port}")

    def _signal(self, call: str, caller: Caller) -> int:
        target = signed(caller.arguments[0])
        if call == "pidfd_send_signal":
            with open(f"{caller.proc}/fdinfo/{target}") as file:
                target = max(0, int(file.read().partition("Pid:")[2].partition("\n")[0] or 0))
        if target != -1 and all(map(descends_from_us, _receivers(target))):
            return ALLOW
        whom = "every process" if target == -1 else f"process {abs(target)}"
        return self._refuse(f"send signal {signed(caller.arguments[1])} to", whom, errno.EPERM)


def _receivers(target: int) -> list[int]:
    """0 is the caller's own group."""
    return members_of(-target) if target < 0 else [target] * bool(target)


def _path(caller: Caller, folder: int | None, name: int | None, follow: bool) -> str:
    return caller.path(
        HERE if folder is None else signed(caller.arguments[folder]),
        "" if name is None else caller.text(caller.arguments[name]),
        follow=follow,
    )
