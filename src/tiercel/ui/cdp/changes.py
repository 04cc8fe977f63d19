"""What one test has changed in the browser, and how to undo it."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from tiercel.config.ui import Geolocation
from tiercel.config.ui import Ui as Settings
from tiercel.ui.backend.browser import FileInput, configured_media
from tiercel.ui.backend.page import Page
from tiercel.ui.backend.reuse import ReuseCheck
from tiercel.ui.cdp.session import Session
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.state.downloads import Download
from tiercel.ui.wire import Wire
from tiercel.ui.wire.connection import Reply

DOCUMENTS = ("page", "iframe")
DETACHED_WORKERS = ("service_worker", "shared_worker")
"""Those that belong to no one document."""
EVERYTHING = (*DOCUMENTS, "worker", *DETACHED_WORKERS)
_VIEWPORT = (1280, 720)


class Override(Struct, frozen=True):
    """A command that every session of these `kinds` must get, including those that start later."""

    method: str
    params: Wire
    kinds: tuple[str, ...] = ("page",)
    undo: "Override | None" = None
    """Without one, the window is not reused."""
    only: Page | None = None
    """The one page that it is for, if it is not for all."""

    def apply(self, session: Session, key: str) -> Reply | None:
        """Send it, if it is for this kind of session. It replaces an init script with the same key."""
        if session.is_detached or session.kind not in self.kinds or self.only not in (None, session.page):
            return None
        if earlier := session.scripts.pop(key, None):
            session.send("Page.removeScriptToEvaluateOnNewDocument", {"identifier": earlier})

        def note(result: Wire) -> None:
            if "identifier" in result:
                session.scripts[key] = result["identifier"]

        return session.send(self.method, self.params, note) if self.method else None


NO_SCRIPT = Override("", {}, DOCUMENTS)
"""Only removes the init script that has its key."""


def viewport(settings: Settings, width: int, height: int) -> Override:
    """Sets the size of the viewport and the screen."""
    wide, high = settings.screen or (width, height)
    params: Wire = {"width": width, "height": height, "screenWidth": wide, "screenHeight": high}
    params |= {"deviceScaleFactor": settings.device_scale_factor or 1, "mobile": bool(settings.is_mobile)}
    if settings.is_mobile:
        kind, angle = ("landscapePrimary", 90) if width > height else ("portraitPrimary", 0)
        params["screenOrientation"] = {"type": kind, "angle": angle}
    return Override("Emulation.setDeviceMetricsOverride", params)


def media(given: Mapping[str, str], type: str | None = None, old: Override | None = None) -> Override:
    """Sets the media features that are given, and keeps the rest of `old`."""
    before: Wire = old.params if old else {"features": [], "media": ""}
    features = {**{one["name"]: one["value"] for one in before["features"]}, **given}
    listed = [{"name": name, "value": value} for name, value in features.items()]
    params = {"media": before["media"] if type is None else type, "features": listed}
    return Override("Emulation.setEmulatedMedia", params, DOCUMENTS)


def geolocation(position: Geolocation | None) -> Override:
    """Sets the position, or makes it unavailable."""
    return Override("Emulation.setGeolocationOverride", asdict(position) if position else {})


def offline(is_on: bool) -> Override:
    """Cuts the network off, or restores it."""
    params = {"offline": is_on, "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}
    return Override("Network.emulateNetworkConditions", params, EVERYTHING)


def headers(extra: Mapping[str, str]) -> Override:
    """Adds headers to every request."""
    return Override("Network.setExtraHTTPHeaders", {"headers": dict(extra)}, EVERYTHING)


def interception(settings: Settings) -> Override:
    """Pauses every request. Only a request that has been paused reports a server's demand for a password."""
    params = {"patterns": [{"urlPattern": "*"}], "handleAuthRequests": bool(settings.http_credentials)}
    return Override("Fetch.enable", params, EVERYTHING)


def _configured(settings: Settings, launched: bool) -> Iterator[tuple[str, Override]]:
    """A launched browser never depends on the machine's screen or theme."""
    is_emulated = launched or settings.viewport or settings.device_scale_factor or settings.is_mobile
    if is_emulated and not settings.no_viewport:
        yield "viewport", viewport(settings, *settings.viewport or (_VIEWPORT if launched else (0, 0)))
    if given := configured_media(settings, launched=launched):
        yield "media", media(given)
    if settings.user_agent or settings.locale:
        agent = {"userAgent": settings.user_agent or "", "acceptLanguage": settings.locale or ""}
        yield "agent", Override("Emulation.setUserAgentOverride", agent, DOCUMENTS)
        yield "workers' agent", Override("Network.setUserAgentOverride", agent, ("worker", *DETACHED_WORKERS))
    for method, name, value in (
        ("Emulation.setLocaleOverride", "locale", settings.locale),
        ("Emulation.setTimezoneOverride", "timezoneId", settings.timezone_id),
        ("Emulation.setTouchEmulationEnabled", "enabled", settings.has_touch),
        ("Emulation.setScriptExecutionDisabled", "value", not settings.java_script_enabled),
        ("Page.setBypassCSP", "enabled", settings.bypass_csp),
    ):
        if value:
            yield method, Override(method, {name: value}, DOCUMENTS)
    if settings.geolocation:
        yield "geolocation", geolocation(settings.geolocation)
    if settings.offline:
        yield "offline", offline(True)
    if settings.extra_http_headers:
        yield "headers", headers(settings.extra_http_headers)
    if settings.http_credentials:
        yield "intercept", interception(settings)


class Changes:
    """The part of a test's state that is specific to this back end. It outlasts a reconnection."""

    def __init__(self, test: CurrentTest, *, launched: bool) -> None:
        self.test = test
        self.configured = dict(_configured(test.settings, launched))
        self.overrides = self.configured.copy()
        self.changed: set[str] = set()
        """The keys of the overrides that the test itself has set."""
        self.sent_raw_commands = self.granted_permissions = False
        self.challenged: set[str] = set()
        """The requests that have been given the HTTP credentials."""
        self.reuse = ReuseCheck(test.origins)
        self.popups: list[Page] = []
        self.popup_has_url = False
        """Whether the latest popup was opened with a URL, rather than blank."""
        self.file_inputs: list[FileInput | None] = []
        self.downloads: list[Download] = []
        self.download_folder: Path | None = None

    def note(self, method: str, params: Wire) -> None:
        """Tell `reuse` of an event that concerns it."""
        if method == "Runtime.executionContextCreated":
            if params["context"].get("auxData", {}).get("isDefault"):
                self.reuse.note_document(params["context"]["origin"])
        elif method == "Network.responseReceivedExtraInfo":
            self.reuse.note_response(params["headers"])
        elif method == "Network.requestWillBeSent":
            self.reuse.note_request(params["request"]["method"], params["request"]["url"])

    def undos(self) -> dict[str, Override] | None:
        """The commands that undo the test's overrides, or None if one of them cannot be undone."""
        undos = {key: undo for key in self.changed if (undo := self.overrides[key].undo)}
        return undos if len(undos) == len(self.changed) else None
