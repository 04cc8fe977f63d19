"""A process's output on its way to a log: masked, bounded in size, and with its end at hand."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from tiercel.core import passwords
from tiercel.core.files import MIB
from tiercel.core.secrets import StreamMasker
from tiercel.core.text import printable

KEPT_AT_EACH_END = 8 * MIB
_READ_SIZE = 1 << 16
_TAIL_BYTES = 1 << 14
_LONGEST_LAG = 2.0

Echo = Callable[[bytes], object]
"""Gets a log's text as it comes. It returns False if it can do without the middle of a flood."""


class Log:
    """Takes any number of streams. The file keeps the start and the end of a flood, and not its middle.

    `unmasked` is a private file that gets the start as it was printed, for tests to assert on.
    """

    def __init__(
        self,
        path: Path | None = None,
        *,
        echo: Echo | None = None,
        unmasked: Path | None = None,
    ) -> None:
        self.path = path
        self._unmasked = unmasked
        self._file = path.open("ab", buffering=0) if path else None
        self._echo = echo
        self._lock = threading.RLock()
        self._maskers: list[StreamMasker] = []
        self._threads: list[threading.Thread] = []
        self._size = 0
        self._tail = b""
        self._late: deque[bytes] = deque()
        self._late_size = 0
        self._may_skip = echo is None
        self._backlog: deque[tuple[StreamMasker, bytes]] = deque()
        """The latest of a flood, not yet masked. Most of a flood is dropped, and masking it would be slow."""
        self._backlog_size = 0
        self._caught_up = time.monotonic()

    def tee(self, stream: IO[bytes]) -> Iterator[bytes]:
        """Log an unbuffered stream to its end, and yield its chunks unmasked."""
        masker = StreamMasker()
        self._maskers.append(masker)
        with stream:
            while chunk := stream.read(_READ_SIZE):
                if self._unmasked and self._size < KEPT_AT_EACH_END:
                    with suppress(OSError), self._unmasked.open("ab") as copy:
                        copy.write(chunk)
                self._take(masker, chunk)
                yield chunk
        self._catch_up()
        self._write(masker.flush())

    def follow(self, stream: IO[bytes], watch: Callable[[bytes], None] | None = None) -> None:
        """Log a stream from a thread. `watch` sees each chunk unmasked."""

        def drain() -> None:
            for chunk in self.tee(stream):
                if watch:
                    watch(chunk)

        thread = threading.Thread(target=drain, name="tiercel-log", daemon=True)
        self._threads.append(thread)
        thread.start()

    def tail(self, lines: int = 40) -> str:
        """The last lines so far, masked and printable."""
        self._catch_up()
        data = self._tail + b"".join(masker.peek()[-_TAIL_BYTES:] for masker in self._maskers)
        return "\n".join(printable(data.decode("utf-8", "replace")).rstrip().split("\n")[-lines:])

    def drain(self, timeout: float = 5) -> None:
        """Wait for the streams to end. Call it once their process has."""
        for thread in self._threads:
            thread.join(timeout)

    def close(self) -> None:
        """Wait for the streams to end, and finish the file."""
        self.drain()
        self._catch_up()
        with self._lock:
            if self._late:
                dropped = self._size - self._late_size - KEPT_AT_EACH_END
                self._save(f"\n[{dropped} bytes left out]\n".encode() if dropped > 0 else b"")
                self._save(b"".join(self._late))
                self._late.clear()
            if self._file:
                self._file.close()
            self._file = None

    def _take(self, masker: StreamMasker, chunk: bytes) -> None:
        if self._size < KEPT_AT_EACH_END or not self._may_skip:
            self._write(masker.feed(chunk))
            return
        with self._lock:
            self._backlog.append((masker, chunk))
            self._backlog_size += len(chunk)
            while self._backlog_size - len(self._backlog[0][1]) >= KEPT_AT_EACH_END + _READ_SIZE:
                owner, dropped = self._backlog.popleft()
                self._backlog_size -= len(dropped)
                self._size += len(dropped) + owner.skip()
                self._late.clear()
                self._late_size = 0
        if time.monotonic() - self._caught_up > _LONGEST_LAG:
            self._catch_up()

    def _catch_up(self) -> None:
        with self._lock:
            while self._backlog:
                masker, chunk = self._backlog.popleft()
                self._write(masker.feed(chunk))
            self._backlog_size, self._caught_up = 0, time.monotonic()

    def _write(self, data: bytes) -> None:
        if not data:
            return
        if self._unmasked and passwords.typed:  # tests read that copy, and we may be killed before the end
            data = passwords.blanked(data)
        with self._lock:
            room = max(0, KEPT_AT_EACH_END - self._size)
            self._size += len(data)
            self._tail = (self._tail + data[-_TAIL_BYTES:])[-_TAIL_BYTES:]
            self._save(data[:room])
            if self._file and len(data) > room:
                self._late.append(data[room:])
                self._late_size += len(self._late[-1])
                while self._late_size - len(self._late[0]) >= KEPT_AT_EACH_END:
                    self._late_size -= len(self._late.popleft())
        if self._echo:
            self._may_skip |= self._echo(data) is False

    def _save(self, data: bytes) -> None:
        if self._file and data:
            try:
                self._file.write(data)
            except OSError:  # a full disk must not stop the draining, or the process would block
                self._file.close()
                self._file = None
