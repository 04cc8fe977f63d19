"""Everything that a layer's verdict rests on, and the key that sums it up."""

import os
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path

import msgspec

from tiercel import __version__
from tiercel.config.tables import Command, Layer
from tiercel.core import globs
from tiercel.core.errors import Unproven
from tiercel.core.secrets import mask_name
from tiercel.inputs.implicit import Implicit
from tiercel.process.environment import inherited, project_values
from tiercel.project.hashes import Snapshot, digest, digest_of
from tiercel.project.tree import Tree
from tiercel.runner.cache.order import Order
from tiercel.runner.plan import Plan
from tiercel.shell.commands import to_argv
from tiercel.shell.placeholders import fill, names_in


class Basis(msgspec.Struct, frozen=True):
    """Hashes only: a variable's value may be a secret."""

    config: str
    files: str
    built: str
    """Its prerequisites' outputs."""
    variables: dict[str, str]
    needs: dict[str, str]
    toolchain: dict[str, str] = {}
    """The programs and packages of this machine, and what its `tools` print."""

    @property
    def key(self) -> str:
        """The cache key."""
        return digest(msgspec.json.encode(self, order="deterministic"))

    def condensed(self) -> "Basis":
        """For a report: one hash of all variables, so that a weak password cannot be guessed from its own."""
        variables, toolchain = (
            {"all": digest_of(sorted(one.items()))} for one in (self.variables, self.toolchain)
        )
        return msgspec.structs.replace(self, variables=variables, toolchain=toolchain)


class Fingerprint(msgspec.Struct, frozen=True):
    """A layer's inputs at one moment."""

    basis: Basis
    files: Snapshot
    """All its inputs: those of the next three fields."""
    named: Snapshot
    """What its patterns match, or else the tree."""
    built: Snapshot
    implicit: Implicit
    problem: str = ""
    """Why no verdict could rest on it."""


def manifest(files: Snapshot) -> bytes:
    """Each path with its hash, as stored beside a receipt."""
    return os.fsencode("".join([f"{path}\0{files[path][0]}\0" for path in sorted(files)]))


def read_manifest(data: bytes) -> dict[str, str]:
    """The hashes in a `manifest`, by path."""
    fields = os.fsdecode(data).split("\0")
    return dict(zip(fields[::2], fields[1::2], strict=False))


class Fingerprints:
    """Takes those of a plan's layers, each after those of its prerequisites."""

    def __init__(self, plan: Plan, tree: Tree) -> None:
        self.plan = plan
        self.tree = tree
        self.order = Order(plan.config, tree)
        self.keys: dict[str, str] = {}
        self._ask = cache(partial(_ask_for_version, plan.config.root))  # each tool is asked once in a run
        # A layer's tests may start any service or read any table, so all count but the other layers'.
        apart = ("layer", "profile", "runs")
        tables = {title: table for title, table in plan.config.tables() if title.split(".")[0] not in apart}
        self._tables = msgspec.json.encode([__version__, tables], order="deterministic")

    def take(self, name: str) -> Fingerprint:
        """The layer's inputs as they are now. Its key is remembered for the layers that need it."""
        needs = tuple((need, self.keys[need]) for need in self.plan.layers[name].needs)
        taken = self.tree.once(self._take, name, needs)
        self.keys[name] = taken.basis.key
        return taken

    def _take(self, name: str, needs: Iterable[tuple[str, str]]) -> Fingerprint:
        layer = self.plan.layers[name]
        implicit = Implicit(self.plan.config, self.tree, layer)
        named, unmatched = self._named_files(implicit)
        files = named | self.tree.snapshot([*implicit.mentions.files, *implicit.settings()])
        built: Snapshot = {}
        for need in self.plan.with_needs(layer.needs) if self.order.builders_before(name) else ():
            built |= self.tree.outputs(outputs) if (outputs := self.plan.layers[need].outputs) else {}
        for path in self.not_its_inputs(name, [*files, *built]):
            files.pop(path, None)
            built.pop(path, None)
        versions, no_version = self._tool_versions(layer)
        basis = Basis(
            config=digest(self._tables + msgspec.json.encode(layer, order="deterministic")),
            files=digest(manifest(files)),
            built=digest(manifest(built)),
            variables={name: digest_of(value) for name, value in self._variables(layer, implicit).items()},
            needs=dict(needs),
            toolchain=implicit.toolchain() | versions,
        )
        problem = _unmatched_problem(layer, unmatched[0]) if unmatched else no_version
        return Fingerprint(basis, files | built, named, built, implicit, problem)

    def not_its_inputs(self, name: str, paths: Iterable[str]) -> set[str]:
        """Its own outputs, which its receipt holds apart, and the untracked outputs of later layers."""
        own, later = self.plan.layers[name].outputs, self.order.later_outputs(name)
        ordered = sorted(paths) if own or later else []
        theirs = self.tree.untracked(path for outputs in later for path in globs.select_all(ordered, outputs))
        earlier = (self.plan.config.layers[one].outputs for one in self.order.builders_before(name) if theirs)
        for outputs in earlier:
            theirs.difference_update(globs.select_all(sorted(theirs), outputs))
        return theirs.union(globs.select_all(ordered, own))

    def sources(self, taken: Fingerprint) -> str:
        """A hash that two checkouts of one tree agree on: of the config, and of the project's own files."""
        own = set(self.tree.paths) - taken.built.keys()
        files = {path: state for path, state in taken.files.items() if path in own}
        return digest(taken.basis.config.encode() + manifest(files))

    def patterns(self, implicit: Implicit) -> list[tuple[str, ...]]:
        """A layer's `inputs`, and those of each of its services."""
        services = self.plan.config.services
        return [implicit.layer.inputs or (), *(services[name].inputs for name in implicit.mentions.services)]

    def _named_files(self, implicit: Implicit) -> tuple[Snapshot, list[str]]:
        layer, services = implicit.layer, self.plan.config.services
        files = self.tree.everything() if layer.inputs is None else {}
        unmatched = []
        for found, lacking in map(self.tree.matching, self.patterns(implicit)):
            files |= found
            unmatched += [] if layer.inputs is None else lacking
        of_services = (one for name in implicit.mentions.services for one in services[name].upload)
        return files | self.tree.to_upload([*layer.upload, *of_services])[0], unmatched

    def _variables(self, layer: Layer, implicit: Implicit) -> dict[str, str | None]:
        config = self.plan.config
        values = {name: os.environ.get(name) for name in layer.variables} | implicit.variables()
        found = {f"${name}": value for name, value in values.items()}
        found |= {f"the quarantine of {entry.test}": "on" for entry in config.quarantine if not entry.ended}
        tables = [layer, *map(config.services.__getitem__, implicit.mentions.services)]
        used = sorted({f"{{{name}}}" for name in names_in(tables) if name.startswith("git.")})
        try:
            return found | {text: fill(text, project_values(config.root)) for text in used}
        except Unproven:
            return found  # running the layer will say why

    def _tool_versions(self, layer: Layer) -> tuple[dict[str, str], str]:
        """The hash of what each of a layer's tools prints, or else why one printed no version."""
        versions = {}
        for tool in layer.tools:
            shown = mask_name(tool if isinstance(tool, str) else " ".join(tool))
            try:
                versions[f'the output of "{shown}"'] = self._ask(tool, layer.cwd or ".")
            except Unproven as error:
                return {}, f'its tool "{shown}" gave no version: {error}'
        return versions, ""


def _ask_for_version(root: Path, command: Command, cwd: str) -> str:
    from tiercel.process.supervised import capture

    argv = to_argv(command, project_values(root), strict=True)
    ended, output = capture(argv, cwd=root / cwd, env=inherited())
    if ended.code:
        raise Unproven(f"{ended}\n{output}")
    return digest_of(output)


def _unmatched_problem(layer: Layer, pattern: str) -> str:
    where = f'Patterns start at tiercel.toml, not at cwd "{layer.cwd}".' if layer.cwd else "Fix or remove it."
    where = 'Write "/" between folders, on Windows too.' if "\\" in pattern else where
    return f'the input "{pattern}" matches no file\nThe cache would never see a change there. {where}'
