"""Gathers the evidence that a layer's command ran all the tests that the layer means."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from tiercel.config import Config
from tiercel.config.tables import Layer
from tiercel.core.files import MIB
from tiercel.core.text import printable
from tiercel.process.supervised import Exit
from tiercel.runner.execution.completeness import invocation, narrowing, pytest_progress
from tiercel.runner.execution.workspace import Workspace
from tiercel.runner.results import Reading


class Completeness:
    """Decides whether a run was complete. Create it before the command starts."""

    def __init__(self, config: Config, layer: Layer, workspace: Workspace, arguments: Sequence[str]) -> None:
        self._config = config
        self._layer = layer
        self._arguments = arguments
        self._folder = config.root if workspace.place.host else Path(os.path.normpath(workspace.cwd))
        self._calls = invocation.calls_of(layer, self._folder)
        self._runners = invocation.runners_in(self._calls)
        self._disabled = narrowing.disabled_checks(layer, self._calls, workspace.env)
        self._undeclared = narrowing.undeclared_words(layer, self._calls, workspace.env)
        if workspace.place.host:
            return
        may_be_pytest = not self._runners and narrowing.narrowed_by("pytest", self._undeclared["pytest"], "")
        if "pytest" in self._runners or layer.runs_pytest() or may_be_pytest:
            pytest_progress.offer(Path(workspace.place.path("probe")), workspace.env)
        # In a `pytest` layer the plugin handles quarantine, and without results no failure has a name.
        entries = config.quarantine if layer.results == "junit" else ()
        quarantine = [entry.test for entry in entries if not entry.ended]
        pytest_progress.set_terms(Path(workspace.place.path("")), self._undeclared["pytest"], quarantine)

    def assess(
        self, ended: Exit, reading: Reading | None, notes: Path, log: Path
    ) -> tuple[Exit, Reading | None, str]:
        """The exit and the results after quarantine is applied, and why the layer cannot pass, if so."""
        output = _end_of(log)
        progress = pytest_progress.read(notes)
        if progress is None:
            undeclared = self._undeclared["pytest"] if "pytest" in self._runners else {}
            narrowed = narrowing.narrowed_by("pytest", undeclared, output)
            progress = pytest_progress.Progress(pytest_progress.why_stopped(output), narrowed)
        if reading and reading.checks:
            reading = structs.replace(reading, problem=reading.problem or progress.unfinished)
        if reading and self._config.quarantine:
            from tiercel.runner.execution.completeness.quarantine import RunDetails, with_quarantine

            options = [word for one in self._undeclared.values() for words in one.values() for word in words]
            options += [*self._arguments, *self._layer.env.values()]
            root, results = self._config.root, self._layer.results or ""
            run = RunDetails(root, self._calls, self._runners, output, results, options, progress.excused)
            ended, reading = with_quarantine(self._config, ended, reading, run)
        doubt = self._disabled or progress.unfinished
        # With arguments, running in part is the point, and there is no receipt. Shards add up to one.
        if ended.code or any(not word.startswith("--tiercel-shard=") for word in self._arguments):
            return ended, reading, "" if ended.code else doubt
        return ended, reading, doubt or self._why_narrowed(progress, reading, output)

    def _why_narrowed(self, progress: pytest_progress.Progress, reading: Reading | None, output: str) -> str:
        sources = (
            narrowing.narrowed_by(runner, variables, output)
            for runner, variables in self._undeclared.items()
            if runner != "pytest"
        )
        if source := progress.narrowed_by or next(filter(None, sources), ""):
            return narrowing.explain(source)
        return self._why_javascript_ran_less(reading, output) or (reading.narrowed if reading else "")

    def _why_javascript_ran_less(self, reading: Reading | None, output: str) -> str:
        results, checks = self._layer.results, reading.checks if reading else ()
        runners = self._runners & invocation.JS_RUNNERS or {"jest", "playwright"} & {results or ""}
        if not (runners or (not self._runners and results in ("junit", "tap"))) or (reading and not checks):
            return ""
        from tiercel.runner.execution.completeness import javascript

        root, words = self._config.root, [call.step.text for call in invocation.flattened(self._calls)]
        runs_whole_files = "node" in runners and not re.search(r"--test-(only|\w+-pattern)", " ".join(words))
        return javascript.forgotten_focus(root, self._folder, runners, reading, output) or (
            javascript.node_file_that_exited(root, self._folder, checks) if runs_whole_files else ""
        )


def _end_of(log: Path) -> str:
    try:
        with log.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - MIB))
            return printable(file.read().decode("utf-8", "replace"))
    except OSError:  # the command has removed it, or the disk is full
        return ""
