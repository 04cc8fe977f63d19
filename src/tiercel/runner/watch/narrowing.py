"""Reruns a pytest layer in part, and joins the new results with those that still hold."""

import os
import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, structs

from tiercel.config.tables import Layer
from tiercel.core.files import relative
from tiercel.core.verdicts import Check, LayerResult, Verdict, count
from tiercel.runner.execution.verdict import judge_tests
from tiercel.runner.fields import OUTSIDE_TESTS, STOPPED_EARLY

_TEST_FILE = r"(?:^|/)(?:test_[^/]*|[^/]*_test)\.py$"


def is_troubled(check: Check | LayerResult) -> bool:
    """Whether it failed or is unproven."""
    return check.verdict in (Verdict.FAILED, Verdict.UNPROVEN)


def is_complete(result: LayerResult) -> bool:
    """Whether every selected test has a result, and those alone decided the verdict."""
    verdict, reason = judge_tests(result.checks)
    are_tests = all("::" in check.id and not OUTSIDE_TESTS.of(check) for check in result.checks)
    is_theirs = result.verdict is verdict and result.reason.partition(": ")[0] == reason
    return are_tests and is_theirs and not STOPPED_EARLY.of(result)


def is_named_like_a_test(path: str) -> bool:
    """By pytest's default rule."""
    return bool(re.search(_TEST_FILE, path))


def holds_only_tests(path: str) -> bool:
    """For a file in which pytest has found some. It may be a part of the product that has doctests."""
    return is_named_like_a_test(path) or posixpath.basename(path) == "tests.py"


class Suite(Struct, frozen=True):
    """The latest result of each test of a pytest layer. Paths are relative to the project."""

    rootdir: str
    """The folder that pytest's ids start from."""
    files: dict[str, list[Check]]
    owed: frozenset[str] = frozenset()
    """The files whose last run did not finish."""

    @classmethod
    def of(cls, root: Path, layer: Layer, checks: Sequence[Check]) -> "Suite | None":
        """From a complete run. None if it is not clear which files the ids stand for."""
        names = {check.id.partition("::")[0] for check in checks}
        start = Path(os.path.normpath(root / (layer.pytest_target(root) or layer.cwd or "")))
        folders = [one for one in (start, *start.parents) if all((one / name).is_file() for name in names)]
        if not names or len(folders) != 1:
            return None
        suite = cls(relative(folders[0], root), {})
        return structs.replace(suite, files=suite.by_file(checks))

    def by_file(self, checks: Iterable[Check]) -> dict[str, list[Check]]:
        """These checks under the paths of their files."""
        named: dict[str, list[Check]] = {}
        for check in checks:
            named.setdefault(check.id.partition("::")[0], []).append(check)
        return {posixpath.normpath(f"{self.rootdir}/{name}"): found for name, found in named.items()}

    @property
    def checks(self) -> list[Check]:
        """All of them."""
        return [check for found in self.files.values() for check in found]


class Part(Struct, frozen=True):
    """Some of a suite's files; with `only`, just those tests in them."""

    suite: Suite
    files: frozenset[str]
    only: tuple[str, ...] = ()

    def arguments(self, root: Path, layer: Layer) -> list[str]:
        """For pytest, in the order of a whole run."""
        ordered = [
            path for path in self.suite.files | dict.fromkeys(sorted(self.files)) if path in self.files
        ]
        paths = (relative(root / path, root / (layer.cwd or "")) for path in ordered)
        words = [f"./{path}" if path[0] in "-@" else path for path in paths]
        return [*words, *(f"--tiercel-only={test}" for test in self.only)]

    def is_covered_by(self, checks: Sequence[Check]) -> bool:
        """Whether each file has tests among these."""
        return self.files <= self.suite.by_file(checks).keys()

    def joined(self, result: LayerResult) -> tuple[Suite, LayerResult]:
        """The suite after this run of the part, and a result for all of it."""
        suite, fresh = self.suite, {check.id: check for check in result.checks}
        if is_complete(result):
            files = {path: [fresh.get(one.id, one) for one in found] for path, found in suite.files.items()}
            whole = suite.by_file(result.checks).items()  # `depends` may bring single tests of other files
            files |= {path: found for path, found in whole if path in self.files and not self.only}
            suite = Suite(suite.rootdir, files)
            verdict, reason = judge_tests(suite.checks)
            reason = f"{reason} (partial: {count(len(fresh), 'test')} rerun)"
            return suite, structs.replace(result, verdict=verdict, reason=reason, checks=tuple(suite.checks))
        return structs.replace(suite, owed=self.files), result


def may_narrow(root: Path, layer: Layer, arguments: Sequence[str]) -> bool:
    """Whether naming a file runs just those of its tests that a whole run would."""
    cwd = root / (layer.cwd or "")
    names_tests = any("::" in word for word in (*layer.pytest_words(root), *arguments))
    return not (layer.outputs or names_tests or any(os.path.exists(cwd / word) for word in arguments))


def is_used_by_others(root: Path, path: str, modules: Collection[str]) -> bool:
    """Whether another module names this test file, as an import, a plugin or `depends` would."""
    stem = os.fsencode(posixpath.basename(path).removesuffix(".py"))
    mention = re.compile(rb"\b%s\b(?!\()" % re.escape(stem))
    for module in modules:
        with suppress(OSError), open(os.path.join(root, module), "rb") as file:
            if module != path and stem in (text := file.read()) and mention.search(text):
                return True
    return False
