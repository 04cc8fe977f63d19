"""Keeps each layer's services running between the rounds of `tiercel run --watch`."""

import threading
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, Self

from msgspec import Struct

from tiercel.config import Config
from tiercel.config.tables import Service
from tiercel.core.errors import Unproven
from tiercel.core.files import shown
from tiercel.project.evidence import Evidence
from tiercel.project.hashes import describe_changes, differing
from tiercel.services import probes
from tiercel.services.group import ServiceGroup
from tiercel.services.handle import Crash, ServiceHandle
from tiercel.services.running import RunningService
from tiercel.shell.placeholders import names_in

Basis = Mapping[str, str]
"""Hashes of what a service is made from."""
UNUSED = "unused"
"""In a basis, in place of the hash of a file that has turned out to be no part of the service."""
UNLISTED = "unlisted "
"""In a basis, starts the version of a file that is there only once it has changed."""


def changes(then: Basis, now: Basis) -> str:
    """What has changed that the service is made from; empty if nothing has."""
    keys = [key for key in differing(then, now) if now.get(key) != UNUSED]
    unlisted = {key: "" for key in keys if now.get(key, "").startswith(UNLISTED)}
    return describe_changes({**unlisted, **then}, now, keys)


class _Idle(Struct):
    layer: str
    lock: str | None
    service: RunningService
    basis: Basis
    needs: list[str]
    crashes: list[Crash]

    def why_stale(self, basis: Basis | None) -> str:
        if self.crashes or self.service.pid is None:
            return "it died"
        if basis is None:
            return "it is no longer needed"
        return changes(self.basis, basis)


class WarmServices:
    """The services that no layer is using now, each after those that it needs."""

    def __init__(self) -> None:
        self._idle: list[_Idle] = []
        self._lock = threading.RLock()

    def keep(self, idle: _Idle) -> None:
        """Take over a running service."""
        idle.service.hand_over(Path(idle.service.address.log), idle.crashes.append)
        with self._lock:
            self._idle.append(idle)

    def take(self, layer: str, name: str) -> RunningService | None:
        """Hand out a layer's copy of a service, if there is one."""
        with self._lock:
            for idle in self._idle:
                if (idle.layer, idle.service.name) == (layer, name):
                    self._idle.remove(idle)
                    return idle.service
        return None

    def stop_if(self, reason: Callable[[_Idle], str]) -> dict[tuple[str, str], str]:
        """Stop those for which there is a reason, and their dependants. Says why, by layer and service."""
        with self._lock:
            reasons: dict[tuple[str, str], str] = {}
            for idle in self._idle:
                gone = (f'it needs "{need}"' for need in idle.needs if (idle.layer, need) in reasons)
                if why := reason(idle) or next(gone, ""):
                    reasons[idle.layer, idle.service.name] = why
            for service in reversed([self.take(*key) for key in reasons]):
                assert service
                service.stop()
            return reasons

    def keep_only(self, layers: Collection[str]) -> None:
        """Stop the services of all other layers."""
        self.stop_if(lambda idle: "" if idle.layer in layers else "unwanted")

    def distrust(self, layer: str, paths: Collection[str]) -> None:
        """These files changed while the layer ran, so its services may have seen any version of them."""
        with self._lock:
            for idle in self._idle:
                if idle.layer == layer:
                    idle.basis = {**idle.basis, **{path: "" for path in paths if path in idle.basis}}


class WarmGroup(ServiceGroup):
    """One layer's services in one round. It takes those whose `bases` are unchanged, and keeps its own."""

    def __init__(
        self,
        warm: WarmServices,
        layer: str,
        bases: Mapping[str, Basis],
        taken: list[str],
        config: Config,
        evidence: Evidence,
        **options: Any,
    ) -> None:
        """The names of the services that it did not have to start are added to `taken`."""
        super().__init__(config, evidence, **options)
        self._warm = warm
        self._layer = layer
        self._layer_lock = config.layers[layer].lock
        self._bases = bases
        self._taken = taken

    def __enter__(self) -> Self:
        for (layer, name), why in self._warm.stop_if(self._why_not_wanted).items():
            if layer == self._layer and name in self._bases:
                self.notes.append(f'restarted service "{name}": {why}')
        return self

    def _why_not_wanted(self, idle: _Idle) -> str:
        if idle.layer == self._layer:
            return idle.why_stale(self._bases.get(idle.service.name))
        ports = {self._config.services[name].port for name in self._bases} - {None}
        is_in_the_way = idle.service.table.port in ports or (idle.lock and idle.lock == self._layer_lock)
        return "in the way" if is_in_the_way else ""

    def _try_to_reuse(self, name: str) -> ServiceHandle | None:
        needs = [self[need].name for need in self._config.service_needs(name)]
        service = self._warm.take(self._layer, name)
        if service is None:
            return super()._try_to_reuse(name)
        if not (self._is_itself(service) and all(one in self._taken or self._is_fixed(one) for one in needs)):
            service.stop()
            return None
        log = self._evidence.path(f"service-{name}.log")
        log.write_bytes(f"[still running; its earlier output is in {shown(service.address.log)}]\n".encode())
        service.hand_over(log, self._crashed)
        self._own.append(service)
        self._taken.append(name)
        return service

    def _is_itself(self, service: RunningService) -> bool:
        try:
            probes.check_identity(service, service.table.identity, self.values)
        except Unproven:
            return False
        return True

    def _is_fixed(self, name: str) -> bool:
        """It is deployed, at an address that outlives this group."""
        table: Service = self._config.services[name]
        return table.run is None and table.host is None

    def close(self) -> None:
        """Leave running what the next round may use, and stop the rest."""
        crashed, kept = {crash.service for crash in self.crashes}, dict[str, RunningService]()
        for service in self._own:
            name = service.name
            if (
                name in self._bases
                and name not in crashed
                and service.pid is not None
                and "mock_llm.url" not in names_in(service.table)  # that server ends with the group
                and all(one in kept or self._is_fixed(one) for one in self._config.service_needs(name))
            ):
                kept[name] = service
        self._own = [service for service in self._own if service.name not in kept]
        super().close()
        for name, service in kept.items():
            needs = self._config.service_needs(name)
            self._warm.keep(_Idle(self._layer, self._layer_lock, service, self._bases[name], needs, []))
