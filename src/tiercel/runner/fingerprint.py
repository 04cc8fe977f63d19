"""Everything that a layer's verdict rests on, and the key that sums it up."""

import os
import re
from collections.abc import Mapping
from functools import lru_cache

import msgspec

from tiercel import __version__
from tiercel.core import globs
from tiercel.core.config.tables import Layer, Service, first_words
from tiercel.core.errors import Unproven
from tiercel.core.placeholders import fill, names_in, project_values
from tiercel.core.tree import Snapshot, Tree, digest
from tiercel.runner.plan import Plan

_SCRIPT = r"\.(?:sh|bash|py|[cm]?[jt]s|rb|pl|php|ps1|bat|cmd)$"


class Basis(msgspec.Struct, frozen=True):
    """Hashes only: a variable's value may be a secret."""

    config: str
    files: str
    built: str
    """Its prerequisites' outputs."""
    variables: dict[str, str]
    needs: dict[str, str]

    @property
    def key(self) -> str:
        return digest(msgspec.json.encode(self, order="deterministic"))


class Fingerprint(msgspec.Struct, frozen=True):
    basis: Basis
    files: Snapshot
    problem: str = ""
    """Why no verdict could rest on it."""


def manifest(files: Snapshot) -> bytes:
    return os.fsencode("".join([f"{path}\0{files[path][0]}\0" for path in sorted(files)]))


def read_manifest(data: bytes) -> dict[str, str]:
    fields = os.fsdecode(data).split("\0")
    return dict(zip(fields[::2], fields[1::2], strict=False))


def take(plan: Plan, tree: Tree, name: str, keys: Mapping[str, str]) -> Fingerprint:
    """`keys` has those of the layer's prerequisites."""
    layer = plan.layers[name]
    files, built, unmatched = files_of(plan, tree, name)
    names = [*layer.variables, *(["PYTEST_ADDOPTS"] if layer.pytest is not None else [])]
    variables = {f"${name}": os.environ.get(name) for name in names} | _git_values(plan, layer)
    variables |= {
        f"the quarantine of {entry.test}": "on" for entry in plan.config.quarantine if not entry.ended
    }
    basis = Basis(
        config=digest(
            msgspec.json.encode([__version__, layer, _supporting_tables(plan)], order="deterministic")
        ),
        files=digest(manifest(files)),
        built=digest(manifest(built)),
        variables={name: digest(ascii(value).encode()) for name, value in variables.items()},
        needs={need: keys[need] for need in layer.needs},
    )
    return Fingerprint(basis, files | built, _unmatched_problem(layer, unmatched[0]) if unmatched else "")


def files_of(plan: Plan, tree: Tree, name: str) -> tuple[Snapshot, Snapshot, list[str]]:
    """Its inputs, what its prerequisites built, and the input patterns that match nothing."""
    layer = plan.layers[name]
    if layer.inputs is None:
        files, unmatched = tree.snapshot(tree.paths), list[str]()
    else:
        services = [plan.config.services[service] for service in plan.config.services_of(layer)]
        uploads = [*layer.upload, *(one for service in services for one in service.upload)]
        files, unmatched = tree.inputs(
            [*layer.inputs, *(one for service in services for one in service.inputs)]
        )
        files |= tree.snapshot(_evident_inputs(plan, tree, layer)) | tree.inputs(uploads)[0]
        files |= tree.behind_links(files)
    built: Snapshot = {}
    for outputs in filter(None, (plan.layers[need].outputs for need in plan.with_needs(layer.needs))):
        built |= tree.outputs(outputs)
    for path in globs.select_all(sorted(files | built), layer.outputs) if layer.outputs else ():
        files.pop(path, None)
        built.pop(path, None)
    return files, built, unmatched


def _evident_inputs(plan: Plan, tree: Tree, layer: Layer) -> list[str]:
    """What `inputs` most often forgets: a pytest layer's tests, and the script that starts a command."""
    found = []
    if layer.pytest is not None:
        tests = globs.select(tree.paths, target) if (target := layer.pytest_target(plan.config.root)) else []
        found += [path for path in tests if path.endswith(".py")]
        found += globs.select(tree.paths, "**/conftest.py")
    # A layer's first argument may as well be a file that it writes.
    found += _in_cwd(layer, [word for word in first_words(layer.run) if re.search(_SCRIPT, word)])
    for service in map(plan.config.services.__getitem__, plan.config.services_of(layer)):
        found += _in_cwd(service, first_words(service.run))
    return found


def _in_cwd(table: Layer | Service, words: list[str]) -> list[str]:
    return [globs.normalise(f"{table.cwd or '.'}/{word}") for word in words if word[:1] not in "/{"]


@lru_cache(1)
def _supporting_tables(plan: Plan) -> dict[str, object]:
    # Its tests may start any service or read any table, so all count but the other layers'.
    apart = ("layer", "profile", "runs")
    return {title: table for title, table in plan.config.tables() if title.partition(".")[0] not in apart}


def _git_values(plan: Plan, layer: Layer) -> dict[str, str | None]:
    services = [plan.config.services[service] for service in plan.config.services_of(layer)]
    used = sorted({f"{{{name}}}" for name in names_in([layer, *services]) if name.startswith("git.")})
    try:
        return {text: fill(text, project_values(plan.config.root)) for text in used}
    except Unproven:
        return {}  # running the layer will say why


def _unmatched_problem(layer: Layer, pattern: str) -> str:
    where = (
        f'Patterns start at tiercel.toml, not at cwd "{layer.cwd}".' if layer.cwd else "Mend or remove it."
    )
    return f'the input "{pattern}" matches no file\nThe cache would never see a change there. {where}'
