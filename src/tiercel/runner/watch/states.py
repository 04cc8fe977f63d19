"""What a layer's result and a running service rest on, as hashes under names that a person can read."""

from collections.abc import Collection

from tiercel.project.hashes import digest_of, hashes_of
from tiercel.runner.cache import reads
from tiercel.runner.cache.fingerprint import Fingerprint, Fingerprints
from tiercel.runner.cache.reads import Reads
from tiercel.services.reuse import basis_of, implicit_files
from tiercel.services.warm import UNUSED

State = dict[str, str]
CONFIGURATION = "the configuration"


def inputs_of(prints: Fingerprints, name: str, taken: Fingerprint, read: Reads) -> State:
    """All that is in the layer's cache key but its prerequisites' keys, and what it has read."""
    basis = taken.basis
    settings = {CONFIGURATION: digest_of([basis.config, taken.problem])} | _gates(prints)
    files = hashes_of(taken.files) | reads.state_of(read, prints, name)
    return files | basis.variables | basis.toolchain | settings


def outputs_of(prints: Fingerprints, name: str) -> State:
    """What the layer has built."""
    files = prints.tree.outputs(prints.plan.layers[name].outputs)
    return {f"the output {path}": state[0] for path, state in files.items()}


def service_basis(
    prints: Fingerprints, name: str, layer: Fingerprint, tests: Collection[str], ignored: State
) -> State:
    """What `tiercel up` compares, and what only a watched layer knows."""
    config, tree = prints.plan.config, prints.tree
    table = config.services[name]
    files = layer.built if table.inputs else layer.built | layer.named  # the layer's may name ignored files
    code = implicit_files(config, name, tree)
    basis = basis_of(config, name, tree) | hashes_of(code | files) | _gates(prints)
    basis = basis if table.inputs else ignored | basis
    basis[CONFIGURATION] = digest_of(config.hosts.get(table.host or ""))
    used = {*tree.matching(table.inputs)[0], *code}
    return basis | dict.fromkeys({"tiercel.toml", *tests} - used, UNUSED)


def _gates(prints: Fingerprints) -> State:
    gates = prints.plan.gates
    return {"a gate": digest_of([sorted(gates.open), sorted(gates.variables(gates.open).items())])}
