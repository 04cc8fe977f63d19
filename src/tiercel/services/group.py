"""The services of one layer, one pytest process or one command: each starts on first use."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import msgspec

from tiercel.config import Config
from tiercel.config.model import SERVICE_FIELDS
from tiercel.config.tables import Service
from tiercel.core import secrets
from tiercel.core.errors import Unproven, UsageError, suggest
from tiercel.core.verdicts import Check, Leak
from tiercel.hosts import open_place
from tiercel.hosts.place import Place
from tiercel.process.environment import project_values
from tiercel.project import journal
from tiercel.project.evidence import STORE, Evidence
from tiercel.services.handle import UNMASKED_LOG, UP_FILE, Address, Crash, ServiceHandle, variable_name
from tiercel.services.probes import join_deployed
from tiercel.services.running import RunningService
from tiercel.shell.placeholders import Values

if TYPE_CHECKING:
    from PIL.Image import Image

    from tiercel.llm.configured import ConfiguredModel
    from tiercel.services.reuse import ReusedService

HANDED_OVER = "TIERCEL_SERVICES"
"""Tells a layer which services are already running for it."""


class ServiceGroup:
    """`values` adds placeholders or overrides them. `variables` go to every service.

    With `reuse`, it takes the services of `tiercel up`. With `keep`, it is the group that holds them.
    """

    def __init__(
        self,
        config: Config,
        evidence: Evidence,
        *,
        values: Values | None = None,
        variables: Mapping[str, str] | None = None,
        on_crash: Callable[[Crash], None] = lambda _: None,
        reuse: bool = True,
        keep: bool = False,
    ) -> None:
        self._config = config
        self._evidence = evidence
        self._variables = {} if variables is None else variables
        self._on_crash = on_crash
        self._lock = threading.RLock()
        self._reuse = reuse and not keep and values is None
        self._keep = keep
        self._cancelled = False
        self._deployed_places: list[Place] = []
        self._reused: list[ReusedService] = []
        self._own: list[RunningService] = []
        self._failures: dict[str, str] = {}
        self._model: ConfiguredModel | None = None
        self.running: dict[str, ServiceHandle] = {}
        self.crashes: list[Crash] = []
        self.notes: list[str] = []
        self.live = False
        """Whether it has used a service that it did not start itself."""
        self.values: Values = {
            **project_values(config.root),
            **{
                f"{name}.{field}": partial(self._field, name, field)
                for name in config.services
                for field in SERVICE_FIELDS
            },
            "mock_llm.url": lambda: self.model.url,
            **(values or {}),
        }
        """Every placeholder of the project. Using a service's starts it."""

    @classmethod
    def joining_layer(cls, config: Config, evidence: Evidence, *, reuse: bool = True) -> Self:
        """A group that uses the services which the enclosing layer, if any, already runs."""
        group = cls(config, evidence, reuse=reuse)
        handed = msgspec.json.decode(os.environ.get(HANDED_OVER) or "{}", type=dict[str, list[Address]])
        for root, addresses in handed.items():
            for address in addresses if Path(root).resolve() == config.root.resolve() else ():
                secret = os.environ.get(variable_name(address.name, "secret"), "")
                group.running[address.name] = ServiceHandle(address, secret)
        return group

    def logs(self) -> list[Path]:
        """The stored ones, among them those of `tiercel up`."""
        return [Path(one.address.log) for one in self.running.values() if one.address.log]

    def unmasked_logs(self) -> list[Path]:
        """Those of the services that no other layer uses."""
        addresses = (one.address for one in self.running.values() if one.address.tmp)
        own = (one for one in addresses if Path(one.log).is_relative_to(self._evidence.folder))
        return [Path(one.tmp).with_name(UNMASKED_LOG) for one in own]

    def __getitem__(self, name: str) -> ServiceHandle:
        with self._lock:
            if name in self.running:
                return self.running[name]
            if name not in self._config.services:
                hint = suggest(name, self._config.services)
                raise UsageError(f'There is no service "{name}". {hint} See [service.NAME] in tiercel.toml.')
            table = self._config.services[name]
            sys.audit("tiercel.service", name)  # the pytest probe counts its inputs as the layer's
            with self._remembering_failure(name):
                found = self._join(name, table) if table.run is None else self._try_to_reuse(name)
            return self._add(found) if found else self.start(name, table)

    def _field(self, name: str, field: str) -> str:
        return self[name].fields()[field]

    @contextmanager
    def _remembering_failure(self, name: str) -> Iterator[None]:
        if name in self._failures:  # every later test would wait out the same timeout
            raise Unproven(self._failures[name])
        try:
            yield
        except Unproven as error:
            self._failures[name] = secrets.mask(str(error))
            raise Unproven(self._failures[name]) from None

    def _join(self, name: str, table: Service) -> ServiceHandle:
        self._deployed_places.append(open_place(self._config, table.host, keep=self._keep))
        self._note_live()
        return join_deployed(name, table, self._config.root, self.values, self._deployed_places[-1])

    def _try_to_reuse(self, name: str) -> ServiceHandle | None:
        """The copy that `tiercel up` keeps, if it is up to date."""
        if not self._reuse or not (self._config.root / STORE / UP_FILE).exists():
            return None
        from tiercel.services.reuse import try_to_reuse

        reused, note = try_to_reuse(self._config, name, self.values)
        self.notes += [note] if note else []
        if reused:
            self._note_live()  # it remembers earlier runs
            self._reused.append(reused)
        return reused

    def _note_live(self) -> None:
        self.live = True
        journal.note_live()

    def start(self, name: str, table: Service, values: Values | None = None) -> RunningService:
        """Start a service, which need not be in the config, and wait until it is ready."""
        with self._lock, self._remembering_failure(name):
            for needed in (*table.needs, *self._config.services_named_in(table)):
                if needed != name:
                    self[needed]
            place = open_place(self._config, table.host, keep=self._keep)
            log = self._evidence.path(f"service-{name}.log")
            service = RunningService(name, table, place, log, self._crashed)
            self._own.append(service)
            if self._cancelled:
                service.ask_to_stop()
            try:
                service.start(self._config.root, {**self.values, **(values or {})}, self.environment)
            except Unproven:
                service.stop()
                raise
            self._add(service)
            return service

    def _add(self, service: ServiceHandle) -> ServiceHandle:
        self.running[service.name] = service
        for other in self._own:  # a window on another host may be sent to its address
            if other.pid is not None:
                other.place.reach(service.url)
        return service

    def desktop(
        self, host: str, *, until: "Callable[[Image], object] | None" = None, timeout: float | str = 30
    ) -> Path:
        """A PNG of a host's whole desktop, over RDP."""
        from tiercel.services.rdp import desktop_of

        picture = desktop_of(self._config, host, until, timeout)
        path = self._evidence.path(f"desktop-{host}.png")
        picture.save(path, compress_level=1)
        return path

    @property
    def model(self) -> "ConfiguredModel":
        """The mock LLM server behind {mock_llm.url}."""
        with self._lock:
            if self._model is None:
                from tiercel.llm.configured import ConfiguredModel

                self._model = ConfiguredModel(self._config, self._evidence)
            return self._model

    def environment(self, place: Place | None = None) -> dict[str, str]:
        """The variables that tell a child, here or at that place, about the running services."""
        handles = list(self.running.values())
        told = {name: value for handle in handles for name, value in handle.variables(place).items()}
        addresses = [handle.address_at(place) if place else handle.address for handle in handles]
        handed = {place.work if place else str(self._config.root): addresses}
        return {**self._variables, **told, HANDED_OVER: msgspec.json.encode(handed).decode()}

    def _crashed(self, crash: Crash) -> None:
        self.crashes.append(crash)
        self._on_crash(crash)

    def checks(self) -> list[Check]:
        """Failures that no test saw: crashes, and requests that the mock LLM server did not expect."""
        for service in self._own:
            service.settle()
        crashes = [*self.crashes, *(crash for reused in self._reused for crash in reused.crashes())]
        return [crash.check() for crash in crashes] + (self._model.checks() if self._model else [])

    def why_lost(self, others: Iterable[Place] = ()) -> str:
        """Empty unless the host of one of these other places, or of a service, is unreachable."""
        places = (*others, *self._deployed_places, *(service.place for service in self._own))
        return next(filter(None, (place.why_lost() for place in places)), "")

    @property
    def leaks(self) -> list[Leak]:
        """The processes that its stopped services left running."""
        return [leak for service in self._own for leak in service.leaks]

    def cancel(self) -> None:
        """From any thread: make a start that is under way give up."""
        self._cancelled = True
        for service in self._own:
            if service.name not in self.running:
                service.ask_to_stop()

    def close(self) -> None:
        """Stop the services that it started, last first."""
        for service in reversed(self._own):
            service.stop()
        for handle in self.running.values():
            handle.close_client()
        while self._deployed_places:
            self._deployed_places.pop().close()
        if self._model:
            self._model.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
