"""`page` and its kin use the layer in this process. `suite` runs a real pytest with the option."""

import pytest

from tests.limits import needs_browser, skip_if
from tests.ui.conftest import Drivers
from tests.ui.site import Site
from tiercel.playwright.imports import public_names
from tiercel.playwright.run import RUN


@pytest.fixture(scope="session")
def playwright(tmp_path_factory):
    skip_if(needs_browser)
    with Drivers(tmp_path_factory.mktemp("playwright")) as made, RUN.endings:
        RUN.config, RUN.evidence, RUN.services = made.config, made.evidence, lambda: made.services
        with public_names()["sync_playwright"]() as started:
            yield started


@pytest.fixture(scope="session")
def browser(playwright):
    return playwright.chromium.launch()


@pytest.fixture
def context(browser):
    yield (opened := browser.new_context())
    RUN.doubts.clear()
    RUN.soft_failures.clear()
    opened.close()


@pytest.fixture
def page(context):
    return context.new_page()


@pytest.fixture(scope="session")
def site():
    with Site() as served:
        yield served


@pytest.fixture
def suite(project):
    """Call it with a test file's text, and pytest's options."""
    skip_if(needs_browser)

    def run(text, *options, **more):
        project.write("test_suite.py", text)
        return project.pytest("--tiercel-playwright", "-v", *options, **more)

    return run
