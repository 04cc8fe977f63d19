"""Installs the extensions of an index, and knows the state of each."""

import json
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from enum import StrEnum
from pathlib import Path

from msgspec import Struct, structs, to_builtins

from tiercel.acp.client import AgentClient
from tiercel.core.errors import Unproven, UsageError, suggest
from tiercel.core.files import shown, write_atomically
from tiercel.core.formats import check_format
from tiercel.core.secrets import mask_data, mask_stored
from tiercel.core.validation import convert, read_json
from tiercel.core.verdicts import Verdict
from tiercel.hub.home import Home
from tiercel.hub.index import Index, Listing, locate, parse_index, read_document
from tiercel.hub.install_chain import TIMEOUT, Backend, InstallChain, Limits
from tiercel.hub.links import Broken, Link, NothingToDo, Result
from tiercel.process import scratch
from tiercel.process.platform.locks import locked

INSTALL = tuple(Link)[1:-1]
"""From the download to the handshake: what does not answer is not installed."""
_FORMAT = 1
_FROM_THE_HOOK = INSTALL[INSTALL.index(Link.HOOK) :]


class State(StrEnum):
    """The install state of an extension."""

    NOT_INSTALLED = "not_installed"
    INSTALLING = "installing"
    INSTALLED = "installed"
    INSTALL_FAILED = "install_failed"
    UPDATE_AVAILABLE = "update_available"
    UNINSTALLING = "uninstalling"


class Status(Struct, frozen=True):
    """An extension's state, and why its last install failed, if it did."""

    state: State
    error: str = ""
    link: Link | None = None
    """The one that broke."""
    results: tuple[Result, ...] = ()
    """Of the last attempt."""


class _Record(Struct, frozen=True):
    format: int
    installed: dict[str, Listing]


class Installer(AbstractContextManager["Installer"]):
    """Installs and removes an index's extensions.

    Its methods may be called from any thread. Hooks and agents run only with `run_code`.

    Everything goes under `folder`, by default a temporary one that `close` removes.
    """

    def __init__(
        self,
        index: str | os.PathLike[str] | Index,
        folder: str | os.PathLike[str] | None = None,
        *,
        run_code: bool = False,
        max_size: int | None = None,
        timeout: float | None = None,
        env: Mapping[str, str] | None = None,
        on_change: Callable[[str, Status], object] = lambda *_: None,
    ) -> None:
        self._source, self._on_change = index, on_change
        self._limits = Limits(run_code, max_size, timeout)
        self.refresh()
        self._temporary = folder is None
        place = scratch.new_folder() if folder is None else Path(folder).resolve()
        self._record = place / "installed.json"
        if not self._record.exists() and any(place.glob("extensions/*")):
            raise UsageError(
                f"{shown(place / 'extensions')}: holds files that an install would replace. "
                "Give the installer a folder of its own."
            )
        self.home = Home(place, env or {})
        self._lock = threading.RLock()
        self._attempts: dict[str, Status] = {}
        self.chains: dict[str, InstallChain] = {}
        self._installed: dict[str, InstallChain] = {}
        for listing in self._recorded().values():
            chain = self.chains[listing.name] = InstallChain(listing, self.home, self._limits)
            try:
                chain.reread()
                with suppress(NothingToDo):
                    chain.detect()
                self._installed[listing.name] = chain
            except (Broken, Unproven) as error:
                self._attempts[listing.name] = Status(State.INSTALL_FAILED, str(error), Link.DETECT)
        if not self._record.exists():
            self._save()

    def _recorded(self) -> dict[str, Listing]:
        if not self._record.exists():
            return {}
        data, where = read_json(self._record), shown(self._record)
        check_format(data.get("format", _FORMAT) if isinstance(data, dict) else _FORMAT, _FORMAT, where)
        return convert(data, _Record, where).installed

    def refresh(self) -> None:
        """Load the index again. It raises `Broken` or `Unproven` if that cannot be done."""
        if isinstance(self._source, Index):
            self.index = self._source
        else:
            location = locate(self._source)
            self.index = parse_index(read_document(location, self._limits.timeout or TIMEOUT), location)

    @property
    def listings(self) -> dict[str, Listing]:
        """The index's entries, by name."""
        return self.index.listings

    def status(self, name: str) -> Status:
        """The extension's current status."""
        with self._lock:
            if name not in self.listings and name not in self.chains:
                raise UsageError(f'The index has no extension "{name}". {suggest(name, self.listings)}')
            last = self._attempts.get(
                name, Status(State.INSTALLED if name in self._installed else State.NOT_INSTALLED)
            )
            if last.state is State.INSTALLED:
                present = self._installed[name].listing
                if self.listings.get(name, present).version != present.version:
                    return Status(State.UPDATE_AVAILABLE)
            return last

    def state(self, name: str) -> State:
        """The `state` of the extension's status."""
        return self.status(name).state

    def install(self, name: str) -> Status:
        """Install, update or retry, and return when that is over. A retry starts at the hook if it can."""
        with self._lock:
            before = self.status(name)
            if before.state in (State.INSTALLING, State.INSTALLED, State.UNINSTALLING):
                return before
            chain = self.chains.get(name)
            links: Sequence[Link] = _FROM_THE_HOOK
            listing = self.listings.get(name) or self.chains[name].listing
            can_resume = chain and chain.listing == listing and before.link in links and chain.manifest
            if not (chain and can_resume and chain.folder.is_dir()):
                chain, links = InstallChain(listing, self.home, self._limits), INSTALL
            self.chains[name] = chain
            self._attempts[name] = Status(State.INSTALLING)
        outcome = Status(State.INSTALL_FAILED, "The install was interrupted.")
        try:
            self._on_change(name, Status(State.INSTALLING))
            results = tuple(chain.follow(links))
            if (last := results[-1]).verdict in (Verdict.FAILED, Verdict.UNPROVEN):
                outcome = Status(State.INSTALL_FAILED, last.message, last.link, results)
            else:
                outcome = Status(State.INSTALLED, results=results)
        finally:
            self._settle(name, outcome)
        return outcome

    retry = install

    def uninstall(self, name: str) -> Status:
        """Run its hooks and remove it. If a hook fails, it is removed all the same, and `error` says why."""
        with self._lock:
            before = self.status(name)
            if before.state in (State.INSTALLING, State.NOT_INSTALLED, State.UNINSTALLING):
                return before
            self._attempts[name] = Status(State.UNINSTALLING)
            chain = self._installed.get(name) or self.chains[name]
        errors = []
        try:
            self._on_change(name, Status(State.UNINSTALLING))
            for hook in ("onDeactivate", "onUninstall"):
                try:
                    with suppress(NothingToDo):
                        chain.run_hook(hook)
                except (Broken, Unproven) as error:
                    errors.append(str(error))
            scratch.remove(chain.folder)
        finally:
            self._settle(name, outcome := Status(State.NOT_INSTALLED, "\n".join(errors)))
        return outcome

    def _settle(self, name: str, status: Status) -> None:
        with self._lock:
            self._attempts[name] = status
            if status.state is State.INSTALLED:
                self._installed[name] = self.chains[name]
            elif status.state is State.NOT_INSTALLED or status.link in _FROM_THE_HOOK:
                self._installed.pop(name, None)  # an update that broke earlier has left the old one whole
            self._save(name)
        self._on_change(name, status)

    def _save(self, name: str = "") -> None:
        """Record this extension's state, and keep the others': another installer may share the folder."""
        with locked(self._record):
            listings = {other: one for other, one in self._recorded().items() if other != name}
            if chain := self._installed.get(name):
                archive = mask_data(chain.listing.archive, mask_stored)  # its address may hold a token
                listings[name] = structs.replace(chain.listing, archive=archive)
            write_atomically(
                self._record, json.dumps(to_builtins(_Record(_FORMAT, listings)), indent=1).encode()
            )

    @property
    def backends(self) -> dict[str, Backend]:
        """The agents of all installed extensions, by id."""
        with self._lock:
            return {backend.id: backend for chain in self._installed.values() for backend in chain.backends}

    def connect(self, backend: str) -> AgentClient:
        """Start an installed backend. Close the client when you are done."""
        if backend not in self.backends:
            raise UsageError(f'There is no installed backend "{backend}". {suggest(backend, self.backends)}')
        if not self._limits.run_code:
            raise Unproven("A backend is third-party code. Create the installer with run_code=True.")
        return self.backends[backend].connect(self._limits.timeout)

    def close(self) -> None:
        """Remove the folder, if it is a temporary one."""
        if self._temporary:
            scratch.remove(self.home.folder)

    def __exit__(self, *_: object) -> None:
        self.close()
