"""During `tiercel audit`, every Tiercel process reads a config with one table replaced by a hollow one."""

import os
import sys
from pathlib import Path

from msgspec import Struct, json, structs

from tiercel.config.model import Config
from tiercel.config.tables import Service

VARIABLE = "TIERCEL_STUB"
USED = "used_hollow"
"""The JSON field that says whether a test reached the stand-in."""
KINDS = {"service": "services", "agent": "agents", "cli": "programs"}


class Stub(Struct, frozen=True):
    root: str
    kind: str
    name: str
    log: str

    @classmethod
    def current(cls) -> "Stub | None":
        return json.decode(text, type=cls) if (text := os.environ.get(VARIABLE)) else None

    def variables(self) -> dict[str, str]:
        return {VARIABLE: json.encode(self).decode()}

    def uses(self) -> int:
        return os.path.getsize(self.log)

    def applied_to(self, config: Config) -> Config:
        if config.root != Path(self.root):
            return config
        tables = getattr(config, KINDS[self.kind])
        real = tables[self.name]
        run = (sys.executable, "-I", str(Path(__file__).with_name("stub_program.py")), self.kind, self.log)
        hollow = (
            Service((*run, "{port}"), port=real.port)
            if self.kind == "service"
            else structs.replace(real, run=run)
        )
        return structs.replace(config, **{KINDS[self.kind]: {**tables, self.name: hollow}})
