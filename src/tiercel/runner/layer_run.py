"""One layer's part in a run: a cache hit, or a command and the receipt that it earns."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, structs, to_builtins

from tiercel.core.errors import Unproven
from tiercel.core.evidence import Evidence
from tiercel.core.secrets import mask
from tiercel.core.shards import Shard, Share
from tiercel.core.tree import Tree, describe_changes, digest, hashes_of
from tiercel.core.verdicts import LayerResult, Verdict
from tiercel.runner import fingerprint
from tiercel.runner.plan import Plan
from tiercel.runner.receipts import Receipt, Receipts, ShardRecord, Terms
from tiercel.runner.tools import ToolVersions
from tiercel.runner.verify import HEALED, artifact_hashes, as_cached, changed_products

if TYPE_CHECKING:
    from tiercel.runner.execution import Execution

_MOST_CHANGED = 200
_MEND = 'If a layer writes such files, name them in its "outputs" or in .gitignore.'


class Options(Struct, frozen=True):
    cache: bool = True
    jobs: int | None = None
    arguments: dict[str, list[str]] = {}
    """For the layers that run only in part."""
    shard: Shard | None = None


class LayerRun:
    """`examine` comes first. Then `cached` gives its result, or else `begin` and `conclude` do."""

    def __init__(self, plan: Plan, tree: Tree, name: str, options: Options, run: Path) -> None:
        self._plan = plan
        self._tree = tree
        self._name = name
        self._options = options
        self._run = run
        self._layer = plan.layers[name]
        self._shard = options.shard if self._layer.pytest is not None else None
        self._receipts = Receipts(plan.config.root, name)
        self._terms: Terms | None = None
        self.key = ""
        self.execution: Execution | None = None

    @property
    def share(self) -> Share | None:
        return self.execution.share if self.execution else None

    @property
    def _why_partial(self) -> str:
        if self._name in self._options.arguments:
            return "it ran with arguments"
        return f'it is only shard {self._shard}; "tiercel merge" gives one' if self._shard else ""

    def examine(self, keys: Mapping[str, str], tools: ToolVersions) -> None:
        """Note all that its verdict will rest on. `keys` are those of its prerequisites."""
        self._before = fingerprint.take(self._plan, self._tree, self._name, keys)
        self.key = self._before.basis.key
        if self._before.problem:
            raise Unproven(self._before.problem)
        self._tools = tools.of(self._name)

    def cached(self) -> LayerResult | None:
        if not self._options.cache or self._layer.inputs is None or self._why_partial:
            return None
        receipt = self._receipts.find(self.key, self._plan.wanted_gates)
        if (
            receipt is None
            or receipt.result.verdict is not Verdict.PASSED
            or receipt.terms.live
            or receipt.terms.tools != self._tools
            or changed_products(self._plan, self._tree, receipt)
        ):
            return None
        self._terms = receipt.terms
        return as_cached(receipt)

    def begin(self, echo: Callable[[bytes], None]) -> "Execution":
        """Its command, ready to run."""
        from tiercel.runner.execution import Execution

        arguments = [*self._options.arguments.get(self._name, ())]
        arguments += [f"--tiercel-shard={self._shard}"] if self._shard else []
        now, last = hashes_of(self._before.files), self._receipts.latest()
        self._changed = sorted({path for path, _ in now.items() ^ last[1].items()}) if last else []
        self._withdrawn = [] if self._why_partial else self._receipts.withdraw(self.key)
        evidence = Evidence.at(self._run).child(self._name)
        self.execution = Execution(self._plan, self._name, arguments, evidence, echo)
        return self.execution

    def conclude(self, result: LayerResult) -> LayerResult:
        """Hold the finished command against the tree as it is now, and write the receipt that it earned."""
        assert self.execution
        result, holds = self._check_tree(result)
        result = result.masked()
        if self.execution.healed:
            result = result.noted(HEALED)
        if holds and not self.execution.cancelled:
            self._terms = Terms(
                self._before.basis,
                self._tools,
                self._plan.gates.open,
                self.execution.live,
                hashes_of(self._tree.outputs(self._layer.outputs)),
                artifact_hashes(self._plan, self._tree, self.execution.artifacts),
                self.execution.healed,
            )
        if self._why_partial:
            if result.verdict is Verdict.FAILED:
                self._receipts.withdraw(self.key)
            return result.noted(f"no receipt, since {self._why_partial}")
        if self._terms:
            self._receipts.write(Receipt(self._run.name, self._terms, result), self._before, self._withdrawn)
        return result

    def _check_tree(self, result: LayerResult) -> tuple[LayerResult, bool]:
        """The result that stands, and whether it may have a receipt."""
        files, built, _ = fingerprint.files_of(self._plan, self._tree, self._name)
        before, after = self._before.files, files | built
        changes = describe_changes(before, after) if after != before else ""
        if changes and self._layer.inputs is None and before.items() <= after.items():
            return result.noted(f"no receipt, since {changes} during the run. {_MEND}"), False
        if changes:
            return _doubted(result, f"inputs changed during the run: {changes}\n{_MEND}"), False
        for pattern in () if self._why_partial else self._layer.outputs:
            if not pattern.startswith("!") and not self._tree.outputs([pattern]):
                return _doubted(result, f'its output "{pattern}" is missing'), True
        return result, True

    def facts(self) -> dict[str, object]:
        """Its further JSON fields: its place in the run, and what the history and `merge` need."""
        gates = self._plan.gates.open
        facts: dict[str, object] = {
            "needs": self._layer.needs,
            "gates": {gate: gate in gates for gate in self._layer.requires},
            "partial": bool(self._why_partial),
        }
        if self.execution:
            facts["changed"] = [mask(path) for path in self._changed[:_MOST_CHANGED]]
            circumstances = repr((self.key, sorted(self._tools.items()), sorted(gates)))
            facts["inputs"] = digest(circumstances.encode()) if self._terms else None
        if shard := self._options.shard:
            facts["shard"] = to_builtins(ShardRecord(shard, self._terms, self.share), order="deterministic")
        return facts


def _doubted(result: LayerResult, reason: str) -> LayerResult:
    if result.verdict in (Verdict.PASSED, Verdict.SKIPPED):
        return structs.replace(result, verdict=Verdict.UNPROVEN, reason=reason)
    return result
