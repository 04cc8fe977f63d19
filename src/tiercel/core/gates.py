"""Decides which gates are open, and says why the others are closed."""

import io
import os
from collections.abc import Iterable

from msgspec import Struct

from tiercel.core import secrets
from tiercel.core.config import Config
from tiercel.core.errors import UsageError, suggest
from tiercel.core.files import read_text, shown

REQUIRED = "TIERCEL_REQUIRED_GATES"
"""Set for layers: the gates behind which a skip is unproven."""


class GateState(Struct, frozen=True):
    lacks: tuple[str, ...]
    variables: dict[str, str]
    """What it hands to those behind it, from the environment or its `env_file`."""


class Gates:
    def __init__(self, config: Config, required: Iterable[str] | None = None) -> None:
        self._config = config
        self._states: dict[str, GateState] = {}
        for name in config.gates:
            self._evaluate(name)
        if required is None:
            required = [name for name in os.environ.get(REQUIRED, "").split(",") if name in config.gates]
        self.required = frozenset(self.with_needs(required))
        self.open = frozenset(name for name, state in self._states.items() if not state.lacks)

    def with_needs(self, names: Iterable[str]) -> list[str]:
        """These gates and all that they stand on."""
        found: dict[str, None] = {}
        for name in names:
            if name not in self._config.gates:
                hint = suggest(name, self._config.gates)
                raise UsageError(
                    f'There is no gate "{name}". {hint} A gate is a [gate.NAME] table in tiercel.toml.'
                )
            found |= dict.fromkeys([name, *self.with_needs(self._config.gates[name].needs)])
        return list(found)

    def why_closed(self, names: Iterable[str]) -> str:
        """Empty if all of these are open."""
        closed = [name for name in self.with_needs(names) if name not in self.open]
        return "; ".join(f'gate "{name}" is closed: {", ".join(self._states[name].lacks)}' for name in closed)

    def owed(self, names: Iterable[str]) -> bool:
        """Whether a skip behind these gates is unproven."""
        return not self.required.isdisjoint(self.with_needs(names))

    def variables(self, names: Iterable[str]) -> dict[str, str]:
        """The settings and secrets of these gates, for a child's environment."""
        return {
            key: value
            for name in self.with_needs(names)
            for key, value in self._states[name].variables.items()
        }

    def _evaluate(self, name: str) -> GateState:
        if name in self._states:
            return self._states[name]
        gate = self._config.gates[name]
        env = {
            **self._read_env_file(gate.env_file),
            **{key: value for key, value in os.environ.items() if value},
        }
        secrets.add_from(env)
        for key in gate.secrets:
            secrets.add(env.get(key, ""))
        lacks = [f'needs gate "{other}"' for other in gate.needs if self._evaluate(other).lacks]
        lacks += [f"set {key}={value}" for key, value in gate.env.items() if env.get(key, "") != value]
        lacks += [f"set {key}" for key in gate.secrets if not env.get(key, "").strip()]
        if gate.programs:
            from tiercel.core.environment import inherited
            from tiercel.core.process import find_program

            missing = [
                word for word in gate.programs if not find_program(word, self._config.root, inherited())
            ]
            lacks += [f"put {program} on PATH" for program in missing]
        variables = {key: env[key] for key in (*gate.env, *gate.secrets) if key in env}
        self._states[name] = GateState(tuple(lacks), variables)
        return self._states[name]

    def _read_env_file(self, name: str | None) -> dict[str, str]:
        if not name or not (path := self._config.root / name).exists():
            return {}
        from dotenv.parser import parse_stream

        values = {}
        for entry in parse_stream(io.StringIO(read_text(path))):
            if entry.error:
                text = entry.original.string
                line = entry.original.line + text.count("\n", 0, len(text) - len(text.lstrip()))
                raise UsageError(
                    f'{shown(path)}: line {line} cannot be read. Write it as NAME=value or NAME="value".'
                )
            if entry.key and entry.value:
                values[entry.key] = entry.value
        return values
