"""A browser process that we start, with a profile of its own and a connection to it."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Generic, TypeVar

from tiercel.config.ui import Ui as Settings
from tiercel.core.errors import Unproven
from tiercel.core.waiting import Deadline
from tiercel.process import environment, scratch
from tiercel.process.logs import Log
from tiercel.process.supervised import Process
from tiercel.project import journal
from tiercel.ui.errors import Crashed, UiError
from tiercel.ui.wire.connection import Connection
from tiercel.ui.wire.transport import SocketTransport

__tracebackhide__ = True

LONGEST_START = 60
_HINTS = {
    "DISPLAY": "A headed browser needs a display. Run it headless, or under xvfb-run.",
    "error while loading shared libraries": "Install the library that it names.",
}


class BrowserProcess:
    """A subclass calls `_start` and sets `connection`, inside `_launching`."""

    connection: Connection
    program: str
    has_been_used = False

    @contextmanager
    def _launching(
        self, program: str, hints: Mapping[str, str], *, home: Path | None = None
    ) -> Iterator[None]:
        """`hints` has the advice for each word that the output of a failed start may have."""
        self._log, self._cleanups = Log(), ExitStack()
        self._folder = scratch.new_folder(home=home)
        self._cleanups.callback(scratch.remove, self._folder)
        try:
            yield
        except (UiError, OSError):
            self._process.poll(1)
            self.close()
            output = self._log.tail(20)
            advice = "".join(f" {hint}" for word, hint in {**hints, **_HINTS}.items() if word in output)
            output = output or "It printed nothing."
            raise Unproven(f"The browser {program} did not start.{advice}\n{output}") from None
        except BaseException:
            self.close()
            raise
        self.program = program
        self.tell_the_cache()

    def tell_the_cache(self) -> None:
        """`program` may be a script that stays the same when the browser is updated, as Debian's Chromium
        is. So what it has started counts as read too."""
        if journal.NOTES not in os.environ:
            return
        import psutil

        files = {self.program}
        with suppress(psutil.Error):
            for one in (first := psutil.Process(self._process.pid), *first.children(recursive=True)):
                with suppress(psutil.Error):
                    files.add(one.exe())
        for file in files:
            sys.audit("open", file, None, os.O_RDONLY)  # the pytest probe listens for it

    def _start(self, argv: list[str], variables: Mapping[str, str], fds: Mapping[int, int] | None) -> None:
        env = {**environment.inherited(), **variables}
        self._process = Process(argv, cwd=self._folder, env=env, fds=fds, linger=0)
        self._cleanups.callback(self._log.close)
        self._cleanups.callback(self._process.stop, 0)  # it has nothing to save
        self._log.follow(self._process.stdout)

    def _connect(self, address: Callable[[], str | None]) -> SocketTransport:
        """Connect, as soon as the browser has said where it listens."""
        for _ in Deadline(LONGEST_START).attempts(longest_pause=0.02):
            if self._process.poll():
                break
            if url := address():
                return SocketTransport(url, LONGEST_START)
        raise ConnectionError

    def check_alive(self) -> None:
        """Raise `Crashed`, with the browser's last output, if the connection has ended."""
        if closed := self.connection.closed:
            ending = self._process.poll(0.5) or closed
            raise Crashed(f"The browser died: {ending}.\n{self._log.tail(10)}".rstrip())

    def close(self) -> None:
        """Stop the process, and delete its profile."""
        self._cleanups.close()


P = TypeVar("P", bound=BrowserProcess)


class SharedProcess(Generic[P]):
    """A process for several contexts, which starts on first use and again after a crash."""

    def __init__(self, settings: Settings, start: Callable[[], P]) -> None:
        self.settings, self._start = settings, start
        self._process: P | None = None
        self.users: set[object] = set()
        """The contexts that a test has now."""

    def running(self) -> P:
        """The process, started now if necessary."""
        if self._process and self._process.connection.closed:
            self.close()
        self._process = self._process or self._start()
        return self._process

    def close(self) -> None:
        """Stop it."""
        if process := self._process:
            self._process = None
            process.close()
