"""What the plugin knows once it is awake: the project for the whole session, and a record for each test."""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from tiercel.config import Config, find_config, read_config
from tiercel.config.stubs import Stub
from tiercel.core import secrets
from tiercel.core.errors import TiercelError
from tiercel.core.verdicts import Check, Leak, Verdict
from tiercel.plugin import marks, search_starts
from tiercel.project.evidence import Evidence
from tiercel.project.gates import Gates
from tiercel.project.shards import Shard, Share, read_timings

if TYPE_CHECKING:
    from tiercel.services.group import ServiceGroup


class Project:
    def __init__(self, pytest_config: pytest.Config) -> None:
        path = next(filter(None, map(find_config, search_starts(pytest_config))), None)
        self.config = read_config(path) if path else Config(pytest_config.rootpath)
        if not path:  # reading a config does this
            secrets.add_project(self.config.root)
        self.gates = Gates(self.config)
        self.evidence = Evidence.for_project(self.config.root)
        self._endings = ExitStack()
        self._troubles_told: list[Check] = []
        self._wanted: list[str] = pytest_config.option.tiercel_service
        self._in_worker = hasattr(pytest_config, "workerinput")
        self.stub = Stub.current()
        self.shard = Shard.parse(text) if (text := pytest_config.option.tiercel_shard) else None
        self.timings = read_timings(self.config.root) if self.shard else {}
        self.share: Share | None = None
        self._is_a_layer = bool(pytest_config.option.tiercel_results)
        self._layers = [layer for layer in self.config.layers.values() if layer.pytest is not None]
        self.goes_by_test_ids = self._is_a_layer or bool(self._layers or self.config.quarantine)
        os.environ.update(self.gates.variables(self.gates.open))

    def has_in_a_layer(self, path: Path) -> bool:
        """Whether a `pytest =` layer runs the tests of this file."""
        return self._is_a_layer or any(map(path.is_relative_to, self._layer_paths))

    @cached_property
    def _layer_paths(self) -> list[Path]:
        root = self.config.root
        return [
            Path(os.path.abspath(root / (layer.cwd or "") / word.partition("::")[0]))
            for layer in self._layers
            for word in [*takewhile(lambda word: not word.startswith("-"), layer.pytest_words(root))] or ["."]
        ]

    @cached_property
    def services(self) -> "ServiceGroup":
        from tiercel.services.group import ServiceGroup

        return ServiceGroup.joining_layer(self.config, self.evidence, reuse=not self._in_worker)

    @property
    def services_in_use(self) -> "ServiceGroup | None":
        return self.__dict__.get("services")

    def at_exit(self, callback: Callable[[], object]) -> None:
        """Call this when the session ends, before the services stop."""
        self._endings.callback(callback)

    def start_wanted_services(self) -> None:
        for name in self._wanted:
            os.environ.update(self.services[name].variables())

    def new_troubles(self) -> list[Check]:
        """What has gone wrong with the services since the last call."""
        fresh = self.services_in_use.checks() if self.services_in_use else []
        for told in self._troubles_told:
            with suppress(ValueError):
                fresh.remove(told)
        self._troubles_told += fresh
        return fresh

    def close(self) -> list[Leak]:
        try:
            self._endings.close()
        finally:
            if self.services_in_use:
                self.services.close()
        return self.services.leaks if self.services_in_use else []

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if not session.config.pluginmanager.has_plugin("dsession"):  # xdist's controller runs no test
            with suppress(TiercelError):  # each test's set-up will say it
                self.start_wanted_services()

    def pytest_unconfigure(self) -> None:
        self.close()


class Record:
    """One attempt at one test."""

    def __init__(self, item: pytest.Item) -> None:
        self.evidence: Evidence = project(item.config).evidence.child(item.nodeid.rpartition("/")[2])
        self.extra: dict[str, Any] = {}
        """JSON fields for the test's check."""
        self.quarantine = project(item.config).config.quarantine_of(item.nodeid)
        self.advisory = bool(self.quarantine or marks.ours(item, "advisory"))
        self.stub_uses = stub.uses() if (stub := project(item.config).stub) else 0
        self.verdict = Verdict.PASSED
        self.messages: list[str] = []
        self.seconds = 0.0
        self.subtest_skips: list[str | None] = []
        """For each subtest, why it was skipped, or None if it ran."""
        self.is_in_its_body = False
        self.gates: tuple[str, ...] = ()
        self.checks: list[Check] = []
        self.before_call: list[Callable[[], None]] = []
        self.after_call: list[Callable[[], None]] = []
        """Called when the body has passed, so that what they raise fails the test and not its teardown."""
        self.explainers: list[Callable[[], str | None]] = []

    @property
    def failed(self) -> bool:
        return self.verdict in (Verdict.FAILED, Verdict.UNPROVEN)

    def on_failure(self, callback: Callable[[], str | None]) -> None:
        """Call this when set-up or the body fails, before any teardown, and add its text to the failure."""
        self.explainers.append(callback)

    def add_check(self, check: Check) -> None:
        """Report a further check beside the test. Unless it is advisory, its failure fails pytest too."""
        self.checks.append(check)


RECORD = pytest.StashKey[Record]()


def record(item: pytest.Item) -> Record:
    if RECORD not in item.stash:
        item.stash[RECORD] = Record(item)
    return item.stash[RECORD]


def project(config: pytest.Config) -> Project:
    """The session's project. The first call wakes the plugin."""
    found = config.pluginmanager.get_plugin(marks.ACTIVE)
    return found if isinstance(found, Project) else _wake(config)


def _wake(config: pytest.Config) -> Project:
    from tiercel.plugin import admission, hangs, live_output, outcomes, reporting

    try:
        awake = Project(config)
        watch = hangs.HangWatch(config, awake.config)
    except TiercelError as error:
        raise pytest.UsageError(str(error)) from None
    plugins = config.pluginmanager
    plugins.register(awake, marks.ACTIVE)
    plugins.register(watch, "tiercel.hangs")
    plugins.register(admission, "tiercel.admission")
    plugins.register(outcomes, "tiercel.outcomes")
    plugins.register(live_output.LiveOutput(), "tiercel.live_output")
    if not hasattr(config, "workerinput"):
        plugins.register(reporting.Reporter(config), "tiercel.reporting")
    return awake
