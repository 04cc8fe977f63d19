"""Says from the receipts alone whether this exact tree has passed. It runs nothing and writes nothing."""

from msgspec import structs

from tiercel.core.verdicts import LayerResult, Report, Verdict
from tiercel.runner import fingerprint
from tiercel.runner.fingerprint import Fingerprint, describe_changes
from tiercel.runner.plan import Plan
from tiercel.runner.receipts import Receipt, Receipts
from tiercel.runner.tree import Tree, hashes_of


def verify(plan: Plan, tree: Tree) -> Report:
    keys: dict[str, str] = {}
    results: dict[str, LayerResult] = {}
    for name in plan.layers:
        taken = fingerprint.take(plan, tree, name, keys)
        keys[name] = taken.basis.key
        results[name] = _verify_layer(plan, tree, name, taken, results)
    return plan.report(results)


def changed_outputs(plan: Plan, tree: Tree, receipt: Receipt) -> str:
    return describe_changes(
        receipt.outputs, hashes_of(tree.outputs(plan.layers[receipt.result.name].outputs))
    )


def as_cached(receipt: Receipt) -> LayerResult:
    return structs.replace(receipt.result, cached=True, seconds=0.0, started=0.0, leaks=(), notes=())


def _verify_layer(
    plan: Plan, tree: Tree, name: str, taken: Fingerprint, results: dict[str, LayerResult]
) -> LayerResult:
    layer = plan.layers[name]
    receipts = Receipts(plan.config.root, name)
    receipt = None if taken.problem else receipts.find(taken.basis.key, plan.wanted_gates)
    if receipt:
        if receipt.result.verdict is Verdict.PASSED and (changes := changed_outputs(plan, tree, receipt)):
            return plan.result(name, Verdict.UNPROVEN, f"owed: its output {changes}")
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
        return f'it passed with gate "{min(plan.wanted_gates - same_inputs[0].gates)}" closed'
    latest = receipts.latest()
    if latest is None:
        closed = plan.gates.why_closed(plan.layers[name].requires)
        return f"it has no receipt{closed and f'; {closed}'}"
    (receipt, files), now = latest, taken.basis
    return (
        describe_changes(files, hashes_of(taken.files))
        or ("tiercel.toml or Tiercel's version changed" if receipt.basis.config != now.config else "")
        or describe_changes(receipt.basis.variables, now.variables)
        or f"its prerequisite {describe_changes(receipt.basis.needs, now.needs)}"
    )
