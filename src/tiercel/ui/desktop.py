"""A desktop app that we start as a service, with its debugging port open."""

import os
from collections.abc import Mapping

from msgspec.structs import replace

from tiercel.config.ui import App
from tiercel.core.errors import Unproven
from tiercel.process import platform
from tiercel.services.group import ServiceGroup
from tiercel.services.running import RunningService
from tiercel.shell.placeholders import names_in
from tiercel.ui.errors import Crashed

__tracebackhide__ = True

NAME = "ui-app"
DIALOG_TOOLS = {"xdotool": "xdotool", "xprop": "x11-utils", "xev": "x11-utils"}
"""What answers a GTK dialog, with Debian's packages."""
_CAUSES: dict[str | None, str] = {
    None: 'Give [ui.app] a preset, or pass the port on yourself, as in "--remote-debugging-port={port}".',
    "electron": "The switch --remote-debugging-port goes at the end of run, and must reach Electron itself: "
    'with npm, end run with "--". A second copy of an app with a single-instance lock opens no port.',
    "webview2": "WebView2 exists only on Windows. It ignores the request for a port in an "
    "elevated process, and when another process already uses its data folder.",
    "webkitgtk": "Tauri 2 opens the port with its first window, and a wrapper must pass "
    "WEBKIT_INSPECTOR_SERVER and TAURI_WEBVIEW_AUTOMATION on. Use a debug build, or Tauri's devtools "
    "feature. If run compiles the app, raise ready.timeout.",
    "wkwebview": "On macOS, the app must have a WebDriver server compiled in, which listens on "
    "TAURI_WEBDRIVER_PORT. Add a plugin such as tauri-plugin-webdriver to its debug build.",
    "qt": "Qt opens the port only once the app has made a QWebEngineView, and a wrapper must pass "
    "QTWEBENGINE_REMOTE_DEBUGGING on.",
}


def _kind(app: App) -> str | None:
    return app.tauri_webview if app.preset == "tauri" else app.preset


def with_preset(app: App, inherited: Mapping[str, str]) -> App:
    """The `[ui.app]` table, plus whatever makes this kind of app open its debugging port."""
    assert app.run
    env, known = dict(app.env), {} if app.host else inherited
    port = "{cdp_port}" if {"port", "cdp_port"} & set(names_in(app)) else "{port}"
    is_root = platform.is_root() and not app.host  # Chromium's sandbox refuses to run as root

    def extend(name: str, words: str) -> None:
        env[name] = f"{env.get(name, known.get(name, ''))} {words}".strip()

    if app.preset == "electron":
        switches = (f"--remote-debugging-port={port}", *(["--no-sandbox"] if is_root else []))
        run = _with_words(app.run, " ".join(switches)) if isinstance(app.run, str) else (*app.run, *switches)
        return replace(app, run=run)
    if (kind := _kind(app)) == "webkitgtk":
        env |= {"TAURI_WEBVIEW_AUTOMATION": "true", "WEBKIT_INSPECTOR_SERVER": f"127.0.0.1:{port}"}
        has_display = not app.host and platform.has_display(known)
        return replace(app, env=env, display=app.display or not (has_display or "DISPLAY" in env))
    if kind == "wkwebview":
        env["TAURI_WEBDRIVER_PORT"] = port
    elif kind == "webview2":
        extend("WEBVIEW2_ADDITIONAL_BROWSER_ARGUMENTS", f"--remote-debugging-port={port}")
        env.setdefault("WEBVIEW2_USER_DATA_FOLDER", "{tmp}")  # a running copy's browser process has no port
    elif app.preset == "qt":
        env["QTWEBENGINE_REMOTE_DEBUGGING"] = f"127.0.0.1:{port}"
        if is_root:
            extend("QTWEBENGINE_CHROMIUM_FLAGS", "--no-sandbox")
        if not (app.display or app.host or platform.has_display(known) or "QT_QPA_PLATFORM" in known):
            env.setdefault("QT_QPA_PLATFORM", "offscreen")
    return replace(app, env=env)


def _with_words(line: str, words: str) -> str:
    if "#" in line and not platform.WINDOWS:  # at the very end, they might be in a comment
        from tiercel.shell.lines import with_last_word

        return with_last_word(line, words)
    return f"{line.rstrip()} {words}"


class DesktopApp:
    """The app of `[ui.app]`."""

    def __init__(self, table: App, services: ServiceGroup) -> None:
        self._table, self._services = table, services
        self._service: RunningService | None = None
        self._known_crashes, self._cause = 0, _CAUSES[_kind(table)]

    def prepare(self) -> bool:
        """Make sure that it is running for the next test. Returns whether it is a new process."""
        if self._service:
            self._service.settle()
        self._known_crashes = len(self._services.crashes)
        if self._service and not self._table.fresh:
            for crash in self._services.crashes:
                if crash.service == NAME and crash.final:
                    raise Unproven(
                        f"The app is gone. With restart = true, later tests still run.\n{crash.message}"
                    )
            return False
        if self._service:
            self._service.stop()
        try:
            self._service = self._services.start(NAME, with_preset(self._table, os.environ))
        except Unproven as error:
            heading, _, output = str(error).partition("\n")
            if "nothing is listening" in heading:
                heading = f"The app never opened its debugging port. {heading}\n{self._cause}"
            raise Unproven(f"{heading}\n{output}") from None
        return True

    @property
    def url(self) -> str:
        """Its debugging address."""
        assert self._service
        return f"http://127.0.0.1:{self._service.cdp_port or self._service.port}"

    def check_alive(self) -> None:
        """Raise if it has crashed during this test, unless `allow_crashes` is set."""
        if self._service:
            self._service.settle()
        for crash in self._services.crashes[self._known_crashes :]:
            if crash.service == NAME and not crash.allowed:
                raise Unproven(crash.message) if crash.link_lost else Crashed(crash.message)

    def explain(self, *, never_answered: bool) -> str:
        """Its last output, and the likely cause if its port never answered."""
        assert self._service
        return f"{self._cause}\n" * never_answered + self._service.last_output()
