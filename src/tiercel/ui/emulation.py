"""The viewport, media features and permissions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tiercel.config.ui import Ui as Settings
from tiercel.core.errors import Unproven
from tiercel.ui.connection import Wire
from tiercel.ui.errors import CdpError
from tiercel.ui.visit import DOCUMENTS, Override

if TYPE_CHECKING:
    from tiercel.ui.page import Page

__tracebackhide__ = True

_VIEWPORT = (1280, 720)


def viewport(size: tuple[int, int] | None) -> Override:
    if not size:
        return Override("Emulation.clearDeviceMetricsOverride", {})
    metrics = {"width": size[0], "height": size[1], "screenWidth": size[0], "screenHeight": size[1]}
    return Override(
        "Emulation.setDeviceMetricsOverride", {**metrics, "deviceScaleFactor": 1, "mobile": False}
    )


def media(
    color_scheme: str | None = None,
    reduced_motion: str | None = None,
    type: str | None = None,
    earlier: Override | None = None,
) -> Override:
    if color_scheme not in (None, "light", "dark", "no-preference"):
        raise ValueError(f'The colour scheme is "light" or "dark", not {color_scheme!r}.')
    before: Wire = earlier.params if earlier else {"features": [], "media": ""}
    features = {one["name"]: one["value"] for one in before["features"]}
    given = {"prefers-color-scheme": color_scheme, "prefers-reduced-motion": reduced_motion}
    features |= {name: value for name, value in given.items() if value}
    listed = [{"name": name, "value": value} for name, value in features.items()]
    return Override(
        "Emulation.setEmulatedMedia", {"media": type or before["media"], "features": listed}, DOCUMENTS
    )


def configured(settings: Settings, *, launched: bool) -> dict[str, Override]:
    """What every test starts with. A launched browser never depends on the machine's screen or theme."""
    overrides = {}
    if settings.viewport or launched:
        overrides["viewport"] = viewport(settings.viewport or _VIEWPORT)
    if settings.color_scheme or launched:
        overrides["media"] = media(settings.color_scheme or "light")
    return overrides


def grant(page: "Page", permissions: Sequence[str], origin: str | None) -> None:
    browser, visit = page.browser, page.visit
    visit.footprint.spoil("it granted a permission")
    if not browser.launched:
        visit.endings.callback(browser.connection.send, "Browser.resetPermissions")
    for name in [permissions] if isinstance(permissions, str) else permissions:
        setting = {
            "permission": {"name": name},
            "setting": "granted",
            **({"origin": origin} if origin else {}),
        }
        try:
            browser.connection.call("Browser.setPermission", {**setting, **browser.in_context})
        except CdpError as error:
            if "PermissionDescriptor" in str(error):
                raise ValueError(f'"{name}" is not a permission that this browser knows.') from None
            raise Unproven(f'This target cannot grant the permission "{name}" ({error}).') from None
