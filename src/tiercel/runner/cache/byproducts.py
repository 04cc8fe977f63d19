"""Tells what a layer wrote among its own inputs from what somebody changed while it ran.

A test's log or a compiler's object file lies beside the source, and is ignored. Such a file is the layer's
by-product if it appeared during one of its runs, or changed during two in a row. The receipt then holds for
the state in which the layer left it.
"""

import json
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from posixpath import basename

from tiercel.core.files import safe_name, write_atomically
from tiercel.project.evidence import STORE


class Byproducts:
    """One layer's."""

    def __init__(self, root: Path, layer: str) -> None:
        self._root = root
        self._path = root / STORE / "byproducts" / safe_name(layer)
        self.made: set[str] = set()
        """Those that appeared while it ran."""
        self.touched: set[str] = set()
        """Those that changed during its last run."""
        with suppress(OSError, ValueError, TypeError):  # working state: at worst, a layer runs once more
            self.made, self.touched = map(set, json.loads(self._path.read_bytes()))

    def learn(self, added: Collection[str], changed: Collection[str]) -> list[str]:
        """Note what happened during a run, and return the changes that are not known to be the layer's."""
        known = {*self.made, *self.touched, *added}
        # People edit these, even twice in a row.
        unknown = [path for path in changed if path not in known or basename(path).startswith(".env")]
        if changed or self.touched:
            kept = {path for path in self.made if os.path.lexists(self._root / path)}
            self.made, self.touched = kept.union(added), set(changed)
            write_atomically(self._path, json.dumps([sorted(self.made), sorted(self.touched)]).encode())
        return unknown
