"""One `tiercel run`. Each layer's command has a thread; every decision and record is made in this one."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from functools import cached_property, partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Protocol

from msgspec import structs

from tiercel.config import Config
from tiercel.core.errors import Unproven
from tiercel.core.fields import FLAKY
from tiercel.core.verdicts import Check, LayerResult, Report, Verdict
from tiercel.core.waiting import LONGEST_BLOCK
from tiercel.process import git
from tiercel.project.evidence import new_run_folder
from tiercel.project.tree import Tree
from tiercel.runner.cache.fingerprint import Fingerprints
from tiercel.runner.fields import TRIALS
from tiercel.runner.layer_run import LayerRun, Options
from tiercel.runner.plan import Plan
from tiercel.runner.schedule import Schedule

if TYPE_CHECKING:
    from tiercel.runner.execution.command import Execution
    from tiercel.runner.history.recording import Recorder

_MOST_NAMED = 10


class Observer(Protocol):
    """Follows a run's progress."""

    def started(self, name: str) -> None:
        """A layer's command has started."""

    def printed(self, name: str, output: bytes) -> object:
        """A layer printed this. Called from its thread; a true result asks for all of its output."""

    def finished(self, result: LayerResult) -> None:
        """A layer has its result, whether or not its command ran."""

    def aside(self) -> AbstractContextManager[object]:
        """While a debugger has the terminal. Entered from any thread."""


class Run:
    """Runs a plan's layers in parallel, and records their results."""

    def __init__(
        self,
        plan: Plan,
        tree: Tree,
        options: Options,
        observer: Observer,
        layer_run: Callable[[Fingerprints, str, Options, Path], LayerRun] = LayerRun,
    ) -> None:
        self._plan = plan
        self._tree = tree
        self._observer = observer
        self.prints = prints = Fingerprints(plan, tree)
        self._results: dict[str, LayerResult] = {}
        self._events: SimpleQueue[LayerResult | BaseException | Callable[[], None]] = SimpleQueue()
        self._cleanup = ExitStack()
        self.interrupted = False
        self.folder = new_run_folder(plan.config.root)
        self._layers = {name: layer_run(prints, name, options, self.folder) for name in plan.layers}
        first = plan.with_needs(name for name, layer in self._layers.items() if layer.goes_first)
        in_order = {name: plan.layers[name] for name in (*first, *plan.layers)}
        self._schedule = Schedule(in_order, options.jobs, prints.order.builders_before)

    def interrupt(self) -> None:
        """Safe in a signal handler."""
        self.interrupted = True
        git.interrupt()
        self.call_soon(self._cancel)

    def call_soon(self, action: Callable[[], None]) -> None:
        """From any thread: call this in the run's own, unless the run has ended."""
        self._events.put(action)

    def _cancel(self) -> None:
        for name in self._schedule.running:
            if execution := self._layers[name].execution:
                execution.cancel()

    def execute(self) -> Report:
        """Run every layer, and return the report. `close` comes afterwards."""
        self._start_what_can()
        while self._schedule.running:
            try:
                event = self._events.get(timeout=LONGEST_BLOCK)
            except Empty:
                continue
            if isinstance(event, BaseException):
                raise event
            if isinstance(event, LayerResult):
                self._tree.refresh()
                self._finish(self._concluded(event))
                self._start_what_can()
            else:
                event()
        closed = self._plan.gates.why_closed(sorted(self._plan.gates.required))
        doubts = [f'Profile "{self._plan.profile}" requires its gates, but {closed}.'] if closed else []
        return self._plan.report(self._results, ["Interrupted."] if self.interrupted else doubts)

    def close(self) -> None:
        """The housekeeping, which no verdict needs to wait for."""
        self._cancel()  # what an error has left running
        with self._cleanup:
            self._tree.save_cache()

    def _start_what_can(self) -> None:
        while (name := self._schedule.start_next()) is not None:
            try:
                result = self._held_back(name) or self._start(name)
            except Unproven as error:
                result = self._plan.result(name, Verdict.UNPROVEN, str(error))
            if result:
                self._finish(result)

    def _held_back(self, name: str) -> LayerResult | None:
        # A layer that had nothing to prove in this shard holds nothing back: `merge` judges it.
        needs = {need: self._results[need] for need in self._plan.layers[name].needs}
        idle = [need for need in needs if self._layers[need].share and needs[need].verdict is Verdict.SKIPPED]
        return self._plan.held_back(name, needs | {need: LayerResult(need, Verdict.PASSED) for need in idle})

    def _start(self, name: str) -> LayerResult | None:
        """Start the layer's command, or give its result without one."""
        layer = self._layers[name]
        layer.examine()
        if self.interrupted:
            return self._plan.result(name, Verdict.SKIPPED, "interrupted")
        if result := layer.cached():
            return result
        execution = layer.begin(partial(self._observer.printed, name), self._observer.aside)
        self._observer.started(name)
        threading.Thread(target=self._work, args=(execution,), name=f"tiercel-{name}", daemon=True).start()
        return None

    def _concluded(self, result: LayerResult) -> LayerResult:
        try:
            return self._layers[result.name].conclude(result)
        except Unproven as error:  # git did not answer
            verdict = Verdict.FAILED if result.verdict is Verdict.FAILED else Verdict.UNPROVEN
            return structs.replace(result, verdict=verdict, reason=f"{error}\n{result.reason}").masked()

    def _work(self, execution: "Execution") -> None:
        try:
            self._events.put(execution.run())
        except BaseException as error:
            self._events.put(error)

    def _finish(self, result: LayerResult) -> None:
        name = result.name
        notes = (*result.notes, *_notes_on_tests(self._plan.config, result.checks))
        result = structs.replace(result, notes=notes, extra=(result.extra or {}) | self._layers[name].facts())
        if not result.cached:  # a cached result is in the history already
            result = self._recorder.add(result)
        self._results[name] = result = self._layers[name].reported(result)
        self._schedule.finish(name)
        self._observer.finished(result)

    @cached_property
    def _recorder(self) -> "Recorder":
        from tiercel.project.evidence import prune
        from tiercel.runner.history.recording import Recorder

        self._cleanup.callback(prune, self.folder, self._plan.config.runs)
        return self._cleanup.enter_context(closing(Recorder(self._plan.config.root, self.folder.name)))


def _notes_on_tests(config: Config, checks: Sequence[Check]) -> Iterator[str]:
    """The lines under a layer's row that change no verdict: ended quarantines, flaky tests, pass rates."""
    for entry in config.quarantine:
        if entry.ended and any(entry.covers(check.id) for check in checks):
            yield f"the quarantine of {entry.test} ended on {entry.until}"
    lines = []
    for check in checks:
        if check.extra and check.verdict is Verdict.PASSED:
            if FLAKY.of(check):
                lines.append(f"flaky, and passed only on a retry: {check.id}")
            if TRIALS.of(check):
                lines.append(f"{check.id}: {check.message.partition(chr(10))[0]}")
    yield from lines[:_MOST_NAMED]
    if lines[_MOST_NAMED:]:
        yield f"and {len(lines) - _MOST_NAMED} more; --json lists them all"
