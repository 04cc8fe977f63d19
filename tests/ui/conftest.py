import pytest

from tests.ui import engines
from tests.ui.site import Site
from tiercel.config import Config
from tiercel.project.evidence import Evidence
from tiercel.services.group import ServiceGroup
from tiercel.ui.driver import Driver, overridden


def pytest_addoption(parser):
    parser.addoption(
        "--engine-results", metavar="FILE", help="write each ui test's result on its engine here"
    )


def pytest_configure(config):
    config.pluginmanager.register(engines.OnEngine(config))


@pytest.fixture(scope="session")
def engine(pytestconfig):
    """The name of the engine under test."""
    return engines.chosen(pytestconfig)


@pytest.fixture
def project(project, engine):
    if engine != "chromium":
        project.env["TIERCEL_BROWSER"] = engine
    return project


class Drivers:
    """Drivers that are made without the plugin, so that plain pytest is their judge."""

    def __init__(self, folder):
        self.config, self.evidence = Config(folder), Evidence.at(folder)
        self.services = ServiceGroup(self.config, self.evidence)
        self._made = []

    def make(self, **settings):
        """The timeout is generous, for a loaded machine. A step that is meant to fail gives its own."""
        settings = overridden(self.config, {"timeout": "20s", **settings}, "the test")
        self._made.append(Driver(self.config, settings, lambda: self.services))
        return self._made[-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for driver in self._made:
            driver.close()
        self.services.close()


@pytest.fixture
def drivers(tmp_path):
    with Drivers(tmp_path) as made:
        yield made


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    with Drivers(tmp_path_factory.mktemp("ui")) as made:
        yield made.make()


@pytest.fixture
def visit(driver, tmp_path):
    """Call it for one test's worth of `ui`."""
    return lambda: driver.open(Evidence.at(tmp_path / "evidence"))


@pytest.fixture
def ui(visit):
    with visit() as opened:
        yield opened


@pytest.fixture(scope="session")
def site():
    with Site() as served:
        yield served


@pytest.fixture
def show(ui, site):
    """Go to a new page with this HTML."""
    return lambda html, headers=None: ui.goto(site.page(html, headers))
