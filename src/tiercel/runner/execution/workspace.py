"""A layer's workspace on one machine: its folder, files, display and environment."""

from contextlib import ExitStack, closing
from pathlib import Path

from msgspec import json, structs

from tiercel.core import secrets
from tiercel.core.errors import Unproven
from tiercel.core.verdicts import Check, LayerResult
from tiercel.hosts import open_place
from tiercel.process import environment
from tiercel.project import evidence, gates, journal
from tiercel.project.evidence import Evidence
from tiercel.project.hashes import time_on_disk
from tiercel.runner.plan import Plan
from tiercel.services.display import Display
from tiercel.services.group import ServiceGroup
from tiercel.shell.placeholders import Values, fill

_SUFFIXES = {
    "junit": ".xml",
    "tap": ".tap",
    "go": ".json",
    "jest": ".json",
    "playwright": ".jsonl",
    "tiercel": ".json",
}
_NAME_ATTACHMENTS = ("junit", "playwright")
_REPORTER = "node_modules/tiercel-reporter.cjs"
_ATTACHMENTS = "attachments"
"""The folder in which that reporter keeps each attempt's files."""


class Workspace:
    """Where a layer's command runs, on this machine or on a host. `cleanup` closes it."""

    def __init__(self, plan: Plan, name: str, host: str | None, folder: Evidence, cleanup: ExitStack) -> None:
        self._plan = plan
        self._name = name
        self._layer = plan.layers[name]
        self._evidence = folder
        self._cleanup = cleanup
        self.place = cleanup.enter_context(closing(open_place(plan.config, host)))
        self.results = f"results{_SUFFIXES.get(self._layer.results or '', '')}"

    def prepare(self, services: ServiceGroup) -> None:
        """Set `values`, `cwd` and `env`. The services that it should know of are running by now."""
        layer, place, config = self._layer, self.place, self._plan.config
        place.upload(self._uploads())
        self.values: Values = {
            **place.view(services.values),
            "results": place.path(self.results),
            "tmp": place.path("tmp"),
        }
        self.cwd = place.in_work(fill(layer.cwd or ".", self.values))
        if not place.host:
            self.values = {**self.values, "python": environment.project_python(config.root, Path(self.cwd))}
        env = place.environment() | services.environment(place)
        if layer.display and (place.host or not layer.hosts):
            self._cleanup.enter_context(closing(Display(place, layer.display))).apply_to(env)
        env |= environment.configured(layer.env, self.values)
        self.env = env | {
            evidence.VARIABLE: place.path("evidence") if place.host else str(self._evidence.folder),
            gates.REQUIRED: ",".join(sorted(self._plan.gates.required)),
            secrets.INHERITED: ",".join(name for name, value in env.items() if secrets.is_secret(value)),
            journal.LAYER: self._name,
            journal.NOTES: place.path(""),
        }
        if layer.results in _NAME_ATTACHMENTS:
            self._started = time_on_disk(self._evidence.folder.parent)
        if layer.results == "playwright":
            from tiercel.runner.results.playwright import REPORTER

            place.put({_REPORTER: REPORTER.read_bytes()})
            self.env["PW_TEST_REPORTER"] = reporter = place.path(_REPORTER)
            preload = f"--require {json.encode(reporter).decode()}"
            self.env["NODE_OPTIONS"] = f"{self.env.get('NODE_OPTIONS', '')} {preload}".lstrip()
            self.env |= dict.fromkeys(("PLAYWRIGHT_HTML_OPEN", "PW_TEST_HTML_REPORT_OPEN"), "never")

    def _uploads(self) -> list[str]:
        layer = self._layer
        if layer.pytest is None:
            return list(layer.upload)
        needs = (self._plan.layers[need] for need in self._plan.with_needs(layer.needs))
        return ["**", *(pattern for need in needs for pattern in need.outputs), *layer.upload]

    def copy_back(self) -> Path:
        """Fetch the evidence and the outputs, and return the folder that has the results and the notes."""
        names = [self.results, journal.STACKS, journal.LIVE, journal.ARTIFACTS, journal.HEALED]
        names += [journal.PATCH, journal.PASSWORDS, journal.UNFINISHED]
        names += [_ATTACHMENTS] if self._layer.results == "playwright" else []
        try:
            self._fetched = self.place.fetch(
                names, self._evidence.folder, () if self._layer.hosts else self._layer.outputs
            )
        except Unproven:
            if not self._layer.hosts:
                raise
            return self._evidence.folder  # the other hosts' results are still worth having
        return self._fetched

    def relocated(self, result: LayerResult) -> LayerResult:
        """The result with its attachments in the run's folder, and this machine's paths for its evidence."""
        if self._layer.results in _NAME_ATTACHMENTS and any(check.evidence for check in result.checks):
            result = self._with_attachments(result)
        if not self.place.host:
            return result
        there, here = self.place.path("evidence"), str(self._evidence.folder)
        old, new = (json.encode(path)[1:-1] for path in (there, here))
        checks = json.decode(json.encode(result.masked().checks).replace(old, new), type=tuple[Check, ...])
        return structs.replace(result, checks=checks, output=result.output.replace(there, here))

    def _with_attachments(self, result: LayerResult) -> LayerResult:
        from tiercel.runner.execution.attachments import Attachments

        place = self.place
        if not place.host:
            folders = [self._fetched, Path(self.cwd), self._plan.config.root]
            return Attachments(self._evidence, folders, self._started).of(result)
        here = self._evidence.folder
        moved = {place.path("evidence"): here, "evidence": here, place.path("").rstrip("/\\"): self._fetched}
        return Attachments(self._evidence, [self._fetched], self._started, moved).of(result)
