"""The `[ui]` table."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, structs

from tiercel.config.engines import (
    ENGINE_OF,
    VARIABLE,
    Engine,
    Programs,
    chosen_program,
    engines_in,
    program_in,
)
from tiercel.config.tables import Duration, Service, Table, Text, check_names
from tiercel.process import platform

ColorScheme = Literal["light", "dark"]
Webview = Literal["webkitgtk", "webview2", "wkwebview"]
Pixels = Annotated[int, Meta(ge=1, le=10_000)]


class App(Service, frozen=True):
    """A desktop app that Tiercel starts and attaches to. Its debugging port is {cdp_port}, or else {port}."""

    preset: Literal["electron", "webview2", "qt", "tauri"] | None = None
    """Tells this kind of app to open its debugging port. Without it, do that yourself with {port}."""
    webview: Webview | None = None
    """A Tauri app's webview. The default is that of this machine's system."""
    fresh: bool = False
    """Restart it, with a new {tmp}, for every test."""

    @property
    def tauri_webview(self) -> Webview:
        """`webview`, or its default."""
        return self.webview or (
            "webview2" if platform.WINDOWS else "wkwebview" if platform.MACOS else "webkitgtk"
        )


class Geolocation(Table, frozen=True):
    """The position that a page is given, once it has the "geolocation" permission."""

    latitude: Annotated[float, Meta(ge=-90, le=90)]
    """In degrees."""
    longitude: Annotated[float, Meta(ge=-180, le=180)]
    """In degrees."""
    accuracy: Annotated[float, Meta(ge=0)] = 0
    """In metres."""


class HttpCredentials(Table, frozen=True):
    """The answer to a server that asks for HTTP authentication."""

    username: str
    """The user's name."""
    password: str
    """The user's password."""
    origin: Text | None = None
    """The only origin that gets them, or "*" for any. The default is that of base_url, if it is set."""


class Ui(Table, frozen=True):
    """The browser or window that the `ui` fixture drives."""

    base_url: str | None = None
    """The base of relative URLs, such as "{server.url}"."""
    timeout: Duration = "5s"
    """How long an action or an assertion waits."""
    navigation_timeout: Duration = "30s"
    """How long a page may take to load, and a script to finish."""
    slow_mo: Duration | None = None
    """A pause after each action, for watching a test."""
    trace: bool = True
    """Record the page at each step, for the report of a failed test."""
    viewport: tuple[Pixels, Pixels] | None = None
    """Width and height. A launched browser has [1280, 720]; an app keeps its own."""
    color_scheme: ColorScheme | None = None
    """The value of prefers-color-scheme. A launched browser has "light"; an app keeps its own."""
    reduced_motion: Literal["reduce", "no-preference"] | None = None
    """The value of prefers-reduced-motion."""
    forced_colors: Literal["active", "none"] | None = None
    """The value of forced-colors."""
    contrast: Literal["more", "no-preference"] | None = None
    """The value of prefers-contrast."""
    device: Text | None = None
    """A device to emulate, such as "iPhone 15". It gives defaults for `viewport` and the next four keys."""
    user_agent: Text | None = None
    """The User-Agent header, and navigator.userAgent."""
    device_scale_factor: Annotated[float, Meta(gt=0, le=10)] | None = None
    """The value of devicePixelRatio."""
    is_mobile: bool | None = None
    """Lay pages out as a phone does, by their viewport meta tag."""
    has_touch: bool | None = None
    """Emulate a touch screen."""
    screen: tuple[Pixels, Pixels] | None = None
    """The width and height of window.screen. The default is the viewport's."""
    no_viewport: bool = False
    """Let the size of a launched browser's window decide the viewport."""
    locale: Annotated[str, Meta(pattern=r"^[A-Za-z]{2,3}([-_][A-Za-z0-9]+)*$")] | None = None
    """The language, and the format of numbers and dates, such as "de-DE"."""
    timezone_id: Text | None = None
    """The time zone, such as "Europe/Berlin"."""
    geolocation: Geolocation | None = None
    """The position of the device."""
    permissions: tuple[Text, ...] = ()
    """Permissions to grant to every origin, such as "geolocation"."""
    offline: bool = False
    """Start without a network."""
    extra_http_headers: dict[str, str] = {}
    """Headers to send with every request."""
    http_credentials: HttpCredentials | None = None
    """A name and a password for HTTP authentication."""
    storage_state: Text | None = None
    """A file from ui.storage_state(), whose cookies and localStorage each test starts with."""
    ignore_https_errors: bool = False
    """Accept any certificate. To trust just one service, set its `ca` instead."""
    java_script_enabled: bool = True
    """With false, the page's own scripts do not run."""
    bypass_csp: bool = False
    """Ignore the page's Content Security Policy."""
    test_id_attribute: Text = "data-testid"
    """The attribute that ui.test_id() looks at."""
    bridge: Text = "__tiercel"
    """The global name of the app's debug bridge."""
    target: Literal["browser", "app", "attach", "webdriver"] | None = None
    """What to drive. By default, the first of `attach`, `app` and `webdriver` that is set, or a browser."""
    browser: Text | Annotated[tuple[Engine, ...], Meta(min_length=1)] | None = None
    """The engine to launch, a list of engines to run each test on, or a browser's path or name on PATH.
    The default is $TIERCEL_BROWSER, or else Chromium."""
    programs: Programs = Programs()
    """The program for each engine."""
    headless: bool = True
    """With false, the launched browser shows its window."""
    args: tuple[str, ...] = ()
    """Extra arguments for the launched browser."""
    attach: Text | None = None
    """The debugging address of something that is already running, such as "127.0.0.1:9222"."""
    webdriver: Text | None = None
    """The URL of a W3C WebDriver server that is already running, such as "http://127.0.0.1:4444"."""
    capabilities: dict[str, Any] = {}
    """What to ask that server for, such as { browserName = "safari" }."""
    app: App | None = None
    """A desktop app to start."""
    window: Text | None = None
    """Part of the title or URL of the app's window, if it has several."""
    reconnect_timeout: Duration = "10s"
    """How long to wait for the app's window, at first and after the connection drops."""

    @property
    def kind(self) -> str:
        """`target`, or its default."""
        given = (name for name in ("attach", "app", "webdriver") if getattr(self, name))
        return self.target or next(given, "browser")

    @property
    def engines(self) -> tuple[Engine, ...]:
        """Those to launch, if the target is a browser. Outside pytest, only the first is used."""
        browser = self.browser or os.environ.get(VARIABLE) or "chromium"
        return engines_in(browser) if isinstance(browser, str) else tuple(dict.fromkeys(browser))

    @property
    def engine(self) -> str:
        """That of the target. For a WebDriver server it follows `browserName`, and may be "unknown"."""
        if self.kind == "webdriver":
            return ENGINE_OF.get(str(self.capabilities.get("browserName")).lower(), "unknown")
        if self.kind != "browser" and self.app and self.app.preset == "tauri":
            return "chromium" if self.app.tauri_webview == "webview2" else "webkit"
        return self.engines[0] if self.kind == "browser" else "chromium"

    @property
    def renderer(self) -> str:
        """Names the set of screenshot baselines. Chromium's has no name."""
        if self.kind == "webdriver":
            return f"webdriver-{self.engine}"
        if self.kind != "browser" and self.app and self.app.preset == "tauri":
            return "tauri"
        return "" if self.engine == "chromium" else self.engine

    def on(self, engine: Engine) -> "Ui":
        """These settings, for one engine."""
        return self if program_in(self.browser, engine) else structs.replace(self, browser=(engine,))

    def program(self, name: str, root: Path) -> str | None:
        """The path that the user chose for a key of `programs`, if any. Unproven if it is missing."""
        return chosen_program(name, self.programs, self.browser, root)

    def check(self, config: Any) -> None:
        """Require the settings that its target needs."""
        if self.device:
            from tiercel.config.devices import DEVICES

            check_names("has the device", [self.device], "known device", DEVICES)
        if self.target == "app" and not self.app:
            raise ValueError('has the target "app", but no [ui.app]. Add that table, with its "run".')
        if self.target == "attach" and not self.attach:
            raise ValueError('has the target "attach", but no address. Add attach = "127.0.0.1:9222".')
        if self.target == "webdriver" and not self.webdriver:
            raise ValueError(
                'has the target "webdriver", but no URL. Add webdriver = "http://127.0.0.1:4444".'
            )
        if self.app and not self.app.run and (self.app.preset != "tauri" or self.target == "app"):
            raise ValueError('app needs "run". For an app that is already running, use attach.')
        if self.app and self.app.preset == "tauri" and self.app.host and not self.app.webview:
            raise ValueError('app has a host, so it needs webview = "webkitgtk", "webview2" or "wkwebview".')
        if self.app and self.app.webview and self.app.preset != "tauri":
            raise ValueError('app has "webview", which is only for preset = "tauri".')
