"""Gives each test, or each `launch()`, its `ui`."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import msgspec

from tiercel.config import Config, load_or_default
from tiercel.config.ui import Ui as Settings
from tiercel.core.errors import UsageError
from tiercel.core.secrets import mask
from tiercel.core.validation import check_values, convert
from tiercel.project.evidence import Evidence
from tiercel.shell.placeholders import fill
from tiercel.ui import certificates, failure_evidence, targets
from tiercel.ui.api.facade import Ui
from tiercel.ui.api.subject import Addons, Subject
from tiercel.ui.automation.window import Window
from tiercel.ui.errors import Crashed
from tiercel.ui.healing.standalone import script_healer
from tiercel.ui.state.current_test import CurrentTest

if TYPE_CHECKING:
    from tiercel.services.group import ServiceGroup

__tracebackhide__ = True


def overridden(config: Config, changes: dict[str, Any], where: str) -> Settings:
    """The project's `[ui]` with these keys changed, validated like the config file."""
    settings = convert({**msgspec.to_builtins(config.ui), **changes}, Settings, where)
    try:
        check_values(settings, "ui")
        settings.check(config)
    except ValueError as error:
        raise UsageError(f"{where}: [ui] {str(error).removeprefix('[ui] ')}") from None
    return settings


class Driver:
    """Owns one browser or app for many tests. `services` is called only if the settings need a service."""

    def __init__(self, config: Config, settings: Settings, services: Callable[[], "ServiceGroup"]) -> None:
        self._settings, self._services = settings, services
        self._target = targets.choose(settings, config.root, services, self._fill)
        self._has_own_trust = any(one.ca or one.insecure for one in config.services.values())

    def _fill(self, text: str) -> str:
        return fill(text, self._services().values) if "{" in text else text

    @contextmanager
    def open(
        self, evidence: Evidence, *, failed: Callable[[], bool] = bool, addons: Addons | None = None
    ) -> Iterator[Ui]:
        """One test's `ui`. A crash that no step noticed is raised at the end, unless the test has
        `failed`."""
        test = CurrentTest(self._settings, self._fill, evidence)
        if self._has_own_trust:
            test.trusts = lambda url: certificates.is_trusted(self._services(), url)
        self._target.begin(test)
        try:
            yield Ui(Subject(Window(self._target, test, self._target.page), addons or Addons()))
        finally:
            unreported: list[BaseException] = [*test.listeners.finish(), *test.routes.errors]
            test.routes.errors.clear()
            try:
                self._target.end(test)
            except Crashed as crash:
                unreported += [] if test.met_crash else [crash]
            finally:
                test.over = True
                test.cleanups.close()
        if unreported and not failed():
            raise unreported[0]

    def close(self) -> None:
        """Stop the browser, or disconnect from the app."""
        self._target.close()


def keep_evidence(ui: Ui) -> str:
    """Save the screenshot and logs of a failed test, and return the lines to print under the failure."""
    return mask(failure_evidence.keep(ui._test, ui._window.target.pages()))


@contextmanager
def launch(**settings: Any) -> Iterator[Ui]:
    """A `ui` for use outside pytest. The keywords are keys of `[ui]`, and override any tiercel.toml."""
    from tiercel.services.group import ServiceGroup

    config = load_or_default()
    evidence = Evidence.for_project(config.root)
    with ExitStack() as stack:
        addons = Addons(stack.enter_context(script_healer(config)))
        services = stack.enter_context(ServiceGroup.joining_layer(config, evidence))
        driver = Driver(config, overridden(config, settings, "launch()"), lambda: services)
        stack.callback(driver.close)
        ui = stack.enter_context(driver.open(evidence.child("ui"), addons=addons))
        try:
            yield ui
        except AssertionError as error:
            error.add_note(keep_evidence(ui))
            raise


def attach(address: str | int, **settings: Any) -> AbstractContextManager[Ui]:
    """Like `launch`, but for an app that is already running at this debugging address."""
    return launch(attach=str(address), target="attach", **settings)
