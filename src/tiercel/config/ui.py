"""The `[ui]` table."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from tiercel.config.tables import Duration, Service, Table, Text

ColorScheme = Literal["light", "dark"]
Pixels = Annotated[int, Meta(ge=1, le=10_000)]


class App(Service, frozen=True):
    """A desktop app that Tiercel starts and attaches to. Its debugging port is {cdp_port}, or else {port}."""

    preset: Literal["electron", "webview2", "qt"] | None = None
    """Tells this kind of app to open its debugging port. Without it, do that yourself with {port}."""
    fresh: bool = False
    """Restart it, with a new {tmp}, for every test."""


class Ui(Table, frozen=True):
    """The browser or window that the `ui` fixture drives."""

    base_url: str | None = None
    """The base of relative URLs, such as "{server.url}"."""
    timeout: Duration = "5s"
    """How long an action or an assertion waits."""
    navigation_timeout: Duration = "30s"
    """How long a page may take to load, and a script to finish."""
    viewport: tuple[Pixels, Pixels] | None = None
    """Width and height. A launched browser has [1280, 720]; an app keeps its own."""
    color_scheme: ColorScheme | None = None
    """The value of prefers-color-scheme. A launched browser has "light"; an app keeps its own."""
    test_id_attribute: Text = "data-testid"
    """The attribute that ui.test_id() looks at."""
    bridge: Text = "__tiercel"
    """The global name of the app's debug bridge."""
    target: Literal["browser", "app", "attach"] | None = None
    """What to drive. The default is `attach` if it is set, else `app` if it is set, else a browser."""
    browser: Text | None = None
    """The Chromium, Chrome or Edge to launch: a path, or a name on PATH."""
    headless: bool = True
    """With false, the launched browser shows its window."""
    args: tuple[str, ...] = ()
    """Extra arguments for the launched browser."""
    attach: Text | None = None
    """The debugging address of something that is already running, such as "127.0.0.1:9222"."""
    app: App | None = None
    """A desktop app to start."""
    window: Text | None = None
    """Part of the title or URL of the app's window, if it has several."""
    reconnect_timeout: Duration = "10s"
    """How long to wait for the app's window, at first and after the connection drops."""

    def check(self, config: Any) -> None:
        """Require the settings that its target needs."""
        if self.target == "app" and not self.app:
            raise ValueError('has the target "app", but no [ui.app]. Add that table, with its "run".')
        if self.target == "attach" and not self.attach:
            raise ValueError('has the target "attach", but no address. Add attach = "127.0.0.1:9222".')
        if self.app and not self.app.run:
            raise ValueError('app needs "run". For an app that is already running, use attach.')
