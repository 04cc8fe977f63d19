"""Gathers the verdicts of all workers: for the runner's journal or the stored run, the summary and `--lf`."""

from pathlib import Path
from typing import Any

import msgspec
import pytest

from tiercel.core import passwords
from tiercel.core.fields import BLOCKED_BY, FLAKY
from tiercel.core.secrets import mask, mask_name
from tiercel.core.verdicts import Check, Leak, Verdict
from tiercel.plugin import _compat
from tiercel.plugin.hooks import storing
from tiercel.plugin.hooks.masking import PASSWORDS
from tiercel.plugin.hooks.ordering import SHARE
from tiercel.plugin.hooks.outcomes import CHECKS
from tiercel.plugin.project import project
from tiercel.project import journal
from tiercel.project.journal import Entry
from tiercel.project.shards import Share


class Reporter:
    """Runs in the one process that sees every report."""

    def __init__(self, config: pytest.Config) -> None:
        path = config.option.tiercel_results
        self._journal = Path(path).open("wb", buffering=0) if path else None  # noqa: SIM115
        self._finished = 0
        self._retried: set[str] = set()
        self._to_be_retried: set[str] = set()
        self._blocked: list[str] = []
        self._advice: list[Check] = []
        self._leaks: list[Leak] = []
        self._storing = storing.Storing(config) if storing.is_a_run(config) else None
        if self._storing:
            config.pluginmanager.register(self._storing, storing.NAME)
        self._write(Entry(format=journal.FORMAT))
        terminal = config.pluginmanager.get_plugin("terminalreporter")
        for report in _compat.logged_reports(terminal) if terminal else ():
            self._catch_up(report)

    def _catch_up(self, report: object) -> None:
        """With a report from before the plugin woke, which can be as late as in a test's body."""
        if isinstance(report, pytest.CollectReport):
            self.pytest_collectreport(report)
        elif isinstance(report, pytest.TestReport):
            self._finished += report.when == "teardown"
            if report.failed or report.skipped or (report.passed and report.when == "call"):
                check = Check(report.nodeid, Verdict(report.outcome), report.longreprtext)
                self._write(Entry(checks=(check.masked(),)))

    def _write(self, entry: Entry) -> None:
        if self._storing:
            self._storing.checks += entry.checks
        if self._journal:
            self._journal.write(msgspec.json.encode(entry) + b"\n")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            verdict = Verdict.FAILED if report.failed else Verdict.SKIPPED
            message = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
            self._write(Entry(checks=(Check(report.nodeid or "collection", verdict, message).masked(),)))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._to_be_retried.discard(nodeid)
        self._write(Entry(started=mask_name(nodeid)))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        checks = msgspec.convert(getattr(report, CHECKS, ()), tuple[Check, ...])
        if str(report.outcome) == _compat.RERUN:
            self._retried.add(report.nodeid)
            self._to_be_retried.add(report.nodeid)
        elif str(report.when) == _compat.WORKER_DIED:
            checks = (Check(report.nodeid, Verdict.FAILED, report.longreprtext).masked(),)
        if not checks or report.nodeid in self._to_be_retried:
            return
        own, *others = checks
        if report.nodeid in self._retried and own.verdict is Verdict.PASSED:
            own = FLAKY.added(own, True)
        if BLOCKED_BY.of(own):
            self._blocked.append(report.nodeid)
        self._finished += 1
        self._advice += [check for check in checks if check.advisory and check.verdict is not Verdict.PASSED]
        self._write(Entry(checks=(own, *others)))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        output = getattr(node, "workeroutput", {})
        for password in output.get(PASSWORDS, ()):
            passwords.add(password)
        if share := output.get(SHARE):
            project(node.config).share = msgspec.convert(share, Share)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        cache = getattr(session.config, "cache", None)
        if cache and self._blocked:
            # pytest forgets a skipped test, so --lf would go green without ever running these.
            failed = cache.get(_compat.LAST_FAILED, {})
            cache.set(_compat.LAST_FAILED, failed | dict.fromkeys(self._blocked, True))
        if passwords.typed:  # under --watch, the next round's tests can read these and will not know them
            services = project(session.config).services
            passwords.blank_out([*services.unmasked_logs(), *services.logs()])
        self._leaks = [Leak(leak.pid, mask(leak.command)) for leak in project(session.config).close()]
        if passwords.typed:
            passwords.blank_out(project(session.config).evidence.folder.rglob("*.log"))
        not_run = max(0, session.testscollected - self._finished)
        self._write(Entry(leaks=tuple(self._leaks), not_run=not_run, share=project(session.config).share))
        if self._storing:
            self._storing.finish(session, not_run, self._leaks)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        lines = [
            *(
                f"advisory, {check.verdict}: {check.id}: {check.message.partition(chr(10))[0]}"
                for check in self._advice
            ),
            *(f"A service left a process behind, which was ended: {leak.command}" for leak in self._leaks),
        ]
        if lines:
            terminalreporter.section("tiercel")
            terminalreporter.write_line("\n".join(lines))

    def pytest_unconfigure(self) -> None:
        if self._journal:
            self._journal.close()
