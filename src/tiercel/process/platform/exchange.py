"""Feeds a process and collects its output at the same time, so that no pipe can fill up and block it."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO

_CHUNK = 1 << 16

Receiver = Callable[[int, bytes], None]
"""Takes a source's place in the list and a chunk. An empty chunk is that source's end."""

if sys.platform == "win32":
    import queue
    import threading

    def open_terminal() -> tuple[IO[bytes], int]:
        """Raises OSError, since Windows has no pty."""
        raise OSError(0, "Windows has no pty")

    class Exchange:
        """Uses a thread for each stream, since Windows cannot poll pipes."""

        def __init__(self, sources: Sequence[IO[bytes]], receive: Receiver) -> None:
            self.open = len(sources)
            self._receive = receive
            self._chunks: queue.Queue[tuple[int, bytes]] = queue.Queue(16)
            for place, source in enumerate(sources):
                threading.Thread(target=self._read, args=(place, source), daemon=True).start()

        @property
        def busy(self) -> bool:
            """Whether there may be more to read or write."""
            return bool(self.open)

        def _read(self, place: int, source: IO[bytes]) -> None:
            with suppress(OSError, ValueError):
                while chunk := source.read(_CHUNK):
                    self._chunks.put((place, chunk))
            self._chunks.put((place, b""))

        def send(self, sink: IO[bytes], data: bytes, *, close: bool) -> None:
            """Write the data without blocking. With `close`, close the stream afterwards."""

            def write() -> None:
                with suppress(OSError):
                    os.write(sink.fileno(), data)
                if close:
                    sink.close()

            threading.Thread(target=write, daemon=True).start()

        def step(self, timeout: float) -> bool:
            """Wait for a chunk, and say whether one came."""
            try:
                place, chunk = self._chunks.get(timeout=timeout)
            except queue.Empty:
                return False
            self.open -= not chunk
            self._receive(place, chunk)
            return True

else:
    import selectors

    from tiercel.process.platform import LINUX

    def open_terminal() -> tuple[IO[bytes], int]:
        """A pty of 80 by 24: our side, and the descriptor of the child's side."""
        import termios

        ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (24, 80))
        return os.fdopen(ours, "r+b", buffering=0), theirs

    class Exchange:
        """The streams stay the caller's."""

        def __init__(self, sources: Sequence[IO[bytes]], receive: Receiver) -> None:
            self.open = len(sources)
            """How many sources have not ended."""
            self._receive = receive
            self._places = {source.fileno(): place for place, source in enumerate(sources)}
            self._sink: IO[bytes] | None = None
            self._unsent = bytearray()
            self._close = False

        @property
        def busy(self) -> bool:
            """Whether there may be more to read or write."""
            return bool(self.open or self._sink)

        def send(self, sink: IO[bytes], data: bytes, *, close: bool) -> None:
            """Write the data without blocking. With `close`, close the stream afterwards."""
            os.set_blocking(sink.fileno(), False)
            self._sink, self._close = sink, close
            self._unsent += data

        def step(self, timeout: float) -> bool:
            """Wait for something to read or room to write, and say whether there was any."""
            wanted = dict.fromkeys(self._places, selectors.EVENT_READ)
            if self._sink:
                wanted[self._sink.fileno()] = wanted.get(self._sink.fileno(), 0) | selectors.EVENT_WRITE
            # macOS documents that its poll does not support devices, such as a pty.
            selector = selectors.PollSelector() if LINUX else selectors.SelectSelector()
            for descriptor, events in wanted.items():
                selector.register(descriptor, events)
            ready = selector.select(min(timeout, 86400))
            for key, events in ready:
                if self._sink and key.fd == self._sink.fileno():
                    self._write(self._sink)
                if events & selectors.EVENT_READ:
                    self._read(key.fd)
            return bool(ready)

        def _write(self, sink: IO[bytes]) -> None:
            try:
                del self._unsent[: os.write(sink.fileno(), self._unsent[:_CHUNK])]
            except BlockingIOError:
                return
            except OSError:  # it has stopped reading
                self._unsent.clear()
            if not self._unsent:
                self._sink = None
                if self._close:
                    sink.close()

        def _read(self, descriptor: int) -> None:
            chunk = b""
            with suppress(OSError):  # a terminal ends with EIO
                try:
                    chunk = os.read(descriptor, _CHUNK)
                except BlockingIOError:
                    return
            place = self._places[descriptor] if chunk else self._places.pop(descriptor)
            self.open = len(self._places)
            self._receive(place, chunk)
