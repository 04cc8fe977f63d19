"""Says from the receipts whether this exact tree has passed. It runs no layer, and writes nothing."""

from collections.abc import Collection

from msgspec import structs

from tiercel.core.verdicts import LayerResult, Report, Verdict
from tiercel.project.hashes import describe_changes, differing, hashes_of
from tiercel.project.listing import files_on_disk
from tiercel.project.tree import Tree
from tiercel.runner.cache import reads
from tiercel.runner.cache.fingerprint import Fingerprint, Fingerprints
from tiercel.runner.cache.receipts import Receipt, Receipts
from tiercel.runner.history.roster import with_lost_tests
from tiercel.runner.plan import Plan


def about_heals(*, has_patch: bool) -> str:
    """What to do about a layer in which a selector healed."""
    if has_patch:
        return 'a selector healed; "tiercel heal" shows the patch to the tests'
    return "a selector healed in a test that did not pass; the report shows it, for you to correct by hand"


def verify(plan: Plan, tree: Tree) -> Report:
    """The report of `tiercel verify`."""
    prints = Fingerprints(plan, tree)
    results: dict[str, LayerResult] = {}
    for name in plan.layers:
        results[name] = _verify_layer(prints, name, results)
    return plan.report(results)


def artifact_hashes(plan: Plan, tree: Tree, names: Collection[str]) -> dict[str, dict[str, str]]:
    """The hashes of each named artifact's files."""
    paths = {name: table.path for name, table in plan.config.artifacts.items() if name in names}
    files = {name: files_on_disk(plan.config.root, path, caches=True) for name, path in paths.items()}
    return {name: hashes_of(tree.snapshot(found)) for name, found in files.items()}


def why_outdated(prints: Fingerprints, receipt: Receipt) -> str:
    """How what a receipt holds beside its key differs now: what pytest read, the outputs, the artifacts."""
    name, terms = receipt.result.name, receipt.terms
    if (read := reads.state_of(terms.reads, prints, name)) != terms.read_hashes:
        return describe_changes(terms.read_hashes, read)
    if receipt.result.verdict is not Verdict.PASSED:
        return ""
    outputs = hashes_of(prints.tree.outputs(prints.plan.layers[name].outputs))
    if outputs != terms.outputs:
        from tiercel.runner.cache.byproducts import Byproducts

        # As ctest does, a later layer may leave its log in the build folder.
        config = prints.plan.config
        later = (other for other in config.layers if prints.order.is_before(name, other))
        theirs = {path for other in later for path in Byproducts(config.root, other).made}
        if changed := [path for path in differing(terms.outputs, outputs) if path not in theirs]:
            return f"its output {describe_changes(terms.outputs, outputs, changed)}"
    for artifact, now in artifact_hashes(prints.plan, prints.tree, terms.artifacts).items():
        if changes := describe_changes(terms.artifacts[artifact], now):
            return f"the artifact {changes}"
    return edited_package(prints, terms.reads, receipt.result)


def edited_package(prints: Fingerprints, read: reads.Reads, result: LayerResult) -> str:
    """Says which package of a layer's services has been edited since it ran, if any."""
    if not read.services:
        return ""
    from tiercel.inputs import packages

    ended = (result.started + result.seconds) * 1e9
    edited = packages.edited_since(prints.plan.config, prints.tree, read.services, ended)
    return next((f"{name} changed" for name in edited), "")


def as_cached(plan: Plan, receipt: Receipt) -> LayerResult:
    """A receipt's result, as a later run reports it."""
    result = structs.replace(receipt.result, cached=True, seconds=0.0, started=0.0, leaks=(), notes=())
    return with_lost_tests(plan.config.root, result)


def _verify_layer(prints: Fingerprints, name: str, results: dict[str, LayerResult]) -> LayerResult:
    plan, taken = prints.plan, prints.take(name)
    layer = plan.layers[name]
    receipts = Receipts(plan.config.root, name)
    receipt = None if taken.problem else receipts.find(taken.basis.key, plan.wanted_gates)
    if receipt:
        is_healed = receipt.result.verdict is Verdict.PASSED and receipt.terms.healed
        healed = about_heals(has_patch=receipt.terms.has_patch) if is_healed else ""
        if reason := why_outdated(prints, receipt) or healed:
            return plan.result(name, Verdict.UNPROVEN, f"needs a rerun: {reason}")
        return as_cached(plan, receipt)
    is_needed_anyway = plan.gates.is_required(layer.requires) or not plan.gates.why_closed(layer.requires)
    stopped = any(results[need].verdict in (Verdict.FAILED, Verdict.SKIPPED) for need in layer.needs)
    if (stopped or not is_needed_anyway) and (held := plan.held_back(name, results)):
        return held
    return plan.result(
        name, Verdict.UNPROVEN, taken.problem or _why_no_receipt(prints, receipts, name, taken)
    )


def _why_no_receipt(prints: Fingerprints, receipts: Receipts, name: str, taken: Fingerprint) -> str:
    plan = prints.plan
    if same_inputs := receipts.read(taken.basis.key):
        gate = min(plan.wanted_gates - same_inputs[0].terms.gates)
        return f'needs a rerun: it passed with gate "{gate}" closed'
    latest = receipts.latest()
    if latest is None:
        closed = plan.gates.why_closed(plan.layers[name].requires)
        return f"needs a run: it has no receipt{closed and f'; {closed}'}"
    terms = latest[0].terms
    then, now = terms.basis, taken.basis
    files = hashes_of(taken.files) | reads.state_of(terms.reads, prints, name)
    # The config comes first: other `inputs` make files come and go that nobody has touched.
    return "needs a rerun: " + (
        ("tiercel.toml or Tiercel's version changed" if then.config != now.config else "")
        or describe_changes(latest[1] | terms.read_hashes, files)
        or describe_changes(then.variables, now.variables)
        or describe_changes(then.toolchain, now.toolchain)
        or (f"its prerequisite {describe_changes(then.needs, now.needs)}" if then.needs != now.needs else "")
        or "its last run earned no receipt"
    )
