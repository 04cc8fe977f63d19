"""What one test wants of the pages, and the commands that say so. There is no I/O here."""

from collections.abc import Mapping

from tiercel.config.ui import Ui as Settings
from tiercel.ui.backend import unsupported
from tiercel.ui.backend.browser import FileInput, Record, configured_media
from tiercel.ui.backend.page import Page
from tiercel.ui.backend.reuse import ReuseCheck
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.webdriver.settings import refuse_others
from tiercel.ui.wire import Wire

Commands = dict[str, tuple[str, Wire]]
"""By what each one sets."""

BLANK_PATH = "/tiercel-blank"
"""That of the empty documents that we load for our own ends. They get none of our scripts."""
DEFAULTS: Commands = {
    method: (method, params)
    for method, params in (
        ("Network.setInterceptionEnabled", {"enabled": False}),
        ("Page.setScreenSizeOverride", {}),
    )
}
"""A new page refuses these, because it already has them."""
_HONOURED = ("color_scheme", "reduced_motion", "contrast", "user_agent", "extra_http_headers", "screen")
_BY_ARGUMENT = ("timezone_id", "ignore_https_errors")
_VIEWPORT = (1280, 720)
_PREFERENCES = {
    "prefers-color-scheme": (
        "PrefersColorScheme",
        {"light": "Light", "dark": "Dark", "no-preference": "Light"},
    ),
    "prefers-reduced-motion": ("PrefersReducedMotion", {"reduce": "Reduce", "no-preference": "NoPreference"}),
    "prefers-contrast": ("PrefersContrast", {"more": "More", "no-preference": "NoPreference"}),
}


def check_media(features: Mapping[str, str]) -> None:
    """Raise `Unproven` for one that WebKit cannot emulate."""
    for name, value in features.items():
        if value not in ("", "none") and value not in _PREFERENCES.get(name, ("", {}))[1]:
            raise unsupported("forced colors" if name == "forced-colors" else f"{name}: {value}")


def check_settings(settings: Settings, *, launched: bool) -> None:
    """Raise `Unproven` for one that WebKit cannot honour."""
    refuse_others(settings, (*_HONOURED, *(_BY_ARGUMENT if launched else ())))


class Changes:
    """The part of a test's state that is specific to WebKit. It outlasts a reconnection.

    Each table of settings has those for all pages under None, and those for one under that page.
    """

    def __init__(self, test: CurrentTest, *, launched: bool) -> None:
        self.test, self._launched, settings = test, launched, test.settings
        viewport = settings.viewport or (_VIEWPORT if launched else None)
        self.viewports: dict[Page | None, tuple[int, int] | None] = {
            None: None if settings.no_viewport else viewport
        }
        self.media: dict[Page | None, dict[str, str]] = {None: configured_media(settings, launched=launched)}
        self.headers: dict[Page | None, Mapping[str, str]] = {None: settings.extra_http_headers}
        self.scripts: dict[object, tuple[Page | None, str]] = {}
        self.intercepts = False
        self.answers_blank = False
        """Every request gets an empty page, and never reaches its server."""
        self.reuse = ReuseCheck(test.origins)
        self.popups: list[Page] = []
        self.file_inputs: list[FileInput | None] = []
        self.fetched_bare: set[str] = set()
        """The URLs that the page has fetched with `credentials: "omit"`."""
        self.unrecorded = ""
        """Requests that we cannot see, if the test has caused any."""

    def viewport(self, page: Page) -> tuple[int, int] | None:
        """None leaves the window as it is."""
        return self.viewports.get(page) or self.viewports[None]

    def init_scripts(self, page: Page) -> list[str]:
        """In the order in which they were added."""
        return [source for only, source in self.scripts.values() if only in (None, page)]

    def note(self, report: Wire) -> None:
        """A page has done something that the inspector does not tell of."""
        match report["kind"]:
            case "bare":
                self.fetched_bare.add(report["url"])
            case "lasting":
                self.reuse.forbid(f"the page called {report['call']}")
            case "worker":
                self.reuse.forbid("the page had a worker of its own")
                self.miss("service workers and shared workers")
            case "drag":
                self.reuse.forbid("a drag began")
                self.test.routes.errors.append(unsupported("HTML drag and drop"))

    def miss(self, requests: str, *, scripts_too: bool = False) -> None:
        """These requests went by unseen. If the test meant to change them, it is unproven."""
        self.unrecorded = self.unrecorded or requests
        changes_requests = self.intercepts or self.test.settings.user_agent or any(self.headers.values())
        if changes_requests or (scripts_too and self.scripts):
            self.test.routes.errors.append(unsupported(f"routes, headers and init scripts for {requests}"))

    def require(self, record: Record) -> None:
        """Raise `Unproven` if the record is not whole."""
        if record == "network requests" and self.unrecorded:
            raise unsupported(f"recording the requests of {self.unrecorded}")

    def commands(self, page: Page) -> Commands:
        """Every setting is among them, so those of the next test undo these."""
        settings, media = self.test.settings, self.media[None] | self.media.get(page, {})
        screen = settings.screen or self.viewport(page)
        wanted = {
            "Page.overrideUserAgent": {"value": settings.user_agent} if settings.user_agent else {},
            "Page.setEmulatedMedia": {"media": media.get("type", "")},
            "Page.setScreenSizeOverride": {"width": screen[0], "height": screen[1]} if screen else {},
            "Network.setExtraHTTPHeaders": {"headers": {**self.headers[None], **self.headers.get(page, {})}},
            # A response from the cache is never intercepted, and nothing can empty it for the next test.
            "Network.setResourceCachingDisabled": {"disabled": self.intercepts or self._launched},
            "Network.setInterceptionEnabled": {"enabled": self.intercepts or self.answers_blank},
        }
        commands: Commands = {method: (method, params) for method, params in wanted.items()}  # type: ignore[misc]
        for feature, (name, values) in _PREFERENCES.items():
            value = {"value": values[media[feature]]} if media.get(feature) else {}
            commands[feature] = "Page.overrideUserPreference", {"name": name, **value}
        return commands
