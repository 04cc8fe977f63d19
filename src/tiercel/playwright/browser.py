"""Launches browsers, and turns Playwright's options into keys of `[ui]`."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from msgspec.structs import replace

from tiercel.config.devices import DEVICES
from tiercel.config.engines import ENGINES, Engine
from tiercel.core.validation import read_json
from tiercel.playwright.api_request import APIRequest
from tiercel.playwright.context import BrowserContext
from tiercel.playwright.page import Page
from tiercel.playwright.proxy import Callback, Proxy, duration, missing
from tiercel.playwright.run import RUN
from tiercel.ui import targets
from tiercel.ui.driver import Driver, overridden

__tracebackhide__ = True

_SETTINGS = """
    base_url bypass_csp color_scheme contrast device_scale_factor extra_http_headers forced_colors geolocation
    has_touch http_credentials ignore_https_errors is_mobile java_script_enabled locale no_viewport offline
    permissions reduced_motion screen storage_state timezone_id user_agent viewport
"""
_WITHOUT_EFFECT = """
    default_browser_type record_video_dir record_video_size record_video_fps artifacts_dir traces_dir
    downloads_path chromium_sandbox firefox_user_prefs handle_sighup handle_sigint handle_sigterm timeout
    is_local
"""
_DEFAULTS = {
    "accept_downloads": True,
    "service_workers": "allow",
    "strict_selectors": False,
    "ignore_default_args": False,
}
_CHANNELS = {"chromium": None, "chromium-headless-shell": None, "chrome": "chrome", "msedge": "edge"}
_NO_WORKERS = "if (navigator.serviceWorker) navigator.serviceWorker.register = async () => {};"


def _refuse(call: str, options: dict[str, Any]) -> None:
    for name, value in options.items():
        if name not in _WITHOUT_EFFECT.split() and value != _DEFAULTS.get(name):
            raise missing(f"{call}({name}=)")


class Selectors(Proxy):
    """Settings of all locators."""

    def __init__(self) -> None:
        super().__init__("<Selectors>")
        self._settings: dict[str, str] = {}

    def set_test_id_attribute(self, attribute_name: str) -> None:
        """The attribute that `get_by_test_id` looks at, in open and later contexts."""
        self._settings["test_id_attribute"] = attribute_name
        for ui in RUN.contexts:
            ui._test.settings = replace(ui._test.settings, test_id_attribute=attribute_name)


class Browser(Proxy):
    """Its `_inner` is a `Driver`. The process starts with the first context."""

    def __init__(self, browser_type: "BrowserType", changes: dict[str, Any]) -> None:
        settings = overridden(RUN.config, changes | {"timeout": "30s"}, "launch()").on(browser_type.name)
        super().__init__(Driver(RUN.config, settings, RUN.services))
        self.browser_type, self._is_connected = browser_type, True
        self._contexts: list[BrowserContext] = []
        self._handlers: list[tuple[str, Callback]] = []
        RUN.endings.callback(self._inner.close)
        browser_type._playwright._endings.callback(self.close)

    def __repr__(self) -> str:
        return f"<Browser type={self.browser_type.name}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def contexts(self) -> list[BrowserContext]:
        """The open ones."""
        return self._contexts.copy()

    @property
    def version(self) -> Any:
        """Such as "140.0.7339.16"."""
        if self._contexts:
            return self._contexts[0]._inner._window.browser().version()
        with self._inner.open(RUN.evidence) as ui:
            return ui._window.browser().version()

    def new_context(self, **options: Any) -> BrowserContext:
        """An isolated user."""
        if not self._is_connected:
            raise ValueError("Target page, context or browser has been closed")
        settings = {name: options.pop(name) for name in _SETTINGS.split() if name in options}
        if blocks_workers := options.get("service_workers") == "block":
            del options["service_workers"]
        _refuse("new_context", options)
        settings = {name: None if value in ("null", "") else value for name, value in settings.items()}
        if settings.get("color_scheme") == "no-preference":
            settings["color_scheme"] = "light"
        if login := settings.get("http_credentials"):
            given = {key: one for key, one in login.items() if one is not None}
            if given.pop("send", None) == "always":
                raise missing('new_context(http_credentials={"send": "always"})')
            settings["http_credentials"] = {"origin": "*"} | given
        if isinstance(state := settings.get("storage_state"), str | Path):
            state = settings["storage_state"] = read_json(Path(state))
        if state and any(origin.get("indexedDB") for origin in state.get("origins", ())):
            raise missing("new_context(storage_state=) with IndexedDB")
        context = BrowserContext(
            self._inner, self, settings | self.browser_type._playwright.selectors._settings
        )
        self._contexts.append(context)
        context._endings.callback(self._contexts.remove, context)
        if blocks_workers:
            context._inner.add_init_script(_NO_WORKERS)
        self._emit("context", context)
        return context

    def new_page(self, **options: Any) -> Page:
        """A page in a context of its own, which closes with it."""
        page = self.new_context(**options).new_page()
        page._owns_context = True
        return page

    def on(self, event: str, f: Callable[..., object]) -> None:
        """Call `f` for each new "context", or once it has "disconnected"."""
        self._handlers.append((event, Callback(f)))

    def remove_listener(self, event: str, f: Callable[..., object]) -> None:
        """Stop calling `f`."""
        self._handlers.remove((event, Callback(f)))

    def _emit(self, event: str, value: object) -> None:
        for handler in [handler for name, handler in self._handlers if name == event]:
            handler(value)

    def is_connected(self) -> bool:
        """Whether it is still open."""
        return self._is_connected

    def close(self, *, reason: str = "") -> None:
        """Close its contexts, and stop the browser or disconnect from it."""
        if self._is_connected:
            self._is_connected = False
            with ExitStack() as endings:
                endings.callback(self._inner.close)
                for context in self._contexts:
                    context._inner._test.is_last = True
                    endings.callback(context.close)
            self._emit("disconnected", self)


class BrowserType(Proxy):
    """An engine. Its `_inner` is its name."""

    def __init__(self, name: Engine, playwright: "Playwright") -> None:
        super().__init__(name)
        self.name, self._playwright = name, playwright

    def _program(self, call: str, channel: str = "chromium") -> str | None:
        """The installed browser of that brand. None if any will do."""
        if self.name != "chromium" and (channel != "chromium" or call == "connect_over_cdp"):
            raise missing(f"{self.name}.{call}" + f'(channel="{channel}")' * (channel != "chromium"))
        if channel not in _CHANNELS:
            raise missing(f'BrowserType.{call}(channel="{channel}")')
        return (brand := _CHANNELS[channel]) and targets.find_brand(brand)

    @property
    def executable_path(self) -> str:
        """The browser that `launch` tries first."""
        return targets.find_browser(RUN.config.ui.on(self.name), RUN.config.root)

    def launch(
        self,
        *,
        headless: bool = True,
        args: Any = (),
        channel: str = "chromium",
        executable_path: str | Path = "",
        slow_mo: float = 0,
        **options: Any,
    ) -> Browser:
        """A browser, which starts with its first context."""
        program = self._program("launch", "chromium" if executable_path else channel)
        _refuse("BrowserType.launch", options)
        if page := next((one for one in args if not one.startswith("-")), None):
            raise ValueError(f'Arguments can not specify page "{page}". Open it with goto().')
        changes = {"target": "browser", "headless": headless, "args": [*RUN.config.ui.args, *args]}
        if executable_path and not Path(executable_path).is_file():
            raise ValueError(f"The executable doesn't exist at {executable_path}.")
        if program := (str(Path(executable_path).absolute()) if executable_path else program):
            changes["programs"] = {self.name: program}
        browser = Browser(self, changes | ({"slow_mo": duration(slow_mo)} if slow_mo else {}))
        if any(one.startswith("--remote-debugging-port") for one in args):  # another client comes first
            browser.new_context().close()
        return browser

    def launch_persistent_context(self, user_data_dir: str | Path, **options: Any) -> BrowserContext:
        """Only with "", for a temporary profile."""
        if user_data_dir:
            raise missing("BrowserType.launch_persistent_context(user_data_dir=)")
        settings = {name: options.pop(name) for name in _SETTINGS.split() if name in options}
        context = self.launch(**options).new_context(**settings)
        context.new_page()
        return context

    def connect_over_cdp(self, endpoint_url: str, *, slow_mo: float = 0, **options: Any) -> Browser:
        """A running browser or app. Its window is the one page of its one context."""
        self._program("connect_over_cdp")
        _refuse("BrowserType.connect_over_cdp", options)
        browser = Browser(self, {"target": "attach", "attach": endpoint_url})
        browser.new_context().new_page()
        return browser


class _Devices(dict[str, dict[str, Any]]):
    def __missing__(self, name: str) -> Any:
        raise missing(f'devices["{name}"]')


class Playwright(Proxy):
    """What `sync_playwright()` gives. It has nothing to start."""

    def __init__(self) -> None:
        super().__init__("<Playwright>")
        self._endings, self.selectors, self.request = ExitStack(), Selectors(), APIRequest()
        self.chromium, self.firefox, self.webkit = (BrowserType(name, self) for name in ENGINES)
        self.devices = _Devices()
        for name, device in DEVICES.items():
            size = dict(zip(("width", "height"), device["viewport"], strict=True))
            engine = "webkit" if name.startswith("iP") else "chromium"
            self.devices[name] = device | {"viewport": size, "default_browser_type": engine}

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> Self:
        """Itself."""
        return self

    def stop(self) -> None:
        """Close the browsers that it launched."""
        self._endings.close()
