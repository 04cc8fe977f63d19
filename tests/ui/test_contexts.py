"""Several users at once, and the settings of a context."""

import base64
import json
import ssl
import subprocess

import pytest

from tests.ui.site import Site
from tests.ui.test_attach import shell_at
from tiercel import expect
from tiercel.config import Config
from tiercel.config.tables import Service
from tiercel.core.errors import Unproven, UsageError
from tiercel.project.evidence import Evidence
from tiercel.ui import UiError, certificates
from tiercel.ui.driver import Driver, keep_evidence

SCRIPT = {"content-type": "text/javascript"}


def test_a_second_user_shares_only_the_list_of_steps(ui, site, tmp_path):
    page = site.page(
        "<button onclick='document.cookie = `a=1`; localStorage.a = 1; console.log(7)'>In</button>"
    )
    other = ui.new_context()
    for user in (ui, other):
        user.goto(page)
    other.role("button").click()
    look = "[document.cookie, localStorage.length]"
    assert (ui.js(look), other.js(look)) == (["", 0], ["a=1", 1])
    assert ([one.text for one in other.console if one.type == "log"], len(ui.windows)) == (["7"], 1)
    assert not [one for one in ui.console if one.type == "log"]
    assert [step.title for step in ui.steps if "click" in step.title] == ["context 2: click role=button"]
    assert "Context 2: Screenshot: " in keep_evidence(ui)
    kept = {path.name for path in (tmp_path / "evidence").iterdir()}
    assert kept >= {"page.png", "context-2-page.png", "context-2-console.txt", "steps.json"}
    other.close()
    with pytest.raises(UsageError, match="has been closed"):
        other.goto(page)
    assert ui.js(look) == ["", 0]


def test_a_download_belongs_to_its_context(ui, site):
    other = ui.new_context()
    other.goto(site.page("<a download=b.txt href='data:,b'>Get</a>"))
    with pytest.raises(UiError, match="a download"), ui.expect_download(timeout=0.05):  # noqa: SIM117
        with other.expect_download() as got:
            other.role("link").click()
    assert got.value.read_bytes() == b"b"


LOOK = """async () => ({
  width: innerWidth, scale: devicePixelRatio, touch: navigator.maxTouchPoints > 0, iphone: /iPhone/.test(navigator.userAgent),
  language: navigator.language == 'de-DE', number: (1000.5).toLocaleString(), zone: new Date(0).getTimezoneOffset() == -540,
  media: ['prefers-reduced-motion', 'forced-colors'].filter((one) => matchMedia(`(${one})`).matches),
  position: (await navigator.permissions.query({ name: 'geolocation' })).state == 'granted' &&
    await new Promise((done) => navigator.geolocation.getCurrentPosition((it) => done(it.coords.latitude))),
  header: (await (await fetch('/echo')).json()).headers['x-team'] ?? null, inline: window.inline ?? false,
  stored: [document.cookie, localStorage.a ?? ''],
})"""


def test_settings_apply_and_do_not_reach_the_next_test(driver, site, tmp_path):
    html = "<meta name=viewport content='width=device-width'><script>inline = true</script>"
    page = site.page(html, {"content-security-policy": "script-src 'self'"})
    state = {
        "cookies": [{"name": "a", "value": "1", "url": site.url}],
        "origins": [{"origin": site.url, "localStorage": [{"name": "a", "value": "2"}]}],
    }
    settings = {
        "device": "iPhone 13",
        "locale": "de-DE",
        "timezone_id": "Asia/Tokyo",
        "bypass_csp": True,
        "reduced_motion": "reduce",
        "forced_colors": "active",
        "extra_http_headers": {"x-team": "red"},
        "geolocation": {"latitude": 52, "longitude": 13},
        "permissions": ["geolocation"],
        "storage_state": state,
    }
    seen = []
    for changes in ({}, settings, {"locale": "de-DE"}, {}):
        with driver.open(Evidence.at(tmp_path), changes=changes) as ui:
            assert ui.requests == []
            ui.goto(page)
            seen.append(ui.js(LOOK))
    assert seen[1] == {
        "width": 390,
        "scale": 3,
        "touch": True,
        "iphone": True,
        "language": True,
        "number": "1.000,5",
        "zone": True,
        "media": ["prefers-reduced-motion", "forced-colors"],
        "position": 52,
        "header": "red",
        "inline": True,
        "stored": ["a=1", "2"],
    }
    assert not [key for key in seen[0] if seen[0][key] == seen[1][key]]
    assert seen[3] == seen[0] == seen[2] | {key: seen[0][key] for key in ("language", "number")}


def test_offline_ends_with_the_test(visit, site):
    look = "[navigator.onLine, await fetch('/echo').then(() => true, () => false)]"
    seen = []
    for _ in range(2):
        with visit() as ui:
            ui.goto(site.page(""))
            seen.append(ui.js(look))  # a machine with only loopback is never online
            ui.set_offline(True)
            assert ui.js(look) == [False, False]
    assert seen == [[seen[0][0], True]] * 2


def test_a_page_without_javascript_can_be_used(ui, site):
    plain = ui.new_context(java_script_enabled=False)
    done = site.page("<h1>Done</h1><script>document.querySelector('h1').remove()</script>")
    plain.goto(site.page(f"<noscript><p>Off</p></noscript><form action={done}><input name=q><button>Go"))
    expect(plain.find("p")).to_be_visible()
    with pytest.raises(UiError, match="Could not click"):
        plain.find("nav").click(timeout=0.1)
    plain.find("input").fill("x")
    plain.role("button").click()
    expect(plain.find("h1")).to_have_text("Done")
    assert plain.url.endswith("?q=x")


def test_credentials_go_only_to_their_origin(ui, site):
    right, headers = "Basic " + base64.b64encode(b"ada:secret").decode(), {"x": "1"}

    def admit(request):
        headers.pop("www-authenticate", None)
        if request.headers["authorization"] == right:
            return 200
        headers["www-authenticate"] = "Basic"
        return 401

    site.serve("/in", "", headers, admit)
    ada = ui.new_context(base_url=site.url, http_credentials={"username": "ada", "password": "secret"})
    eve = ui.new_context(http_credentials={"username": "ada", "password": "guess"})
    assert [ada.goto("/in").status, ada.goto(f"{site.other}/in").status] == [200, 401]
    assert eve.goto(f"{site.url}/in").status == 401
    for password, status in (("secret", 200), ("guess", 401)):  # the browser remembers a right one
        user = ui.new_context(http_credentials={"username": "ada", "password": password})
        assert user.goto(f"{site.url}/in").status == status
        user.close()


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"timezone_id": "Mars/Olympus"}, "is not a time zone"),
        ({"device": "iPhone 133"}, 'Did you mean "iPhone 13"'),
        ({"local": "de"}, 'Did you mean "locale"'),
        ({"headless": False}, "is for the whole browser"),
    ],
)
def test_a_wrong_setting_is_named(ui, settings, said):
    with pytest.raises(UsageError, match=said):
        ui.new_context(**settings)


def test_the_clipboard_lasts_for_one_test(visit, site):
    def paste(ui):
        ui.goto(site.page("<input>"))
        ui.find("input").press("ControlOrMeta+v")
        return ui.find("input").input_value()

    with visit() as ui:
        ui.goto(site.page("<input value=private>"))
        ui.find("input").press("ControlOrMeta+a")
        ui.press("ControlOrMeta+c")
        assert paste(ui.new_context()) == "private"
    with visit() as ui:
        assert paste(ui) == ""


def test_a_reused_blank_page_is_like_a_new_one(visit, site):
    url = site.serve("/open", "ok", {"access-control-allow-origin": "*"})
    for leaves in (False, True, False):
        with visit() as ui:
            look = "async (url) => [await (await fetch(url)).text(), history.state, history.length, window.a]"
            *seen, entries, mark = ui.js(look, url)
            assert (*seen, mark) == ("ok", None, None)
            assert entries <= 1 + (ui.engine == "webkit")  # there, a blank entry replaces the earlier test's
            ui.js("a = 1, history.replaceState(5, '')")
            if leaves:
                ui.goto(site.page(""))


def test_a_shared_worker_starts_and_is_observed(ui, show, site):
    script = "onconnect = async (it) => it.ports[0].postMessage(await (await fetch('/word')).text())"
    site.serve("/shared.js", script, SCRIPT)
    ui.stub("/word", body="stubbed")
    show("<script>new SharedWorker('/shared.js').port.onmessage = (it) => document.title = it.data</script>")
    expect(ui).to_have_title("stubbed")


@pytest.fixture
def secure(tmp_path):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", "key.pem", "-out", "cert.pem"]
    command = ["openssl", "req", "-x509", "-nodes", "-subj", "/CN=dev", *key]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(
        tmp_path / "cert.pem", tmp_path / "key.pem"
    )

    class Secure(Site):
        def finish_request(self, request, address):
            with tls.wrap_socket(request, server_side=True) as wrapped:
                super().finish_request(wrapped, address)

        def handle_error(self, *_):
            pass

    with Secure() as site:
        site.url, site.other = (url.replace("http", "https") for url in (site.url, site.other))
        yield site


def test_workers_reach_a_trusted_server_and_no_other(drivers, secure, monkeypatch, tmp_path):
    monkeypatch.setattr(certificates, "is_trusted", lambda _, url: url.startswith(secure.url))
    urls = json.dumps([f"{secure.url}/trusted", f"{secure.other}/untrusted"])
    tries = (
        f"Promise.all({urls}.map((url) => fetch(url, {{ mode: 'no-cors' }}).then(() => true, () => false)))"
    )
    secure.serve("/w.js", f"{tries}.then((got) => new BroadcastChannel('').postMessage(got))", SCRIPT)
    config = Config(tmp_path, services={"site": Service("unused", insecure=True)})
    drivers._made.append(driver := Driver(config, drivers.make()._settings, lambda: drivers.services))
    with driver.open(drivers.evidence) as ui:
        ui.goto(secure.page(""))
        assert ui.js(tries) == [True, False]
        for start in ("new Worker", "new SharedWorker", "navigator.serviceWorker.register"):
            hear = "(window.channel = new BroadcastChannel('')).onmessage = (it) => done(it.data)"
            assert ui.js(f"new Promise((done) => {{ {hear}; window.kept = {start}('/w.js') }})") == [
                True,
                False,
            ], start
        assert ("GET", "/untrusted") not in secure.hits
        assert ui.new_context(ignore_https_errors=True).goto(secure.page("", origin=secure.other)).ok
        with pytest.raises(UiError, match=r"CERT|SSL|ISSUER|certificate"):
            ui.goto(secure.other)


@pytest.mark.chromium_only("attaching over the Chrome DevTools Protocol")
def test_an_attached_page_is_usable_after_the_back_forward_cache(drivers, site):
    button = "<button onclick='note(1)'>Go</button>"
    frames = "".join(
        f"<iframe src={site.page(button, origin=one)}></iframe>" for one in (site.url, site.other)
    )
    home = site.page(f"{button}{frames}<script>onpageshow = (it) => window.restored = it.persisted</script>")
    argv = [one.replace("BackForwardCache,", "") for one in shell_at(home)]
    argv += ["--enable-bfcache", "--remote-debugging-port={port}"]
    app = drivers.services.start("app", Service(tuple(argv)))
    with drivers.make(attach=str(app.port)).open(drivers.evidence) as ui:
        with pytest.raises(Unproven, match="a second context"):
            ui.new_context()
        ui.wait_for_load_state()
        ui.goto(site.page("<h1>Away</h1>"))
        ui.go_back()
        for scope in (ui, *(frame.content_frame for frame in ui.find("iframe").all())):
            scope.role("button").click()
        ui.wait_for_function("restored && log.length == 3")
