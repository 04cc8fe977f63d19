"""Says from the receipts alone whether this exact tree has passed. It runs nothing and writes nothing."""

from collections.abc import Collection

from msgspec import structs

from tiercel.core.listing import files_on_disk
from tiercel.core.tree import Tree, describe_changes, hashes_of
from tiercel.core.verdicts import LayerResult, Report, Verdict
from tiercel.runner import fingerprint
from tiercel.runner.fingerprint import Fingerprint
from tiercel.runner.plan import Plan
from tiercel.runner.receipts import Receipt, Receipts

HEALED = 'a selector healed; "tiercel heal" shows the patch to the tests'


def verify(plan: Plan, tree: Tree) -> Report:
    keys: dict[str, str] = {}
    results: dict[str, LayerResult] = {}
    for name in plan.layers:
        taken = fingerprint.take(plan, tree, name, keys)
        keys[name] = taken.basis.key
        results[name] = _verify_layer(plan, tree, name, taken, results)
    return plan.report(results)


def artifact_hashes(plan: Plan, tree: Tree, names: Collection[str]) -> dict[str, dict[str, str]]:
    paths = {name: table.path for name, table in plan.config.artifacts.items() if name in names}
    files = {name: files_on_disk(plan.config.root, path, caches=True) for name, path in paths.items()}
    return {name: hashes_of(tree.snapshot(found)) for name, found in files.items()}


def changed_products(plan: Plan, tree: Tree, receipt: Receipt) -> str:
    """How the outputs and the artifacts differ from those in the receipt."""
    outputs = hashes_of(tree.outputs(plan.layers[receipt.result.name].outputs))
    if changes := describe_changes(receipt.terms.outputs, outputs):
        return f"its output {changes}"
    for name, now in artifact_hashes(plan, tree, receipt.terms.artifacts).items():
        if changes := describe_changes(receipt.terms.artifacts[name], now):
            return f"the artifact {changes}"
    return ""


def as_cached(receipt: Receipt) -> LayerResult:
    notes = (HEALED,) if receipt.terms.healed else ()
    return structs.replace(receipt.result, cached=True, seconds=0.0, started=0.0, leaks=(), notes=notes)


def _verify_layer(
    plan: Plan, tree: Tree, name: str, taken: Fingerprint, results: dict[str, LayerResult]
) -> LayerResult:
    layer = plan.layers[name]
    receipts = Receipts(plan.config.root, name)
    receipt = None if taken.problem else receipts.find(taken.basis.key, plan.wanted_gates)
    if receipt:
        if receipt.result.verdict is Verdict.PASSED and (changes := changed_products(plan, tree, receipt)):
            return plan.result(name, Verdict.UNPROVEN, f"owed: {changes}")
        if receipt.result.verdict is Verdict.PASSED and receipt.terms.healed:
            return plan.result(name, Verdict.UNPROVEN, f"owed: {HEALED}")
        return as_cached(receipt)
    owed_anyway = plan.gates.owed(layer.requires) or not plan.gates.why_closed(layer.requires)
    stopped = any(results[need].verdict in (Verdict.FAILED, Verdict.SKIPPED) for need in layer.needs)
    if (stopped or not owed_anyway) and (held := plan.held_back(name, results)):
        return held
    return plan.result(
        name, Verdict.UNPROVEN, taken.problem or f"owed: {_why_owed(plan, receipts, name, taken)}"
    )


def _why_owed(plan: Plan, receipts: Receipts, name: str, taken: Fingerprint) -> str:
    if same_inputs := receipts.read(taken.basis.key):
        return f'it passed with gate "{min(plan.wanted_gates - same_inputs[0].terms.gates)}" closed'
    latest = receipts.latest()
    if latest is None:
        closed = plan.gates.why_closed(plan.layers[name].requires)
        return f"it has no receipt{closed and f'; {closed}'}"
    (receipt, files), now = latest, taken.basis
    return (
        describe_changes(files, hashes_of(taken.files))
        or ("tiercel.toml or Tiercel's version changed" if receipt.terms.basis.config != now.config else "")
        or describe_changes(receipt.terms.basis.variables, now.variables)
        or f"its prerequisite {describe_changes(receipt.terms.basis.needs, now.needs)}"
    )
