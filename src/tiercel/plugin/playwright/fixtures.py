"""pytest-playwright's fixtures, with its names and scopes."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from typing import Any

import pytest

from tiercel.playwright.errors import Error
from tiercel.playwright.imports import public_names
from tiercel.playwright.run import RUN
from tiercel.plugin.playwright.options import chosen_engines

Arguments = dict[str, Any]
_for_the_run = pytest.fixture(scope="session")


@_for_the_run
def playwright() -> Iterator[Any]:
    """The entry to Playwright's API."""
    with public_names()["Playwright"]() as started:
        yield started


@_for_the_run
def browser_name(request: pytest.FixtureRequest) -> Any:
    """The engine that the test runs on."""
    return getattr(request, "param", None) or chosen_engines(request.config)[0]


@_for_the_run
def is_chromium(browser_name: str) -> bool:
    """Whether the engine is Chromium."""
    return browser_name == "chromium"


@_for_the_run
def is_firefox(browser_name: str) -> bool:
    """Whether the engine is Firefox."""
    return browser_name == "firefox"


@_for_the_run
def is_webkit(browser_name: str) -> bool:
    """Whether the engine is WebKit."""
    return browser_name == "webkit"


@_for_the_run
def browser_channel(pytestconfig: pytest.Config) -> Any:
    """The value of --browser-channel."""
    return pytestconfig.getoption("--browser-channel")


@_for_the_run
def device(pytestconfig: pytest.Config) -> Any:
    """The value of --device."""
    return pytestconfig.getoption("--device")


@_for_the_run
def base_url(pytestconfig: pytest.Config) -> Any:
    """The base of relative URLs: --base-url, PYTEST_BASE_URL, or base_url in pytest's config."""
    given = pytestconfig.getoption("--base-url") or os.environ.get("PYTEST_BASE_URL")
    with suppress(ValueError):  # a suite that defines the option may have no such key
        return given or pytestconfig.getini("base_url") or None
    return None


@_for_the_run
def connect_options() -> Arguments | None:
    """Override this to connect to a browser server."""
    return None


@_for_the_run
def browser_type(playwright: Any, browser_name: str) -> Any:
    """The engine."""
    return getattr(playwright, browser_name)


@_for_the_run
def browser_type_launch_args(request: pytest.FixtureRequest) -> Arguments:
    """Override this to change the arguments of `launch`."""
    option = request.config.getoption
    given = {"channel": option("--browser-channel"), "slow_mo": option("--slowmo")}
    headed = {"headless": False} if option("--headed") or option("--tiercel-headed") else {}
    return {name: value for name, value in given.items() if value} | headed | getattr(request, "param", {})


@_for_the_run
def launch_browser(
    browser_type: Any, browser_type_launch_args: Arguments, connect_options: Arguments | None
) -> Callable[..., Any]:
    """A function that launches a browser."""
    if connect_options:
        return lambda **_: browser_type.connect(**connect_options)
    return lambda **more: browser_type.launch(**(browser_type_launch_args | more))


@_for_the_run
def browser(launch_browser: Callable[..., Any]) -> Iterator[Any]:
    """The browser that all tests share."""
    yield (launched := launch_browser())
    launched.close()


@_for_the_run
def browser_context_args(playwright: Any, device: str | None, base_url: str | None) -> Arguments:
    """Override this to change the arguments of `new_context`."""
    return {**(playwright.devices[device] if device else {}), **({"base_url": base_url} if base_url else {})}


@pytest.fixture
def output_path(request: pytest.FixtureRequest) -> str:
    """The test's folder under --output."""
    name = re.sub(r"[\W_]+", "-", request.node.nodeid.lower()).strip("-")
    return os.path.abspath(os.path.join(request.config.getoption("--output"), name[-200:]))


@pytest.fixture
def new_context(
    browser: Any, browser_context_args: Arguments, output_path: str, request: pytest.FixtureRequest
) -> Iterator[Callable[..., Any]]:
    """A function that opens a context, which closes when the test ends."""
    from tiercel.plugin.project import record
    from tiercel.ui.driver import mark_last

    marker = request.node.get_closest_marker("browser_context_args")
    settings, contexts = browser_context_args | dict(marker.kwargs if marker else {}), []

    def create(**more: Any) -> Any:
        contexts.append(context := browser.new_context(**(settings | more)))
        endings.callback(context.close)
        return context

    with ExitStack() as endings:
        yield create
        for ui in RUN.contexts if request.node is request.session.items[-1] else ():
            mark_last(ui)
        failed, option = record(request.node).failed, request.config.getoption
        if option("--screenshot") == "on" or (failed and option("--screenshot") == "only-on-failure"):
            for number, tab in enumerate((tab for context in contexts for tab in context.pages), 1):
                path = os.path.join(output_path, f"test-{'failed' if failed else 'finished'}-{number}.png")
                with suppress(Error):
                    tab.screenshot(path=path, full_page=option("--full-page-screenshot"))


@pytest.fixture
def context(new_context: Callable[..., Any]) -> Any:
    """The test's own context."""
    return new_context()


@pytest.fixture
def page(context: Any) -> Any:
    """The test's own tab."""
    return context.new_page()
