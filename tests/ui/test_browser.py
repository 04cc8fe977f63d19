"""The launched browser, and the fixture as users meet it."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.limits import WINDOWS, needs_browser
from tests.ui.site import Site
from tiercel import eventually, expect
from tiercel.config.ui import Ui as Settings
from tiercel.core.errors import Unproven
from tiercel.ui.cdp.chromium import find_chromium
from tiercel.ui.cdp.chromium_process import ChromiumProcess
from tiercel.ui.errors import Crashed

RENDERERS = ("Web Content", "WebKitWebProcess")


@pytest.mark.chromium_only("finding and starting Chromium")
def test_finding_a_browser(monkeypatch, tmp_path):
    monkeypatch.delenv("TIERCEL_BROWSER", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Unproven, match="apt install chromium-headless-shell"):
        find_chromium(None)
    for name in ("google-chrome", "chromium-headless-shell", "mine", "theirs"):
        (tmp_path / f"{name}{'.exe' * WINDOWS}").touch(0o755)
    assert Path(find_chromium(None)).stem == "chromium-headless-shell"
    assert Path(find_chromium(None, headed=True)).stem == "google-chrome"
    monkeypatch.setenv("TIERCEL_BROWSER", "theirs")
    assert [Path(find_chromium(name)).stem for name in (None, "mine")] == ["theirs", "mine"]
    with pytest.raises(Unproven, match=r'\[ui\] browser is "missing"'):
        find_chromium("missing")


@pytest.mark.chromium_only("finding and starting Chromium")
def test_a_browser_that_does_not_start(drivers, tmp_path):
    (tmp_path / "broken").write_text("#!/bin/sh\necho No usable sandbox >&2; exit 1")
    (tmp_path / "broken").chmod(0o755)
    with pytest.raises(Unproven, match=r"did not start. Its sandbox[^$]*No usable sandbox"):
        drivers.make(browser="./broken").open(drivers.evidence).__enter__()


@pytest.mark.chromium_only("finding and starting Chromium")
def test_a_browser_that_does_not_start_is_passed_over_unless_it_is_named(drivers, monkeypatch, tmp_path):
    def launch():
        return ChromiumProcess(Settings(), tmp_path)

    def install(name, text):
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)

    working = f'#!/bin/sh\nPATH="{os.environ["PATH"]}" exec "{find_chromium(None)}" "$@"'
    monkeypatch.delenv("TIERCEL_BROWSER", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    install("chromium", "#!/bin/sh\necho No usable sandbox >&2; exit 133")
    install("chromium-browser", "#!/no/such/shell")
    with pytest.raises(Unproven, match=r"(?s)/chromium did not start.*usable sandbox.*/chromium-browser"):
        launch()
    install("google-chrome", working)
    process = launch()
    process.close()
    assert (Path(process.program).name, len(process.failures)) == ("google-chrome", 2)
    monkeypatch.setenv("TIERCEL_BROWSER", "chromium")
    with pytest.raises(Unproven, match="No usable sandbox"):
        launch()


@pytest.mark.chromium_only("finding and starting Chromium")
def test_without_pipes_it_uses_a_port(drivers, tmp_path):
    process = ChromiumProcess(Settings(), tmp_path, pipes=False)
    assert "Chrome" in process.connection.call("Browser.getVersion")["product"]
    process.close()


def is_renderer(process):
    with suppress(psutil.Error):
        return "--type=renderer" in " ".join(process.cmdline()) or process.name() in RENDERERS
    return False


@pytest.mark.parametrize("kind", ["renderer", "browser"])
def test_a_crash_fails_the_test_at_once_and_not_the_next(drivers, site, kind):
    def crash(ui):
        ui.goto(site.page(""))
        browser = psutil.Process(ui._window.target._process._process.pid)
        family = [browser, *browser.children(recursive=True)]
        for process in filter(is_renderer, family) if kind == "renderer" else family:
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def unnoticed():
        with driver.open(drivers.evidence) as ui:
            page = ui._window.page()
            crash(ui)
            eventually(lambda: page.is_gone, timeout=20)

    driver = drivers.make()
    with driver.open(drivers.evidence) as ui:
        crash(ui)
        with pytest.raises(Crashed, match=r"page crashed|browser died"):
            expect(ui.find("never")).to_be_visible(timeout=600)
    with pytest.raises(Crashed):
        unnoticed()
    with driver.open(drivers.evidence) as ui:
        assert ui.js("1") == 1


def test_a_page_that_hangs_fails_its_test_and_not_the_next(visit):
    with visit() as ui:
        ui.fire("for (;;);")
        with pytest.raises(AssertionError, match="did not finish"):
            ui.js("1", timeout=0.1)
    with visit() as ui:
        assert ui.js("1") == 1


@pytest.mark.chromium_only("the Chrome DevTools Protocol")
def test_another_client_joins_at_the_endpoint(ui, show):
    show("<title>Shared</title>")
    with connect(ui.endpoint, proxy=None) as client:
        client.send(json.dumps({"id": 1, "method": "Target.getTargets"}))
        assert ui.url in [target["url"] for target in json.loads(client.recv())["result"]["targetInfos"]]
    with pytest.raises(InvalidStatus), connect(ui.endpoint.rpartition("/")[0], proxy=None):
        pass


@needs_browser
def test_the_fixture_with_no_config_a_proxy_and_asyncio(project, site):
    page = site.page(f"""<button>Go</button><script>console.log('token', '{"s3cret" * 3}'); oops()</script>
      <script>__tiercel = {{ events: [{{ name: 'ready' }}] }}; __tiercelHooks.drainBridge(); fetch('{site.other}/x')</script>""")
    project.write(
        "test_it.py",
        f"""
        import asyncio, os
        from tiercel import expect

        def test_fails(ui):
            ui.goto({page!r} + "?key=" + os.environ["API_TOKEN"])
            ui.role("button").click()
            ui.fire("confirm('Sure?')")
            expect(ui.find("h1")).to_be_visible()

        def test_asyncio_beside_the_browser(ui):
            assert asyncio.run(asyncio.sleep(0, ui.js("1"))) == 1
    """,
    )
    with Site() as proxy:
        proxies = dict.fromkeys(("HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"), proxy.url)
        outcome = project.pytest(
            "--tb=short", env={**proxies, "NO_PROXY": "", "no_proxy": "", "API_TOKEN": "s3cret" * 3}
        )
    assert [hit for hit in proxy.hits if "127.0.0.1" in hit[1] or "localhost" in hit[1]] == []
    assert "1 failed, 1 passed" in outcome.text, outcome
    for line in (
        'Still open: the confirm dialog "Sure?"',
        "Screenshot: .tiercel/runs/",
        "Uncaught in the page: ReferenceError",
    ):
        assert line in outcome.text
    kept = {path.name: path.read_bytes() for path in project.root.glob(".tiercel/runs/*/*test_fails*/*")}
    assert kept["page.png"].startswith(b"\x89PNG")
    assert b"[log] token ***" in kept["console.txt"]
    assert json.loads(kept["requests.json"])[0]["url"].endswith("?key=***")
    assert json.loads(kept["steps.json"])[1]["title"] == "click role=button"
    assert json.loads(kept["events.json"]) == [{"name": "ready", "data": None}]
    assert "s3cret" not in outcome.text + str(kept)
    assert "src/tiercel/ui" not in outcome.text
    assert (project.processes(), list(project.temp.glob("tiercel*"))) == ([], [])


@needs_browser
def test_nothing_that_a_test_saw_is_kept_after_it(project):
    project.write(
        "test_it.py",
        """
        import gc, pytest
        from tiercel.ui.state.current_test import CurrentTest

        @pytest.mark.parametrize("number", range(8))
        def test_one(ui, number):
            ui.js("console.log(1)")

        def test_last():
            gc.collect()
            assert sum(type(one) is CurrentTest for one in gc.get_objects()) <= 2
    """,
    )
    outcome = project.pytest()
    assert outcome.code == 0, outcome


@needs_browser
def test_no_browser_outlives_a_killed_script(project):
    script = "from tiercel.ui import launch\nwith launch() as ui: print(ui.js('6 * 7'), flush=True); input()"
    with project.start(sys.executable, "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as runner:
        assert runner.stdout.readline() == b"42\n"
        children = psutil.Process(runner.pid).children(recursive=True)
        assert any(map(is_renderer, children))
        runner.send_signal(signal.SIGKILL)
        eventually(
            lambda: not any(one.is_running() and one.status() != "zombie" for one in children), timeout=10
        )
    eventually(lambda: not list(project.temp.iterdir()))


TLS_SERVER = """
import http.server, ssl, sys
server = http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), http.server.SimpleHTTPRequestHandler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("cert.pem", "key.pem")
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
"""


@needs_browser
def test_only_a_trusted_services_certificate_is_accepted(project):
    for name in ("cert", "wrong"):
        request = [
            "req",
            "-x509",
            "-nodes",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-subj",
            f"/CN={name}",
        ]
        files = ["-out", f"{name}.pem", "-keyout", "key.pem" if name == "cert" else "unused.pem"]
        assert project.run("openssl", *request, *files, "-addext", "subjectAltName=IP:127.0.0.1").code == 0
    project.write("serve.py", TLS_SERVER)
    trust = {
        "signed": 'ca = "cert.pem"',
        "open": "insecure = true",
        "missigned": 'ca = "wrong.pem"',
        "plain": "",
    }
    project.config(
        "".join(
            f'[service.{name}]\nrun = "{{python}} serve.py {{port}}"\n{key}\n' for name, key in trust.items()
        )
    )
    project.write(
        "test_it.py",
        """
        import pytest

        def test_it(ui, services):
            for name in ("signed", "open"):
                assert ui.goto(services[name].url).ok
            for name in ("missigned", "plain"):
                with pytest.raises(AssertionError, match="CERT|SSL|ISSUER|certificate"):
                    ui.goto(f"https://127.0.0.1:{services[name].port}")
    """,
    )
    outcome = project.pytest()
    assert outcome.code == 0, outcome


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ('[ui]\ntarget = "app"', "but no [ui.app]"),
        ('[ui.app]\npreset = "qt"', 'app needs "run"'),
        ('[ui.app]\nrun = "x"\npreset = "qtt"', "qt"),
        ('[ui]\ntimeout = "soon"', "is not a duration"),
    ],
)
def test_a_mistake_in_the_config(project, table, said):
    project.config(f'[layer.a]\nrun = "true"\n{table}')
    outcome = project.tiercel("run")
    assert (outcome.code, said in outcome.text) == (4, True), outcome
