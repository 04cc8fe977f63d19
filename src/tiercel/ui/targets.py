"""The one module that chooses a back end. Each is imported only when it is used."""

import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from tiercel.config.ui import Ui as Settings
from tiercel.core.errors import UsageError
from tiercel.process import scratch
from tiercel.project.evidence import Evidence
from tiercel.ui.backend.attached import whole_address
from tiercel.ui.backend.browser import Target
from tiercel.ui.state.current_test import CurrentTest

if TYPE_CHECKING:
    from tiercel.services.group import ServiceGroup

first_browser = b""
"""The settings of the first browser that this process chose, for `prepare` in another process."""
_prepared: dict[tuple[bytes, Path], Target] = {}


def choose(
    settings: Settings, root: Path, services: Callable[[], "ServiceGroup"], fill: Callable[[str], str]
) -> Target:
    """The browser or app that the settings describe. Nothing starts yet."""
    if settings.kind == "browser":
        return _launched(settings, root)
    if settings.kind == "webdriver":
        return _at_webdriver(settings, root, fill)
    return _app(settings, root, services, fill)


def _launched(settings: Settings, root: Path) -> Target:
    global first_browser
    key = msgspec.json.encode(settings)
    # A window would be in the way, and a file that the browser reads as it starts may yet change.
    names_a_file = any(os.sep in one or "/" in one for one in settings.args)
    if settings.headless and not names_a_file and not settings.http_credentials:
        first_browser = first_browser or key
    return _prepared.pop((key, root), None) or _LAUNCHERS[settings.engine](settings, root)


def _chromium(settings: Settings, root: Path) -> Target:
    from tiercel.ui.cdp.launched import Launched, chromium_process

    return Launched(chromium_process(settings, root))


def _firefox(settings: Settings, root: Path) -> Target:
    from tiercel.ui.bidi.launched import Launched, firefox_process

    return Launched(firefox_process(settings, root))


def _webkit(settings: Settings, root: Path) -> Target:
    from tiercel.ui.webdriver.launched import Launched

    return Launched(settings, root)


_LAUNCHERS = {"chromium": _chromium, "firefox": _firefox, "webkit": _webkit}


def _at_webdriver(settings: Settings, root: Path, fill: Callable[[str], str]) -> Target:
    from tiercel.ui.webdriver.remote import Remote

    return Remote(settings, lambda: fill(settings.webdriver or ""))


def _app(
    settings: Settings, root: Path, services: Callable[[], "ServiceGroup"], fill: Callable[[str], str]
) -> Target:
    from tiercel.ui.cdp.attached import Attached
    from tiercel.ui.desktop import DesktopApp

    if settings.app and settings.app.preset == "tauri":
        return _tauri(settings, services, fill)
    if settings.kind == "app" and settings.app:
        app = DesktopApp(settings.app, services())
        return Attached(settings, lambda: app.url, app)
    return Attached(settings, lambda: fill(settings.attach or ""))


def _tauri(settings: Settings, services: Callable[[], "ServiceGroup"], fill: Callable[[str], str]) -> Target:
    from tiercel.ui.desktop import DesktopApp
    from tiercel.ui.tauri.target import TauriApp

    table = settings.app
    assert table
    webview, app = table.tauri_webview, None
    if settings.kind == "app":
        if not table.run:
            raise UsageError('[ui.app] has no "run". For an app that is already running, use attach.')
        app = DesktopApp(table, services())

    def address() -> str:
        return app.url if app else whole_address(fill(settings.attach or ""))

    if webview == "webview2":
        from tiercel.ui.cdp.attached import Attached

        return TauriApp(Attached(settings, address, app), None)
    if webview == "wkwebview":
        from tiercel.ui.webdriver.remote import Remote

        return TauriApp(Remote(settings, address, app), None)
    from tiercel.ui.webdriver.attached import Attached as AttachedToWebKit

    return TauriApp(AttachedToWebKit(settings, address, app), address)


def prepare(settings: bytes, root: Path) -> str:
    """Open a browser now, for the first `choose` with these settings. Returns its program."""
    from tiercel.ui.wire.launched import LaunchedTarget

    decoded = msgspec.json.decode(settings, type=Settings)
    _prepared[settings, root] = browser = _LAUNCHERS[decoded.engine](decoded, root)
    assert isinstance(browser, LaunchedTarget)
    return browser.open_ahead(root)


def find_brand(brand: str) -> str:
    """The installed "chrome" or "edge"."""
    from tiercel.ui.cdp import chromium

    return chromium.find_brand(brand)


def find_browser(settings: Settings, root: Path, *, headed: bool = False) -> str:
    """The program that would be tried first. Nothing starts."""
    if settings.engine == "firefox":
        from tiercel.ui.bidi.firefox import find_firefox

        return find_firefox(settings, root)
    if settings.engine == "webkit":
        from tiercel.ui.webdriver.webkit import minibrowser

        return minibrowser.find_browser(settings, root)
    from tiercel.ui.cdp.chromium import candidates

    return candidates(settings.program("chromium", root), headed=headed)[0]


def try_browser(settings: Settings, root: Path) -> tuple[str, list[str]]:
    """Start and stop a browser. Returns its program, and why any others did not start."""
    if settings.engine == "chromium":
        from tiercel.ui.cdp.chromium_process import ChromiumProcess

        with closing(ChromiumProcess(settings, root)) as process:
            return process.program, process.failures
    with scratch.folder() as folder, closing(_LAUNCHERS[settings.engine](settings, root)) as target:
        target.begin(CurrentTest(settings, str, Evidence.at(folder)))
    return find_browser(settings, root), []
