"""Navigation, the network, cookies and further windows."""

import io
import json
import re

import pytest
from PIL import Image

from tiercel import expect
from tiercel.core.errors import UsageError
from tiercel.hosts.ports import free_port
from tiercel.ui import UiError, UiTimeout
from tiercel.ui.text.patterns import url_matches


def test_navigation(ui, site):
    first, second = site.page("<title>1</title>"), site.page("<title>2</title>", origin=site.other)
    assert ui.goto(site.serve("/moved", "", {"location": first}, 302)).url == first
    expect(ui).to_have_url(first)
    ui.goto(f"{first}#part")
    ui.goto(second)
    ui.go_back()
    assert (ui.url, ui.title()) == (f"{first}#part", "1")
    ui.go_forward()
    assert ui.reload().ok
    assert ui.goto("/nowhere").status == 404


def test_a_navigation_that_fails_says_why(ui, site):
    with pytest.raises(UsageError, match="set \\[ui\\] base_url"):
        ui.goto("/items")
    with pytest.raises(UiError, match=r"(?i)connection.refused"):
        ui.goto(f"http://127.0.0.1:{free_port()}")
    ui.goto(site.page("<img src='/log.js?delay=60'>"), wait_until="domcontentloaded")
    with pytest.raises(UiTimeout, match=r"waiting for GET \S+/log.js\?delay=60"):
        ui.wait_for_load_state(timeout=0.3)


def test_a_goto_that_interrupts_the_pages_own_navigation_has_its_response(ui, site):
    other, wanted = site.page("Other"), site.serve("/wanted", "Wanted", status=202)
    for ms in (0, 1) * 3:
        ui.goto(site.page("Start"))
        ui.js("(url, ms) => void setTimeout(() => (location = url), ms)", other, ms)
        assert ui.goto(wanted).status == 202


def test_a_popup_opens_after_a_request(ui, site, show):
    show(
        f"""<button onclick="fetch('/echo').then((it) => it.text()).then(() => window.open('{site.page("New")}'))">"""
    )
    with ui.expect_popup() as opened:
        ui.role("button").click()
    expect(opened.value.text("New")).to_be_visible()


def test_a_screenshot_shows_the_front_of_a_card(ui, show):
    side = "position: absolute; inset: 0; backface-visibility: hidden; background:"
    show(f"""<div style="height: 2000px"></div>
      <div id=card style="width: 200px; height: 200px; position: relative; transform-style: preserve-3d">
      <div id=front style="{side} lime"></div><div style="{side} red; transform: rotateY(180deg)"></div></div>""")

    def corners():
        image = Image.open(io.BytesIO(ui.find("#card").screenshot())).convert("RGB")
        return {image.getpixel((at, at)) for at in (1, 198)}

    assert corners() == {(0, 255, 0)}
    ui.js("front.style.background = 'blue'")
    assert corners() == {(0, 0, 255)}
    assert Image.open(io.BytesIO(ui.screenshot(full_page=True))).getpixel((99, 2099))[:3] == (0, 0, 255)


def test_the_last_pages_redirect_spoils_neither_a_goto_nor_a_screenshot(ui, site):
    wanted = site.page("<title>Wanted</title>")
    for ms in range(0, 30, 3):
        redirect = f"<script>onload = () => setTimeout(() => location = '{site.page('')}', {ms})</script>"
        ui.goto(site.page(redirect))
        assert ui.screenshot() if ms % 2 else ui.js("true")
        ui.goto(wanted)
        assert ui.title() == "Wanted"


def test_a_form_that_enter_submits_has_arrived_by_the_next_step(ui, site, show):
    show(f"<form action={site.page('<h1>Done</h1>')}><input name=delay value=0.1></form>")
    ui.find("input").press("Enter")
    assert ui.role("heading").count() == 1


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        *[
            (one, True)
            for one in (
                "/api/items",
                "/api/*",
                "**/items",
                "**/api/**",
                "/api/items?page=*",
                "**/{items,users}",
            )
        ],
        *[(one, False) for one in ("/api", "/*", "items", "/api/items?page=3", "/API/items")],
        (re.compile(r"page=\d"), True),
    ],
)
def test_url_patterns(pattern, matches):
    assert url_matches(pattern, "http://host:1/api/items?page=2") is matches


def test_stubs(ui, site, show):
    def get(url, options=None):
        return ui.js(
            "(...all) => fetch(...all).then(async (it) => [it.status, await it.text()], String)", url, options
        )

    show("")
    ui.stub("/api/*", json=[])
    once = ui.stub("/api/items", method="post", status=503, body="busy", times=1)
    assert get("/api/items", {"method": "POST", "body": '{"a": 1}'}) == [503, "busy"]
    assert (
        get("/api/items", {"method": "POST"}) == get(f"{site.other}/api/x", {"method": "PUT"}) == [200, "[]"]
    )
    assert [request.post_data_json for request in once.requests] == [{"a": 1}]
    ui.unroute("/api/*")
    assert get("/api/items")[0] == 404
    ui.route("/down", lambda route: route.abort())
    assert re.match("TypeError: (Failed to fetch|NetworkError|Load failed)", get("/down"))
    ui.route("/echo", lambda route: route.continue_(method="POST", post_data="changed"))
    assert json.loads(get("/echo")[1])["body"] == "changed"


def test_stubs_reach_frames_and_workers(ui, site, show):
    ui.stub("**/data", body="stubbed")
    site.serve(
        "/worker.js",
        "fetch('/data').then((it) => it.text()).then(postMessage)",
        {"content-type": "text/javascript"},
    )
    inner = site.page("<script>fetch('/data').then((it) => it.text()).then(note)</script>", origin=site.other)
    show(
        f"<iframe src={inner}></iframe><script>new Worker('/worker.js').onmessage = ({{ data }}) => note(data)</script>"
    )
    assert ui.wait_for_function("log.length === 2 && log") == ["stubbed", "stubbed"]


def test_an_error_in_a_handler_fails_the_test(visit, site):
    def load():
        with visit() as ui:
            ui.route("/x", lambda route: 1 / 0)
            ui.goto(site.page("<img src=/x>"))

    with pytest.raises(ZeroDivisionError):
        load()


def test_waiting_for_requests(ui, show):
    show(
        """<button onclick="fetch('/echo', { method: 'POST', body: ++window.n })">Send</button><script>n = 0</script>"""
    )
    ui.role("button").click()
    assert ui.wait_request("/echo", method="POST").post_data == "1"
    assert ui.wait_response("/echo").json()["body"] == "1"
    with pytest.raises(UiTimeout, match=r'No new request matched "/echo"[^$]*POST \S+/echo \(200\)'):
        ui.wait_request("/echo", timeout=0.05)
    with ui.expect_response(lambda response: response.json()["body"] == "3") as response:
        ui.role("button").dblclick()
    assert (response.value.status, response.request.post_data) == (200, "3")
    with pytest.raises(UiTimeout), ui.expect_request("/echo", timeout=0.05):
        pass


def test_saved_sign_in_state(visit, site, tmp_path):
    site.serve("/sign-in", "<script>localStorage.who = 'ada'</script>", {"set-cookie": "id=7; HttpOnly"})
    with visit() as ui:
        ui.goto(f"{site.other}/sign-in")
        ui.goto(f"{site.url}/sign-in")
        state = ui.storage_state(tmp_path / "state.json")
        assert [cookie["httpOnly"] for cookie in ui.cookies(site.url)] == [True]
    assert (tmp_path / "state.json").stat().st_mode & 0o077 == 0
    for saved in (state, tmp_path / "state.json"):
        with visit() as ui:
            ui.set_storage_state(saved)
            for origin in (site.url, site.other):
                assert ui.goto(f"{origin}/echo").json()["headers"]["Cookie"] == "id=7"
                assert ui.js("localStorage.who") == "ada"
            ui.clear_cookies()
            ui.add_cookies([{"name": "a", "value": "b"}])
            assert ui.js("document.cookie") == "a=b"
            with pytest.raises(UsageError, match="cookies"):
                ui.set_storage_state({"cookies": [{"name": "no value"}]})


@pytest.mark.parametrize(
    "opener", ["<a target=_blank href={}>Open</a>", "<a onclick=\"window.open('{}')\">Open</a>"]
)
@pytest.mark.parametrize("origin", ["url", "other"])
def test_popups(ui, site, show, opener, origin):
    html = "<title>Pop</title><script>console.log('early')</script><button onclick='window.close()'>Close</button>"
    show(opener.format(site.page(html, origin=getattr(site, origin))))
    with ui.expect_popup() as opened:
        ui.text("Open").click()
    popup = opened.value
    assert popup.title() == ui.window("Pop").title() == "Pop"
    assert len(ui.windows) == 2
    assert "early" in [message.text for message in ui.console]
    popup.role("button").click()
    with pytest.raises(UiError, match="The window was closed"):
        expect(popup.find("nothing")).to_be_visible()
    with pytest.raises(UiTimeout, match='No window matched "Pop"'):
        ui.window("Pop", timeout=0)


def test_a_body_that_is_not_text_reads_the_same_however_it_was_sent(ui, show):
    show("<p>")
    for body in ("new Uint8Array([255, 1])", "new Blob([new Uint8Array([255, 1])])"):
        with ui.expect_request("/echo") as request:
            ui.js(f"void fetch('/echo', {{ method: 'POST', body: {body} }})")
        assert request.post_data == "\xff\x01"
