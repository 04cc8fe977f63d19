"""What the trace and the terminal say of a failure."""

import io
import json
import re
import threading
from contextlib import suppress

import msgspec
import pytest
from PIL import Image
from websockets.sync.server import serve

from tests.limits import needs_browser
from tests.ui import redrawn
from tiercel import expect
from tiercel.ui import UiTimeout
from tiercel.ui.driver import keep_evidence
from tiercel.ui.trace.format import Trace
from tiercel.ui.trace.masking import without_credentials

JSON = {"content-type": "application/json"}
RED, BLUE = (255, 0, 0), (0, 0, 255)


def colour(path):
    return Image.open(io.BytesIO(path.read_bytes())).convert("RGB").getpixel((500, 500))


def read(path):
    return msgspec.json.decode(path.read_bytes(), type=Trace)


@pytest.fixture
def kept(ui, tmp_path):
    """Call it for the terminal's lines and the trace."""
    return lambda error=None: (keep_evidence(ui, error), read(tmp_path / "evidence/trace.json"))


def of_kind(trace, kind):
    return [one for one in trace.events if one.kind == kind]


class LoginPage:
    def __init__(self, ui):
        self.ui = ui

    def sign_in(self, password):
        self.ui.find("input").fill(
            password,
        )


def test_steps_have_their_lines_and_only_the_real_failure_is_one(ui, show, kept):
    show("<input type=password>")
    LoginPage(ui).sign_in("Zq7-hunter")
    with suppress(UiTimeout):
        ui.label("New password").fill("Zq7-other", timeout=0)
    with pytest.raises(AssertionError) as failure:
        assert ui.title() == "Home"
    _, trace = kept(failure.value)
    _, fill, caught, last = trace.steps
    assert [(one.function[:7], one.code) for one in fill.source] == [
        ("test_st", 'LoginPage(ui).sign_in("***")'),
        ("sign_in", 'self.ui.find("input").fill( password, )'),
    ]
    assert (caught.is_failure, caught.error[:14]) == (False, "Could not fill")
    assert (last.is_failure, last.title) == (True, 'assert ui.title() == "Home"')
    assert "Zq7" not in str(trace)


@pytest.mark.parametrize("cache", ["no-store", "no-cache"])
@pytest.mark.parametrize("reading", ["await answer.text()", ""])
def test_a_failed_response_keeps_its_reason_through_a_navigation(ui, show, site, kept, cache, reading):
    body = {"token": "Zq7abc", "errors": {"password": "is far too short"}}
    site.serve("/api/save", json.dumps(body), JSON | {"cache-control": cache}, 422)
    away = site.page("Away", origin=site.other)
    show(f"""<button onclick="save()">Save</button><script>async function save() {{
        const answer = await fetch("/api/save?session=Zq7def", {{method: "POST", body: '{{"n": 1, "pin": 7}}'}});
        {reading}; location = "{away}" }}</script>""")
    ui.role("button").click()
    expect(ui.text("Away")).to_be_visible()
    lines, trace = kept()
    (failed,) = [one for one in trace.events if one.is_problem and one.kind == "request"]
    assert (failed.status, failed.sent) == (422, '{"n": 1, "pin": "***"}')
    if failed.body or ui.engine != "webkit":  # which may drop it before we can ask
        assert json.loads(failed.body) == body | {"token": "***"}
        said = f'Failed request: POST {site.url}/api/save (422): {{"errors": {{"password": "is far too'
        assert said in lines
    assert of_kind(trace, "navigation")[-1].text == away
    assert "Zq7" not in lines + str(trace)


def test_a_popup_whose_first_page_fails_has_the_reason(ui, show, site, kept):
    show(f"<a target=_blank href='{site.serve('/crash', '<h1>KeyError</h1>', status=500)}'>Open</a>")
    with ui.expect_popup() as opened:
        ui.text("Open").click()
    opened.value.text("KeyError").wait_for()
    lines, trace = kept()
    is_missed = ui.engine == "webkit" and "/crash" not in str(of_kind(trace, "request"))  # before we attach
    assert f"{site.url}/crash{'' if is_missed else ' (500): KeyError'}" in lines


def test_other_ways_for_a_request_to_go_wrong(ui, show, site, kept):
    site.serve("/query", '{"data": null, "errors": [{"message": "No such field"}]}', JSON)
    site.serve("/fine", '{"errors": [], "name": "private"}', JSON)
    ui.stub("/stubbed", status=503, json={"detail": "Down for now"})
    ui.goto(site.serve("/crash", "<style>p {}</style><h1>KeyError</h1><p>at &lt;module&gt;", status=500))
    show("", {"content-security-policy": f"connect-src 'self' {site.other}"})
    urls = ["/query", "/fine", "/stubbed", f"{site.other}/fine", f"{site.third}/fine"]
    ui.js("urls => Promise.allSettled(urls.map(async (one) => (await fetch(one)).text()))", urls)
    with ui.expect_request("**/slow*"):
        ui.js("void fetch('/slow?delay=60')")
    lines, trace = kept()
    found = {one.text.removeprefix(site.url): one for one in of_kind(trace, "request")}
    assert "No such field" in found["/query"].body
    assert (found["/fine"].body, found["/fine"].is_problem) == (None, False)
    assert found["/stubbed"].body == '{"detail": "Down for now"}'
    assert found["/crash"].body == "KeyError at <module>"
    assert re.search("(blocked by CORS:|not allowed by) .*Allow-?Origin", found[f"{site.other}/fine"].failure)
    assert found["/slow?delay=60"].seconds is None
    assert found["/fine"].seconds > 0
    assert re.search("Content.Security.Policy", lines)


def test_sockets_dialogs_and_errors(ui, show, site, kept, engine):
    with serve(lambda socket: socket.send(f"no: {socket.recv()}"), "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        show("<script>function start() { null.x }\nstart()</script>")
        talk = """url => new Promise((done) => { const socket = new WebSocket(url);
            socket.onopen = () => socket.send('42["hello",{"authToken":"Zq7"}]'); socket.onclose = () => done() })"""
        ui.js(talk, f"ws://127.0.0.1:{server.socket.getsockname()[1]}/?token=Zq7")
    ui.js(talk, site.url.replace("http", "ws") + "/refused")
    ui.route_web_socket("**/routed", lambda route: route.on_message(lambda _: route.close()))
    show("")
    ui.js(talk, "ws://127.0.0.1/routed".replace("127.0.0.1", f"127.0.0.1:{site.server_port}"))
    with ui.modal(True):
        ui.js("confirm('Sure?')")
    lines, trace = kept()
    sockets = of_kind(trace, "socket")
    labels = " ".join(one.label for one in sockets)
    assert labels == "opened sent received closed opened error closed opened sent closed"
    assert sockets[2].text == 'no: 42["hello",{"authToken":"***"}]'
    why = {
        "chromium": "Error during WebSocket handshake: Unexpected response code: 404",
        "firefox": "the connection failed",
        "webkit": "The server did not accept the WebSocket handshake",
    }
    assert f"/refused: {why[engine]}" in lines
    assert [(one.label, one.text) for one in of_kind(trace, "dialog")] == [("confirm", "Sure?")]
    assert "\n    at start (" in of_kind(trace, "pageerror")[0].text
    assert [one.at for one in trace.events] == sorted(one.at for one in trace.events)
    assert "Zq7" not in lines + str(trace)


def test_a_chatty_page_is_cut_short_but_keeps_its_error(ui, show, kept):
    show(
        "<script>console.error('first'); for (let n = 0; n < 900; n++) console.log(n + ' x'.repeat(n * 2))</script>"
    )
    _, trace = kept()
    logged = [one.text for one in of_kind(trace, "console") if "Failed to load" not in one.text]
    assert (logged[0], logged[-1][:3]) == ("first", "899")
    assert len(logged) <= 501
    assert max(map(len, logged)) <= 2003
    assert "Only the latest 500 console messages are kept, and earlier errors." in trace.notes


@pytest.mark.parametrize("find", [lambda ui: ui.role("button", "Place order"), lambda ui: ui.find("#order")])
def test_the_tree_is_shown_around_the_target_with_alerts(ui, show, kept, find):
    filler = "".join(f"<p>Line {number}</p>" for number in range(50))
    form = "<form aria-label=Cart><h2>Total</h2><button id=order disabled>Place your order</button></form>"
    show(f"<div role=alert>Card declined</div>{filler}{form}{filler}")
    with pytest.raises(UiTimeout) as failure:
        find(ui).click(timeout=0)
    tree = kept(failure.value)[0].partition("Accessibility tree:\n")[2].splitlines()[:-1]
    assert tree[:2] == ["  - alert: Card declined", "  ..."]
    assert '    - button "Place your order" [disabled]' in tree
    assert len(tree) < 15


def test_a_caught_timeout_costs_no_screenshot(ui, show):
    show("<button>Go</button>")
    try:
        ui.find("nav").click(timeout=0)
    except UiTimeout:
        ui.role("button").click()
    assert not ui._test.history.scenes


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("/a?access_token=x1&page=2#id_token=y", "/a?access_token=***&page=2#id_token=***"),
        ("/a?code=SAVE10&token=undefined&author=me", None),
        ("/a?code=4f9a8b7c6d5e4f3a2b1c", "/a?code=***"),
        ("user%5Bpassword%5D=x&name=y", "user%5Bpassword%5D=***&name=y"),
        ('{"session": {"id": 7, "on": true}, "n": 1}', '{"session": {"id": "***", "on": true}, "n": 1}'),
        ('{"apiKey": "a\\"b", "max_tokens": 5}', '{"apiKey": "***", "max_tokens": 5}'),
        ('{"password": "correct horse battery"}', '{"password": "***"}'),
        ('{"password": ["This is too common."], "code": "invalid"}', None),
        ('{"n": 1, "secret": "cut in the mid', '{"n": 1, "secret": "***"'),
        ('a["{\\"token\\":\\"x\\"}"]', 'a["{\\"token\\":\\"***\\"}"]'),
        ("{user: bob, token: abc}", "{user: bob, token: ***}"),
        ("got eyJhbGciOiJIUzI1.eyJzdWIiOiIxMjM0.c2ln", "got ***"),
    ],
)
def test_credentials_are_told_by_their_keys(text, masked):
    assert without_credentials(text) == (masked or text)


TESTS = """
    import pytest
    from tiercel import expect
    from tiercel.ui import launch

    RED, BLUE = "<body bgcolor=red><h1>Red</h1>", "<body bgcolor=blue><h1>Blue</h1>"

    def test_popup(ui):
        ui.set_content(BLUE + "<button onclick='window.open()'>Go</button>")
        with ui.expect_popup() as popup:
            ui.role("button").click()
        popup.value.set_content(RED)
        try:
            assert popup.value.title() == "failing"
        finally:
            popup.value.close()

    def test_finally(ui):
        ui.set_content(RED)
        try:
            expect(ui.text("failing")).to_be_visible(timeout=0)
        finally:
            ui.goto("data:text/html," + BLUE)

    def test_context(ui):
        ui.set_content(BLUE)
        (other := ui.new_context()).set_content(RED)
        try:
            assert other.title() == "failing"
        finally:
            other.close()
            ui.set_content(BLUE)

    def test_launch(ui):
        ui.set_content(BLUE)
        with launch() as other:
            other.set_content(RED)
            raise KeyError("failing")

    def test_playwright(browser):
        with browser.new_context() as first, browser.new_context() as second:
            first.new_page().set_content(BLUE)
            (page := second.new_page()).set_content(RED)
            assert page.request.post(API, data={"password": "Zq7-hunter"}).ok, "failing"

    @pytest.mark.flaky(reruns=1)
    def test_retried(ui, request):
        ui.set_content(RED)
        assert request.node.execution_count == 2, "failing"

    tries = []

    @pytest.mark.trials(2, passes=1)
    def test_trials(ui):
        ui.set_content(RED)
        tries.append(1)
        assert len(tries) == 2, "failing"

    def test_api(playwright):
        assert playwright.request.new_context().post(API, data={"password": "Zq7-hunter"}).ok, "failing"

    @pytest.fixture
    def strict(ui):
        yield ui
        assert ui.errors == [], "failing"

    def test_teardown(strict):
        strict.set_content("<script>start()</script>")
"""


@needs_browser
def test_each_failure_has_its_own_page_and_one_trace(project, site):
    api = site.serve("/api/login", '{"detail": "Zq7-hunter is wrong"}', JSON, 401)
    project.write("tiercel.toml", '[layer.e2e]\npytest = "test_it.py --tiercel-playwright -n 1"')
    project.write("test_it.py", f"{TESTS}\n    API = {api!r}\n")
    checks = json.loads(project.tiercel("run", "--json").stdout)["layers"][0]["checks"]
    assert [one["verdict"] for one in checks] == ["failed"] * 5 + ["passed"] * 2 + ["failed"] * 2
    for check in checks:
        name = check["id"].partition("::test_")[2].partition("[")[0]
        files = {path.name: path for path in map(project.root.joinpath, check["evidence"])}
        assert [one for one in files if one.startswith("trace")] == ["trace.json"], name
        trace = read(files["trace.json"])
        (failure,) = [one for one in trace.steps if one.is_failure]
        assert "failing" in failure.source[0].code, name
        if name == "api":
            assert '/api/login (401): {"detail": "*** is wrong"}' in check["message"]
            continue
        if name == "teardown":
            assert "Uncaught in the page: ReferenceError" in check["message"]
            continue
        assert colour(files["page.png"]) == RED, name
        assert redrawn.text(trace.pages, failure.after) == "Red", name
        (told,) = check.get("failed_attempts", [check])
        assert ('heading "Red"' in told["message"], str(files["page.png"]) in told["evidence"]) == (
            True,
            True,
        )
        if name in ("context", "launch", "playwright"):
            assert colour(files["context-1-page.png"]) == BLUE
            assert "context 2: set the content" in [one.title for one in trace.steps]
        if name == "playwright":
            assert [one.body for one in of_kind(trace, "request")] == ['{"detail": "*** is wrong"}']
            assert "Zq7" not in str(trace)


LATER_FAILURES = """
    import pytest
    from tiercel import expect

    RED = "<body style='background: red'><h1>Red</h1>"
    BLUE = "data:text/html,<body style='background: blue'><h1>Blue</h1>"

    def test_cleanup_fails_too(ui):
        ui.set_content(RED)
        try:
            assert ui.find("li").count() == 1
        finally:
            ui.goto(BLUE)
            ui.text("Delete").click(timeout=0)

    @pytest.fixture
    def cleanup(ui):
        yield
        ui.goto("data:text/html," + RED)
        ui.text("Delete").click(timeout=0)

    def test_teardown(ui, cleanup):
        ui.goto(BLUE)

    def test_subtests(ui, subtests):
        for url in ("data:text/html," + RED, BLUE):
            with subtests.test():
                ui.goto(url)
                expect(ui).to_have_title("Shop", timeout=0)
"""


@needs_browser
def test_a_failure_in_cleanup_code_or_a_later_subtest_hides_no_other(project):
    project.write("tiercel.toml", '[layer.e2e]\npytest = "test_it.py"')
    project.write("test_it.py", LATER_FAILURES)
    checks = json.loads(project.tiercel("run", "--json").stdout)["layers"][0]["checks"]

    def failures(check, suffix=""):
        files = {path.name: path for path in map(project.root.joinpath, check["evidence"])}
        trace = read(files[f"trace{suffix}.json"])
        pages = [redrawn.text(trace.pages, one.after) for one in trace.steps if one.error and one.is_failure]
        assert len(pages) == sum(bool(one.error) for one in trace.steps)
        return colour(files[f"page{suffix}.png"]), pages

    cleanup, teardown, subtests = checks
    assert failures(cleanup) == (RED, ["Red", "Blue"])
    assert "where 0 = count()" in cleanup["message"]
    assert failures(teardown) == failures(subtests) == (RED, ["Red"])
    assert failures(subtests, "-2") == (BLUE, ["Blue"])
