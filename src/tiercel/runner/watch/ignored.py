"""Follows the files that git ignores. No listing has them, but a service without `inputs` may read any."""

import time
from collections import Counter
from collections.abc import Collection
from stat import S_ISREG

from tiercel.project.hashes import stat_or_none
from tiercel.project.listing import LITTER
from tiercel.project.tree import Tree
from tiercel.runner.watch.states import State

_ROUNDS_IF_OWN = 3
"""A file that changes in so many rounds, and never between them, is taken to be written by a layer."""


class IgnoredFiles:
    """Until a file is known to be a layer's own, a change to it is a person's, even during a round."""

    def __init__(self) -> None:
        self.versions: State = {}
        """The latest change to each that a person may have made."""
        self.by_tests: set[str] = set()
        """What pytest was seen to write in the last round."""
        self._rounds = Counter[str]()
        self._edited: set[str] = set()
        self._rested = time.time_ns()

    def rest(self) -> None:
        """A round has ended."""
        self._rested = time.time_ns()

    def note(self, tree: Tree, heard: Collection[str], created: Collection[str]) -> None:
        """Before a round: these changed since the last one began, and those of them appeared."""
        for path in heard:
            found = stat_or_none(tree.absolute(path))
            is_a_file = S_ISREG(found.st_mode) if found else path not in created or path in self.versions
            if not is_a_file or path.endswith(LITTER) or not tree.is_ignored(path):
                continue
            if found and found.st_ctime_ns > self._rested:
                self._edited.add(path)
            elif path in self.by_tests:
                continue
            self._rounds[path] += 1
            if path in self._edited or self._rounds[path] < _ROUNDS_IF_OWN:
                self.versions[path] = str(found.st_ctime_ns) if found else "deleted"
        self.by_tests.clear()
