"""The port that `WEBKIT_INSPECTOR_SERVER` opens. Each message has a name and a GVariant."""

import json
import socket
import struct
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress

from msgspec import Struct

from tiercel.core.waiting import Deadline
from tiercel.ui.wire.transport import acknowledge_now

_HEAD = struct.Struct("!IB")
"""The body's size, and whether its numbers are little-endian."""
_TARGET = struct.Struct("=QQ")
_LARGEST = 1 << 30


class Listed(Struct, frozen=True):
    """Something that can be inspected. `target` has the number of its process, and its own."""

    target: str
    kind: str
    title: str
    url: str


def _targets(variant: bytes) -> tuple[int, list[Listed]]:
    """Reads the type (ta(tsssb)). An array ends with the offsets at which its items end."""
    (process,), items = struct.unpack_from("=Q", variant), variant[8:]
    size = 1 if len(items) < 1 << 8 else 2 if len(items) < 1 << 16 else 4
    start, found = 0, []
    for at in range(int.from_bytes(items[-size:], "little"), len(items), size):
        end = int.from_bytes(items[at : at + size], "little")
        (number,), texts = struct.unpack_from("=Q", items, start), items[start + 8 : end].split(b"\0")
        found.append(Listed(f"{process}/{number}", *(one.decode(errors="replace") for one in texts[:3])))
        start = end + -end % 8
    return process, found


def _packed(target: str) -> bytes:
    return _TARGET.pack(*map(int, target.split("/")))


class Port:
    """A `Transport`. Each message that it gives is JSON, which has a "target", "targets" or a "version"."""

    def __init__(self, address: tuple[str, int], seconds: float) -> None:
        self._socket = socket.create_connection(address, seconds)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.settimeout(None)

    def _say(self, name: str, variant: bytes) -> None:
        body = name.encode() + b"\0" + variant
        self._socket.sendall(_HEAD.pack(len(body), sys.byteorder == "little") + body)

    def start_automation(self, name: str) -> None:
        """Ask for a session, which is then listed as a target. The type is (sa{sv}), with no entries."""
        text = name.encode() + b"\0"
        self._say("StartAutomationSession", text + bytes(-len(text) % 8) + bytes([len(text)]))

    def attach(self, target: str) -> None:
        """Start exchanging messages with a target."""
        self._say("Setup", _packed(target))

    def send(self, message: bytes) -> None:
        """It starts with its target and a space."""
        target, _, text = message.partition(b" ")
        self._say("SendMessageToBackend", _packed(target.decode()) + text + b"\0")

    def _messages(self) -> Iterator[list[tuple[bytes, bytes]]]:
        unread = bytearray()
        while chunk := self._socket.recv(1 << 18):
            acknowledge_now(self._socket)
            unread += chunk
            whole = []
            while len(unread) >= _HEAD.size:
                if (end := _HEAD.size + _HEAD.unpack_from(unread)[0]) > _LARGEST:
                    raise ConnectionError("what answers there is not WebKit's inspector server")
                if len(unread) < end:
                    break
                name, _, variant = bytes(unread[_HEAD.size : end]).partition(b"\0")
                whole.append((name, variant))
                del unread[:end]
            yield whole

    def batches(self) -> Iterator[Sequence[bytes]]:
        """The messages as they arrive, until the other side has gone."""
        with suppress(OSError), self._socket:
            for messages in self._messages():
                yield [text for name, variant in messages if (text := _as_json(name, variant))]

    def release_pages(self, seconds: float) -> bool:
        """Undo what an earlier connection has set in the pages. False if there are none yet.

        WebKit keeps the pages of an automation client attached when it leaves, and only an inspector can
        detach them. So this port becomes one, and is closed afterwards.
        """
        deadline, pages = Deadline(seconds), list[Listed]()
        self._socket.settimeout(seconds)
        with closing(self._socket):
            self._say("SetupInspectorClient", b"\0")
            for name, variant in (one for batch in self._messages() for one in batch):
                if name == b"SetTargetList":
                    if (listed := [one for one in _targets(variant)[1] if one.kind == "WebPage"]) and pages:
                        return True
                    for page in (pages := pages or listed) if listed else ():
                        self._say("FrontendDidClose", _packed(page.target))
                    if listed:  # the list that this asks for comes once those have been handled
                        self._say("SetupInspectorClient", b"\0")
                if deadline.expired:
                    break
        return False

    def close(self) -> None:
        """End the connection."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)


def _as_json(name: bytes, variant: bytes) -> bytes:
    if name == b"SendMessageToFrontend":
        process, number = _TARGET.unpack_from(variant)
        return b'{"target": "%d/%d", "message": %b}' % (process, number, variant[16:-1])
    if name == b"SetTargetList":
        process, listed = _targets(variant)
        rows = [[one.target, one.kind, one.title, one.url] for one in listed]
        return json.dumps({"process": process, "targets": rows}).encode()
    if name == b"DidStartAutomationSession":
        return json.dumps({"version": variant.split(b"\0")[1].decode(errors="replace")}).encode()
    return b""
