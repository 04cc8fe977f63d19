"""The Linux system calls that can change something, and the seccomp filter that stops at them."""

import errno
import struct

UNSEEN = "do what the guard cannot see:"
"""The action of an attempt that the guard refused without being able to read it."""
NONE = -1

# name: (number on x86-64, number on aarch64)
_NUMBERS = {
    "open": (2, NONE),
    "creat": (85, NONE),
    "openat": (257, 56),
    "openat2": (437, 437),
    "truncate": (76, 45),
    "mkdir": (83, NONE),
    "mkdirat": (258, 34),
    "mknod": (133, NONE),
    "mknodat": (259, 33),
    "rmdir": (84, NONE),
    "unlink": (87, NONE),
    "unlinkat": (263, 35),
    "rename": (82, NONE),
    "renameat": (264, 38),
    "renameat2": (316, 276),
    "link": (86, NONE),
    "linkat": (265, 37),
    "symlink": (88, NONE),
    "symlinkat": (266, 36),
    "chmod": (90, NONE),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "chown": (92, NONE),
    "fchown": (93, 55),
    "lchown": (94, NONE),
    "fchownat": (260, 54),
    "utime": (132, NONE),
    "utimes": (235, NONE),
    "futimesat": (261, NONE),
    "utimensat": (280, 88),
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "fsetxattr": (190, 7),
    "setxattrat": (463, 463),
    "removexattr": (197, 14),
    "lremovexattr": (198, 15),
    "fremovexattr": (199, 16),
    "removexattrat": (466, 466),
    "file_setattr": (469, 469),
    "ioctl": (16, 29),
    "connect": (42, 203),
    "bind": (49, 200),
    "listen": (50, 201),
    "sendto": (44, 206),
    "sendmsg": (46, 211),
    "sendmmsg": (307, 269),
    "kill": (62, 129),
    "rt_sigqueueinfo": (129, 138),
    "pidfd_send_signal": (424, 424),
    "shmget": (29, 194),
    "semget": (64, 190),
    "msgget": (68, 186),
    "mq_open": (240, 180),
    "mq_unlink": (241, 181),
    "add_key": (248, 217),
    "mount": (165, 40),
    "umount2": (166, 39),
    "move_mount": (429, 429),
    "swapon": (167, 224),
    "swapoff": (168, 225),
    "reboot": (169, 142),
    "sethostname": (170, 161),
    "setdomainname": (171, 162),
    "settimeofday": (164, 170),
    "clock_settime": (227, 112),
    "init_module": (175, 105),
    "finit_module": (313, 273),
    "delete_module": (176, 106),
    "open_by_handle_at": (304, 265),
}
_IO_URING_SETUP = 425
_NEWEST_KNOWN = 469

WRITING_FLAGS = 0o1 | 0o2 | 0o100 | 0o1000
"""O_WRONLY, O_RDWR, O_CREAT and O_TRUNC, which are the same on both machines."""
SIGNALLING = ("kill", "rt_sigqueueinfo", "pidfd_send_signal")
_SET_ATTRIBUTES = (0x40086602, 0x401C5820)  # FS_IOC_SETFLAGS and FS_IOC_FSSETXATTR, as chattr uses them
_ANY = 0xFFFFFFFF

_LOAD, _JUMP_EQUAL, _JUMP_ABOVE, _JUMP_SET, _RETURN = 0x20, 0x15, 0x25, 0x45, 0x06
_ALLOW, _ASK, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000

# A call that is listed here stops only if one of its tests holds: (offset of a word, jump, value).
_ONLY_IF = {
    "open": [(24, _JUMP_SET, WRITING_FLAGS)],
    "openat": [(32, _JUMP_SET, WRITING_FLAGS)],
    "ioctl": [(24, _JUMP_EQUAL, request) for request in _SET_ATTRIBUTES],
    "sendto": [(48, _JUMP_SET, _ANY), (52, _JUMP_SET, _ANY)],  # it names an address
    **{name: [(24, _JUMP_SET, _ANY)] for name in SIGNALLING},  # signal 0 only asks
    **{name: [(16, _JUMP_SET, _ANY)] for name in ("shmget", "semget", "msgget")},  # key 0 is private
}


class Machine:
    """The system call numbers of one processor architecture."""

    def __init__(self, column: int, *, audit: int, seccomp: int) -> None:
        self.audit = audit
        self.seccomp = seccomp
        self.names = {numbers[column]: name for name, numbers in _NUMBERS.items() if numbers[column] != NONE}

    def filter(self) -> bytes:
        """Calls of another architecture stop too. Those too new to judge, and io_uring, do not exist."""
        steps = [
            (_LOAD, 0, 0, 4),
            (_JUMP_EQUAL, 1, 0, self.audit),
            (_RETURN, 0, 0, _ASK),
            (_LOAD, 0, 0, 0),
            (_JUMP_ABOVE, 1, 0, _NEWEST_KNOWN),
            (_JUMP_EQUAL, 0, 1, _IO_URING_SETUP),
            (_RETURN, 0, 0, _FAIL | errno.ENOSYS),
        ]
        for number, name in self.names.items():
            body = []
            for offset, jump, value in _ONLY_IF.get(name, ()):
                body += [(_LOAD, 0, 0, offset), (jump, 0, 1, value), (_RETURN, 0, 0, _ASK)]
            body.append((_RETURN, 0, 0, _ALLOW if body else _ASK))
            steps += [(_JUMP_EQUAL, 0, len(body), number), *body]
        steps.append((_RETURN, 0, 0, _ALLOW))
        return b"".join(struct.pack("<HBBI", *step) for step in steps)


MACHINES = {
    "x86_64": Machine(0, audit=0xC000003E, seccomp=317),
    "aarch64": Machine(1, audit=0xC00000B7, seccomp=277),
}
