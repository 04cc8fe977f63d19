"""WebKitGTK's own small browser: where it is, and a process of it."""

import glob
import os
from collections.abc import Mapping
from pathlib import Path

from tiercel.config.ui import Ui as Settings
from tiercel.core.errors import Unproven
from tiercel.core.waiting import Deadline
from tiercel.hosts.ports import free_port
from tiercel.ui.webdriver.webkit.browser import WebKitBrowser
from tiercel.ui.webdriver.webkit.changes import Changes
from tiercel.ui.webdriver.webkit.port import Port
from tiercel.ui.wire.process import LONGEST_START, BrowserProcess

__tracebackhide__ = True

_FOLDERS = ("/usr/lib/*-linux-*", "/usr/libexec", "/usr/lib64", "/usr/lib")
_RELEASES = ("webkit2gtk-4.1", "webkit2gtk-4.0")
_HINTS = {"cannot open display": "A headed browser needs a display. Run it headless, or under xvfb-run."}
_SMALL_TOOLBAR = """
* { min-width: 0; min-height: 0; transition: none; animation: none }
toolbar, toolbar *, headerbar, headerbar * { padding: 0; margin: 0; border: none; font-size: 1px }
"""
"""The window cannot be narrower than its toolbar."""
_LESS_PAINTING = "--features=-ForceCompositingMode"
"""Compositing is slow without a GPU. With it off, an inspector has the window repainted at each layout."""
_WITHOUT_A_DESKTOP = {
    "GDK_BACKEND": "x11",
    "GDK_SCALE": "1",
    "GTK_THEME": "Adwaita",
    "GSETTINGS_BACKEND": "memory",
    "GIO_USE_VFS": "local",
    "GTK_IM_MODULE": "gtk-im-context-simple",
    "NO_AT_BRIDGE": "1",
    "DBUS_SESSION_BUS_ADDRESS": "disabled:",
    "DBUS_SYSTEM_BUS_ADDRESS": "disabled:",
}
"""So that it neither depends on the user's desktop nor talks to it."""


def find_browser(settings: Settings, root: Path) -> str:
    """The MiniBrowser that the user chose, or else the system's. It starts nothing."""
    patterns = (f"{folder}/{release}/MiniBrowser" for release in _RELEASES for folder in _FOLDERS)
    installed = (path for pattern in patterns for path in glob.glob(pattern) if os.access(path, os.X_OK))
    if found := settings.program("webkit", root) or next(installed, None):
        return found
    raise Unproven(
        "WebKitGTK's MiniBrowser is not installed. "
        'On Debian or Ubuntu, run "sudo apt install webkit2gtk-driver xvfb". '
        "It exists only for Linux. For Safari, start safaridriver and set [ui] webdriver."
    )


def arguments(settings: Settings) -> list[str]:
    """A context with other arguments needs another process."""
    zone = [f"--time-zone={settings.timezone_id}"] if settings.timezone_id else []
    trust = ["--ignore-tls-errors"] if settings.ignore_https_errors else []
    always = ["--automation", "--enable-page-cache=false", "--javascript-can-open-windows-automatically=true"]
    return [*always, _LESS_PAINTING, *zone, *trust, *settings.args]


class MiniBrowser(BrowserProcess):
    """Under automation it keeps everything in memory, so each process is one context.

    `display` has the variables of a private screen. Without it, the window is on the user's.
    """

    def __init__(self, program: str, changes: Changes, display: Mapping[str, str] | None) -> None:
        self.arguments, port = arguments(changes.test.settings), free_port()
        variables = {**_WITHOUT_A_DESKTOP, **display} if display else {}
        with self._launching(program, _HINTS):
            (style := self._folder / "gtk-3.0").mkdir()
            (style / "gtk.css").write_text(_SMALL_TOOLBAR, "utf-8")
            variables |= {"XDG_CONFIG_HOME": str(self._folder)} if display else {}
            self._start(
                [program, *self.arguments], variables | {"WEBKIT_INSPECTOR_SERVER": f"127.0.0.1:{port}"}, None
            )
            self.browser = WebKitBrowser(self._reach(port), changes, self.check_alive, launched=True)
            self.connection = connection = self.browser.connection
            self._cleanups.callback(connection.close)
            if not connection.start_automation(LONGEST_START):
                raise ConnectionError

    def _reach(self, port: int) -> Port:
        for _ in Deadline(LONGEST_START).attempts(longest_pause=0.005):
            if self._process.poll():
                break
            try:
                return Port(("127.0.0.1", port), LONGEST_START)
            except ConnectionRefusedError:
                continue
        raise ConnectionError
