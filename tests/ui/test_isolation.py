"""One test leaves something behind, and the next must see what a new browser sees."""

import json
from itertools import count

import pytest

from tiercel import expect
from tiercel.core.errors import UsageError

PAGE = "<style>p:hover { color: red }</style><p style='height: 100vh; margin: 0'>Page</p>"
LOOK = """async () => ({
  cookie: document.cookie, local: localStorage.length, session: sessionStorage.length, name, history: history.length,
  databases: await indexedDB.databases(), caches: await caches.keys(), buckets: await navigator.storageBuckets?.keys(),
  files: await Array.fromAsync((await navigator.storage?.getDirectory?.())?.keys() ?? []),
  workers: (await navigator.serviceWorker.getRegistrations()).length, locks: (await navigator.locks.query()).held,
  permission: (await navigator.permissions.query({ name: 'geolocation' })).state,
  year: new Date().getFullYear(), zone: new Date(0).getTimezoneOffset(), width: innerWidth, marked: window.marked,
  dark: matchMedia('(prefers-color-scheme: dark)').matches, referrer: document.referrer,
  hovered: await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => done($('p').matches(':hover'))))),
  sent: Object.keys((await (await fetch('/echo')).json()).headers).sort(),
})"""
STORE = """async () => {
  document.cookie = 'a=1; max-age=999'; localStorage.a = sessionStorage.a = name = 1; history.pushState(1, '', '#a');
  await new Promise((done) => indexedDB.open('a').onsuccess = done); await caches.open('a');
  await navigator.storageBuckets?.open('a'); navigator.locks.request('a', () => new Promise(() => {}));
  await (await navigator.storage?.getDirectory?.())?.getFileHandle('a', { create: true });
}"""
SCRIPT = {"content-type": "text/javascript"}


def settings(ui, site):
    ui.set_viewport_size(300, 300)
    ui.set_viewport_size(400, 300)
    ui.emulate_media(color_scheme="dark")
    ui.set_extra_http_headers({"x-left": "1"})
    ui.stub("/echo", status=500)


def on_another_origin(ui, site):
    ui.goto(site.page(PAGE, origin=site.other))
    ui.js(STORE)
    ui.goto(site.page(PAGE))


def in_a_frame(ui, site):
    ui.goto(site.page(f"<iframe src={site.page(PAGE, origin=site.other)}></iframe>"))
    ui.frame("iframe").js("localStorage.a = sessionStorage.a = 1")


def in_a_tab(ui, site):
    tab = ui.new_tab()
    tab.goto(site.page("<script>setInterval(() => localStorage.a = 1, 1)</script>"))


def signed_in_by_address(ui, site):
    site.serve(
        "/guarded", "", {"www-authenticate": "Basic"}, lambda it: 200 if it.headers["authorization"] else 401
    )
    assert ui.goto(site.url.replace("//", "//ada:secret@") + "/guarded").ok


# What a test does, and whether its tab may be used again.
LEAVINGS = {
    "storage of every kind": (lambda ui, site: ui.js(STORE), True),
    "writes as it unloads": (
        lambda ui, site: ui.js("onpagehide = document.onvisibilitychange = () => { localStorage.a = sessionStorage.a = name = 1 }, 0"),
        True,
    ),
    "writes all the time": (lambda ui, site: ui.js("setInterval(() => { localStorage.a = document.cookie = Math.random() })"), True),
    "a cookie for another site": (lambda ui, site: ui.add_cookies([{"name": "a", "value": "1", "url": site.other}]), True),
    "the pointer": (lambda ui, site: ui.find("p").hover(), True),
    "settings": (settings, True),
    "another origin": (on_another_origin, False),
    "a frame": (in_a_frame, False),
    "a tab": (in_a_tab, False),
    "a service worker": (lambda ui, site: ui.js("void navigator.serviceWorker.register('/sw.js')"), False),
    "a permission": (lambda ui, site: ui.grant_permissions(["geolocation"]), True),
    "a request under way": (lambda ui, site: ui.js("void fetch('/cookie?delay=0.2', { keepalive: true })"), False),
    "a password for the site": (signed_in_by_address, False),
    "the clock": (lambda ui, site: ui.clock.install("2001-01-01"), True),
    "an init script": (lambda ui, site: ui.add_init_script("window.marked = true"), True),
    "a raw command": (lambda ui, site: ui.cdp("Emulation.setTimezoneOverride", timezoneId="Asia/Tokyo"), False),
    "an open dialog": (lambda ui, site: (ui.fire("alert(1)"), ui.wait_modal()), False),
    "a key held down": (lambda ui, site: ui.keyboard.down("Shift"), False),
}  # fmt: skip


def look(ui, site):
    for origin in (site.url, site.other):
        ui.goto(f"{origin}/look")
        yield ui.js(LOOK)


def tab(ui):
    return ui._window.page()


@pytest.fixture(scope="module")
def as_new(site, tmp_path_factory):
    from tests.ui.conftest import Drivers

    site.serve("/look", f"<!doctype html><script src=/log.js></script>{PAGE}")
    site.serve("/sw.js", "", SCRIPT)
    site.serve("/cookie", "", {"set-cookie": "late=1"})
    with Drivers(tmp_path_factory.mktemp("ui")) as made, made.make().open(made.evidence) as ui:
        return list(look(ui, site))


@pytest.mark.parametrize("name", LEAVINGS)
def test_the_next_test_sees_nothing(visit, site, as_new, name):
    leave, is_reusable = LEAVINGS[name]
    with visit() as ui:
        ui.goto(site.page(PAGE))
        leave(ui, site)
        first = tab(ui)
    with visit() as ui:
        assert (ui.url, ui.console, ui.requests) == ("about:blank", [], [])
        assert list(look(ui, site)) == as_new
        assert is_reusable or tab(ui) != first


def test_session_storage_does_not_outlast_a_cross_origin_isolated_page(visit, site):
    policies = {"cross-origin-opener-policy": "same-origin", "cross-origin-embedder-policy": "require-corp"}
    for _ in range(2):
        with visit() as ui:
            ui.goto(site.serve("/isolated", PAGE, policies))
            assert ui.js("() => [sessionStorage.length, (sessionStorage.a = 1)]") == [0, 1]


def test_a_tab_is_used_again_when_that_is_safe(visit, site):
    tabs = set()
    for _ in range(6):
        with visit() as ui:
            ui.goto(site.page(PAGE))
            ui.js(STORE)
            tabs.add(tab(ui))
    assert len(tabs) < 6


def test_the_look_would_notice(ui, site, as_new):
    ui.goto(f"{site.url}/look")
    ui.js(STORE)
    ui.find("p").hover()
    changed = {key for key, value in next(look(ui, site)).items() if value != as_new[0][key]}
    assert changed >= {
        "cookie",
        "local",
        "session",
        "name",
        "databases",
        "caches",
        *(["buckets"] if ui.js("!!navigator.storageBuckets") else []),
        *(["files"] if ui.js("!!navigator.storage?.getDirectory") else []),
        "sent",
    }


@pytest.mark.parametrize("origin", ["url", "other"])
def test_no_cache_outlives_a_test(visit, site, origin):
    numbers, lasting = (
        count(),
        {"cache-control": "max-age=9999, immutable", "access-control-allow-origin": "*"},
    )
    site.serve("/cached.js", lambda _: f"note({next(numbers)})", {**SCRIPT, **lasting})
    site.serve("/cached.json", lambda _: json.dumps(next(numbers)), lasting)
    base = getattr(site, origin)
    page = site.page(f"<script src={base}/cached.js></script><body>")

    def load(ui):
        ui.goto(page)
        return ui.js(f"[log[0], await (await fetch('{base}/cached.json')).json()]")

    for _ in range(3):
        with visit() as ui:
            first = next(numbers) + 1
            assert load(ui) == [first, first + 1]
            first += 2 * (ui.engine == "webkit")  # only there, the cache is off within a test too
            assert load(ui) == [first, first + 1]


def test_no_cached_image_or_style_outlives_a_test(visit, site):
    numbers, lasting = count(1), {"cache-control": "max-age=9999"}
    image = "<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='1'/>"
    site.serve("/a.svg", lambda _: image.format(width), {**lasting, "content-type": "image/svg+xml"})
    site.serve("/a.css", lambda _: f"p {{ width: {width}px }}", {**lasting, "content-type": "text/css"})
    page = site.page("<link rel=stylesheet href=/a.css><img src=/a.svg><p>")
    for _ in range(3):
        width = next(numbers)
        with visit() as ui:
            ui.goto(page)
            assert ui.js("[$('img').naturalWidth, $('p').offsetWidth]") == [width, width]


def test_a_ui_ends_with_its_test(visit):
    with visit() as ui:
        pass
    with pytest.raises(UsageError, match="a test that has ended"):
        expect(ui.find("p")).to_have_count(0)
