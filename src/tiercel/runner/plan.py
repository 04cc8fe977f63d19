"""The layers that a run requires, in dependency order, and their gates."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from tiercel.config import Config
from tiercel.config.model import in_dependency_order
from tiercel.config.tables import Profile
from tiercel.core.errors import UsageError, suggest
from tiercel.core.verdicts import LayerResult, Report, Verdict
from tiercel.project.gates import Gates
from tiercel.project.origin import Start


class Plan:
    """The named layers or those of a profile, with their prerequisites. The default is all layers."""

    def __init__(self, config: Config, names: Sequence[str] = (), profile: str | None = None) -> None:
        if profile is not None and profile not in config.profiles:
            raise UsageError(f'tiercel.toml has no profile "{profile}". {suggest(profile, config.profiles)}')
        for name in names:
            if name not in config.layers:
                hint = f"For the profile, write --profile {name}." if name in config.profiles else ""
                raise UsageError(
                    f'tiercel.toml has no layer "{name}". {hint or suggest(name, config.layers)}'
                )
        chosen = config.profiles[profile] if profile is not None else Profile()
        self.config = config
        self.profile = profile
        self.gates = Gates(config, chosen.require)
        self.wanted_gates = self.gates.open | self.gates.required
        """A receipt satisfies this plan only if these were open."""
        self.layers = {
            name: config.layers[name] for name in self.with_needs(names or chosen.layers or config.layers)
        }
        self.start: Start | None = None

    def note_start(self, reports: Iterable[Path | None] = ()) -> None:
        """Note the time and ask git, for the origin of the next report. The run writes `reports`."""
        self.start = self.start or self._start(reports)

    def _start(self, reports: Iterable[Path | None] = ()) -> Start:
        return Start(self.config.root, ["tiercel", *sys.argv[1:]], reports)

    def with_needs(self, names: Iterable[str]) -> list[str]:
        """These layers and all their prerequisites, each after those that it needs."""
        return in_dependency_order(names, lambda name: self.config.layers[name].needs)

    def held_back(self, name: str, results: Mapping[str, LayerResult]) -> LayerResult | None:
        """The result of a layer that a prerequisite or a closed gate keeps from starting."""
        layer = self.layers[name]
        for need in layer.needs:
            if (verdict := results[need].verdict) is not Verdict.PASSED:
                reason = f"{need} {'failed' if verdict is Verdict.FAILED else f'was {verdict}'}"
                return self.result(name, Verdict.SKIPPED, reason)
        if reason := self.gates.why_closed(layer.requires):
            return self.result(
                name, Verdict.UNPROVEN if self.gates.is_required(layer.requires) else Verdict.SKIPPED, reason
            )
        return None

    def result(self, name: str, verdict: Verdict, reason: str) -> LayerResult:
        """A masked result for a layer that did not run."""
        return LayerResult(name, verdict, reason, advisory=self.layers[name].advisory).masked()

    def report(self, results: Mapping[str, LayerResult], doubts: Iterable[str] = ()) -> Report:
        """The run's report, with a doubt for each required layer that an advisory one blocked."""
        found = [*doubts]
        if not self.layers:
            found.append("tiercel.toml has no layer. Add a [layer.NAME] table with a command to run.")
        for name, layer in self.layers.items():
            if results[name].verdict is Verdict.SKIPPED and not layer.advisory:
                # An advisory layer cannot change the exit code, but a required one that it blocks must.
                found += [
                    f'Layer "{name}" is required, but it needs "{need}", which is advisory and did not pass.'
                    for need in self.with_needs(layer.needs)
                    if self.layers[need].advisory
                    and results[need].verdict in (Verdict.FAILED, Verdict.UNPROVEN)
                ]
        start, self.start = self.start or self._start(), None
        left_out = [name for name in self.config.layers if name not in self.layers]
        origin = start.origin(self.profile, left_out, {"run", "verify", self.profile or "", *self.layers})
        return Report(tuple(results[name] for name in self.layers), tuple(found), origin)
