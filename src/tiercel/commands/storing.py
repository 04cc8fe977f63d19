"""Which commands store their report as a run. The others only ask, serve or edit, and displace no result."""

import argparse
from collections.abc import Sequence
from contextlib import suppress

CHECKS = {
    *("run", "merge", "audit", "stress", "artifact check", "cli check", "cli watch", "llm check"),
    *("parity run", "parity record", "parity compare", "acp check", "acp smoke", "hub check"),
    *("visual diff", "visual ask", "evals agreement"),
}


class Storing:
    """Sets `options.stored` for one command line."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = words
        self._name = next((name for name in (words[0], " ".join(words[:2])) if name in CHECKS), None)

    def before_handler(self, options: argparse.Namespace) -> None:
        """`tiercel run` begins its own run, once it knows its layers."""
        if self._name != "run":
            self._open(options)

    def before_giving_up(self, options: argparse.Namespace) -> None:
        """A check that could not even begin is a run too, or an earlier pass would be the latest."""
        from tiercel.report import json_report

        own = self._words[: self._words.index("--")] if "--" in self._words else self._words
        if not (options.stored or json_report.begun) and {"-h", "--help"}.isdisjoint(own):
            with suppress(OSError):  # the current folder is gone
                self._open(options)

    def _open(self, options: argparse.Namespace) -> None:
        if self._name:
            from tiercel.report.stored import StoredRun, is_in_use, nearest_root

            if self._name == "cli watch" and not is_in_use(nearest_root()):
                return  # it is for trying a command without touching the folder
            name, words = f"tiercel {self._name}", ["tiercel", *self._words]
            options.stored = StoredRun(nearest_root(), name, words, [getattr(options, "junit", None)])
