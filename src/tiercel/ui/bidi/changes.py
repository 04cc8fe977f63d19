"""What one test has changed in the browser, and what its settings ask for."""

from collections.abc import Iterator, Mapping

from msgspec.structs import asdict

from tiercel.config.ui import Ui as Settings
from tiercel.ui.backend import unsupported
from tiercel.ui.backend.browser import FileInput
from tiercel.ui.backend.page import Page
from tiercel.ui.backend.reuse import ReuseCheck
from tiercel.ui.bidi.network import entries
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.state.downloads import Download
from tiercel.ui.wire import Wire

WORKERS = "service workers and shared workers"
_VIEWPORT = (1280, 720)
_MEDIA = {
    "prefers-color-scheme": "prefersColorSchemeOverride",
    "prefers-reduced-motion": "prefersReducedMotionOverride",
    "forced-colors": "forcedColorsOverride",
}


def viewport(settings: Settings, width: int, height: int) -> Iterator[tuple[str, Wire]]:
    """The commands that set the size of the viewport and the screen."""
    size, ratio = {"width": width, "height": height}, settings.device_scale_factor or 1
    yield "browsingContext.setViewport", {"viewport": size, "devicePixelRatio": ratio}
    wide, high = settings.screen or (width, height)
    yield "emulation.setScreenSettingsOverride", {"screenArea": {"width": wide, "height": high}}


def media(features: Mapping[str, str | None], type: str | None = None) -> Wire:
    """The properties of a tab that emulate these media features, and this media type."""
    properties: Wire = {} if type is None else {"mediumOverride": type}
    for name, value in features.items():
        if value and name not in _MEDIA:
            raise unsupported(f"emulating {name}")
        if value is not None and name in _MEDIA:
            is_unset = not value or (name, value) == ("prefers-color-scheme", "no-preference")
            properties[_MEDIA[name]] = "none" if is_unset else value
    return properties


def offline(is_on: bool) -> tuple[str, Wire]:
    """The command that cuts the network off, or restores it."""
    return "emulation.setNetworkConditions", {"networkConditions": {"type": "offline"} if is_on else None}


def _commands(settings: Settings) -> Iterator[tuple[str, Wire]]:
    if not settings.no_viewport:
        yield from viewport(settings, *settings.viewport or _VIEWPORT)
    for method, name, value in (
        ("emulation.setUserAgentOverride", "userAgent", settings.user_agent),
        ("emulation.setLocaleOverride", "locale", settings.locale and settings.locale.replace("_", "-")),
        ("emulation.setTimezoneOverride", "timezone", settings.timezone_id),
        (
            "emulation.setGeolocationOverride",
            "coordinates",
            settings.geolocation and asdict(settings.geolocation),
        ),
        ("network.setExtraHeaders", "headers", entries(settings.extra_http_headers)),
    ):
        if value:
            yield method, {name: value}
    if settings.offline:
        yield offline(True)


def _properties(settings: Settings) -> Wire:
    for feature, is_asked in (
        ("mobile layout", settings.is_mobile),
        ("touch input", settings.has_touch),
        ("bypassing the Content Security Policy", settings.bypass_csp),
    ):
        if is_asked:
            raise unsupported(feature)
    features = {
        "prefers-color-scheme": settings.color_scheme,
        "prefers-reduced-motion": settings.reduced_motion,
        "prefers-contrast": settings.contrast,
        "forced-colors": settings.forced_colors,
    }
    return media(features) | ({} if settings.java_script_enabled else {"allowJavascript": False})


class Changes:
    """The part of a test's state that is specific to this back end."""

    def __init__(self, test: CurrentTest) -> None:
        self.test, settings = test, test.settings
        self.configured = dict(_commands(settings)), _properties(settings), settings.ignore_https_errors
        """What a new context is set up with: commands, its tabs' properties, and whether it trusts all."""
        self.reuse = ReuseCheck(test.origins)
        self.undos: dict[object, tuple[str, Wire]] = {}
        """The commands to send when the test ends."""
        self.popups: list[Page] = []
        self.opens_blank = False
        """Whether the next popup is being opened without a URL."""
        self.file_inputs: list[FileInput | None] = []
        self.downloads: list[Download] = []
        self.accepts_downloads = self.has_routes = self.has_workers = False
        self.has_headers = bool(settings.extra_http_headers)
        self.granted: set[tuple[str, str]] = set()
        """Each permission, with its origin."""
        self.granted_everywhere: set[str] = set()
        self.challenged: set[str] = set()
        """The requests that have been given the HTTP credentials."""

    def check_routes(self) -> None:
        """Firefox does not show us these workers' requests, which would pass a route by."""
        if self.has_workers and (self.has_routes or self.has_headers):
            self.test.routes.errors.append(unsupported(f"routes, headers and init scripts for {WORKERS}"))
