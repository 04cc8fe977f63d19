"""A browser with a blank tab, opened before any test asks for one."""

import os
import sys
from pathlib import Path

from tiercel.config.engines import VARIABLES
from tiercel.config.ui import Ui as Settings
from tiercel.process import environment
from tiercel.project.evidence import Evidence
from tiercel.ui.cdp.launched import Launched, chromium_process
from tiercel.ui.state.current_test import CurrentTest

_NOT_THE_BROWSERS = ("TIERCEL_", "PYTEST_", "PYTHONPATH")


def _environment() -> dict[str, str]:
    given = environment.inherited().items()
    return {
        name: value for name, value in given if name in VARIABLES or not name.startswith(_NOT_THE_BROWSERS)
    }


class Prepared(Launched):
    """Its first test gets the browser and the tab only if they are what it would have opened itself."""

    def __init__(self, settings: Settings, root: Path) -> None:
        super().__init__(chromium_process(settings, root))
        self._opened_in: dict[str, str] | None = _environment()
        super().begin(CurrentTest(settings, str, Evidence.at(root)))
        self._shared.users.clear()
        self._shared.running().has_been_used = False
        self.program = self._shared.running().program

    def begin(self, test: CurrentTest) -> None:
        if opened_in := self._opened_in:
            self._opened_in = None
            if opened_in != _environment():  # conftest.py may have set TZ, or a proxy
                self.close()
            else:  # the pytest probe listens for it
                sys.audit("subprocess.Popen", self.program, [self.program], os.getcwd(), None)
                if test.trusts and self._page:
                    self._discard()
        super().begin(test)
