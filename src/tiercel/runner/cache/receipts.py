"""Receipts: the record of each layer's runs, which is also the cache.

`.tiercel/receipts/LAYER/KEY.json` holds the receipts for one set of inputs, newest first, and
`KEY.files` the hash of each input. There is more than one receipt only when passes had different gates open.
"""

from collections.abc import Set
from contextlib import suppress
from operator import attrgetter
from pathlib import Path

import msgspec

from tiercel.core.fields import Field
from tiercel.core.files import safe_name, write_atomically
from tiercel.core.formats import is_readable
from tiercel.core.verdicts import LayerResult, Verdict
from tiercel.project.evidence import STORE
from tiercel.project.shards import Shard, Share
from tiercel.project.tree import Tree
from tiercel.runner.cache.fingerprint import Basis, Fingerprint, manifest, read_manifest
from tiercel.runner.cache.reads import Reads

FORMAT = 2
KEPT_PER_LAYER = 10


class Terms(msgspec.Struct, frozen=True):
    """What a verdict holds for."""

    basis: Basis
    gates: frozenset[str]
    """Those that were open."""
    live: bool
    """It went through a gate or to something deployed, which may change by itself."""
    outputs: dict[str, str]
    artifacts: dict[str, dict[str, str]]
    """The hashes of the files of each artifact that it checked."""
    healed: bool
    """A selector healed, so the tests as they are written have not passed."""
    reads: Reads = Reads()
    read_hashes: dict[str, str] = {}
    """The state in which the run left `reads`."""
    has_patch: bool = False
    """A test that healed went on to pass, so `tiercel heal` can correct it."""

    def portable(self, tree: Tree) -> "Terms":
        """For a shard's report: of what was read, only what every checkout has."""
        own = set(tree.paths)
        hashes = {path: state for path, state in self.read_hashes.items() if path in own}
        return msgspec.structs.replace(
            self, basis=self.basis.condensed(), reads=self.reads.in_the_project(), read_hashes=hashes
        )


class Receipt(msgspec.Struct, frozen=True):
    """One run's result, and what that holds for."""

    run: str
    terms: Terms
    result: LayerResult


class ShardRecord(msgspec.Struct, frozen=True):
    """What `merge` needs to know of a layer: the field `shard` of a shard's report."""

    shard: Shard
    terms: Terms | None
    share: Share | None
    """None if the layer was not split."""
    sources: tuple[str, ...] = ()
    """Hashes of its config and of the project's files that it ran on, before the run and after it."""


SHARD = Field("shard", ShardRecord)


class _File(msgspec.Struct, frozen=True):
    format: int
    receipts: list[Receipt]


class Receipts:
    """One layer's."""

    def __init__(self, root: Path, layer: str) -> None:
        self._folder = root / STORE / "receipts" / safe_name(layer)

    def read(self, key: str) -> list[Receipt]:
        """The receipts for one key, newest first."""
        try:
            stored = msgspec.json.decode((self._folder / f"{key}.json").read_bytes(), type=_File)
        except (OSError, ValueError, msgspec.MsgspecError):
            return []  # what cannot be read proves nothing, and the layer runs again
        return stored.receipts if is_readable(stored.format, FORMAT) else []

    def find(self, key: str, gates: Set[str]) -> Receipt | None:
        """The newest one made with at least these gates open. A failure speaks for any gates."""
        for one in self.read(key):
            if gates <= one.terms.gates or one.result.verdict is not Verdict.PASSED:
                return one
        return None

    def withdraw(self, key: str) -> list[Receipt]:
        """Take them out while the layer runs again, so that a kill cannot leave the old pass standing."""
        earlier = self.read(key)
        (self._folder / f"{key}.json").unlink(missing_ok=True)
        return earlier

    def cancel_passes(self, basis: Basis) -> None:
        """After a failure on these files. Whether another variable or program was the cause is not known."""
        files = attrgetter("config", "files", "built")
        for key in self._keys_newest_first():
            for one in self.read(key)[:1]:
                if files(one.terms.basis) == files(basis) and one.result.verdict is Verdict.PASSED:
                    self.withdraw(key)

    def write(self, receipt: Receipt, fingerprint: Fingerprint, earlier: list[Receipt]) -> None:
        """Store a receipt beside the `earlier` passes that had other gates open, and drop the oldest keys."""
        kept = [
            one
            for one in earlier
            if one.result.verdict is receipt.result.verdict is Verdict.PASSED
            and not one.terms.gates <= receipt.terms.gates
        ]
        key = receipt.terms.basis.key
        write_atomically(self._folder / f"{key}.files", manifest(fingerprint.files))
        write_atomically(self._folder / f"{key}.json", msgspec.json.encode(_File(FORMAT, [receipt, *kept])))
        for old in self._keys_newest_first()[KEPT_PER_LAYER:]:
            for suffix in ("json", "files"):
                (self._folder / f"{old}.{suffix}").unlink(missing_ok=True)

    def latest(self) -> tuple[Receipt, dict[str, str]] | None:
        """The last run's receipt, with the hash of each of its inputs."""
        for key in self._keys_newest_first():
            with suppress(OSError, IndexError):
                return self.read(key)[0], read_manifest((self._folder / f"{key}.files").read_bytes())
        return None

    def _keys_newest_first(self) -> list[str]:
        times = {}
        for path in self._folder.glob("*.files"):
            with suppress(FileNotFoundError):
                times[path.stem] = path.stat().st_mtime_ns
        return sorted(times, key=times.__getitem__, reverse=True)
