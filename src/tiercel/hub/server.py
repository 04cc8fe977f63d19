"""A hub on loopback, which can be made to misbehave."""

import os
import threading
from collections import Counter
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tiercel.core.errors import UsageError, suggest
from tiercel.core.files import shown
from tiercel.core.loopback import LoopbackServer, QuietHandler
from tiercel.hub.builder import FAKE, build, extension_folders, index_of
from tiercel.hub.manifest import FILE_NAME

_PIECES = 10


class Hub(AbstractContextManager["Hub"]):
    """Serves the extensions in `folder`; with none there, or with `fake`, the fake extension too.

    `slow` is the seconds that each archive takes. `corrupt` and `fail_once` are sets of extensions' names.
    All three may be changed while it runs.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        fake: bool = False,
        port: int = 0,
        slow: float = 0,
        corrupt: Iterable[str] = (),
        fail_once: Iterable[str] = (),
    ) -> None:
        self._folder, self._fake = None if folder is None else Path(folder), fake
        self.rebuild()
        self.slow, self.corrupt, self.fail_once = slow, self._names(corrupt), self._names(fail_once)
        self.requests: list[str] = []
        """The path of each."""
        self.closing = threading.Event()
        self._server = _Server(port, self)
        self.url = f"http://127.0.0.1:{self._server.port}/index.json"

    def rebuild(self) -> None:
        """Read the folders again, as when a new version is published."""
        folders, others = extension_folders(self._folder) if self._folder else ([], [])
        if others and not (folders or self._fake):  # or the fake would pass in place of the user's own
            raise UsageError(
                f"{shown(others[0])}: has no {FILE_NAME}, and nor has any folder beside it. Add one."
            )
        built = [build(folder) for folder in folders + [FAKE] * (self._fake or not folders)]
        for name, times in Counter(one.name for one in built).items():
            if times > 1:
                raise UsageError(f'Two extensions have the name "{name}". Rename one in its manifest.')
        self.extensions, self._index = {one.name: one for one in built}, index_of(built)
        self._archives = {f"/{one.entry['dist']['tarball']}": one for one in built}
        self.warnings = [one.warning for one in built if one.warning]
        self.warnings += [f"{shown(path)}: is not served, since it has no {FILE_NAME}." for path in others]

    def _names(self, given: Iterable[str]) -> set[str]:
        names = {given} if isinstance(given, str) else set(given)
        for name in sorted(names - {"*"} - self.extensions.keys()):
            raise UsageError(f'The hub has no extension "{name}". {suggest(name, self.extensions)}')
        return set(self.extensions) if "*" in names else names

    def answer(self, path: str) -> tuple[int, str, bytes]:
        """The status, content type and body for a request."""
        self.requests.append(path)
        if path in ("/", "/index.json"):
            return 200, "application/json", self._index
        if (one := self._archives.get(path)) is None:
            return 404, "text/plain", b"There is no such file.\n"
        with suppress(KeyError):
            self.fail_once.remove(one.name)
            return 503, "text/plain", b"The hub was told to fail once.\n"
        # The first header and the data after it, so that neither form of hash nor any unzip can miss it.
        spoilt = len(one.archive) // 2 if one.name in self.corrupt else 0
        return 200, "application/zip", bytes(spoilt) + one.archive[spoilt:]

    def close(self) -> None:
        """Stop serving."""
        self.closing.set()
        self._server.close()

    def __exit__(self, *_: object) -> None:
        self.close()


class _Server(LoopbackServer):
    def __init__(self, port: int, hub: Hub) -> None:
        self.hub = hub
        super().__init__(port, _Handler, "The hub")


class _Handler(QuietHandler):
    server: _Server

    def do_GET(self) -> None:
        hub = self.server.hub
        status, kind, body = hub.answer(unquote(urlsplit(self.path).path))
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        pause = hub.slow / _PIECES if kind != "application/json" else 0
        for piece in range(_PIECES if self.command == "GET" else 0):
            hub.closing.wait(pause)
            self.wfile.write(body[len(body) * piece // _PIECES : len(body) * (piece + 1) // _PIECES])

    do_HEAD = do_GET
