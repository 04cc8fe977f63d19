"""Follows the files that git ignores. No listing has them, but a service without `inputs` may read any."""

import re
import time
from collections.abc import Collection
from stat import S_ISREG

from tiercel.project.hashes import stat_or_none
from tiercel.project.listing import LITTER, WRITTEN_BY_RUNNING
from tiercel.project.tree import Tree
from tiercel.runner.watch.states import State
from tiercel.services.warm import UNLISTED


class IgnoredFiles:
    """Any change may be a person's, except one during a round to what is plainly a layer's own."""

    def __init__(self) -> None:
        self.versions: State = {}
        """The latest change to each that a person may have made."""
        self.by_tests: set[str] = set()
        """What pytest was seen to write in the last round."""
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
            is_own = path in self.by_tests or re.search(WRITTEN_BY_RUNNING, path)
            if not is_own or (found and found.st_ctime_ns > self._rested):
                self.versions[path] = f"{UNLISTED}{time.time_ns()}"
        self.by_tests.clear()
