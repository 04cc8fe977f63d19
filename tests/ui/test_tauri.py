"""The Tauri preset. Chromium and an imitation stand in for WebView2 here; tests/real has real Tauri."""

import pytest

from tests.limits import windows_lacks
from tests.ui.test_attach import shell_at
from tiercel.config.ui import App
from tiercel.core.errors import Unproven, UsageError
from tiercel.process.platform import has_display
from tiercel.ui import UiError
from tiercel.ui.desktop import with_preset

pytestmark = pytest.mark.chromium_only("WebView2 speaks the Chrome DevTools Protocol")

# As in Tauri 2.0, whose callbacks are properties of the window. Its back end answers "real NAME".
IMITATION = """<script>
let ids = 0
const register = (call) => (Object.defineProperty(window, `_${++ids}`, { value: call, configurable: true }), ids)
const invoke = (cmd, payload = {}) => new Promise((resolve, reject) => {
  const [callback, error] = [register(resolve), register(reject)]
  if (window.blocked) return chrome.webview.postMessage(JSON.stringify({ cmd, callback, error, payload }))
  const headers = { 'Tauri-Callback': callback, 'Tauri-Error': error }
  fetch(`http://ipc.localhost/${encodeURIComponent(cmd)}`, { method: 'POST', body: JSON.stringify(payload), headers })
    .then((answer) => answer.json()).then((value) => window[`_${callback}`](value))
})
window.__TAURI_INTERNALS__ = { invoke }
window.chrome = { webview: { postMessage(text) {
  const { cmd, callback, error, payload } = JSON.parse(text)
  setTimeout(() => payload.message === 0 ? window[`_${error}`]('invalid args') : window[`_${callback}`](`real ${cmd}`))
} } }
</script>"""


@pytest.mark.parametrize(
    ("webview", "variable", "value"),
    [
        ("webkitgtk", "WEBKIT_INSPECTOR_SERVER", "127.0.0.1:{port}"),
        ("webview2", "WEBVIEW2_ADDITIONAL_BROWSER_ARGUMENTS", "--remote-debugging-port={port}"),
        ("wkwebview", "TAURI_WEBDRIVER_PORT", "{port}"),
    ],
)
def test_each_webview_is_told_its_port(webview, variable, value):
    app = with_preset(App("app", preset="tauri", webview=webview), {})
    assert (app.env[variable], app.display) == (value, webview == "webkitgtk" and not has_display({}))


def test_an_app_on_a_host_cannot_use_this_display():
    apps = [App("app", preset="tauri", webview="webkitgtk", host=host) for host in (None, "other")]
    assert [with_preset(app, {"DISPLAY": ":0"}).display for app in apps] == [False, True]


def test_mistakes_in_the_table_are_named(drivers):
    with pytest.raises(UsageError, match='only for preset = "tauri"'):
        drivers.make(app={"run": "app", "webview": "webview2"})
    with pytest.raises(UsageError, match="has a host, so it needs webview"):
        drivers.make(app={"run": "app", "preset": "tauri", "host": "other"})
    with pytest.raises(UsageError, match='has no "run"'):
        drivers.make(app={"preset": "tauri"})


def test_a_macos_app_without_a_server_is_told_what_it_lacks(drivers):
    app = {"run": "sleep 60", "preset": "tauri", "webview": "wkwebview", "ready": {"timeout": "0.2s"}}
    with (
        pytest.raises(Unproven, match="WebDriver server compiled in"),
        drivers.make(app=app).open(drivers.evidence),
    ):
        pass


@windows_lacks("X displays")
def test_doctor_names_the_missing_packages(project):
    project.config('[ui.app]\npreset = "tauri"\nwebview = "webkitgtk"\nrun = "app"')
    doctor = project.tiercel(
        "doctor", env={"PATH": str(project.outside), "DISPLAY": "", "WAYLAND_DISPLAY": ""}
    )
    assert all(f"apt install {name}" in doctor.text for name in ("xvfb", "xdotool", "x11-utils")), doctor


def test_a_browser_has_no_ipc(ui):
    with pytest.raises(Unproven, match='preset = "tauri"'):
        ui.ipc.calls()


def test_on_webview2(drivers, site):
    run = ["sh", "-c", 'exec "$@" $WEBVIEW2_ADDITIONAL_BROWSER_ARGUMENTS', "sh"]
    run += [*shell_at(site.page(IMITATION)), "--host-resolver-rules=MAP ipc.localhost ~NOTFOUND"]
    driver = drivers.make(app={"run": run, "preset": "tauri", "webview": "webview2"})
    with driver.open(drivers.evidence) as ui:
        ui.stub("http://ipc.localhost/*", json="real")
        with pytest.raises(Unproven, match="started before Tiercel attached"):
            ui.ipc.calls()
        ui.ipc.stub("a|b", lambda args: args["n"] + 1, times=1)
        ui.reload()
        assert ui.js("[await invoke('a|b', { n: 1 }), await invoke('a|b', { n: 2 })]") == [2, "real"]
        ui.ipc.stub("c", error="No")
        assert ui.js("blocked = true; return [await invoke('c').catch(String), await invoke('d')]") == [
            "No",
            "real d",
        ]
        assert [(one.command, one.stubbed, one.ok) for one in ui.ipc.calls()] == [
            ("a|b", True, True),
            ("a|b", False, True),
            ("c", True, False),
            ("d", False, True),
        ]
        answers_the_newer_dialogs(ui)
    with driver.open(drivers.evidence) as ui:
        assert (ui.ipc.calls(), ui.js("invoke('c')")) == ([], "real c")
        ui.goto(site.page("<p>No runtime</p>"))
        with pytest.raises(Unproven, match="no Tauri 2 runtime"):
            ui.ipc.stub("c")


def answers_the_newer_dialogs(ui):
    """Since version 2.4 of the plugin, one command takes the buttons and returns the label that was pressed."""

    def press(buttons, answer):
        asking = ui.fire(
            "(buttons) => invoke('plugin:dialog|message', { message: 'Save?', buttons })", buttons
        )
        return ui.respond(answer).type, asking.result()

    three = {"YesNoCancelCustom": ["Save", "Discard", "Back"]}
    assert [press("YesNo", True), press("OkCancel", False), press({"OkCustom": "Fine"}, False)] == [
        ("confirm", "Yes"),
        ("confirm", "Cancel"),
        ("alert", "Fine"),
    ]
    assert [press(three, answer)[1] for answer in (True, "Discard", None)] == ["Save", "Discard", "Back"]
    with pytest.raises(UsageError, match="It has: Save, Discard, Back"):
        press(three, "No")

    def choose(name, answer, **options):
        asking = ui.fire(f"(options) => invoke('plugin:dialog|{name}', {{ options }})", options)
        ui.respond(answer)
        return asking.result()

    notes = [{"name": "Notes", "extensions": ["md", "txt"]}]
    assert choose("open", "/a.TXT", filters=notes) == "/a.TXT"
    assert choose("open", "/a.png", filters=[*notes, {"name": "All", "extensions": ["*"]}]) == "/a.png"
    assert choose("save", "/a.png", filters=notes) == "/a.png"
    with pytest.raises(UsageError, match=r"cannot choose /a\.png .* lists only: \.md, \.txt"):
        choose("open", ["/a.md", "/a.png"], filters=notes, multiple=True)
    with pytest.raises(UiError, match=r"No modal opened(.|\n)*only on Linux"):
        ui.wait_modal(0)
