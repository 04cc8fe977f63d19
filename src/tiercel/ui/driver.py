"""Chooses the target that the settings describe, and gives each test its `ui`."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Any

import msgspec

from tiercel.config import Config, load_or_default
from tiercel.config.ui import Ui as Settings
from tiercel.core.errors import UsageError
from tiercel.core.secrets import mask
from tiercel.core.validation import check_values, convert
from tiercel.project.evidence import Evidence
from tiercel.shell.placeholders import fill
from tiercel.ui import failure, trust
from tiercel.ui.errors import Crashed
from tiercel.ui.healing.scripts import script_healer
from tiercel.ui.interface import Ui
from tiercel.ui.looks import Looks
from tiercel.ui.steps import Query
from tiercel.ui.visit import Visit
from tiercel.ui.window import Target, Window

if TYPE_CHECKING:
    from tiercel.services.group import ServiceGroup

__tracebackhide__ = True


def overridden(config: Config, changes: dict[str, Any], where: str) -> Settings:
    """The project's `[ui]` with these keys changed, checked as the file is."""
    settings = convert({**msgspec.to_builtins(config.ui), **changes}, Settings, where)
    try:
        check_values(settings, "ui")
        settings.check(config)
    except ValueError as error:
        raise UsageError(f"{where}: [ui] {str(error).removeprefix('[ui] ')}") from None
    return settings


class Driver:
    """It lasts for many tests. `services` is called only if the settings need one."""

    def __init__(self, config: Config, settings: Settings, services: Callable[[], "ServiceGroup"]) -> None:
        self._settings = settings
        self._services = services
        self._target = self._choose(config)
        self._has_own_trust = any(one.ca or one.insecure for one in config.services.values())

    def _fill(self, text: str) -> str:
        return fill(text, self._services().values) if "{" in text else text

    def _choose(self, config: Config) -> Target:
        settings = self._settings
        kind = settings.target or ("attach" if settings.attach else "app" if settings.app else "browser")
        if kind == "browser":
            from tiercel.ui.launched import Launched

            return Launched(settings, config.root)
        from tiercel.ui.attached import Attached
        from tiercel.ui.desktop import DesktopApp

        if kind == "app" and settings.app:
            app = DesktopApp(settings.app, self._services())
            return Attached(settings, lambda: app.url, app)
        return Attached(settings, lambda: self._fill(settings.attach or ""))

    @contextmanager
    def visit(
        self, evidence: Evidence, *, failed: Callable[[], bool] = bool, looks: Looks | None = None
    ) -> Iterator[Ui]:
        """One test's `ui`. A crash that no step met is raised at the end, unless the test has `failed`."""
        visit = Visit(self._settings, self._fill, evidence)
        visit.looks = looks or visit.looks
        if self._has_own_trust:
            visit.trusts = lambda url: trust.is_trusted(self._services(), url)
        self._target.begin(visit)
        try:
            yield Ui(Window(self._target, visit, self._target.page), Query())
        finally:
            unreported: list[BaseException] = visit.routes.errors[:]
            visit.routes.errors.clear()
            try:
                self._target.end(visit)
            except Crashed as crash:
                unreported += [] if visit.met_crash else [crash]
            finally:
                visit.over = True
                visit.endings.close()
        if unreported and not failed():
            raise unreported[0]

    def close(self) -> None:
        self._target.close()


def keep_evidence(ui: Ui) -> str:
    window = ui._window
    return mask(failure.keep(window.visit, window.target.pages()))


@contextmanager
def launch(**settings: Any) -> Iterator[Ui]:
    """A `ui` for plain Python. The keywords are keys of `[ui]`, and override those of any tiercel.toml."""
    from tiercel.services.group import ServiceGroup

    config = load_or_default()
    evidence = Evidence.for_project(config.root)
    with ExitStack() as stack:
        looks = Looks(stack.enter_context(script_healer(config)))
        services = stack.enter_context(ServiceGroup.joining_layer(config, evidence))
        driver = Driver(config, overridden(config, settings, "launch()"), lambda: services)
        ui = stack.enter_context(
            stack.enter_context(closing(driver)).visit(evidence.child("ui"), looks=looks)
        )
        try:
            yield ui
        except AssertionError as error:
            error.add_note(keep_evidence(ui))
            raise


def attach(address: str | int, **settings: Any) -> AbstractContextManager[Ui]:
    """As `launch`, for an app that is already running with this debugging address."""
    return launch(attach=str(address), target="attach", **settings)
