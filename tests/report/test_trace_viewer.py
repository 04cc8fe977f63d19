"""The report's trace viewer, in a real browser. Most traces come from real failing tests."""

# ruff: noqa: F811  (the imported fixtures)

import json
import os
import zlib
from base64 import b64decode, b64encode

import pytest
from PIL import Image

from tests.conftest import Project
from tests.report.test_html_page import HOSTILE, as_a_phone, driver, saved, show  # noqa: F401
from tiercel import eventually, expect
from tiercel.core import secrets
from tiercel.report.html import attachments
from tiercel.report.html.attachments import Attachments

SHOP = """<!doctype html><title>Shop</title>
<style>body { font: 18px sans-serif; margin: 40px } h1 { color: rgb(0, 90, 60) }
  input, button { font: inherit }</style>
<h1>Checkout</h1>
<form><input name="attributes" aria-label="Email"> <button type=button id=pay>Pay</button></form>
<p id="state">unpaid</p><price-tag></price-tag> <iframe srcdoc="<b id=terms>Terms</b>"></iframe>
<script>
  document.querySelector("price-tag").attachShadow({ mode: "open" }).innerHTML = "<em data-sum=12>$12</em>";
  console.log("ready to sell");
  const headers = { "content-type": "application/json" };
  pay.onclick = async () => {
    await fetch("/api/stock");
    await fetch("/api/pay", { method: "POST", body: '{"sum":12}', headers });
    state.textContent = "sent";
    null.receipt;
  };
</script>"""
TESTS = """
import pytest
from tiercel import expect

HTML = {"content-type": "text/html"}
DECLINED = '{"error":{"reason":"card expired","id":12345678901234567891}}'
BROKEN = "<html><title>502</title><style>p {}</style><h1>Bad &amp; gateway</h1><p>upstream is down</p>"
FLASH = '''<button onclick="p.textContent = 'Session expired';
  setTimeout(() => location = '/login', 150)">Go</button><p id=p>'''

class Checkout:
    def __init__(self, ui):
        self.ui = ui

    def pay(self, email):
        self.ui.label("Email").fill(email)
        self.ui.role("button", "Pay").click()

def test_paying(ui):
    ui.stub("http://shop.test/", body=open("shop.html").read(), headers=HTML)
    ui.stub("**/api/stock", status=502, body=BROKEN, headers=HTML)
    ui.stub("**/api/pay", status=422, body=DECLINED, headers={"content-type": "application/json"})
    ui.goto("http://shop.test/")
    with pytest.raises(AssertionError):
        expect(ui.text("Accept cookies")).to_be_visible(timeout="0.05s")
    try:
        Checkout(ui).pay("ada@example.com")
        expect(ui.find("#state")).to_have_text("sent")
        expect(ui.find("#state")).to_have_text("paid", timeout="0.1s")
    finally:
        ui.goto("about:blank")

def test_flashing(ui):
    ui.stub("http://shop.test/", body=FLASH, headers=HTML)
    ui.stub("**/login", body="<h1>Sign in</h1>", headers=HTML)
    ui.goto("http://shop.test/")
    ui.role("button", "Go").click()
    assert ui.role("heading").inner_text() == "Orders"

@pytest.mark.flaky(reruns=1)
def test_wobbling(ui, request):
    ui.set_content(f"<p>try {request.node.execution_count}</p>")
    expect(ui.find("p")).to_have_text("try 2", timeout="0.1s")
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("p"))
    project.write("shop.html", SHOP)
    project.write("test_shop.py", TESTS)
    project.config('[layer.e2e]\npytest = "."')
    assert project.tiercel("run").code == 1
    return project


def trace_of(ui, name):
    check = ui.find(".check").filter(has_text=name)
    check.js("(check) => check.reveal()")
    return check.role("region", "Trace")


def selected(trace):
    return trace.role("listbox", "Steps").find("[aria-selected=true]")


def page_in(trace):
    return trace.role("region", "Page")


def read(pane, selector, value="textContent"):
    """Of the pane's captured page. From outside, since WebKit runs none of our scripts in the sandbox."""
    found = """const root = pane.querySelector("iframe").contentDocument;
        let one = root.querySelector(css) ?? root.querySelector("price-tag").shadowRoot.querySelector(css)"""
    return eventually(lambda: pane.js(f"(pane, css) => {{ {found}; return [one.{value}] }}", selector))[0]


def shows(pane, selector, wanted, value="textContent"):
    assert eventually(lambda: read(pane, selector, value) == wanted)


def made_up(steps=(), events=(), **others):
    pages = {"views": []}
    return json.dumps({"format": 1, "steps": steps, "events": events, "pages": pages, "notes": []} | others)


def report_with(project, **files):
    paths = [str(project.write(name.replace("_", "."), text)) for name, text in files.items()]
    return saved(project, {"checks": [{"id": "one", "verdict": "failed", "evidence": paths}]})


def test_it_opens_at_the_failure_with_the_causes_in_view(show, run):
    ui = show(run)
    trace = trace_of(ui, "test_paying")
    expect(selected(trace)).to_contain_text('"paid"')
    shows(page_in(trace), "#state", "sent")
    error, declined, gateway = (trace.find(".cause").nth(index) for index in range(3))
    expect(error).to_contain_text("receipt")
    assert '    "id": 12345678901234567891\n' in declined.find("pre").js("(one) => one.textContent")
    expect(declined).to_contain_text('Sent: {"sum":')
    expect(gateway.find("pre")).to_have_text("502 Bad & gateway upstream is down")
    expect(trace.find(".cause")).to_have_count(3)

    steps = trace.role("listbox").role("option")
    expect(steps.filter(has=ui.role("img", "failed"))).to_have_count(1)
    expect(steps.filter(has_text="Accept cookies").role("img", "caught")).to_be_visible()
    expect(trace.role("group", "After the failure").role("option")).to_contain_text(["about:blank"])
    expect(steps.filter(has_text="fill").find(".frame")).to_contain_text(
        ["Checkout(ui).pay(", ".fill(email)"]
    )
    gateway.role("button", "Step").click()
    expect(selected(trace).role("img", "problem")).to_be_visible()
    expect(trace.find(".event").filter(has_text="/api/stock")).to_contain_text("502")
    expect(ui.find(".steps, .part > summary:has-text('Requests')")).to_have_count(0)


def test_the_keyboard_the_two_moments_and_the_address(show, run):
    ui = show(run)
    trace = trace_of(ui, "test_paying")
    trace.role("listbox").press("Home")
    for key in ("ArrowDown", "ArrowDown"):
        ui.press(key)
    shows(page_in(trace), "input", "", "value")
    frame, outline = (trace.find(one).bounding_box() for one in (".page-pane iframe", ".outline.target"))
    field = read(page_in(trace), "input", "getBoundingClientRect().toJSON()")
    scale = frame["width"] / 1280
    assert (outline["y"] - frame["y"], outline["width"]) == pytest.approx(
        (field["y"] * scale, field["width"] * scale), abs=1
    )
    ui.press("ArrowRight")
    shows(page_in(trace), "input", "ada@example.com", "value")
    assert scale < 0.8
    trace.role("button", "Enlarge").click()
    shows(ui.role("dialog"), "h1", "Checkout")
    assert ui.role("dialog").find("iframe").bounding_box()["width"] == 1280
    ui.press("Escape")
    trace.role("button", "Screenshot").click()
    expect(trace.role("img", "The page when the test failed")).to_be_visible()
    assert "step=3" in ui.url
    ui.reload()
    expect(selected(trace_of(ui, "test_paying"))).to_contain_text("ada@example.com")


def test_the_inspector(show, run):
    ui = show(run)
    trace = trace_of(ui, "test_paying")
    trace.role("button", "Inspect").click()
    node, facts = trace.role("tree").find("[aria-selected=true]"), trace.find(".node-facts")
    expect(node).to_have_text('<p id="state">sent')

    def pick(selector):
        box = read(page_in(trace), selector, "getBoundingClientRect().toJSON()")
        x, y = box["x"] + 4, box["y"] + 6
        picker = trace.find(".picker")
        scale = picker.bounding_box()["width"] / 1280
        picker.click(position={"x": x * scale, "y": y * scale})

    pick("h1")
    expect(facts).to_contain_text("colorrgb(0, 90, 60)")
    pick("em")
    expect(facts).to_contain_text("data-sum12")
    trace.role("tree").press("ArrowLeft")
    expect(node).to_have_text("#shadow-root")
    trace.role("treeitem", "<form>").click()  # whose field hides `form.attributes`
    for key in ("ArrowRight", "ArrowDown"):
        ui.press(key)
    expect(facts).to_contain_text("valueada@example.com")


def test_text_that_flashed_comes_with_its_page(show, run):
    trace = trace_of(show(run), "test_flashing")
    shows(page_in(trace), "h1", "Sign in")
    flash = trace.find(".cause").filter(has_text="Session expired")
    shows(flash, "#p", "Session expired")
    flash.role("button", "Show the page").click()
    shows(page_in(trace), "#p", "Session expired")


def test_a_failed_attempt_has_its_own_trace(show, run):
    ui = show(run)
    trace = trace_of(ui, "test_wobbling")
    expect(ui.find(".attempt > summary")).to_contain_text("Attempt 1 failed")
    shows(page_in(trace), "p", "try 1")


def test_it_fits_a_phone(show, run):
    ui = show(run)
    width = as_a_phone(ui)
    trace = trace_of(ui, "test_paying")
    trace.role("button", "Inspect").click()
    expect(trace.role("tree")).to_be_visible()
    assert ui.js("document.documentElement.scrollWidth") <= width
    assert 300 < trace.role("region", "Page").find("iframe").bounding_box()["width"] < width


def test_a_long_trace_can_be_searched(show, project):
    steps = [{"title": f"click {n}", "at": n, "seconds": 0.5, "is_failure": n == 1990} for n in range(2000)]
    events = [{"kind": "socket", "at": n * 0.4, "text": f'{{"tick":{n}}}'} for n in range(5000)]
    events[12] |= {"label": "error", "text": "no such room", "is_problem": True}
    trace = show(project, report_with(project, trace_json=made_up(steps, events, notes=["Cut short."])))
    expect(selected(trace)).to_contain_text("click 1990")
    box, row = trace.role("listbox").bounding_box(), selected(trace).bounding_box()
    assert box["y"] <= row["y"] < box["y"] + box["height"]
    expect(trace.find(".event code")).to_have_text(['{"tick":4975}', '{"tick":4976}', '{"tick":4977}'])
    expect(trace.find(".cause")).to_contain_text("no such room")
    expect(trace.text("Cut short.")).to_be_visible()
    trace.role("button", "All 5,000").click()
    trace.role("button", "Show earlier (4,875)").click()
    expect(trace.find(".event")).to_have_count(325)
    trace.role("searchbox", "Search events").fill("TICK 2501")
    trace.find(".event").role("button", "Step 1001").click()
    expect(selected(trace)).to_contain_text("click 1000")


def test_hostile_text_stays_text(show, project):
    line = dict.fromkeys(("file", "function", "code"), HOSTILE) | {"line": 1}
    step = dict.fromkeys(("title", "error", "text"), HOSTILE) | {"at": 0, "seconds": 0, "source": [line]}
    step["title"] += "."  # a line that only repeats the title is not shown
    texts = dict.fromkeys(("text", "label", "context", "url", "failure", "body", "sent"), HOSTILE)
    kinds = ("console", "pageerror", "request", "socket", "navigation", "dialog", "bridge", "flash")
    events = [texts | {"kind": kind, "at": 0, "is_problem": True, "view": 99} for kind in kinds]
    events[2]["body"] = json.dumps({HOSTILE: [HOSTILE]})[:-9]
    pages = {"views": [{"url": HOSTILE, "width": HOSTILE, "root": HOSTILE}]}
    trace = made_up([step | {"after": 0}], events, notes=[HOSTILE], pages=pages)
    ui = show(project, report_with(project, trace_json=trace))
    expect(ui.find(".event")).to_have_count(8)
    ui.js("for (let one; (one = document.querySelector('details:not([open])')); ) one.reveal()")
    expect(ui.find(".source code")).to_have_text(HOSTILE)
    expect(ui.find(".cause")).to_have_count(8)
    expect(ui.find(".trace").find("img, script, a")).to_have_count(0)
    assert ui.js("typeof hacked") == "undefined"


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (made_up()[:-9], "This trace is damaged"),
        (made_up([{"title": 7}]), "This trace is damaged"),
        ('{"format": 2, "steps": 0}', "in format 2, which needs a newer Tiercel"),
    ],
)
def test_an_unusable_trace_is_explained_and_the_other_files_show(show, project, text, note):
    ui = show(project, report_with(project, trace_json=text, console_txt="[error] it broke\n"))
    expect(ui.find(".check .note").first).to_contain_text(note)
    expect(ui.text("[error] it broke")).to_be_visible()


class TestEmbedding:
    def failures(self, project, number, own_bytes):
        """Each has the app's style sheet, a page of its own and a screenshot, and none of it compresses."""
        sheet = b64encode(os.urandom(60_000)).decode()
        Image.frombytes("RGB", (150, 150), os.urandom(67_500)).save(project.root / "page.png")
        for index in range(number):
            pages = {"views": [], "nodes": [sheet, b64encode(os.urandom(own_bytes)).decode()]}
            yield [
                str(project.write(f"{index}/page.png", (project.root / "page.png").read_bytes())),
                str(project.write(f"{index}/trace.json", made_up(pages=pages))),
            ]

    def test_every_failure_gets_its_steps_and_a_screenshot_within_the_limit(self, project, monkeypatch):
        monkeypatch.setattr(attachments, "ROOM", 1_000_000)
        files = Attachments(project.root, project.root)
        files.share_out(list(self.failures(project, 40, 50_000)))
        traces, screenshots = files.all[::2], files.all[1::2]
        assert all(one.trace for one in traces)
        assert all(one.image for one in screenshots)
        assert sum(one.size for one in files.all) <= 1_000_000
        assert (bool(traces[0].pages), traces[0].note) == (True, "")
        assert (traces[-1].pages, "pages were left out" in traces[-1].note) == (None, True)

    def test_what_traces_have_in_common_is_stored_once(self, project):
        files = Attachments(project.root, project.root)
        files.share_out([paths[1:] for paths in self.failures(project, 10, 100)])
        assert all(one.pages for one in files.all)
        assert sum(one.size for one in files.all) < 100_000

    def test_a_secret_is_masked_again_without_breaking_the_json(self, project):
        secret = f'"{secrets.fresh()}\\'
        secrets.add(secret)
        step = {"title": f"fill {secret}", "at": 0, "seconds": 0}
        pages = {"nodes": [secret, "x " * 2000 + secret]}
        files = Attachments(project.root, project.root)
        file = files.all[files.number_of(str(project.write("trace.json", made_up([step], pages=pages))))]
        packed = (file.trace, file.pages, *file.holds.values())
        outline, pages, long = (json.loads(zlib.decompress(b64decode(one))) for one in packed)
        assert (outline["steps"][0]["title"], pages["nodes"][0], long[-5:]) == ("fill ***", "***", "x ***")

    def test_another_programs_file_of_that_name_is_text(self, project):
        files = Attachments(project.root, project.root)
        assert files.all[files.number_of(str(project.write("trace.json", '{"spans": []}')))].text
