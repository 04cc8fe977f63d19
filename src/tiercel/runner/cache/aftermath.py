"""Compares a layer's inputs before and after its run, to say what its verdict holds for, if anything."""

import os
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import chain

from msgspec import structs

from tiercel.core import globs
from tiercel.inputs import indirect
from tiercel.inputs.ecosystems import PYTHON
from tiercel.project.hashes import describe_changes, differing, stat_or_none
from tiercel.runner.cache import reads
from tiercel.runner.cache.byproducts import Byproducts
from tiercel.runner.cache.checkouts import Checkout
from tiercel.runner.cache.fingerprint import Fingerprint, Fingerprints
from tiercel.runner.cache.probe_notes import ProbeNotes
from tiercel.runner.cache.reads import Reads


class Aftermath:
    """`notes` are the pytest probe's, and `started` is when the layer began, as a file's change time."""

    def __init__(
        self, prints: Fingerprints, name: str, before: Fingerprint, notes: Sequence[bytes], started: int
    ) -> None:
        self._prints = prints
        self._tree = prints.tree
        self._name = name
        self._layer = prints.plan.layers[name]
        self._before = before
        self._started = started
        self.notes = ProbeNotes(prints.plan.config, notes, started)
        self.after = prints.take(name)
        self.byproducts = Byproducts(prints.plan.config.root, name)
        self.doubt = ""
        """Why the run proves nothing."""
        self.why_no_receipt = ""
        """Why its verdict cannot be reused."""
        self.changed: list[str] = []
        """The inputs that were written to while it ran."""
        self.reads = self._find_reads()
        self._compare()

    def _find_reads(self) -> Reads:
        layer, implicit, notes = self._layer, self._before.implicit, self.notes
        services = tuple(implicit.mentions.services)
        found = notes.reads() | Reads(variables=implicit.variables_in_scripts(), services=services)
        if PYTHON in implicit.recognised or not notes.is_empty:
            checkout = Checkout(self._prints.plan.config.root, list(implicit.mentions.folders))
            self.doubt = checkout.why_not_imported(notes.modules)
            if (notes.is_empty or layer.services) and not layer.host:
                self.doubt = self.doubt or checkout.why_not_installed(implicit)
            found |= Reads(files=tuple(map(notes.relative, checkout.originals)))
        found |= self._indirect()  # even the whole tree lacks the ignored modules
        unwatched = notes.began_late or (layer.runs_pytest() and (notes.is_empty or bool(layer.hosts)))
        known = self.after.files
        files = tuple(path for path in found.files if path not in known)
        return structs.replace(found, files=files, everything=unwatched and layer.inputs is not None)

    def _indirect(self) -> Reads:
        tree, config, mentions = self._tree, self._prints.plan.config, self.after.implicit.mentions
        of_services = (indirect.command_of(config.services[name]) for name in mentions.services)
        commands = [*self.notes.commands, *of_services]
        given = {path for cwd, words in commands for path in indirect.given_to(tree, cwd, words)}
        given.update(indirect.started_by(tree, mentions))
        scripts = mentions.scripts.difference(map(self.notes.relative, self.notes.modules))
        # A process may as well have written what it was given.
        untouched = (path for path, state in tree.snapshot(given).items() if state[1][0] <= self._started)
        packages = indirect.workspace_packages(config.root, mentions.folders)
        return Reads(
            files=tuple(indirect.with_imports(tree, [*scripts, *untouched])),
            patterns=tuple((f"{folder}/**",) for folder in packages),
        )

    def _compare(self) -> None:
        before: dict[str, object] = {**self._before.files, **self._before.basis.toolchain}
        after: dict[str, object] = {**self.after.files, **self.after.basis.toolchain}
        changed = [path for path in differing(before, after) if self._counts(path)] if before != after else []
        for path in self._touched_reads():
            changed.append(path)
            before[path], after[path] = "then", "now"
        self.changed = changed
        if not changed:
            self.byproducts.learn((), ())
            return
        added = {path for path in changed if path not in before}
        sources = [path for path in changed if self._is_source(path, is_new=path in added)]
        others = sorted(set(changed) - set(sources))
        unknown = self.byproducts.learn(added.intersection(others), others)
        what = describe_changes(before, after, sources or unknown)
        if sources and (self._layer.inputs is not None or not added.issuperset(sources)):
            self.doubt = self.doubt or f"inputs changed during the run: {what}\n{self._advice(sources[0])}"
        elif what:
            self.why_no_receipt = f"{what} during the run. {self._advice((sources or unknown)[0])}"

    def _counts(self, path: str) -> bool:
        """Package managers write a lock file or a manifest again, unchanged."""
        old, new = self._before.files.get(path), self.after.files.get(path)
        return not (old and new and old[0] == new[0] and path in self._settings)

    @cached_property
    def _settings(self) -> set[str]:
        return set(self.after.implicit.settings())

    def _touched_reads(self) -> list[str]:
        """Nobody knew to look at these before the run, so their change times must tell."""
        prints, name = self._prints, self._name
        # Installers share a file among environments by hard links, and each new link moves its change time.
        times = {
            path: changed if reads.is_in_the_project(path) else modified
            for path, (_, (changed, modified, *_)) in reads.files_of(self.reads, prints, name).items()
        }
        for path in (path for folder in self.reads.listed for path in reads.entries_of(folder, prints, name)):
            full = self._tree.absolute(path)
            if path not in self.notes.written and not os.path.isdir(full) and (found := stat_or_none(full)):
                times[path] = found.st_ctime_ns
        seen = self._before.files.keys() | self.after.files.keys()
        return sorted(path for path, changed in times.items() if changed > self._started and path not in seen)

    def _is_source(self, path: str, *, is_new: bool) -> bool:
        """Whether it is something that no layer should write while this one runs."""
        if path in self._before.basis.toolchain or path in self.after.basis.toolchain:
            return False
        if path in self._before.built or path in self.after.built:
            return not is_new and path not in self.byproducts.made
        if not self._tree.is_ignored(path):
            is_new_lock_file = is_new and path in self._settings and bool(re.search(r"lock|\.sum$", path))
            return not (is_new_lock_file or self._is_a_mere_argument(path))
        return path in self._ignored_by_name

    def _is_a_mere_argument(self, path: str) -> bool:
        """It counts only because a command names it, and the command may as well write it."""
        mentions = self.after.implicit.mentions
        is_argument = path in mentions.files and path not in mentions.scripts
        return is_argument and path not in self.after.named and not self._tree.tracked(path)

    @cached_property
    def _ignored_by_name(self) -> set[str]:
        """Whoever writes a pattern for ignored files alone takes them for source."""
        patterns, paths = chain(*self._prints.patterns(self.after.implicit)), self._tree.paths
        every = sorted({*self._before.files, *self.after.files})
        lone = (one for one in patterns if one[:1] != "!" and not globs.select(paths, one, any_depth=True))
        return {path for pattern in lone for path in globs.select(every, pattern, any_depth=True)}

    def _advice(self, path: str) -> str:
        if path in self._before.basis.toolchain or path in self.after.basis.toolchain:
            return 'If a layer installs it, let this one name that layer in "needs".'
        if path in self._before.built:
            return (
                'If this layer writes such files, exclude them from its prerequisite\'s "outputs" with "!".'
            )
        if self._tree.is_ignored(path) or self._tree.tracked(path):
            return 'If a layer writes such files, name them in its "outputs".'
        return 'If a layer writes such files, name them in its "outputs" or in .gitignore.'
