import pytest

from tests.ui.conftest import driver, site  # noqa: F401
from tiercel.config.healing import Healing
from tiercel.project.evidence import Evidence
from tiercel.ui.api.subject import Addons
from tiercel.ui.healing.healer import Healer


class App:
    """One page whose HTML changes from release to release, and tests that share memory and findings."""

    def __init__(self, driver, site, folder):  # noqa: F811
        self.driver, self.site, self.folder = driver, site, folder
        self.memories, self.findings, self.heals = {}, {}, []

    def test(self, html, body, judge=None):
        healer = Healer(
            Healing(judge=bool(judge)),
            self.folder,
            self.findings,
            remembered=lambda: self.memories,
            judge=judge,
            report=self.heals.append,
        )
        with self.driver.open(Evidence.at(self.folder), addons=Addons(healer)) as ui:
            ui.goto(self.site.page(html))
            result = body(ui)
        self.memories |= {entry.key: entry.memory for entry in healer.sightings}
        return result


@pytest.fixture
def app(driver, site, tmp_path):  # noqa: F811
    return App(driver, site, tmp_path)
