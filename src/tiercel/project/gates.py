"""Decides which gates are open, and says why the others are closed."""

import os
from collections.abc import Iterable

from tiercel.config import Config
from tiercel.config.gate_variables import read_variables
from tiercel.config.model import in_dependency_order
from tiercel.config.tables import Gate
from tiercel.core.errors import UsageError, suggest

REQUIRED = "TIERCEL_REQUIRED_GATES"
"""Set for layers: the required gates, whose skips are unproven."""


class Gates:
    """The project's gates, evaluated once. By default the enclosing layer says which are required."""

    def __init__(self, config: Config, required: Iterable[str] | None = None) -> None:
        self._config = config
        self._lacks: dict[str, list[str]] = {}
        self._variables: dict[str, dict[str, str]] = {}
        """What the layers and tests that require each gate get, from the environment or its `env_file`."""
        for name in in_dependency_order(config.gates, lambda name: config.gates[name].needs):
            self._lacks[name], self._variables[name] = self._evaluate(config.gates[name])
        if required is None:
            required = [name for name in os.environ.get(REQUIRED, "").split(",") if name in config.gates]
        self.required = frozenset(self.with_needs(required))
        self.open = frozenset(name for name, lacks in self._lacks.items() if not lacks)

    def with_needs(self, names: Iterable[str]) -> list[str]:
        """These gates and all that they need, each before those that it needs."""
        gates, names = self._config.gates, list(names)
        for name in names:
            if name not in gates:
                raise UsageError(
                    f'There is no gate "{name}". {suggest(name, gates)} '
                    "A gate is a [gate.NAME] table in tiercel.toml."
                )
        return in_dependency_order(names[::-1], lambda name: gates[name].needs)[::-1]

    def why_closed(self, names: Iterable[str]) -> str:
        """Empty if all of these are open."""
        closed = [name for name in self.with_needs(names) if name not in self.open]
        return "; ".join(f'gate "{name}" is closed: {", ".join(self._lacks[name])}' for name in closed)

    def is_required(self, names: Iterable[str]) -> bool:
        """Whether a skip because of these gates is unproven."""
        return not self.required.isdisjoint(self.with_needs(names))

    def variables(self, names: Iterable[str]) -> dict[str, str]:
        """The settings and secrets of these gates, for a child's environment."""
        return {key: value for name in self.with_needs(names) for key, value in self._variables[name].items()}

    def _evaluate(self, gate: Gate) -> tuple[list[str], dict[str, str]]:
        root = self._config.root
        env = read_variables(root, gate)
        lacks = [f'needs gate "{other}"' for other in gate.needs if self._lacks[other]]
        lacks += [f"set {key}={value}" for key, value in gate.env.items() if env.get(key, "") != value]
        lacks += [f"set {key}" for key in gate.secrets if not env.get(key, "").strip()]
        if gate.programs:
            from tiercel.process.environment import inherited
            from tiercel.process.supervised import find_program

            missing = (word for word in gate.programs if not find_program(word, root, inherited()))
            lacks += [f"put {program} on PATH" for program in missing]
        return lacks, {key: env[key] for key in (*gate.env, *gate.secrets) if key in env}
