"""During `tiercel audit`, every Tiercel process reads a config with one table replaced by a stub."""

import os
import sys
from pathlib import Path

from msgspec import Struct, json, structs

from tiercel.config.model import Config
from tiercel.config.tables import Service

VARIABLE = "TIERCEL_STUB"
KINDS = {"service": "services", "agent": "agents", "cli": "programs"}


class Stub(Struct, frozen=True):
    """Which table of which project is replaced, and the file in which the stub logs its uses."""

    root: str
    kind: str
    name: str
    log: str

    @classmethod
    def current(cls) -> "Stub | None":
        """The stub that this process's environment asks for, if any."""
        return json.decode(text, type=cls) if (text := os.environ.get(VARIABLE)) else None

    def variables(self) -> dict[str, str]:
        """The environment variables that make a child use this stub."""
        return {VARIABLE: json.encode(self).decode()}

    def uses(self) -> int:
        """How many times the stub has been used."""
        return os.path.getsize(self.log)

    def applied_to(self, config: Config) -> Config:
        """The config with the table replaced. Another project's config is unchanged."""
        if config.root != Path(self.root):
            return config
        tables = getattr(config, KINDS[self.kind])
        real = tables[self.name]
        run = (sys.executable, "-I", str(Path(__file__).with_name("stub_program.py")), self.kind, self.log)
        stub = (
            Service((*run, "{port}"), port=real.port)
            if self.kind == "service"
            else structs.replace(real, run=run)
        )
        return structs.replace(config, **{KINDS[self.kind]: {**tables, self.name: stub}})
