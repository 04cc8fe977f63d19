"""A real Tauri 2 runtime on WebKitGTK, launched and attached, and the example that has one."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress

import pytest

from devtools.peers import ROOT
from tests.ui import peers
from tests.ui.conftest import Drivers
from tests.ui.test_attach import kill
from tiercel import eventually, expect
from tiercel.config.tables import Service
from tiercel.core.errors import Unproven, UsageError
from tiercel.ui import CommandError, JsError, UiError, UiTimeout, desktop
from tiercel.ui.errors import Crashed

APP = ROOT / "tests/real/tauri_app/main.py"
EXAMPLE = ROOT / "examples/web-app"
OWN, VERSION = "plugin:pytauri|pyfunc", "plugin:app|version"
NO_DAEMONS = {"GSETTINGS_BACKEND": "memory", "NO_AT_BRIDGE": "1", "DBUS_SESSION_BUS_ADDRESS": "disabled:"}
ONLY_POST_MESSAGE = {"app": {"windows": [{"label": "main", "title": "Main", "url": "strict.html"}]}}
"""Tauri falls back on postMessage when the policy forbids a fetch from ipc://."""

with_tauri = peers.isolated_with(peers.tauri)


def app_table(changes=None, **more):
    run = [str(peers.tauri() / "python"), str(APP), json.dumps(changes or {})]
    return {"preset": "tauri", "run": run, "env": NO_DAEMONS, **more}


@pytest.fixture
def drivers(tmp_path):
    with Drivers(tmp_path) as made:
        yield made


@pytest.fixture
def start(drivers):
    """Call it to get a function that gives one test's worth of `ui`."""

    def start(changes=None, **more):
        driver = drivers.make(app=app_table(changes, **more), reconnect_timeout="60s")
        return lambda: driver.open(drivers.evidence)

    return start


def outcome(ui):
    return ui.wait_for_function("window.outcome")


def open_second_window(ui):
    ui.js("void new __TAURI__.webviewWindow.WebviewWindow('second', { url: 'index.html?second' })")
    return ui.window("Second", timeout=60)


def is_stubbed_or_unproven(ui):
    """Whether our script is in a new window before its first page is a race, which must never be hidden."""
    if ui.wait_for_function("document.querySelector('h1')?.textContent") == "9.9":
        with suppress(Unproven):
            assert ui.ipc.calls(VERSION)[-1].stubbed
    else:
        with pytest.raises(Unproven, match="started before Tiercel could watch it"):
            ui.ipc.calls()
    ui.ipc.clear()


@pytest.mark.parametrize("transport", ["custom protocol", "postMessage"])
@peers.isolated_with(peers.tauri, cases=["transport"])
def test_observing_and_stubbing_commands(start, transport):
    visit = start(ONLY_POST_MESSAGE if transport == "postMessage" else None)
    with visit() as ui:
        with pytest.raises(Unproven, match="had started before Tiercel attached"):
            ui.ipc.calls()
        with pytest.raises(Unproven, match="may be incomplete"):
            ui.ipc.wait("never", timeout=0.1)
        ui.reload()
        assert ui.ipc.wait(VERSION).result == "1.0.0"
        is_blocked = ui.js("fetch('ipc://localhost/x').then(() => false, () => true)")
        assert is_blocked == (transport == "postMessage")
        assert ui.js("invoke('unknown', { n: [1] }).catch(() => 'rejected')") == "rejected"
        first, refused = ui.ipc.calls()
        assert (first.command, first.args, first.error, first.stubbed) == (VERSION, {}, None, False)
        assert (refused.args, refused.ok, "unknown" in refused.error) == ({"n": [1]}, False, True)
        with pytest.raises(UiError, match="has no result"):
            _ = refused.result
        with pytest.raises(UiTimeout, match=r"No new call(.|\n)*unknown \(failed\)"):
            ui.ipc.wait(VERSION, timeout=0.1)

        stub = ui.ipc.stub(VERSION, "9.9")
        ui.ipc.stub(VERSION, error="offline", times=1)
        for heading in ("No version: offline", "9.9", "9.9"):
            ui.reload()
            expect(ui.find("h1")).to_have_text(heading)
        assert [one.stubbed for one in stub.calls] == [True, True]
        stubs_with_functions(ui)
    with visit() as ui:
        assert ui.ipc.calls() == []
        assert ui.js("invoke('plugin:app|version')") == "1.0.0"
        ui.reload()
        expect(ui.find("h1")).to_have_text("1.0.0")


def stubs_with_functions(ui):
    go = threading.Event()

    def halve(args):
        go.wait()
        if args["n"] % 2:
            raise CommandError({"odd": args["n"]})
        return bytes([args["n"] // 2])

    ui.ipc.stub("halve", halve)
    ui.js("keep(invoke('halve', { n: 3 }))")
    with pytest.raises(UiTimeout, match="was called, but had no answer"):
        ui.ipc.wait("halve", timeout=0.2)
    go.set()
    assert outcome(ui) == {"error": {"odd": 3}}
    with ui.ipc.expect("halve", where=lambda args: args["n"] == 8) as call:
        ui.js("invoke('halve', { n: 2 })")
        assert ui.js("[...new Uint8Array(await invoke('halve', { n: 8 }))]") == [4]
    assert call.result == b"\4"
    ui.ipc.unstub("halve")
    with pytest.raises(JsError, match="halve"):
        ui.js("invoke('halve', { n: 2 })")
    ui.ipc.stub("broken", lambda args: args["missing"])
    ui.js("keep(invoke('broken'))")
    with pytest.raises(KeyError, match="missing"):
        ui.ipc.wait("broken")


@with_tauri
def test_a_stubbed_command_never_reaches_the_app_and_a_gap_is_unproven(start):
    visit = start()
    with visit() as ui:
        ui.ipc.clear()
        ui.label("Name").fill("Ada")
        ui.role("button").click()
        call = ui.ipc.wait(OWN)
        assert (call.args, call.result) == (b'{"name":"Ada"}', "Hello, Ada")
        never = threading.Event()
        ui.ipc.stub(OWN, lambda _: never.wait(60))
        ui.js("keep(own('save'))")
    with visit() as ui:
        assert "has ended" in outcome(ui)["error"]
        never.set()
        assert ui.js("own('saved')") == []
        ui.js("invoke('large', { text: 'x'.repeat(2e6) }).catch(String)")
        with pytest.raises(Unproven, match="Only 1 MB"):
            _ = ui.ipc.wait("large").args
        ui.js("void (window.fetch = async () => new Response('1', { headers: { 'Tauri-Response': 'ok' } }))")
        for step in (ui.ipc.calls, lambda: ui.ipc.stub("greet")):
            with pytest.raises(Unproven, match="in a way that Tiercel cannot see"):
                step()
        ui.reload()


@with_tauri
def test_several_windows(start):
    with start()() as ui:
        ui.ipc.stub(VERSION, "9.9")
        ui.ipc.clear()
        second = open_second_window(ui)
        is_stubbed_or_unproven(second)
        second.reload()
        expect(second.find("h1")).to_have_text("9.9")
        with ui.modal():
            assert second.js("confirm('In the second?')") is True
        second.close()
        assert [one.command for one in ui.ipc.calls()] == [VERSION, "plugin:dialog|confirm"]


@with_tauri
def test_the_dialog_plugin(start, tmp_path):
    visit = start()
    with visit() as ui:
        for accept in (True, False):
            with ui.modal(accept) as modal:
                assert ui.js("confirm('Delete?')") is accept
            assert (modal.type, modal.message) == ("confirm", "Delete?")
        ui.js("alert('Saved')")
        assert str(ui.respond()) == 'the alert dialog "Saved"'
        ui.js("keep(invoke('plugin:dialog|ask', { message: 'Sure?' }))")
        ui.respond(False)
        assert outcome(ui) == {"value": False}
        for name, options, answer, result in (
            ("open", {}, tmp_path, str(tmp_path)),
            ("open", {"multiple": True}, "/a", ["/a"]),
            ("open", {}, False, None),
            ("save", {"defaultPath": "/b"}, True, "/b"),
        ):
            ui.js("(name, options) => keep(invoke(`plugin:dialog|${name}`, { options }))", name, options)
            assert (ui.respond(answer).type, outcome(ui)) == (name, {"value": result})
        ui.js("keep(invoke('plugin:dialog|open', { options: {} }))")
        with pytest.raises(UsageError, match="with a path"):
            ui.respond()
        with pytest.raises(UiTimeout, match='the confirm dialog "Left open" is open'):
            ui.fire("confirm('Left open').then((answer) => window.left = answer)").result(1)
    with visit() as ui:
        assert ui.js("window.left") is False
        with ui.modal(text="Typed"):
            ui.fire("window.typed = prompt('The plugin leaves this one alone')")
        assert ui.js("window.typed") == "Typed"

        (file := tmp_path / "a b.txt").write_text("Text")
        ui.ipc.unstub("plugin:dialog|open")  # only the real dialog puts the file in the fs plugin's scope
        read = "(path) => invoke('plugin:fs|read_text_file', { path }).then((all) => all.byteLength)"
        with ui.modal(text=str(file)):
            assert ui.js(f"invoke('plugin:dialog|open', {{ options: {{}} }}).then({read})") == 4


@with_tauri
def test_a_dialog_that_the_app_may_not_open_fails_as_it_would(start):
    capability = {"identifier": "few", "windows": ["*"], "permissions": ["core:default"]}
    with start({"app": {"security": {"capabilities": [capability]}}})() as ui:
        with pytest.raises(JsError, match="not allowed"):
            ui.js("confirm('Delete?')")
        with pytest.raises(UiTimeout, match="No modal opened"):
            ui.wait_modal(0.1)


@with_tauri
def test_dialogs_that_the_back_end_opens(start):
    visit = start()
    with visit() as ui:
        for buttons, accept in (("OkCancel", True), ("YesNo", True), ("OkCancel", False)):
            with ui.modal(accept) as modal:
                assert ui.js("(buttons) => own('ask_natively', { buttons })", buttons) is accept
            assert (modal.type, modal.message) == ("message", "From Rust")
        ui.js("keep(own('pick_natively'))")
        assert (ui.respond(APP).type, outcome(ui)) == ("file", {"value": str(APP)})
        ui.js("keep(own('ask_natively', { buttons: 'OkCancelCustom', labels: ['Go', 'Stay'] }))")
        with pytest.raises(Unproven, match='no standard "OK" or "Yes" button'):
            ui.respond()
        assert outcome(ui) == {"value": False}
        ui.js("keep(own('ask_natively', { buttons: 'YesNo' }))")
        ui.wait_modal()
    with visit() as ui:
        assert outcome(ui) == {"value": False}


@with_tauri
def test_a_crash_fails_the_test_and_the_next_one_runs(start, drivers):
    visit = start(restart=True)
    with visit() as ui:
        kill(drivers.services[desktop.NAME])
        with pytest.raises(Crashed):
            expect(ui.find("never")).to_be_visible(timeout=600)
    with visit() as ui, ui.modal():
        assert ui.js("own('ask_natively', { buttons: 'YesNo' })") is True


@with_tauri
def test_an_app_that_restarts_on_purpose_keeps_its_stubs(start):
    with start(restart=True, allow_crashes=True)() as ui:
        ui.ipc.stub(VERSION, "9.9")
        ui.js("window.old = true; void setTimeout(() => own('quit'), 100)")
        ui.wait_for_function("!window.old && window.__TAURI__", timeout=60)
        is_stubbed_or_unproven(ui)
        assert ui.js("invoke('plugin:app|version')") == "9.9"


@with_tauri
def test_fresh_starts_the_app_for_each_test(start):
    visit = start(fresh=True)
    for _ in range(2):
        with visit() as ui:
            assert ui.js("own('save')") == 1


@with_tauri
def test_attaching_leaves_the_app_as_it_was(drivers, tmp_path):
    env = {**NO_DAEMONS, "TAURI_WEBVIEW_AUTOMATION": "true", "WEBKIT_INSPECTOR_SERVER": "127.0.0.1:{port}"}
    app = drivers.services.start("app", Service(tuple(app_table()["run"]), env=env, display=True))
    settings = {"attach": str(app.port), "app": {"preset": "tauri"}, "reconnect_timeout": "60s"}
    with Drivers(tmp_path) as first, first.make(**settings).open(first.evidence) as ui:
        assert ui.js("own('save')") == 1
        open_second_window(ui)
        ui.ipc.stub(OWN, "stubbed")
        ui.ipc.clear()
    with drivers.make(**settings, window="Main").open(drivers.evidence) as ui, ui.modal():
        assert ui.js("[await own('save'), await own('ask_natively', { buttons: 'YesNo' })]") == [2, True]


@with_tauri
def test_through_a_plain_webdriver_server_as_on_macos(drivers):
    binary, *args = app_table()["run"]
    app = {"preset": "tauri", "webview": "wkwebview", "display": True}
    app["run"] = "WebKitWebDriver --port=$TAURI_WEBDRIVER_PORT"
    app["env"] = {**NO_DAEMONS, "TAURI_WEBVIEW_AUTOMATION": "true"}
    capabilities = {"webkitgtk:browserOptions": {"binary": binary, "args": args}}
    driver = drivers.make(app=app, capabilities=capabilities)
    with driver.open(drivers.evidence) as ui:
        expect(ui.find("h1")).to_have_text("1.0.0")
        ui.ipc.stub(OWN, "Stubbed")
        ui.role("button").click()
        expect(ui.find("h1")).to_have_text("Stubbed")
        with ui.modal():
            assert ui.js("confirm('Sure?')") is True

    def stub_and_reload(ui):
        ui.ipc.stub(VERSION, "9.9")
        ui.reload()  # the protocol has no way to run a script before the page's own

    with pytest.raises(Unproven, match="Real commands may have run"), driver.open(drivers.evidence) as ui:
        stub_and_reload(ui)


def configure(project):
    table = app_table()
    project.config(
        f'[ui]\nreconnect_timeout = "60s"\n[ui.app]\npreset = "tauri"\nrun = {json.dumps(table["run"])}'
    )
    project.env |= NO_DAEMONS


@with_tauri
def test_a_failure_shows_the_calls_without_their_secrets(project):
    configure(project)
    project.write(
        "sign_in.js", "invoke('sign_in', { user: 'ada', password: 'hunter2hunter2' }).catch(String)"
    )
    project.write(
        "test_it.py",
        """
        def test_it(ui):
            ui.js(open("sign_in.js").read())
            assert ui.ipc.wait("sign_in").ok
        """,
    )
    failed = project.pytest()
    assert "Failed command: sign_in: " in failed.text, failed
    [trace] = project.root.rglob("trace.json")
    [event] = [one for one in json.loads(trace.read_text())["events"] if one["kind"] == "ipc"]
    assert (event["label"], event["is_problem"], '"ada"' in event["sent"]) == ("sign_in", True, True)
    assert "hunter2" not in json.dumps(event) + failed.text


@with_tauri
def test_a_killed_run_leaves_no_app_or_display(project):
    configure(project)
    project.write("test_it.py", "def test_it(ui):\n    open('ready', 'w')\n    ui.wait_modal(600)")
    with project.start(sys.executable, "-m", "pytest", stdout=subprocess.DEVNULL) as run:
        try:
            eventually((project.root / "ready").exists, timeout=120)
            running = " ".join(project.processes())
        finally:
            run.send_signal(signal.SIGKILL)
    assert all(name in running for name in ("Xvfb", "main.py", "WebKitWebProcess")), running
    eventually(lambda: (project.processes(), list(project.temp.glob("tiercel*"))) == ([], []), timeout=30)


@contextmanager
def cpu_load():
    with ExitStack() as stack:
        for _ in range(os.cpu_count()):
            spinner = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(spinner.kill)
        yield


def run_the_example(project, how, rounds):
    shutil.copytree(
        EXAMPLE, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("node_modules", ".*")
    )
    project.env |= {**NO_DAEMONS, "VIRTUAL_ENV": str(peers.tauri().parent)}
    with ExitStack() as stack:
        if how == "attached":
            stack.callback(project.tiercel, "down", cwd="tauri")
            assert project.tiercel("run", "bridge", cwd="tauri").code == 0
            assert (up := project.tiercel("up", cwd="tauri")).code == 0, up
        for number in range(rounds):
            run = project.tiercel("run", how, "--json", "--no-cache", cwd="tauri", timeout=600)
            checks = run.layers[how]["checks"]
            assert [one for one in checks if one["verdict"] != "passed"] == [], f"in round {number + 1}"
            assert (run.code, len(checks)) == (0, 6), run
    assert project.processes() == []


@pytest.mark.parametrize("how", ["launched", "attached"])
@peers.isolated_with(peers.tauri, cases=["how"])
def test_the_example_passes(project, how):
    run_the_example(project, how, 1)


@pytest.mark.parametrize("how", ["launched", "attached"])
@peers.isolated_with(peers.tauri, cases=["how"])
def test_the_example_passes_twenty_times_in_a_row_under_load(project, how):
    with cpu_load():
        run_the_example(project, how, 20)
