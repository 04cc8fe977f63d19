"""Hears from the operating system which of the project's files were written to."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import watchfiles

from tiercel.project import listing
from tiercel.project.evidence import STORE

_QUIET_MS = 5
"""An editor's save is several events. It has ended when none has come for so long."""
_LONGEST_BURST_MS = 200
_FIRST_RETRY = 0.1
_LONGEST_LAG = 5.0
_SILENCES_WITHOUT_EVENTS = 3
"""After so many waits in which nothing came, the file system is taken to send no events."""


class FileEvents:
    """Calls `heard` from a thread, with the project's changed paths and the new ones. It may miss some."""

    def __init__(self, root: Path, heard: Callable[[set[str], set[str]], None]) -> None:
        self._root = os.path.join(os.path.realpath(root), "")
        self._heard = heard
        self._stop = threading.Event()
        self._marker, self._silences, self._passed_on = "", 0, threading.Condition()
        self.problem = ""
        """Why it hears nothing at present."""
        self._thread = threading.Thread(target=self._listen, name="tiercel-watch", daemon=True)
        self._thread.start()

    def _listen(self) -> None:
        delay = _FIRST_RETRY
        while not self._stop.is_set():
            try:
                self._listen_until_error()
            except (OSError, RuntimeError) as error:  # too many folders, or one vanished, or an odd name
                self.problem = str(error) if delay > _FIRST_RETRY else ""
                self._stop.wait(delay)
                delay = min(delay * 4, 60)

    def _listen_until_error(self) -> None:
        batches = watchfiles.watch(
            self._root,
            watch_filter=None,
            debounce=_LONGEST_BURST_MS,
            step=_QUIET_MS,
            stop_event=self._stop,
            rust_timeout=100,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        for number, batch in enumerate(batches):
            self.problem = ""
            found = [(kind, path.removeprefix(self._root).replace(os.sep, "/")) for kind, path in batch]
            wanted = {path for _, path in found if listing.TOOL_CACHES.isdisjoint(path.split("/"))}
            wanted -= set(listing.swap_files(wanted))
            if wanted or not number:  # anything may have changed before it began to listen
                created = wanted & {path for kind, path in found if kind is watchfiles.Change.added}
                self._heard(wanted if number else wanted | {"."}, created)
            with self._passed_on:
                self._silences += not batch
                if any(path == self._marker for _, path in found):
                    self._marker = ""
                self._passed_on.notify_all()

    def catch_up(self) -> None:
        """Wait until all that has happened has been heard. Events keep their order, so our own tells."""

        def is_level() -> bool:
            return not self._marker or self._silences >= _SILENCES_WITHOUT_EVENTS or bool(self.problem)

        with self._passed_on, suppress(OSError):
            self._marker, self._silences = f"{STORE}/watch-{os.urandom(4).hex()}", 0
            (file := Path(self._root, self._marker)).touch()
            self._passed_on.wait_for(is_level, _LONGEST_LAG)
            file.unlink()

    def close(self) -> None:
        """Stop listening."""
        self._stop.set()
        self._thread.join()
