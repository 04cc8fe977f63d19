"""Ports on loopback."""

import socket

from tiercel.process.platform import WINDOWS

_LONGEST_HANDSHAKE = 0.2 if WINDOWS else 2
"""Windows takes two seconds to report that a port is closed."""
_handed_out: set[int] = set()


def free_port() -> int:
    """One that nothing listens on, and that this process has not lately given to another service."""
    if len(_handed_out) > 1000:
        _handed_out.clear()
    while True:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port: int = probe.getsockname()[1]
        if port not in _handed_out:
            _handed_out.add(port)
            return port


def is_open(port: int) -> bool:
    """Whether this loopback port accepts a connection."""
    try:
        with socket.create_connection(("127.0.0.1", port), timeout=_LONGEST_HANDSHAKE) as probe:
            return bool(probe.getsockname() != probe.getpeername())  # TCP lets a socket connect to itself
    except OSError:
        return False
