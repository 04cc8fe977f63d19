"""A Firefox process that we start, and its one session."""

import json
from contextlib import suppress
from pathlib import Path

from tiercel.config.ui import Ui as Settings
from tiercel.ui.bidi import firefox
from tiercel.ui.bidi.session import Session
from tiercel.ui.wire.process import BrowserProcess

__tracebackhide__ = True


class FirefoxProcess(BrowserProcess):
    """It listens on a loopback port, and takes no other client while it has our session."""

    def __init__(self, settings: Settings, root: Path) -> None:
        with self._launching(program := firefox.find_firefox(settings, root), {}):
            argv = [program, *firefox.arguments(self._folder, settings)]
            # It keeps crash reports and a cache under the user's folders, whatever its profile is.
            names = ("MOZ_APP_DATA", "MOZ_LOCAL_APP_DATA", "XDG_CONFIG_HOME")  # the last for its crash helper
            folders = dict.fromkeys(names, str(self._folder))
            self._start(argv, firefox.VARIABLES | folders, None)
            self.session = Session(self._connect(self._address), settings, self.check_alive)
            self.connection = self.session.connection
            self._cleanups.callback(self.connection.close)
            self.session.open()

    def _address(self) -> str | None:
        with suppress(FileNotFoundError, ValueError):  # it is not written yet, or not all of it
            note = json.loads((self._folder / "WebDriverBiDiServer.json").read_bytes())
            return f"ws://{note['ws_host']}:{note['ws_port']}/session"
        return None
