"""The two ways to exchange protocol messages: a launched browser's pipes, and a WebSocket."""

import os
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Protocol

from tiercel.process.platform import LINUX

SOCKET_OPTIONS: Any = {"max_size": None, "compression": None, "ping_interval": None, "close_timeout": 1}


def acknowledge_now(connection: socket.socket) -> None:
    """Firefox and WebKit send nothing until their last message is acknowledged, which Linux delays 40 ms."""
    if sys.platform == "linux" and LINUX:
        with suppress(OSError):  # it has closed
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)


class Transport(Protocol):
    """A two-way stream of messages."""

    def send(self, message: bytes) -> None:
        """Raise OSError if the other side has gone."""

    def batches(self) -> Iterator[Sequence[bytes]]:
        """The messages as they arrive, until the other side has gone."""

    def close(self) -> None:
        """End the connection."""


class PipeTransport:
    """Messages end with a NUL byte. The browser exits when its input closes."""

    def __init__(self, reading: int, writing: int) -> None:
        self._input = os.fdopen(reading, "rb", buffering=0)
        self._output = os.fdopen(writing, "wb")

    def send(self, message: bytes) -> None:
        if self._output.closed:
            raise BrokenPipeError
        self._output.write(message + b"\0")
        self._output.flush()

    def batches(self) -> Iterator[Sequence[bytes]]:
        unfinished: list[bytes] = []
        with self._input:
            while chunk := self._input.read(1 << 16):
                *whole, rest = chunk.split(b"\0")
                if whole:
                    whole[0] = b"".join([*unfinished, whole[0]])
                    unfinished.clear()
                    yield whole
                unfinished.append(rest)

    def close(self) -> None:
        with suppress(OSError):
            self._output.close()


class SocketTransport:
    """A WebSocket, which ignores any configured proxy."""

    def __init__(self, url: str, timeout: float) -> None:
        from websockets.exceptions import WebSocketException
        from websockets.sync.client import connect

        self._gone = WebSocketException
        try:
            self._socket = connect(url, proxy=None, open_timeout=timeout, **SOCKET_OPTIONS).__enter__()
        except WebSocketException as error:
            raise OSError(str(error)) from None

    def send(self, message: bytes) -> None:
        try:
            self._socket.send(message, text=True)
        except self._gone:
            raise BrokenPipeError from None

    def batches(self) -> Iterator[Sequence[bytes]]:
        with suppress(self._gone):
            while True:
                message = self._socket.recv(decode=False)
                acknowledge_now(self._socket.socket)
                yield [message]

    def close(self) -> None:
        self._socket.close()
