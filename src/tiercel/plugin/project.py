"""What the plugin knows once it is awake: the project for the whole session, and each attempt at a test."""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest
from msgspec import structs

from tiercel.config import Config, find_config, read_config
from tiercel.config.stubs import Stub
from tiercel.core import secrets
from tiercel.core.errors import TiercelError, UsageError
from tiercel.core.fields import FailedAttempt
from tiercel.core.verdicts import Check, Leak, Verdict
from tiercel.core.waiting import parse_duration
from tiercel.plugin import _compat, marks, service_logs, state
from tiercel.project.evidence import Evidence
from tiercel.project.gates import Gates
from tiercel.project.shards import Shard, Share, read_timings

if TYPE_CHECKING:
    from tiercel.journey.journey import Journey
    from tiercel.services.group import ServiceGroup


class Project:
    """The config, gates, services and evidence that all tests of a session share."""

    def __init__(self, pytest_config: pytest.Config) -> None:
        self.pytest_config, option = pytest_config, pytest_config.option
        path = next(filter(None, map(find_config, state.search_starts(pytest_config))), None)
        self.config = read_config(path) if path else Config(pytest_config.rootpath)
        if not path:  # reading a config does this
            secrets.add_project(self.config.root)
        try:
            self.timeout = parse_duration(option.tiercel_timeout or self.config.pytest.timeout)
        except ValueError as error:
            raise UsageError(f"--tiercel-timeout: {error}") from None
        self.gates = Gates(self.config)
        self.evidence = Evidence.for_project(self.config.root)
        self._endings = ExitStack()
        self._reported: list[Check] = []
        self.stub = Stub.current()
        self.shard = Shard.parse(text) if (text := option.tiercel_shard) else None
        self.timings = read_timings(self.config.root) if self.shard else {}
        self.share: Share | None = None
        self._is_a_layer = bool(option.tiercel_results)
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
        """The services of tiercel.toml. Each starts on first use."""
        from tiercel.services.group import ServiceGroup

        reuse = not hasattr(self.pytest_config, "workerinput")
        return ServiceGroup.joining_layer(self.config, self.evidence, reuse=reuse)

    @property
    def services_in_use(self) -> "ServiceGroup | None":
        """None until something asks for `services`."""
        return self.__dict__.get("services")

    def at_exit(self, callback: Callable[[], object]) -> None:
        """Call this when the session ends, before the services stop."""
        self._endings.callback(callback)

    def start_wanted_services(self) -> None:
        """Start those that `--tiercel-service` names, and export their variables."""
        for name in self.pytest_config.option.tiercel_service:
            os.environ.update(self.services[name].variables())

    def new_service_problems(self) -> list[Check]:
        """What has gone wrong with the services since the last call."""
        fresh = self.services_in_use.checks() if self.services_in_use else []
        for check in self._reported:
            with suppress(ValueError):
                fresh.remove(check)
        self._reported += fresh
        return fresh

    def close(self) -> list[Leak]:
        """Stop the services, and return the processes that they left behind."""
        try:
            self._endings.close()
        finally:
            if self.services_in_use:
                self.services.close()
        return self.services.leaks if self.services_in_use else []

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if not _compat.distributes(session.config):  # xdist's controller runs no test
            with suppress(TiercelError):  # each test's setup reports it
                self.start_wanted_services()

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """By default pytest takes any test*.txt for a doctest, and would run what a snapshot shows."""
        folder = collection_path.parent
        if self.config.programs and collection_path.suffix == ".txt" and folder.parent.name == "snapshots":
            return (folder.parent.parent / f"{folder.name}.py").is_file() or None
        return None

    def pytest_unconfigure(self) -> None:
        self.close()


class Attempt:
    """One attempt at one test."""

    def __init__(self, item: pytest.Item) -> None:
        awake = project(item.config)
        self.evidence: Evidence = awake.evidence.child(item.nodeid.rpartition("/")[2])
        before = item.stash.get(ATTEMPT, None)
        self.number: int = before.number + 1 if before else 1
        if self.number > 1:
            self.evidence = self.evidence.child(f"attempt-{self.number}")
        self.earlier: tuple[FailedAttempt, ...] = ()
        """The failed attempts that this one is a retry of. Trials are no retries."""
        if before and before.failed and state.REPEATED not in item.stash:
            self.earlier = (*before.earlier, before.as_failed())
        self.extra: dict[str, Any] = {}
        """JSON fields for the test's check."""
        self.advisory = bool(awake.config.quarantine_of(item.nodeid) or marks.ours(item, "advisory"))
        self.stub_uses = awake.stub.uses() if awake.stub else 0
        self.log_ends = service_logs.ends(awake.services_in_use)
        self.journey: Journey | None = None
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
        """Whether the verdict so far is failed or unproven."""
        return self.verdict in (Verdict.FAILED, Verdict.UNPROVEN)

    def as_failed(self) -> FailedAttempt:
        """What a later attempt's check keeps of it."""
        return FailedAttempt("\n\n".join(self.messages), tuple(self.evidence.files), self.seconds)

    def on_failure(self, callback: Callable[[], str | None]) -> None:
        """Call this when setup or the body fails, before any teardown, and add its text to the failure."""
        self.explainers.append(callback)

    def add_check(self, check: Check) -> None:
        """Report a further check beside the test. Unless it is advisory, its failure fails pytest too."""
        self.checks.append(structs.replace(check, advisory=check.advisory or self.advisory))


ATTEMPT = pytest.StashKey[Attempt]()


def record(item: pytest.Item) -> Attempt:
    """The test's current attempt."""
    if ATTEMPT not in item.stash:
        item.stash[ATTEMPT] = Attempt(item)
    return item.stash[ATTEMPT]


def project(config: pytest.Config) -> Project:
    """The session's project. The first call wakes the plugin."""
    found = config.pluginmanager.get_plugin(state.PROJECT)
    if not isinstance(found, Project):
        try:
            found = Project(config)
        except TiercelError as error:
            raise pytest.UsageError(str(error)) from None
        config.pluginmanager.register(found, state.PROJECT)
    return found
