"""One layer's part in a run: a cache hit, or a command and the receipt that it earns."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct, structs

from tiercel.core.errors import Unproven
from tiercel.core.fields import GATES, NEEDS
from tiercel.core.secrets import mask_name
from tiercel.core.verdicts import LayerResult, Verdict
from tiercel.project.evidence import Evidence
from tiercel.project.hashes import differing, digest_of, hashes_of, time_on_disk
from tiercel.project.shards import Shard, Share
from tiercel.runner.cache import reads
from tiercel.runner.cache.fingerprint import Fingerprints
from tiercel.runner.cache.reads import Reads
from tiercel.runner.cache.receipts import SHARD, Receipt, Receipts, ShardRecord, Terms
from tiercel.runner.cache.verify import about_heals, artifact_hashes, as_cached, why_outdated
from tiercel.runner.fields import CHANGED, INPUTS, PARTIAL
from tiercel.runner.history.roster import with_lost_tests

if TYPE_CHECKING:
    from tiercel.runner.cache.aftermath import Aftermath
    from tiercel.runner.execution.command import Execution
    from tiercel.runner.execution.spares import Spares

_MOST_CHANGED = 200


class Options(Struct, frozen=True):
    """What the command line asks of a run."""

    cache: bool = True
    jobs: int | None = None
    arguments: dict[str, list[str]] = {}
    """For the layers that run only in part."""
    shard: Shard | None = None
    spares: "Spares | None" = None
    """Under `--watch`, the pytest processes that have been started ahead."""


class LayerRun:
    """`examine` comes first. Then `cached` gives its result, or else `begin` and `conclude` do."""

    goes_first = False

    def __init__(self, prints: Fingerprints, name: str, options: Options, run: Path) -> None:
        self._prints = prints
        self._plan = prints.plan
        self._tree = prints.tree
        self._name = name
        self._options = options
        self._run = run
        self._layer = self._plan.layers[name]
        self._shard = options.shard if self._layer.pytest is not None else None
        self._receipts = Receipts(self._plan.config.root, name)
        self._terms: Terms | None = None
        self._sources: set[str] = set()
        self._changed: list[str] = []
        self._circumstances: str | None = None
        self._aftermath: Aftermath | None = None
        self.execution: Execution | None = None

    @property
    def share(self) -> Share | None:
        """This shard's tests, if the layer was split."""
        return self.execution.share if self.execution else None

    @property
    def _why_partial(self) -> str:
        if self._name in self._options.arguments:
            return "it ran with arguments"
        return f'it is only shard {self._shard}; "tiercel merge" gives one' if self._shard else ""

    @property
    def _why_not_repeatable(self) -> str:
        is_debugged = self.execution and self.execution.debugged
        return "a debugger or a pause was used" if is_debugged else ""

    def _arguments(self) -> list[str]:
        shard = [f"--tiercel-shard={self._shard}"] if self._shard else []
        return [*self._options.arguments.get(self._name, ()), *shard]

    def examine(self) -> None:
        """Note all that its verdict will rest on."""
        self._before = self._prints.take(self._name)
        self._check_fingerprint()

    def _check_fingerprint(self) -> None:
        if self._before.problem:
            raise Unproven(self._before.problem)
        if self._options.shard:
            self._sources.add(self._prints.sources(self._before))

    def cached(self) -> LayerResult | None:
        """The result of a cache hit, or None."""
        if not self._options.cache or self._layer.inputs is None or self._why_partial:
            return None
        receipt = self._receipts.find(self._before.basis.key, self._plan.wanted_gates)
        if (
            receipt is None
            or receipt.result.verdict is not Verdict.PASSED
            or receipt.terms.live
            or receipt.terms.healed
            or why_outdated(self._prints, receipt)
        ):
            return None
        self._terms = receipt.terms
        return as_cached(self._plan, receipt)

    def begin(
        self, echo: Callable[[bytes], Any], aside: Callable[[], AbstractContextManager[object]], **more: Any
    ) -> "Execution":
        """Its command, ready to run. The arguments are `Execution`'s."""
        from tiercel.runner.execution.command import Execution

        if last := self._receipts.latest():
            terms = last[0].terms
            now = hashes_of(self._before.files) | reads.state_of(terms.reads, self._prints, self._name)
            self._changed = list(filter(reads.is_in_the_project, differing(last[1] | terms.read_hashes, now)))
        self._remove_stale_bytecode(*self._previous(last[0] if last else None))
        self._withdrawn = [] if self._why_partial else self._receipts.withdraw(self._before.basis.key)
        evidence = Evidence.at(self._run).child(self._name)
        self._started = time_on_disk(self._run)
        self.execution = Execution(
            self._plan,
            self._name,
            self._arguments(),
            evidence,
            echo,
            spares=self._options.spares,
            aside=aside,
            **more,
        )
        return self.execution

    def _previous(self, last: Receipt | None) -> tuple[Reads, float]:
        """What its last run read, and when that began."""
        return (last.terms.reads, last.result.started * 1e9) if last else (Reads(), 0)

    def _remove_stale_bytecode(self, read: Reads, since: float) -> None:
        from tiercel.runner.cache import bytecode

        files = self._before.files | self._tree.snapshot(filter(reads.is_in_the_project, read.files))
        sources = {path: state for path, state in files.items() if path not in self._before.built}
        bytecode.remove_stale(self._tree, sources, since)
        services = {*read.services, *self._before.implicit.mentions.services}
        bytecode.remove_stale_in_packages(self._plan.config, self._tree, services, since)

    def conclude(self, result: LayerResult) -> LayerResult:
        """Compare the tree with what the command ran on, and write the receipt that it earned."""
        from tiercel.runner.cache.aftermath import Aftermath

        assert self.execution
        aftermath = Aftermath(self._prints, self._name, self._before, self.execution.reads, self._started)
        self._aftermath, after = aftermath, aftermath.after
        if aftermath.doubt:
            result = _doubted(result, aftermath.doubt)
        elif why := aftermath.why_no_receipt or self._why_not_repeatable:
            result = result if self._why_partial else result.noted(f"no receipt, since {why}")
        elif not self.execution.cancelled:
            self._note_terms(self.execution, aftermath)
        wanted = () if self._why_partial else self._layer.outputs
        if missing := next((one for one in wanted if one[:1] != "!" and not self._tree.outputs([one])), ""):
            result = _doubted(result, f'its output "{missing}" is missing')
        if self.execution.has_patch or (self.execution.healed and result.verdict is Verdict.PASSED):
            result = result.noted(about_heals(has_patch=self.execution.has_patch))
        result = result.masked()
        if self._options.shard:
            self._sources.add(self._prints.sources(after))
        if result.verdict is Verdict.FAILED:
            self._receipts.cancel_passes(self._before.basis)
        if self._why_partial:
            return result.noted(f"no receipt, since {self._why_partial}")
        result = with_lost_tests(self._plan.config.root, result)
        if self._terms:
            earlier = [one for one in self._withdrawn if one.terms.basis == after.basis]
            self._receipts.write(Receipt(self._run.name, self._terms, result), after, earlier)
        return result

    def _note_terms(self, execution: "Execution", aftermath: "Aftermath") -> None:
        basis, gates = aftermath.after.basis, self._plan.gates.open
        read = reads.state_of(aftermath.reads, self._prints, self._name)
        self._terms = Terms(
            basis,
            gates,
            execution.live,
            hashes_of(self._tree.outputs(self._layer.outputs)),
            artifact_hashes(self._plan, self._tree, execution.artifacts),
            execution.healed,
            aftermath.reads,
            read,
            execution.has_patch,
        )
        written = aftermath.byproducts.made | aftermath.byproducts.touched
        hashes = (hashes_of(aftermath.after.files) | read).items()
        files = sorted(item for item in hashes if reads.is_in_the_project(item[0]) and item[0] not in written)
        self._circumstances = digest_of(
            [structs.replace(basis, files="", built="").key, files, sorted(gates)]
        )

    def facts(self) -> dict[str, object]:
        """Its further JSON fields: its place in the run, and what the history and `merge` need."""
        gates = self._plan.gates.open
        facts = NEEDS.entry(list(self._layer.needs)) | PARTIAL.entry(bool(self._why_partial))
        facts |= GATES.entry({gate: gate in gates for gate in self._layer.requires})
        if self.execution:
            facts |= CHANGED.entry([mask_name(path) for path in self._changed[:_MOST_CHANGED]])
            facts[INPUTS.name] = self._circumstances
        if shard := self._options.shard:
            terms = self._terms and self._terms.portable(self._tree)
            record = ShardRecord(shard, terms, self.share, tuple(sorted(self._sources)))
            facts |= SHARD.entry(record)
        return facts

    def reported(self, result: LayerResult) -> LayerResult:
        """What the report shows for its result, once that is in the history."""
        return result


def _doubted(result: LayerResult, reason: str) -> LayerResult:
    if result.verdict in (Verdict.PASSED, Verdict.SKIPPED):
        return structs.replace(result, verdict=Verdict.UNPROVEN, reason=reason)
    return result
