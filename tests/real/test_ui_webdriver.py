"""`[ui] webdriver` against three real servers, and WebKitGTK as an app."""

import json
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from devtools.peers import debian_packages
from tests.ui import peers
from tests.ui.awkward import CASES, outcome_of
from tests.ui.conftest import Drivers
from tests.ui.site import Site
from tiercel import expect
from tiercel.config.tables import Service
from tiercel.config.ui import Ui as Settings
from tiercel.core.errors import Unproven
from tiercel.hosts.ports import free_port
from tiercel.ui import UiError, targets
from tiercel.ui.bidi.preferences import PREFERENCES
from tiercel.ui.webdriver.attached import Attached
from tiercel.ui.webdriver.webkit.minibrowser import find_browser

SERVERS = ("chromedriver", "geckodriver", "WebKitWebDriver")
AWKWARD = [
    *("appears late", "covered for a while", "covered once the pointer comes", "behind a slow link"),
    *(
        "after a redirect to another site",
        "in a frame",
        "in a frame inside a cross-origin frame",
        "in an open shadow root",
    ),
    *("rich text", "a menu that opens on hover", "moved by a CSS animation", "a checkbox by its label"),
]
FORM = """<title>Form</title><input><input type=file multiple><p style="margin: 0; width: 50px; height: 40px">
  <button onclick="note(event.isTrusted)" ondblclick="note('double')">Go</button>
  <button onclick="note(prompt('Name?'))">Ask</button><a target=_blank href=/echo>Open</a>"""


def install():
    debian_packages("chromium-driver", "firefox-esr", "webkit2gtk-driver", "xvfb")
    peers.geckodriver()


def start(drivers, server):
    """The settings for a new server."""
    minibrowser = {"binary": find_browser(Settings(), Path()), "args": ["--automation"]}
    firefox = {"binary": shutil.which("firefox-esr"), "args": ["--headless"], "prefs": PREFERENCES}
    chromium = {"binary": shutil.which("chromium-headless-shell"), "args": ["--headless", "--no-sandbox"]}
    program, capabilities = {
        "chromedriver": (server, {"goog:chromeOptions": chromium}),
        "geckodriver": (str(peers.geckodriver()), {"moz:firefoxOptions": firefox}),
        "WebKitWebDriver": (server, {"webkitgtk:browserOptions": minibrowser}),
    }[server]
    env = {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1", "DBUS_SESSION_BUS_ADDRESS": "disabled:", "NO_AT_BRIDGE": "1"}
    table = Service((program, "--port={port}"), env=env, display=server == "WebKitWebDriver")
    return {
        "webdriver": f"http://127.0.0.1:{drivers.services.start(server, table).port}",
        "capabilities": capabilities,
    }


@pytest.mark.parametrize("server", SERVERS)
@peers.isolated_with(install, cases=["server"])
def test_a_plain_server_runs_the_same_tests(server, tmp_path):
    (file := tmp_path / "a.txt").write_text("on disk")
    with Drivers(tmp_path) as drivers, Site() as site:
        driver = drivers.make(**start(drivers, server), timeout="4s", viewport=[700, 500])
        with driver.open(drivers.evidence) as ui:
            for name in AWKWARD:
                assert outcome_of(CASES[name], ui, expect, site, UiError) == CASES[name].outcome, name
            ui.goto(url := site.page(FORM))
            ui.find("input").first.fill("a 😀")
            ui.find("input").first.type("Bé😀")
            ui.press("Backspace")
            expect(ui.find("input").first).to_have_value("a 😀Bé")
            ui.find("[type=file]").set_input_files([file, __file__])
            assert ui.js("[$('[type=file]').files.length, await $('[type=file]').files[0].text()]") == [
                2,
                "on disk",
            ]
            ui.role("button", "Go").click()
            ui.role("button", "Ask").click()
            assert ui.wait_modal().message == "Name?"
            ui.respond("Ada")
            ui.wait_for_function("log.length == 2")
            assert ui.js("log") == [True, "Ada"]
            sizes = [struct.unpack(">II", one.screenshot()[16:24]) for one in (ui, ui.find("p"))]
            assert sizes == [(700, 500), (50, 40)]
            with ui.expect_popup() as popup:
                ui.role("link").click()
            expect(popup.value).to_have_url(f"{site.url}/echo")
            popup.value.close()
            ui.js("localStorage.a = document.cookie = 'a=1'")
            assert [one["name"] for one in ui.cookies(url)] == ["a"]
            with pytest.raises(UiError, match="nope"):
                ui.js("throw new Error('nope')")
            ui.goto(site.page("<title>Next</title>"))
            ui.go_back()
            expect(ui).to_have_title("Form")
            with pytest.raises(UiError, match="Could not go to"):
                ui.goto(f"http://127.0.0.1:{free_port()}/")
            lacking = {
                "recording console messages": lambda: ui.errors,
                "recording network requests": lambda: ui.requests,
                "recording page events": lambda: ui.on("load", print),
                "request interception": lambda: ui.stub("/x"),
                "init scripts": lambda: ui.add_init_script("1"),
                "cookies of other pages": ui.cookies,
            }
            for feature, use in lacking.items():
                with pytest.raises(Unproven, match=f"does not support {feature}"):
                    use()
        with driver.open(drivers.evidence) as ui:
            ui.goto(url)
            assert ui.js("[localStorage.length, document.cookie]") == [0, ""]
        with pytest.raises(Unproven, match="setting the locale"):
            driver.open(drivers.evidence, changes={"locale": "de"}).__enter__()


class Synthesizing(Site):
    """Passes commands on to a real server, but makes a click with a script, as some of Tauri's plugins do."""

    def __init__(self, real):
        super().__init__()

        def forward(request):
            path, body = request.path, request.body
            if path.endswith("/actions") and "pointerDown" in body:
                script = {"script": "document.querySelector('button').click()", "args": []}
                path, body = path.replace("/actions", "/execute/sync"), json.dumps(script)
            request.answer = httpx2.request(
                request.command, real + path, content=body, trust_env=False, timeout=60
            )
            return request.answer.status_code

        self.RequestHandlerClass = type(
            "Handler", (self.RequestHandlerClass,), {"do_DELETE": self.RequestHandlerClass.do_GET}
        )
        self.pages = type("Every", (), {"get": lambda *_: (forward, {}, lambda it: it.answer.content)})()


@peers.isolated_with(install)
def test_synthetic_events_are_noticed(tmp_path):
    with Drivers(tmp_path) as drivers, Site() as site:
        settings = start(drivers, "chromedriver")
        with Synthesizing(settings["webdriver"]) as server:
            driver = drivers.make(**settings | {"webdriver": server.url})
            with driver.open(drivers.evidence) as ui:
                ui.goto(site.page(FORM))
                with pytest.warns(UserWarning, match="sends synthetic events"):
                    ui.role("button", "Go").click()
                assert ui.steps[-1].title.endswith("(with synthetic events)")
                assert ui.js("log") == [False]


@peers.isolated_with(install)
def test_a_server_that_refuses_or_is_absent_is_named(tmp_path):
    with Drivers(tmp_path) as drivers, Site() as site:
        refusing = start(drivers, "chromedriver") | {"capabilities": {"browserName": "safari"}}
        for settings, said in (
            (refusing, r"gave no session. Check \[ui\] capabilities"),
            ({"webdriver": site.url}, "is not a WebDriver server"),
            ({"webdriver": f"http://127.0.0.1:{free_port()}"}, "Start the WebDriver server first"),
        ):
            with pytest.raises(Unproven, match=said):
                drivers.make(**settings, reconnect_timeout="100ms").open(drivers.evidence).__enter__()


KILLED = """
import sys
from tiercel.ui import launch, targets
from tiercel.ui.webdriver.attached import Attached

targets.choose = lambda settings, *_: Attached(settings, lambda: sys.argv[1])
with launch() as ui:
    ui.goto(sys.argv[2])
    ui.stub("/echo", status=500)
    ui.add_init_script("window.marked = true")
    print(flush=True)
    input()
"""


@peers.isolated_with(install)
def test_an_app_keeps_its_state_and_loses_what_a_killed_run_had_set(tmp_path, monkeypatch):
    with Drivers(tmp_path) as drivers, Site() as site:
        env = {"WEBKIT_INSPECTOR_SERVER": "127.0.0.1:{port}", "DBUS_SESSION_BUS_ADDRESS": "disabled:"}
        table = Service(
            (sys.executable, str(Path(__file__).with_name("webkit_app.py")), site.page(FORM)),
            env=env,
            display=True,
        )
        address = str(drivers.services.start("app", table).port)
        argv = [sys.executable, "-c", KILLED, address, site.page(FORM)]
        with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=tmp_path) as killed:
            assert killed.stdout.readline() == b"\n"
            killed.kill()
        monkeypatch.setattr(targets, "choose", lambda settings, *_: Attached(settings, lambda: address))
        driver, look = (
            drivers.make(),
            "[(await fetch('/echo')).status, window.marked, innerWidth, log.length]",
        )
        with driver.open(drivers.evidence) as ui:
            ui.reload()
            ui.role("button", "Go").click()
            assert ui.js(look) == [200, None, 800, 1]
            ui.set_viewport_size(500, 400)
            ui.stub("/echo", status=500)
            assert ui.js(look) == [500, None, 500, 1]
            ui.role("button", "Ask").click()
        with driver.open(drivers.evidence) as ui:
            ui.wait_for_function("innerWidth == 800")
            assert ui.js(look) == [200, None, 800, 2]
