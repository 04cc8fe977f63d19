"""Stores a plain pytest session as a run, with the evidence of all its workers, for `tiercel report`."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest
from msgspec import structs

from tiercel.core.verdicts import Check, LayerResult, Leak, Report, Verdict, count, judge
from tiercel.plugin.project import project
from tiercel.plugin.state import TO_CONTROLLER
from tiercel.project import evidence
from tiercel.report.stored import StoredRun
from tiercel.runner.fields import PARTIAL

NAME = "tiercel.storing"
_QUERIES = (
    *("collectonly", "showfixtures", "show_fixtures_per_test", "setuponly", "setupplan"),
    *("cacheshow", "help", "markers", "version"),
)
_SELECTIONS = ("keyword", "markexpr", "deselect", "lf", "stepwise", "tiercel_shard", "tiercel_only")
_USUAL_ENDS = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)


def is_a_run(config: pytest.Config) -> bool:
    """Whether this process answers for tests that it runs, and not a layer or xdist's controller."""
    return not (
        hasattr(config, "workerinput")
        or any(getattr(config.option, name, None) for name in (*_QUERIES, "tiercel_results"))
    )


def open_run(config: pytest.Config, root: Path) -> StoredRun:
    """The run of this pytest command line."""
    return StoredRun(root, "pytest", ["pytest", *map(str, config.invocation_params.args)])


def _is_partial(config: pytest.Config) -> bool:
    """What the project's own `addopts` ignores is no part of its suite."""
    given = [*map(str, config.invocation_params.args), *os.environ.get("PYTEST_ADDOPTS", "").split()]
    return (
        config.args_source is pytest.Config.ArgsSource.ARGS
        or config.invocation_params.dir not in (config.rootpath, project(config).config.root)
        or any(word.startswith("--ignore") for word in given)
        or any(getattr(config.option, name, None) for name in _SELECTIONS)
    )


class Storing:
    """Runs in the one process that sees every report, whose `Reporter` hands it the results."""

    def __init__(self, config: pytest.Config) -> None:
        self.run = open_run(config, project(config).config.root)
        self.run.start.checkout()  # a test may look at this process's children
        self.run.folder  # noqa: B018 (xdist's workers inherit it)
        self.checks: list[Check] = []
        self._started = time.time()
        self._session: pytest.Session | None = None
        self._leaks: tuple[Leak, ...] = ()
        self._not_run = 0
        self._why_stopped = ""
        self._is_partial = _is_partial(config)

    def finish(self, session: pytest.Session, not_run: int, leaks: Sequence[Leak]) -> None:
        """The tests are over. Another plugin may still change the exit code."""
        self._session, self._not_run, self._leaks = session, not_run, tuple(leaks)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._why_stopped = str(excinfo.value) or "interrupted"

    def pytest_internalerror(self, excrepr: object) -> None:
        self._why_stopped = f"pytest had an internal error\n{excrepr}"

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter, exitstatus: int) -> None:
        if exitstatus and self.checks and (hint := self.run.hint):
            terminalreporter.write_line(hint)

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        if self._session:
            self.run.save(Report((self._layer(int(self._session.exitstatus)).masked(),)))
        else:
            self.run.give_up("pytest stopped before it ran a test. Its own output says why.")
        self.run.close()

    def _layer(self, code: int) -> LayerResult:
        layer = LayerResult.of("pytest", self.checks, since=self._started, leaks=self._leaks)
        verdict, reason = judge(self.checks)
        if verdict is not Verdict.FAILED:
            if code not in _USUAL_ENDS or self._why_stopped:
                verdict, reason = Verdict.UNPROVEN, self._why_stopped or f"pytest could not run: exit {code}"
            elif self._not_run:
                verdict, reason = Verdict.UNPROVEN, f"{count(self._not_run, 'selected test')} did not finish"
            elif code == pytest.ExitCode.TESTS_FAILED and verdict is Verdict.PASSED:
                verdict, reason = Verdict.FAILED, "exit 1, although no test failed"
        return structs.replace(layer, verdict=verdict, reason=reason, extra=PARTIAL.entry(self._is_partial))


def join_controller(config: pytest.Config) -> None:
    """In a worker that has collected. Any message wakes the controller, and this one has no chains."""
    if channel := config.stash.get(TO_CONTROLLER, None):
        channel.send([])
        config.pluginmanager.register(_Joining())


def wake_controller(node: Any) -> None:
    """With no tiercel.toml, xdist's workers wake first, and have inherited no run. Leave them a sign."""
    project(node.config)
    if (storing := node.config.pluginmanager.get_plugin(NAME)) and (folder := storing.run.folder):
        sign = folder / _sign(node.workerinput)
        with suppress(OSError):
            sign.touch()
            node.config.add_cleanup(lambda: sign.unlink(missing_ok=True))


class _Joining:
    """Finds the sign of `wake_controller`, which is there by the time that a worker is given a test."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> None:
        config, root = item.config, project(item.config).config.root
        config.pluginmanager.unregister(self)
        for sign in (root / evidence.STORE / "runs").glob(f"*/{_sign(vars(config)['workerinput'])}"):
            os.environ[evidence.RUN] = str(sign.parent)
            evidence.current_runs[root] = sign.parent.absolute


def _sign(workerinput: dict[str, Any]) -> str:
    return f".xdist-{str(workerinput['testrunuid']).encode().hex()[:64]}"
