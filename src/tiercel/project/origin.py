"""Notes what a report is about: the command line, the time, and the state of the checkout."""

import os
import time
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from tiercel.core.secrets import MASK, mask
from tiercel.core.text import shorten
from tiercel.core.verdicts import Origin
from tiercel.process import git
from tiercel.project.listing import TOOL_CACHES

_LONGEST_COMMAND = 1000
_STATUS = ("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--untracked-files=normal")


class Start:
    """The start of a command. Git answers in the background, until `checkout` or `origin` needs it."""

    def __init__(self, root: Path, words: Sequence[str], reports: Iterable[Path | None] = ()) -> None:
        """`reports` are files that the command writes. Like its stdout, they leave the checkout clean."""
        self._words, self._time = words, time.time()
        self._reports: list[Path | int] = [1, 2, *filter(None, reports)]
        self._top = git.top_of(str(root))
        self._answer = git.ask_ahead(self._top, *_STATUS) if self._top else None
        self._checkout: tuple[str | None, bool | None] = None, None

    def checkout(self) -> tuple[str | None, bool | None]:
        """The commit, and whether the files are its own. None for what git does not say."""
        wait, self._answer = self._answer, None
        if wait and (answer := wait()) and answer.startswith(b"# branch.oid "):
            first, *entries = os.fsdecode(answer).split("\0")[:-1]
            commit = first.rpartition(" ")[2]
            self._checkout = commit if commit.isalnum() else None, not any(map(self._is_a_change, entries))
        return self._checkout

    def _is_a_change(self, entry: str) -> bool:
        if not entry.startswith("? "):
            return not entry.startswith("# ")
        path = Path(self._top or "", entry[2:])
        for report in self._reports:
            with suppress(OSError):
                if os.path.samestat(os.stat(report), path.stat()):
                    return False
        return path.name not in TOOL_CACHES

    def origin(
        self, profile: str | None = None, left_out: Sequence[str] = (), names: Container[str] = ()
    ) -> Origin:
        """Masked with the secrets that are known by now. `names` are words that cannot be one."""
        command = shorten(" ".join(_shown(self._words, names)), _LONGEST_COMMAND, "…", masker=str)
        return Origin(command, round(self._time, 3), *self.checkout(), profile, tuple(left_out))


def _shown(words: Sequence[str], names: Container[str]) -> Iterator[str]:
    """Each word is masked before it is quoted. Most need neither, which saves a cached run the imports."""
    yield words[0]
    for before, word in pairwise(words):
        if word in names or (word[:1] == "-" and word.replace("-", "").isalpha() and word.islower()):
            yield word
            continue
        from shlex import quote

        from tiercel.core.masking.variables import secrets_in

        # Any of "--token VALUE", "--token=VALUE", "TOKEN=VALUE" and "--env=TOKEN=VALUE".
        parts, masked = [before if before[:1] == "-" else "", *word.split("=")], mask(word)
        for at, name in enumerate(parts[:-1][:3]):
            for secret in secrets_in(name.strip("-").replace("-", "_"), "=".join(parts[at + 1 :])):
                masked = masked.replace(secret, MASK)
        yield masked if quote(plain := masked.replace(MASK, "x")) == plain else quote(masked)
