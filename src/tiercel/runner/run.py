"""One `tiercel run`. Each layer's command has a thread; every decision and record is made in this one."""

import threading
from contextlib import ExitStack, closing
from functools import cached_property, partial
from queue import SimpleQueue
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct, structs, to_builtins

from tiercel.core.errors import Unproven
from tiercel.core.evidence import Evidence, new_run_folder
from tiercel.core.secrets import mask
from tiercel.core.shards import Shard, Share
from tiercel.core.tree import Tree, describe_changes, digest, hashes_of
from tiercel.core.verdicts import LayerResult, Report, Verdict
from tiercel.runner import fingerprint
from tiercel.runner.fingerprint import Fingerprint
from tiercel.runner.plan import Plan
from tiercel.runner.receipts import Receipt, Receipts, ShardRecord, Terms
from tiercel.runner.remarks import remarks
from tiercel.runner.schedule import Schedule
from tiercel.runner.tools import ToolVersions
from tiercel.runner.verify import HEALED, artifact_hashes, as_cached, changed_products

if TYPE_CHECKING:
    from tiercel.runner.execution import Execution
    from tiercel.runner.recording import Recorder


class Observer(Protocol):
    def started(self, name: str) -> None: ...
    def printed(self, name: str, output: bytes) -> None: ...
    def finished(self, result: LayerResult) -> None: ...


class Options(Struct, frozen=True):
    cache: bool = True
    jobs: int | None = None
    arguments: dict[str, list[str]] = {}
    """For the layers that run only in part."""
    shard: Shard | None = None


class _Attempt(Struct, frozen=True):
    execution: "Execution"
    before: Fingerprint
    tools: dict[str, str]
    withdrawn: list[Receipt]
    changed: list[str]
    """The inputs that differ from its last run's."""


class Run:
    def __init__(self, plan: Plan, tree: Tree, options: Options, observer: Observer) -> None:
        self._plan = plan
        self._tree = tree
        self._options = options
        self._observer = observer
        self._schedule = Schedule(plan.layers, options.jobs)
        self._tools = ToolVersions(plan)
        self._keys: dict[str, str] = {}
        self._terms: dict[str, Terms] = {}
        self._shares: dict[str, Share] = {}
        self._results: dict[str, LayerResult] = {}
        self._attempts: dict[str, _Attempt] = {}
        self._events: SimpleQueue[LayerResult | BaseException | None] = SimpleQueue()
        self._cleanup = ExitStack()
        self.interrupted = False
        self.folder = new_run_folder(plan.config.root)

    def interrupt(self) -> None:
        """Safe in a signal handler."""
        self.interrupted = True
        self._events.put(None)

    def execute(self) -> Report:
        with self._cleanup:
            self._start_what_can()
            while self._schedule.running:
                event = self._events.get()
                if isinstance(event, BaseException):
                    raise event
                if event is None:
                    for name in self._schedule.running:
                        self._attempts[name].execution.cancel()
                else:
                    self._tree.refresh()
                    self._finish(self._conclude(event))
                    self._start_what_can()
            self._tree.save_cache()
        closed = self._plan.gates.why_closed(sorted(self._plan.gates.required))
        doubts = [f'Profile "{self._plan.profile}" requires its gates, but {closed}.'] if closed else []
        return self._plan.report(self._results, ["Interrupted."] if self.interrupted else doubts)

    def _start_what_can(self) -> None:
        while name := self._schedule.start_next():
            try:
                result = self._held_back(name) or self._start(name)
            except Unproven as error:
                result = self._plan.result(name, Verdict.UNPROVEN, str(error))
            if result:
                self._finish(result)

    def _held_back(self, name: str) -> LayerResult | None:
        # A layer that had nothing to prove in this shard holds nothing back: `merge` judges it.
        idle = [one for one in self._shares if self._results[one].verdict is Verdict.SKIPPED]
        return self._plan.held_back(
            name, self._results | {one: LayerResult(one, Verdict.PASSED) for one in idle}
        )

    def _partial(self, name: str) -> str:
        """Why the layer runs only some of its tests, if it does."""
        if name in self._options.arguments:
            return "it ran with arguments"
        split = self._options.shard and self._plan.layers[name].pytest is not None
        return f'it is only shard {self._options.shard}; "tiercel merge" gives one' if split else ""

    def _start(self, name: str) -> LayerResult | None:
        """Start the layer's command, or give its result without one."""
        before = fingerprint.take(self._plan, self._tree, name, self._keys)
        key = self._keys[name] = before.basis.key
        if before.problem:
            raise Unproven(before.problem)
        tools = self._tools.of(name)
        receipts = Receipts(self._plan.config.root, name)
        if self.interrupted:
            return self._plan.result(name, Verdict.SKIPPED, "interrupted")
        if receipt := self._reusable(name, receipts, tools):
            self._terms[name] = receipt.terms
            return as_cached(receipt)

        from tiercel.runner.execution import Execution

        arguments = [*self._options.arguments.get(name, ())]
        if self._options.shard and self._plan.layers[name].pytest is not None:
            arguments.append(f"--tiercel-shard={self._options.shard}")
        evidence = Evidence.at(self.folder).child(name)
        execution = Execution(self._plan, name, arguments, evidence, partial(self._observer.printed, name))
        now, then = hashes_of(before.files), receipts.latest()
        changed = sorted({path for path, _ in now.items() ^ then[1].items()}) if then else []
        withdrawn = [] if self._partial(name) else receipts.withdraw(key)
        self._attempts[name] = _Attempt(execution, before, tools, withdrawn, changed)
        self._observer.started(name)
        threading.Thread(target=self._work, args=(execution,), name=f"tiercel-{name}", daemon=True).start()
        return None

    def _reusable(self, name: str, receipts: Receipts, tools: dict[str, str]) -> Receipt | None:
        if not self._options.cache or self._plan.layers[name].inputs is None or self._partial(name):
            return None
        receipt = receipts.find(self._keys[name], self._plan.wanted_gates)
        if receipt is None or receipt.result.verdict is not Verdict.PASSED:
            return None
        stale = (
            receipt.terms.live
            or receipt.terms.tools != tools
            or changed_products(self._plan, self._tree, receipt)
        )
        return None if stale else receipt

    def _work(self, execution: "Execution") -> None:
        try:
            self._events.put(execution.run())
        except BaseException as error:
            self._events.put(error)

    def _conclude(self, result: LayerResult) -> LayerResult:
        """Hold a finished command against the tree as it is now, and write the receipt that it has earned."""
        name = result.name
        attempt = self._attempts[name]
        execution = attempt.execution
        result, holds = self._check_tree(result, attempt.before)
        result = result.masked()
        if execution.healed:
            result = result.noted(HEALED)
        if execution.share:
            self._shares[name] = execution.share
        if holds and not execution.cancelled:
            outputs = hashes_of(self._tree.outputs(self._plan.layers[name].outputs))
            artifacts = artifact_hashes(self._plan, self._tree, execution.artifacts)
            gates = self._plan.gates.open
            self._terms[name] = Terms(
                attempt.before.basis,
                attempt.tools,
                gates,
                execution.live,
                outputs,
                artifacts,
                execution.healed,
            )
        receipts = Receipts(self._plan.config.root, name)
        if why := self._partial(name):
            if result.verdict is Verdict.FAILED:
                receipts.withdraw(self._keys[name])
            return result.noted(f"no receipt, since {why}")
        if name in self._terms:
            receipts.write(
                Receipt(self.folder.name, self._terms[name], result), attempt.before, attempt.withdrawn
            )
        return result

    def _check_tree(self, result: LayerResult, before: Fingerprint) -> tuple[LayerResult, bool]:
        """The result that stands, and whether it may have a receipt."""
        name = result.name
        layer = self._plan.layers[name]
        files, built, _ = fingerprint.files_of(self._plan, self._tree, name)
        after = files | built
        changes = describe_changes(before.files, after) if after != before.files else ""
        if changes and layer.inputs is None and before.files.items() <= after.items():
            return result.noted(f"no receipt, since {changes} during the run. {_MEND}"), False
        if changes:
            return _doubted(result, f"inputs changed during the run: {changes}\n{_MEND}"), False
        for pattern in () if self._partial(name) else layer.outputs:
            if not pattern.startswith("!") and not self._tree.outputs([pattern]):
                return _doubted(result, f'its output "{pattern}" is missing'), True
        return result, True

    def _finish(self, result: LayerResult) -> None:
        name = result.name
        result = structs.replace(result, extra=(result.extra or {}) | self._facts(name))
        result = structs.replace(result, notes=(*result.notes, *remarks(self._plan.config, result.checks)))
        if not result.cached:  # a cached result is in the history already
            result = self._recorder.add(result)
        self._results[name] = result
        self._schedule.finish(name)
        self._observer.finished(result)

    def _facts(self, name: str) -> dict[str, object]:
        """A layer's further JSON fields: its place in the run, and what the history and `merge` need."""
        layer, terms = self._plan.layers[name], self._terms.get(name)
        facts: dict[str, object] = {
            "needs": layer.needs,
            "gates": {gate: gate in self._plan.gates.open for gate in layer.requires},
            "partial": bool(self._partial(name)),
        }
        if attempt := self._attempts.get(name):
            facts["changed"] = [mask(path) for path in attempt.changed[:_MOST_CHANGED]]
            circumstances = repr(
                (self._keys[name], sorted(attempt.tools.items()), sorted(self._plan.gates.open))
            )
            facts["inputs"] = digest(circumstances.encode()) if terms else None
        if shard := self._options.shard:
            record = ShardRecord(shard, terms, self._shares.get(name))
            facts["shard"] = to_builtins(record, order="deterministic")
        return facts

    @cached_property
    def _recorder(self) -> "Recorder":
        from tiercel.core.pruning import prune
        from tiercel.runner.recording import Recorder

        self._cleanup.callback(prune, self.folder, self._plan.config.runs)
        return self._cleanup.enter_context(closing(Recorder(self._plan.config.root, self.folder.name)))


_MOST_CHANGED = 200
_MEND = 'If a layer writes such files, name them in its "outputs" or in .gitignore.'


def _doubted(result: LayerResult, reason: str) -> LayerResult:
    return (
        structs.replace(result, verdict=Verdict.UNPROVEN, reason=reason)
        if result.verdict in (Verdict.PASSED, Verdict.SKIPPED)
        else result
    )
