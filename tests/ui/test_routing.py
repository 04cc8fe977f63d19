import json
import socket
import threading

import pytest
from websockets.sync.server import serve

from tests.ui.test_attach import shell_at
from tiercel.config.tables import Service
from tiercel.core.errors import Unproven
from tiercel.core.waiting import eventually
from tiercel.ui import UiError, UiTimeout

GET = "(...all) => fetch(...all).then((it) => it.text())"
OPEN = """(url) => {
  window.ws = Object.assign(new WebSocket(url), { binaryType: "arraybuffer" });
  ws.onmessage = ({ data }) => note(data.byteLength ? [...new Uint8Array(data)] : data);
  ws.onclose = ({ code, reason }) => note(`closed ${code} ${reason}`);
  return new Promise((done) => (ws.onopen = () => done()));
}"""


@pytest.fixture(scope="module")
def echo():
    def answer(connection):
        for message in connection:
            connection.close(4001, "done") if message == "bye" else connection.send(message * 2)

    with serve(answer, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}"


def log_of(ui, length):
    return ui.wait_for_function(f"log.length >= {length} && log")


def test_fetch_sends_the_request_with_the_cookies_and_keeps_new_ones(ui, site, show):
    def edit(route):
        response = route.fetch()
        route.fulfill(response=response, json={**response.json(), "url": response.url})

    site.serve("/moved", "", {"location": "/echo", "set-cookie": "hop=2; Max-Age=60"}, 307)
    show("", {"set-cookie": "first=1"})
    ui.route("/moved", edit)
    got = json.loads(ui.js(GET, "/moved", {"method": "POST", "body": "é"}))
    assert (got["body"], got["url"]) == ("é", f"{site.url}/echo")
    assert sorted(got["headers"]["cookie"].split("; ")) == ["first=1", "hop=2"]
    assert ui.js("document.cookie") == "first=1; hop=2"


def test_a_redirect_to_another_origin_gets_no_cookie_or_authorization(ui, site, show):
    site.serve("/away", "", {"location": f"{site.other}/echo"}, 302)
    show("", {"set-cookie": "first=1"})
    ui.route("/away", lambda route: route.fulfill(response=route.fetch()))
    got = json.loads(ui.js(GET, "/away", {"method": "POST", "body": "x", "headers": {"authorization": "a"}}))
    assert not got["body"]
    assert not {"cookie", "authorization"} & set(got["headers"])


def test_fetch_says_why_it_failed(ui, site, show):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        dead = f"http://127.0.0.1:{closed.getsockname()[1]}/"
    loop = site.serve("/loop", "", {"location": "/loop"}, 302)
    show("")
    routes = []
    ui.route("/held", routes.append)
    ui.js("void fetch('/held')")
    route = eventually(lambda: routes[0])
    with pytest.raises(UiError, match=f"Could not fetch GET {dead}"):
        route.fetch(url=dead)
    with pytest.raises(UiError, match="more than 2 redirects"):
        route.fetch(url=loop, max_redirects=2)
    with pytest.raises(UiTimeout, match=r"did not finish within 0\.1 s"):
        route.fetch(url=f"{site.url}/echo?delay=5", timeout=0.1)
    route.abort()
    with pytest.raises(UiError, match="already handled"):
        route.continue_()


def test_an_upload_is_never_fetched_without_its_file(ui, show, tmp_path, engine):
    (file := tmp_path / "a.txt").write_text("content")
    show("<form><input name=a type=file></form>")
    ui.locator("input").set_input_files(file)
    routes = []
    ui.route("/echo", routes.append)
    ui.js("void fetch('/echo', { method: 'POST', body: new FormData(document.forms[0]) })")
    if engine == "firefox":
        assert "\r\n\r\ncontent\r\n" in eventually(lambda: routes[0]).fetch().json()["body"]
        return
    with pytest.raises(Unproven, match="does not reveal the file"):
        eventually(lambda: routes[0]).fetch()


def test_fallback_passes_the_changed_request_to_earlier_routes(ui, show):
    show("")
    ui.route("/echo", lambda route: route.fallback(post_data=f"{route.request.post_data} second"))
    ui.route(
        "/old", lambda route: route.fallback(url=route.request.url.replace("old", "echo"), post_data="first")
    )
    assert json.loads(ui.js(GET, "/old", {"method": "POST"}))["body"] == "first second"
    ui.route("/echo", lambda route: route.continue_(post_data="only"))
    assert json.loads(ui.js(GET, "/echo", {"method": "POST"}))["body"] == "only"


def test_a_routed_request_is_the_recorded_one(ui, show):
    show("")
    rule = ui.stub("/data", body="x")
    ui.js(GET, "/data")
    assert rule.requests == [ui.wait_response("/data").request]
    assert rule.requests[0].resource_type == "fetch"


def test_all_headers_has_the_cookies_of_each_hop(ui, site):
    site.serve("/landing", "", {"set-cookie": "b=2"})
    response = ui.goto(site.serve("/start", "", {"location": "/landing", "set-cookie": "a=1"}, 302))
    first = response.request.redirected_from
    assert [one.all_headers()["set-cookie"] for one in (first.response, response)] == ["a=1", "b=2"]
    assert [one.all_headers().get("cookie") for one in (first, response.request)] == [None, "a=1"]
    with pytest.raises(UiError, match="was redirected"):
        first.response.body()


def test_events_leave_out_preflights(ui, site, show):
    show("")
    seen = []
    for event in ("request", "response", "requestfinished", "requestfailed"):
        ui.on(event, lambda one, event=event: seen.append((event, getattr(one, "request", one).method)))
    ui.js("(url) => fetch(url, { method: 'PUT' }).catch(String)", f"{site.other}/echo")
    eventually(lambda: ui.title() is not None and seen == [("request", "PUT"), ("requestfailed", "PUT")])


def test_a_web_socket_stub_needs_no_server(ui, show):
    def serve(ws):
        ws.send("hello")
        ws.on_message(lambda one: ws.close(code=4000, reason="over") if one == "bye" else ws.send(one[::-1]))

    show("")
    ui.route_web_socket("/chat", serve)
    ui.js(OPEN, "/chat")
    ui.js("[new Blob([new Uint8Array([1, 255])]), 'abc', 'bye'].forEach((one) => ws.send(one))")
    assert log_of(ui, 4) == ["hello", [255, 1], "cba", "closed 4000 over"]


@pytest.mark.parametrize(("path", "answer"), [("/edited", "AA"), ("/other", "aa")])
def test_a_web_socket_reaches_the_server_through_its_route_or_without_one(ui, show, echo, path, answer):
    ui.route_web_socket(
        "/edited", lambda ws: ws.connect_to_server().on_message(lambda one: ws.send(one.upper()))
    )
    show("")
    ui.js(OPEN, echo + path)
    ui.js("ws.send('a'), ws.send('bye')")
    assert log_of(ui, 2) == [answer, "closed 4001 done"]


def test_an_error_in_a_web_socket_handler_fails_the_test(ui, show):
    show("")
    ui.route_web_socket("/chat", lambda ws: 1 / 0)
    ui.js("void new WebSocket('/chat')")
    eventually(lambda: ui._test.routes.errors)
    with pytest.raises(ZeroDivisionError):
        ui.title()


def test_a_late_websocket_listener_misses_no_frame(ui, show, echo):
    frames = []
    ui.on("websocket", lambda ws: [ws.on(name, frames.append) for name in ("framesent", "framereceived")])
    show("")
    ui.js(f"(url) => ({OPEN})(url).then(() => ws.send(new Uint8Array([7])))", echo)
    eventually(lambda: ui.title() is not None and frames == [b"\7", b"\7\7"])


@pytest.mark.chromium_only("attaching over the Chrome DevTools Protocol")
def test_an_attached_app_gets_its_own_web_socket_back(drivers, site):
    command = (*shell_at(site.page("")), "--remote-debugging-port={port}")
    driver = drivers.make(attach=str(drivers.services.start("app", Service(command)).port))
    is_native = "`${WebSocket}`.includes('[native code]')"
    with driver.open(drivers.evidence) as ui:
        ui.route_web_socket("/chat", lambda ws: None)
        assert not ui.js(is_native)
    with driver.open(drivers.evidence) as ui:
        assert ui.js(is_native)


@pytest.mark.parametrize("body", ["stubbed", ""])
def test_the_body_of_a_stubbed_response_can_be_read(ui, site, body):
    ui.goto(site.page(""))
    ui.stub("**/made-up", body=body, headers={"content-type": "text/html"})
    assert ui.goto(f"{site.url}/made-up").text() == body
