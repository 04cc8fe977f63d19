"""Which engines a run tests, and which one a test is on."""

import pytest
from msgspec import structs

from tiercel.config.engines import Engine, parse_engines
from tiercel.config.ui import Ui as Settings
from tiercel.core.errors import Unproven, UsageError
from tiercel.plugin import _compat, marks
from tiercel.plugin.project import project
from tiercel.plugin.state import ENGINE, PROJECT


def asked_for(config: pytest.Config) -> tuple[Engine, ...]:
    """Those of `--tiercel-browser`."""
    try:
        engines = parse_engines(config.option.tiercel_browser)
    except ValueError as error:
        raise pytest.UsageError(f"--tiercel-browser: {error}") from None
    if engines and (target := config.option.tiercel_target) not in (None, "browser"):
        raise pytest.UsageError(f"--tiercel-browser launches a browser, so drop --tiercel-target={target}.")
    return engines


def settings_of(config: pytest.Config) -> Settings:
    """`[ui]`, with the changes that pytest's options make."""
    own, target = project(config).config, config.option.tiercel_target
    settings = structs.replace(own.ui, headless=False) if config.option.tiercel_headed else own.ui
    if asked_for(config):
        return structs.replace(settings, target="browser")
    if not target:
        return settings
    from tiercel.ui.driver import overridden

    changes = {"target": target} if target.isalpha() else {"target": "attach", "attach": target}
    return overridden(own, changes, "--tiercel-target", settings)


def of_run(config: pytest.Config) -> tuple[Engine, ...]:
    """The engines to launch. There are none for an app."""
    is_awake = config.pluginmanager.has_plugin(PROJECT)  # if not, there is no tiercel.toml
    settings = project(config).config.ui if is_awake else Settings()
    launches = (config.option.tiercel_target or settings.kind) == "browser"
    return asked_for(config) or (settings.engines if launches else ())


def of_test(item: pytest.Item) -> Engine | None:
    """The engine in the test's id, which it has only in a run on several."""
    return _compat.parameters(item).get(ENGINE)


def settings_for(item: pytest.Item) -> Settings:
    """Those of the test's `ui`."""
    settings, engines = settings_of(item.config), of_run(item.config)
    if engines[1:] and not of_test(item):
        raise Unproven(
            f"The test cannot be repeated on {', '.join(engines)}, since pytest cannot parametrize it. "
            'Make "ui" an argument of a test function or of its fixture, or run one engine at a time.'
        )
    return settings.on(of_test(item) or engines[0]) if engines else settings


def name_on_any(item: pytest.Item) -> str:
    """The test's name within its file, as it is in a run on one engine."""
    name, engine = item.location[2], of_test(item)
    if engine and name.endswith(f"-{engine}]"):
        return name.removesuffix(f"-{engine}]") + "]"
    return name.removesuffix(f"[{engine}]")


def why_not_here(item: pytest.Item) -> str:
    """The reason to skip a test whose marker keeps it from its engine."""
    for name, wanted in (("only_browser", True), ("skip_browser", False)):
        for mark in marks.ours(item, name):
            try:
                named = parse_engines(map(str, mark.args or [""]))
            except ValueError as error:
                raise UsageError(f"{mark.name}: {error}") from None
            engine = of_test(item) or (of_run(item.config) or [settings_of(item.config).engine])[0]
            if (engine in named) is not wanted:
                rule = f"only for {', '.join(named)}" if wanted else f"not for {engine}"
                return f"{rule}: {mark.kwargs.get('reason', '')}".removesuffix(": ")
    return ""
