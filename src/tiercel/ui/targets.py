"""The one module that chooses a back end. Each is imported only when it is used."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from tiercel.config.ui import Ui as Settings
from tiercel.ui.backend.browser import Target

if TYPE_CHECKING:
    from tiercel.services.group import ServiceGroup


def choose(
    settings: Settings, root: Path, services: Callable[[], "ServiceGroup"], fill: Callable[[str], str]
) -> Target:
    """The browser or app that the settings describe. Nothing starts yet."""
    kind = settings.target or ("attach" if settings.attach else "app" if settings.app else "browser")
    if kind == "browser":
        from tiercel.ui.cdp.launched import Launched, SharedProcess

        return Launched(SharedProcess(settings, root))
    from tiercel.ui.cdp.attached import Attached
    from tiercel.ui.desktop import DesktopApp

    if kind == "app" and settings.app:
        app = DesktopApp(settings.app, services())
        return Attached(settings, lambda: app.url, app)
    return Attached(settings, lambda: fill(settings.attach or ""))


def find_browser(brand: str, configured: str | None = None) -> str:
    """The installed "chrome" or "edge", or with no brand, the browser that would be tried first."""
    from tiercel.ui.cdp import chromium

    return chromium.find_brand(brand) if brand else chromium.find_chromium(configured)


def try_browser(root: Path, settings: Settings) -> tuple[str, list[str]]:
    """Start and stop a browser. Returns its program, and why any others did not start."""
    from tiercel.ui.cdp.chromium_process import ChromiumProcess

    with closing(ChromiumProcess(settings, root)) as process:
        return process.program, process.failures
