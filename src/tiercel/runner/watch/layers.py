"""A layer's part in one round: its earlier result if that still holds, or else a run of what is affected."""

import posixpath
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from tiercel.core import globs
from tiercel.core.verdicts import Check, LayerResult, Verdict
from tiercel.project.hashes import differing
from tiercel.runner.cache.fingerprint import Fingerprints
from tiercel.runner.cache.reads import Reads, is_in_the_project
from tiercel.runner.cache.receipts import Receipt
from tiercel.runner.cache.verify import edited_package
from tiercel.runner.execution.command import Execution
from tiercel.runner.layer_run import LayerRun, Options
from tiercel.runner.watch import narrowing, states
from tiercel.runner.watch.ignored import IgnoredFiles
from tiercel.runner.watch.narrowing import Part, Suite, is_troubled
from tiercel.runner.watch.states import State
from tiercel.services.warm import WarmGroup, WarmServices, changes

_MOST_NAMED = 200
_IN_DOUBT = ""
"""In a state, in place of the hash of what changed while the layer ran. It equals no hash."""


class Again(Enum):
    """What a round runs beside that which has changed."""

    NOTHING = auto()
    FAILED = auto()
    ALL = auto()


class Known(Struct):
    """A layer's latest result, and what that holds for."""

    result: LayerResult | None = None
    """None if it must run in any case."""
    state: State = {}
    needs: dict[str, State] = {}
    """The states of its prerequisites, direct or not."""
    reads: Reads = Reads()
    started: int = 0
    """When its command began, as a file's change time; 0 if it did not run."""
    modules: set[str] = set()
    """The files of the project that pytest may have imported."""
    suite: Suite | None = None
    services: dict[str, State] = {}
    """What each service was made from when the suite's results were found."""
    troubled: list[Check] = []
    """The tests that have not passed since they failed."""


class Memory:
    """What lasts from round to round."""

    def __init__(self, failed_before: dict[str, list[str]]) -> None:
        self.layers: dict[str, Known] = {}
        self.failed_before = failed_before
        self.services = WarmServices()
        self.written: set[str] = set()
        """The inputs that the layers themselves are known to write."""
        self.made: set[str] = set()
        """The ignored inputs that first appeared while a layer ran."""
        self.ignored = IgnoredFiles()
        self.test_files: set[str] = set()
        """Those in which pytest has found tests. A name is no proof, as with an app's ab_test.py."""


class WatchedLayer(LayerRun):
    """Earns a receipt only by a run that a plain `tiercel run` would have made too."""

    def __init__(
        self, memory: Memory, again: Again, prints: Fingerprints, name: str, options: Options, run: Path
    ) -> None:
        super().__init__(prints, name, options, run)
        self._memory = memory
        self._root = self._plan.config.root
        self._known = known = memory.layers.get(name, Known())
        self._failed = [check.id for check in known.troubled]
        if name not in memory.layers:
            self._failed = memory.failed_before.get(name, [])
        self.goes_first = bool(self._failed or (known.result and is_troubled(known.result)))
        self._again = Again.NOTHING if again is Again.FAILED and not self.goes_first else again
        self._part: Part | None = None
        self._warm: list[str] = []
        self._bases: dict[str, State] = {}
        self._is_complete = self._is_reused = False
        self.state: State | None = None
        """Its inputs when its turn came; None if it was held back."""

    def examine(self) -> None:
        """Also note how its inputs differ from those of its latest result."""
        self._before = self._prints.take(self._name)
        self.state = states.inputs_of(self._prints, self._name, self._before, self._known.reads)
        needs = self._plan.with_needs(self._layer.needs)
        self._needs = {need: self._memory.layers[need].state for need in needs}
        pairs = [(self._known.state, self.state | states.outputs_of(self._prints, self._name))]
        pairs += [(self._known.needs.get(need, {}), state) for need, state in self._needs.items()]
        self._changes = {key for then, now in pairs if then != now for key in differing(then, now)}
        last = self._known.result
        if last and (edit := edited_package(self._prints, self._known.reads, last)):
            self._changes.add(edit)
        self._check_fingerprint()

    def cached(self) -> LayerResult | None:
        """Its latest result if nothing has changed, or else a cache hit."""
        if self._again is not Again.NOTHING:
            return None
        if self._known.result and not self._changes:
            self._is_reused = True
            return structs.replace(self._known.result, cached=True, seconds=0.0, leaks=(), notes=())
        # The cache takes an ignored file that appears during a run for the layer's, but it may be a person's.
        is_in_doubt = _IN_DOUBT in self._known.state.values()
        hit = None if self.goes_first or is_in_doubt else super().cached()
        self._is_complete = bool(hit and narrowing.is_complete(hit))
        return hit

    def begin(
        self, echo: Callable[[bytes], Any], aside: Callable[[], AbstractContextManager[object]], **more: Any
    ) -> Execution:
        """Its command, for the affected tests and with the services that are up to date."""
        config = self._plan.config
        names = [name for name in config.services_of(self._layer) if config.services[name].run]
        tests, ignored = self._memory.test_files, self._memory.ignored.versions
        self._bases = {
            one: states.service_basis(self._prints, one, self._before, tests, ignored) for one in names
        }
        has_new_code = any(changes(self._known.services.get(name, {}), self._bases[name]) for name in names)
        self._part = None if has_new_code else self._choose_part()
        group = partial(WarmGroup, self._memory.services, self._name, self._bases, self._warm)
        return super().begin(echo, aside, group=group)

    def _previous(self, last: Receipt | None) -> tuple[Reads, float]:
        known = self._known
        return (known.reads, known.started) if known.started else super()._previous(last)

    def _choose_part(self) -> Part | None:
        suite, arguments = self._known.suite, super()._arguments()
        if (
            not suite
            or self._again is Again.ALL
            or not narrowing.may_narrow(self._root, self._layer, arguments)
        ):
            return None
        failed = suite.by_file(
            one for one in suite.checks if is_troubled(one) and self._again is Again.FAILED
        )
        files = frozenset({*self._changes, *suite.owed, *failed})
        if not 0 < len(files) <= _MOST_NAMED:
            return None
        if not (self._changes or suite.owed):
            return Part(suite, files, tuple(self._failed) if len(self._failed) <= _MOST_NAMED else ())
        assert self.state
        modules = [path for path in (*self._known.modules, *suite.files) if path.endswith(".py")]
        of_services = [
            self._tree.matching(one)[0] for one in self._prints.patterns(self._before.implicit)[1:]
        ]
        for path in self._changes | suite.owed:
            if (
                path not in self.state
                or not narrowing.holds_only_tests(path)
                or not (path in suite.files or self._is_a_new_test_file(suite, path))
                or any(path in inputs for inputs in of_services)
                or narrowing.is_used_by_others(self._root, path, set(modules))
            ):
                return None
        return Part(suite, files)

    def _is_a_new_test_file(self, suite: Suite, path: str) -> bool:
        """One that a whole run would collect too."""
        folders = map(posixpath.dirname, suite.files)
        is_new = path not in self._known.state or path in suite.owed
        is_beside_tests = narrowing.is_named_like_a_test(path) and posixpath.dirname(path) in folders
        is_collected = any(globs.select_all([path], one) for one in self._known.reads.patterns)
        return is_new and is_beside_tests and is_collected

    @property
    def _first(self) -> list[str]:
        tests = (test for test in self._failed if "::" in test and self._layer.pytest is not None)
        return [*tests][:_MOST_NAMED]

    def _arguments(self) -> list[str]:
        part = self._part.arguments(self._root, self._layer) if self._part else []
        return [*part, *super()._arguments(), *(f"--tiercel-first={test}" for test in self._first)]

    @property
    def _why_partial(self) -> str:
        if not self._part:
            return super()._why_partial
        files = sorted(self._part.files)
        which = ", ".join(files) if len(files) <= 3 else f"{len(files)} files"
        return f"it ran only {'the failed tests of ' if self._part.only else ''}{which}"

    @property
    def _why_not_repeatable(self) -> str:
        if self._warm:
            return f'service "{self._warm[0]}" kept its state from an earlier round'
        return "the failed tests ran first" if self._first else super()._why_not_repeatable

    def conclude(self, result: LayerResult) -> LayerResult:
        """Also note whether all its tests ran, before a doubt about its inputs hides that."""
        self._is_complete = narrowing.is_complete(result)
        return super().conclude(result)

    def is_doomed_by(self, paths: Iterable[str]) -> bool:
        """Whether its tests are running on source files that have changed, so that they prove nothing."""
        runs_tests = self._layer.results or self._layer.runs_pytest()  # a formatter is best left to finish
        execution = self.execution
        if not (execution and self.state and runs_tests) or self._aftermath:
            return False
        if execution.cancelled or execution.debugged:
            return False
        inputs = [path for path in paths if path in self.state and path not in self._memory.written]
        changed = (path for path, now in self._tree.snapshot(inputs).items() if now[0] != self.state[path])
        return not all(map(self._tree.is_ignored, changed))

    def reported(self, result: LayerResult) -> LayerResult:
        """Remember the result, and add to it what still holds of earlier ones."""
        known = self._known
        if self.state is None:
            names = [check.id for check in known.troubled] or ["the layer"]
            return (
                result.noted(f"not passed since it failed: {', '.join(names[:10])}")
                if self.goes_first
                else result
            )
        if self._is_reused:
            assert known.result
            notes = (note for note in known.result.notes if note.startswith("no receipt"))
            return structs.replace(result, extra=known.result.extra, notes=(*notes, *result.notes))
        now = Known(needs=self._needs, services=self._bases)
        self._note_inputs(now)
        result = self._with_earlier_tests(result, now)
        now.troubled = list(filter(is_troubled, result.checks))
        self._memory.layers[self._name] = now
        if now.suite:
            self._memory.test_files.update(filter(narrowing.holds_only_tests, now.suite.files))
        return result

    def _note_inputs(self, now: Known) -> None:
        assert self.state is not None
        prints, name, known, aftermath = self._prints, self._name, self._known, self._aftermath
        if aftermath:
            now.started = self._started
            is_whole = self._is_complete and not self._part
            modules = filter(is_in_the_project, map(aftermath.notes.relative, aftermath.notes.modules))
            now.reads = aftermath.reads if is_whole else aftermath.reads | known.reads
            now.modules = {*modules, *(() if is_whole else known.modules)}
            after = states.inputs_of(prints, name, aftermath.after, known.reads)
            changed = {*aftermath.changed, *(differing(self.state, after) if after != self.state else ())}
            if now.reads != known.reads:
                after = states.inputs_of(prints, name, aftermath.after, now.reads)
            now.state = after | dict.fromkeys(changed, _IN_DOUBT)
            self._memory.written |= changed & aftermath.notes.written
            self._memory.ignored.by_tests |= aftermath.notes.written
            self._memory.made |= aftermath.byproducts.made
            self._memory.services.distrust(name, changed)
        else:
            now.reads = self._terms.reads if self._terms else known.reads
            now.state = states.inputs_of(prints, name, self._before, now.reads)
            now.modules = set(filter(is_in_the_project, now.state))
        now.state |= states.outputs_of(prints, name)

    def _with_earlier_tests(self, result: LayerResult, now: Known) -> LayerResult:
        must_run_again = bool(self.execution and self.execution.cancelled)
        if self._part and self._is_complete and not self._part.is_covered_by(result.checks):
            must_run_again = True  # only a whole run can tell whether the file should have tests
        elif self._part:
            now.suite, result = self._part.joined(result)
        elif self._is_complete and self._layer.pytest is not None:
            now.suite = Suite.of(self._root, self._layer, result.checks)
        if self._layer.pytest is not None and not self._is_complete and result.verdict is not Verdict.PASSED:
            ran = {check.id for check in result.checks}
            unseen = (one for one in self._known.troubled if "::" in one.id and one.id not in ran)
            result = structs.replace(result, checks=(*result.checks, *unseen))
        now.result = None if must_run_again else result
        return result
