"""The services of one layer, one pytest process or one command: each starts on first use."""

import json
import os
import threading
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from tiercel.core import secrets
from tiercel.core.config import Config
from tiercel.core.config.model import SERVICE_FIELDS
from tiercel.core.config.tables import Service
from tiercel.core.errors import Unproven, UsageError, suggest
from tiercel.core.evidence import Evidence
from tiercel.core.placeholders import Values, project_values
from tiercel.core.verdicts import Check, Leak, Verdict
from tiercel.services.handle import ServiceHandle, variable_name
from tiercel.services.running import Crash, RunningService

if TYPE_CHECKING:
    from tiercel.llm.configured import ConfiguredModel

HANDED_OVER = "TIERCEL_SERVICES"
"""Tells a layer which services are already running for it."""


class ServiceGroup:
    """`values` adds placeholders or overrides them. `variables` go to every service."""

    def __init__(
        self,
        config: Config,
        evidence: Evidence,
        *,
        values: Values | None = None,
        variables: Mapping[str, str] | None = None,
        on_crash: Callable[[Crash], None] = lambda _: None,
    ) -> None:
        self._config = config
        self._evidence = evidence
        self._variables = variables or {}
        self._on_crash = on_crash
        self._lock = threading.RLock()
        self._cancelled = False
        self._own: list[RunningService] = []
        self._refusals: dict[str, str] = {}
        self._model: ConfiguredModel | None = None
        self.running: dict[str, ServiceHandle] = {}
        self.crashes: list[Crash] = []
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
    def joining_layer(
        cls, config: Config, evidence: Evidence, *, variables: Mapping[str, str] | None = None
    ) -> Self:
        """A group that uses the services which the enclosing layer, if any, already runs."""
        group = cls(config, evidence, variables=variables)
        handed = json.loads(os.environ.get(HANDED_OVER) or "{}")
        for name, log in handed.get(str(config.root), {}).items():
            port, secret, tmp = (
                os.environ[variable_name(name, field)] for field in ("port", "secret", "tmp")
            )
            group.running[name] = ServiceHandle(name, int(port), secret, Path(tmp), Path(log))
        return group

    def __getitem__(self, name: str) -> ServiceHandle:
        with self._lock:
            if name in self.running:
                return self.running[name]
            if name not in self._config.services:
                hint = suggest(name, self._config.services)
                raise UsageError(f'There is no service "{name}". {hint} See [service.NAME] in tiercel.toml.')
            return self.start(name, self._config.services[name])

    def _field(self, name: str, field: str) -> str:
        return self[name].fields()[field]

    def start(self, name: str, table: Service, values: Values | None = None) -> RunningService:
        """Start a service, which need not be in the config, and wait until it is ready."""
        with self._lock:
            if name in self._refusals:  # every later test would wait out the same timeout
                raise Unproven(self._refusals[name])
            for needed in table.needs:
                self[needed]
            service = RunningService(name, table, self._evidence.path(f"service-{name}.log"), self._crashed)
            self._own.append(service)
            if self._cancelled:
                service.ask_to_stop()
            try:
                service.start(self._config.root, {**self.values, **(values or {})}, self.environment())
            except Unproven as error:
                service.stop()
                self._refusals[name] = secrets.mask(str(error))
                raise Unproven(self._refusals[name]) from None
            self.running[name] = service
            return service

    @property
    def model(self) -> "ConfiguredModel":
        """The scripted model behind {mock_llm.url}."""
        with self._lock:
            if self._model is None:
                from tiercel.llm.configured import ConfiguredModel

                self._model = ConfiguredModel(self._config, self._evidence)
            return self._model

    def environment(self) -> dict[str, str]:
        """The variables that tell a child about the running services."""
        handles = self.running.values()
        logs = {handle.name: str(handle.log_path) for handle in handles}
        told = {name: value for handle in handles for name, value in handle.variables().items()}
        return {**self._variables, **told, HANDED_OVER: json.dumps({str(self._config.root): logs})}

    def _crashed(self, crash: Crash) -> None:
        self.crashes.append(crash)
        self._on_crash(crash)

    def checks(self) -> list[Check]:
        """What went wrong behind the tests' backs: crashes, and requests that the script did not expect."""
        for service in self._own:
            service.settle()
        crashed = [
            Check(
                f"service:{crash.service}",
                Verdict.FAILED,
                crash.message,
                crash.allowed,
                (str(crash.log_path),),
            )
            for crash in self.crashes
        ]
        return crashed + (self._model.checks() if self._model else [])

    @property
    def leaks(self) -> list[Leak]:
        return [leak for service in self._own for leak in service.leaks]

    def cancel(self) -> None:
        """From any thread: make a start that is under way give up."""
        self._cancelled = True
        for service in self._own:
            if service.name not in self.running:
                service.ask_to_stop()

    def close(self) -> None:
        for service in reversed(self._own):
            service.stop()
        for handle in self.running.values():
            handle.close_client()
        if self._model:
            self._model.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
