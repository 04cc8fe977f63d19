"""Gives each test, or each `launch()`, its `ui`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from itertools import count
from typing import TYPE_CHECKING, Any

import msgspec

from tiercel.config import Config, load_or_default
from tiercel.config.devices import DEVICES
from tiercel.config.ui import Ui as Settings
from tiercel.core.errors import UsageError
from tiercel.core.validation import check_values, convert
from tiercel.project.evidence import Evidence
from tiercel.project.running import RunningTest
from tiercel.shell.placeholders import fill
from tiercel.ui import certificates, targets
from tiercel.ui.api.facade import Ui
from tiercel.ui.api.storage import SavedState, Storage, read_state
from tiercel.ui.api.subject import Addons, Subject
from tiercel.ui.automation.window import Window
from tiercel.ui.backend.browser import Target
from tiercel.ui.backend.recording import hand_over
from tiercel.ui.errors import Crashed
from tiercel.ui.healing.standalone import script_healer
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.state.network import Request

if TYPE_CHECKING:
    from tiercel.services.group import ServiceGroup

__tracebackhide__ = True

_OF_THE_BROWSER = {
    *("target", "browser", "programs", "headless", "args", "bridge"),
    *("attach", "app", "window", "webdriver", "capabilities"),
}
_NO_FAILURES = ("KeyboardInterrupt", "SystemExit", "GeneratorExit", "Skipped", "SkipTest", "XFailed")
_numbers = count(1)
"""Of the steps of all contexts that may come to share a trace."""


def _with_device(keys: Mapping[str, Any]) -> dict[str, Any]:
    return {**DEVICES.get(str(keys.get("device")), {}), **keys}


def overridden(
    config: Config, changes: Mapping[str, Any], where: str, base: Settings | None = None
) -> Settings:
    """The project's `[ui]`, or `base`, with these keys changed, validated like the config file."""
    keys = _with_device(msgspec.to_builtins(base or config.ui)) | _with_device(changes)
    for name in ("viewport", "screen"):
        if isinstance(size := keys.get(name), Mapping) and size.keys() == {"width", "height"}:
            keys[name] = size["width"], size["height"]
    settings = convert(keys, Settings, where)
    try:
        check_values(settings, "ui")
        settings.check(config)
    except ValueError as error:
        raise UsageError(f"{where}: [ui] {str(error).removeprefix('[ui] ')}") from None
    return settings


class Driver:
    """Owns one browser or app for many tests. `services` is called only if the settings need a service."""

    def __init__(self, config: Config, settings: Settings, services: Callable[[], "ServiceGroup"]) -> None:
        self._config, self._services = config, services
        self._settings = overridden(config, {}, "[ui]", settings) if settings.device else settings
        self._targets = [targets.choose(self._settings, config.root, services, self._fill)]
        self._idle = self._targets.copy()
        self._has_begun = False
        self._late_errors: list[list[BaseException]] = []
        """For each test that has ended, what the handlers that it did not wait for have raised since."""
        self._has_own_trust = any(one.ca or one.insecure for one in config.services.values())

    def _fill(self, text: str) -> str:
        return fill(text, self._services().values) if "{" in text else text

    @contextmanager
    def open(
        self,
        evidence: Evidence,
        *,
        failed: Callable[[], bool] = bool,
        addons: Addons | None = None,
        changes: Mapping[str, Any] | None = None,
        first: CurrentTest | None = None,
    ) -> Iterator[Ui]:
        """A context, with `changes` to its settings. It is a test's, or a further one of the test `first`.

        A crash that no step noticed is raised at the end, unless the test has `failed`.
        """
        settings, state = self._settings_with(changes or {})
        test, others = CurrentTest(settings, self._fill, evidence), ExitStack()
        test.has_trusted_services = self._has_own_trust
        if settings.ignore_https_errors:
            test.trusts = lambda url: True
        elif self._has_own_trust:
            test.trusts = lambda url: certificates.is_trusted(self._services(), url)

        def open_context(changes: dict[str, Any]) -> Ui:
            changes = {"storage_state": None, **changes}  # another user is not signed in as the first
            opening = self.open(evidence, failed=failed, addons=addons, changes=changes, first=test)
            other = (ending := others.enter_context(ExitStack())).enter_context(opening)

            def leave() -> None:
                keep_pages(other)
                ending.close()

            other._test.leave = leave
            return other

        test.open_context = first.open_context if first else open_context
        if first:
            test.join(first)
        elif RunningTest.now and RunningTest.now.evidence is evidence:
            test.numbers, test.on_use = _numbers, _join_running_test
        if settings.http_credentials:
            test.passwords.add(settings.http_credentials.password)
            test.credentials_for("")  # it may start a service, which the back end cannot wait for
        with self._lend(test, failed) as target, others:
            ui = Ui(Subject(Window(target, test, target.page), addons or Addons()))
            test.contexts.append(ui)
            test.window = ui._window
            ui._subject.use()
            if settings.permissions:
                ui.grant_permissions(settings.permissions)
            if state:
                Storage(ui._subject).restore(state)
                for log in (test.traffic.requests, test.traffic.responses):
                    log.clear()
                test.history.entries.clear()
            yield ui

    def _settings_with(self, changes: Mapping[str, Any]) -> tuple[Settings, SavedState | None]:
        keys, saved, where = dict(changes), self._settings.storage_state, "new_context()"
        state = keys.pop("storage_state", saved and self._config.root / saved)
        if shared := sorted(_OF_THE_BROWSER.intersection(keys)):
            raise UsageError(f'{where}: "{shared[0]}" is for the whole browser. Set it in [ui].')
        settings = overridden(self._config, keys, where, self._settings) if keys else self._settings
        return settings, read_state(state) if state else None

    @contextmanager
    def _lend(self, test: CurrentTest, failed: Callable[[], bool]) -> Iterator[Target]:
        if not self._idle:
            self._targets.append(added := self._targets[0].another())
            self._idle.append(added)
        if not self._has_begun:
            self._idle[-1].before_first(test)
        (target := self._idle[-1]).begin(test)
        self._idle.pop()
        self._has_begun = True
        try:
            yield target
            if not failed():
                for page in target.pages():
                    page.catch_up()
                test.routes.settle(test.timeout)
        finally:
            unreported = test.listeners.finish()
            test.routes.close()
            try:
                target.end(test)
            except Crashed as crash:
                unreported += [] if any(one._test.met_crash for one in test.contexts) else [crash]
            finally:
                test.over = True
                self._idle.append(target)
                test.cleanups.close()
        while test.routes.errors:
            unreported.append(test.routes.errors.pop(0))
        if (test.routes.is_intercepting or test.routes.sockets.rules) and not failed():
            self._late_errors.append(test.routes.errors)
        if unreported and not failed():
            raise unreported[0]
        if not failed():
            self._raise_late_error()

    def _raise_late_error(self) -> None:
        for errors in filter(None, self._late_errors):
            error, errors[:] = errors[0], []
            error.add_note("It belongs to an earlier test, which ended while the handler was running.")
            raise error

    def close(self) -> None:
        """Stop the browser, or disconnect from the app. It raises the error of a handler that ended late."""
        for target in self._targets:
            target.close()
        self._raise_late_error()


def _join_running_test(test: CurrentTest) -> None:
    """A context may outlive the test that opened it. It is evidence for each test that uses it."""
    if running := RunningTest.now:
        running.contexts[test], running.explain = None, _explain


def note_request(request: Request) -> None:
    """Keep a request that belongs to no context for the running test's trace."""
    if running := RunningTest.now:
        running.requests.append(request)
        running.explain = _explain


def _explain(running: RunningTest) -> str:
    from tiercel.ui import failure_evidence

    return failure_evidence.keep(running)


def mark_last(ui: Ui) -> None:
    """No test comes after this one, so its tab need not be wiped."""
    ui._test.is_last = True


def keep_pages(ui: Ui) -> None:
    """Call it before closing a context of a test that may yet fail."""
    for page in ui._window.target.pages():
        hand_over(page)


def keep_teardown(ui: Ui, since: float) -> None:
    """pytest reports a fixture's failed teardown only when the context has closed too."""
    test = ui._test
    if test.history.used_at > since:
        last = vars(test.steps[-1]) if test.steps else {}
        if "raised" in last and last["clock"] > since:
            _keep_before_closing(ui, last["raised"])
        else:
            keep_pages(ui)


def keep_evidence(ui: Ui, error: BaseException | None = None) -> str:
    """Save the trace, screenshots and logs of a failure, and return the lines to print under it."""
    if ui._test.on_use:  # the plugin does it, for all of the test's contexts at once
        return ""
    running = RunningTest(ui._test.evidence, "")
    running.began, running.error = 0, error
    running.contexts = dict.fromkeys(one._test for one in ui._test.contexts)
    return _explain(running)


@contextmanager
def launch(**settings: Any) -> Iterator[Ui]:
    """A `ui` for use outside pytest. The keywords are keys of `[ui]`, and override any tiercel.toml."""
    from tiercel.services.group import ServiceGroup

    config = load_or_default()
    evidence = Evidence.for_project(config.root)
    with ExitStack() as stack:
        addons = Addons(stack.enter_context(script_healer(config)))
        services = stack.enter_context(ServiceGroup.joining_layer(config, evidence))
        chosen = overridden(config, settings, "launch()")
        if RunningTest.now and RunningTest.now.engine and "browser" not in settings:
            chosen = chosen.on(RunningTest.now.engine)
        driver = Driver(config, chosen, lambda: services)
        stack.callback(driver.close)
        own = RunningTest.now.evidence if RunningTest.now else evidence.child("ui")
        ui = stack.enter_context(driver.open(own, addons=addons))
        try:
            yield ui
        except BaseException as error:
            if type(error).__name__ not in _NO_FAILURES:
                _keep_before_closing(ui, error)
            raise
        if RunningTest.now:
            keep_pages(ui)


def _keep_before_closing(ui: Ui, error: BaseException) -> None:
    from tiercel.ui.trace import pages, scene

    try:
        for one in ui._test.contexts:
            scene.of(one._test, error)
            pages.salvage(one._test, scene.open_pages(one._test))
        if lines := keep_evidence(ui, error):
            error.add_note(lines)
    except Exception as problem:  # the script's own failure matters more
        error.add_note(f"Some evidence could not be saved: {problem}")


def attach(address: str | int, **settings: Any) -> AbstractContextManager[Ui]:
    """Like `launch`, but for an app that is already running at this debugging address."""
    return launch(attach=str(address), target="attach", **settings)
