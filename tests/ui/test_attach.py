"""A Chromium with a debugging port stands in for an app here. tests/real has a Qt one."""

import signal
import socket
import threading
from contextlib import suppress

import psutil
import pytest

from tests.ui.test_bridge import OURS
from tiercel import eventually, expect
from tiercel.config.tables import Service
from tiercel.config.ui import App
from tiercel.core.errors import Unproven
from tiercel.hosts.ports import free_port
from tiercel.process.platform import has_display
from tiercel.ui import UiError, UiTimeout, desktop
from tiercel.ui.cdp import chromium
from tiercel.ui.errors import Crashed
from tiercel.ui.js.bundles import FOLDER

pytestmark = pytest.mark.chromium_only("attaching over the Chrome DevTools Protocol")


def shell_at(url):
    switches = [one for one in chromium.arguments("{tmp}", (), headless=True) if one != "--no-startup-window"]
    return [chromium.find_chromium(None), *switches, url]


def kill(service):
    for process in [*psutil.Process(service.pid).children(recursive=True), psutil.Process(service.pid)]:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal.SIGKILL)


@pytest.fixture
def home(site):
    site.serve("/bridge.js", (FOLDER / "bridge.js").read_text(), {"content-type": "text/javascript"})
    return site.page(f"""<title>Home</title>{OURS}<script type=module>ask.emit('started')</script><div id=host></div>
      <script>host.attachShadow({{ mode: 'closed' }}).innerHTML = '<button onclick="note(1)">Go</button>'</script>""")


@pytest.fixture
def running(drivers, home):
    return drivers.services.start("running", Service((*shell_at(home), "--remote-debugging-port={port}")))


class Forwarder:
    """A forwarded port whose connections can be cut."""

    def __init__(self, port):
        self._server, self._links = socket.create_server(("127.0.0.1", 0)), []
        self.address = f"127.0.0.1:{self._server.getsockname()[1]}"
        threading.Thread(target=self._accept, args=(port,), daemon=True).start()

    def _accept(self, port):
        with suppress(OSError):
            while True:
                pair = self._server.accept()[0], socket.create_connection(("127.0.0.1", port))
                self._links += pair
                for ends in (pair, pair[::-1]):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, sink):
        with suppress(OSError), source:
            while data := source.recv(1 << 16):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)

    def cut(self):
        for link in self._links[:]:
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)


def test_attaching_leaves_the_app_as_it_was(drivers, running):
    driver = drivers.make(attach=str(running.port))
    with driver.open(drivers.evidence) as ui:
        ui.wait_event("started")
        ui.role("button", "Go").click()
        width = ui.js("localStorage.kept = document.cookie = 'a=1'; ask.emit('old'); innerWidth")
        ui.set_viewport_size(300, 300)
        ui.stub("/echo", status=500)
        question = ui.fire("ask.confirm('Left open').then(note)")
        ui.wait_modal()
    assert question.done
    with driver.open(drivers.evidence) as ui:
        assert ui.js("[innerWidth, (await fetch('/echo')).status, log]") == [width, 200, [1, False]]
        with pytest.raises(UiTimeout, match="has emitted none"):
            ui.wait_event("old", 0)
        ui.clock.install("2001-01-01")
    driver.close()
    with drivers.make(attach=running.http.get("/json/version").json()["webSocketDebuggerUrl"]).open(
        drivers.evidence
    ) as ui:
        assert ui.js("[localStorage.kept, document.cookie, new Date().getFullYear() > 2001]") == [
            "a=1",
            "a=1",
            True,
        ]
        assert ui.events == []
        ui.role("button", "Go").click()
        assert ui.js("log") == [1, False, 1]


def test_a_crashed_page_fails_its_test_and_is_loaded_again_for_the_next(drivers, running):
    driver = drivers.make(attach=running.url)
    with driver.open(drivers.evidence) as ui:
        for process in ui.cdp("SystemInfo.getProcessInfo")["processInfo"]:
            if process["type"] == "renderer":
                psutil.Process(process["id"]).kill()
        with pytest.raises(Crashed):
            expect(ui.find("never")).to_be_visible(timeout=600)
    with driver.open(drivers.evidence) as ui:
        expect(ui).to_have_title("Home")


def test_downloads_popups_and_dialogs_of_an_attached_browser(drivers, running, site):
    site.serve("/notes.txt", "kept", {"content-disposition": "attachment"})
    asking = site.page("<button onclick='textContent = confirm(1)'>Ask</button>")
    driver = drivers.make(attach=running.url)
    with driver.open(drivers.evidence) as ui:
        ui.goto(site.page(f"<a href=/notes.txt>Get</a> <a href={asking} target=_blank>Open</a>"))
        with ui.expect_download() as download:
            ui.text("Get").click()
        assert (download.name, download.read_bytes()) == ("notes.txt", b"kept")
        with ui.expect_popup() as popup:
            ui.text("Open").click()
        with ui.modal():
            popup.value.role("button").click()
        expect(popup.value.role("button")).to_have_text("true")
    with driver.open(drivers.evidence) as ui:
        eventually(lambda: len(ui.windows) == 1, timeout=20)


def test_choosing_among_windows(drivers, running, site):
    second = site.page("<title>Settings</title>")
    running.http.put(f"/json/new?{second}")
    eventually(lambda: "Settings" in running.http.get("/json").text, timeout=20)
    with pytest.raises(Unproven, match=r'2 windows could be it[^$]*"Settings" at http'):
        drivers.make(attach=running.url, reconnect_timeout=0.01).open(drivers.evidence).__enter__()
    with drivers.make(attach=running.url, window="Sett").open(drivers.evidence) as ui:
        assert ui.url == second
        assert ui.window(title="Home").role("button").count() == 1
        assert ui.window(url=second).title() == "Settings"


def test_a_dropped_connection_is_made_again(drivers, running, site):
    forwarder = Forwarder(running.port)
    with drivers.make(attach=forwarder.address).open(drivers.evidence) as ui:
        ui.stub("/stubbed", body="still")
        pending = ui.fire("note('once'); await new Promise(() => {})")
        ui.wait_for_function("log.length")
        forwarder.cut()
        with pytest.raises(UiError, match="not run twice"):
            pending.result()
        assert ui.js("[log, await (await fetch('/stubbed')).text()]") == [["once"], "still"]
        site.serve("/cutting", lambda _: forwarder.cut() or "<h1>Arrived</h1>")
        ui.goto("/cutting")
        expect(ui.role("heading")).to_have_text("Arrived")


def test_an_app_may_restart_but_that_proves_no_absence(drivers, home):
    app = {"run": shell_at(home), "preset": "electron", "restart": True, "allow_crashes": True}
    with drivers.make(app=app, reconnect_timeout="60s").open(drivers.evidence) as ui:
        ui.js("document.body.append(document.createElement('progress'))")
        service = drivers.services[desktop.NAME]
        threading.Thread(
            target=lambda: (eventually(lambda: "expect" in ui.steps[-1].title), kill(service))
        ).start()
        with pytest.raises(UiError, match="the app restarted meanwhile"):
            expect(ui.find("progress")).to_have_count(0, timeout=60)
        ui.role("button", "Go").click()
        assert ui.js("log") == [1]


def test_a_crash_of_the_app_fails_the_test_at_once_and_not_the_next(drivers, home):
    driver = drivers.make(
        app={"run": shell_at(home), "preset": "electron", "restart": True}, reconnect_timeout="60s"
    )
    with driver.open(drivers.evidence) as ui:
        kill(drivers.services[desktop.NAME])
        with pytest.raises(Crashed, match="died while in use"):
            expect(ui.find("never")).to_be_visible(timeout=600)
    with driver.open(drivers.evidence) as ui:
        expect(ui).to_have_title("Home")


def test_a_fresh_app_for_every_test(drivers, home):
    driver = drivers.make(app={"run": shell_at(home), "preset": "electron", "fresh": True})
    for _ in range(2):
        with driver.open(drivers.evidence) as ui:
            assert ui.js("localStorage.seen = `${localStorage.seen}!`") == "undefined!"


def test_an_app_that_never_opens_its_port(drivers):
    app = {"run": "echo starting up; exec sleep 60", "preset": "webview2", "ready": {"timeout": 0.5}}
    with pytest.raises(Unproven, match=r"never opened its debugging port[^$]*elevated[^$]*starting up"):
        drivers.make(app=app).open(drivers.evidence).__enter__()


def test_an_address_where_no_app_is(drivers, site):
    for address, said in ((free_port(), "nothing answers there"), (site.url, "is not a debugging port")):
        with pytest.raises(Unproven, match=f"Could not attach to .*{said}"):
            drivers.make(attach=str(address), reconnect_timeout=0.01).open(drivers.evidence).__enter__()


def test_presets_add_to_what_the_user_has_set():
    def env(inherited, **table):
        return desktop.with_preset(App(**table), inherited).env

    assert env({"WEBVIEW2_ADDITIONAL_BROWSER_ARGUMENTS": "--lang=fr"}, run="app", preset="webview2") == {
        "WEBVIEW2_ADDITIONAL_BROWSER_ARGUMENTS": "--lang=fr --remote-debugging-port={port}",
        "WEBVIEW2_USER_DATA_FOLDER": "{tmp}",
    }
    assert env({}, run="app", preset="qt").get("QT_QPA_PLATFORM") == (
        None if has_display({}) else "offscreen"
    )
    assert "QT_QPA_PLATFORM" not in env({}, run="app", preset="qt", display=True)
    assert env({}, run="app --serve {port}", preset="qt", host="far") == {
        "QTWEBENGINE_REMOTE_DEBUGGING": "127.0.0.1:{cdp_port}"
    }
