"""All of tiercel.toml."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec import Struct, field

from tiercel.config.acp import Agent
from tiercel.config.artifact import Artifact
from tiercel.config.cli import Program
from tiercel.config.healing import Healing, Screenshots
from tiercel.config.hosts import Host
from tiercel.config.judge import Judge
from tiercel.config.llm import MockLlm
from tiercel.config.parity import Parity
from tiercel.config.stress import Stress
from tiercel.config.tables import Gate, Layer, Profile, Pytest, Quarantine, Runs, Service, Table
from tiercel.config.ui import Ui
from tiercel.core.secrets import mask_name
from tiercel.shell.placeholders import names_in

FILE_NAME = "tiercel.toml"
TIMINGS = "tiercel-timings.json"
SERVICE_FIELDS = ("url", "port", "secret", "tmp", "cdp_port")
"""What `{NAME.field}` and `TIERCEL_NAME_FIELD` can tell of a service."""


class Config(Struct, frozen=True):
    """Tiercel's configuration."""

    root: Path
    """The project's folder. It is not a key of the file."""
    layers: dict[str, Layer] = field(default_factory=dict, name="layer")
    services: dict[str, Service] = field(default_factory=dict, name="service")
    gates: dict[str, Gate] = field(default_factory=dict, name="gate")
    profiles: dict[str, Profile] = field(default_factory=dict, name="profile")
    hosts: dict[str, Host] = field(default_factory=dict, name="host")
    artifacts: dict[str, Artifact] = field(default_factory=dict, name="artifact")
    quarantine: tuple[Quarantine, ...] = ()
    pytest: Pytest = Pytest()
    runs: Runs = Runs()
    ui: Ui = Ui()
    programs: dict[str, Program] = field(default_factory=dict, name="cli")
    stress: dict[str, Stress] = field(default_factory=dict)
    mock_llm: MockLlm = MockLlm()
    parity: Parity | None = None
    healing: Healing = Healing()
    screenshots: Screenshots = Screenshots()
    judge: Judge | None = None
    agents: dict[str, Agent] = field(default_factory=dict, name="agent")

    def tables(self) -> Iterator[tuple[str, Table]]:
        """Each table with its title, such as "layer.unit"."""
        for attribute, key in zip(self.__struct_fields__, self.__struct_encode_fields__, strict=True):
            value = getattr(self, attribute)
            if isinstance(value, Table):
                yield key, value
            elif isinstance(value, dict):
                yield from ((f"{key}.{name}", table) for name, table in value.items())

    def quarantine_of(self, test: str) -> Quarantine | None:
        """The quarantine entry that covers this test today, if any."""
        names = {test, mask_name(test)} if self.quarantine else ()  # an entry has the id of the report
        active = (entry for entry in self.quarantine if not entry.ended)
        return next((entry for entry in active if any(map(entry.covers, names))), None)

    def services_named_in(self, value: object) -> list[str]:
        """The services that the placeholders of a table or string refer to."""
        owners = (name.rpartition(".") for name in names_in(value))
        named = (owner for owner, _, part in owners if owner in self.services and part in SERVICE_FIELDS)
        return list(dict.fromkeys(named))

    def service_needs(self, name: str) -> list[str]:
        """The services that this one needs directly, through `needs` or a placeholder."""
        service = self.services[name]
        return [*service.needs, *(other for other in self.services_named_in(service) if other != name)]

    def services_of(self, layer: Layer) -> list[str]:
        """All that a layer needs, directly or not, in the order of starting."""
        return in_dependency_order([*layer.services, *self.services_named_in(layer)], self.service_needs)


def in_dependency_order(names: Iterable[str], needs: Callable[[str], Iterable[str]]) -> list[str]:
    """These names and all that they need, each after those that it needs. There must be no cycle."""
    placed: dict[str, None] = {}
    waiting = list(names)[::-1]
    while waiting:
        if missing := [need for need in needs(waiting[-1]) if need not in placed]:
            waiting += missing[::-1]
        else:
            placed[waiting.pop()] = None
    return list(placed)
