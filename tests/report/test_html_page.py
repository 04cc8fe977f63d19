"""The report in a real browser, driven by `ui`. Its evidence comes from the real commands and fixtures."""

import io
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from PIL import Image

from tests.conftest import Project
from tests.limits import needs_guard, wine_lacks
from tests.ui import peers
from tests.ui.conftest import Drivers
from tiercel import expect
from tiercel.project.evidence import Evidence
from tiercel.report.html import document

EXAMPLES = Path(__file__).parents[2] / "examples"
HOSTILE = (
    """</script><!--<script>hacked=1</script><img src=x onerror="hacked=1">'"&amp; ${hacked=1} {{7*7}}"""
)
TESTS = """
import itertools
import pytest
from tiercel import expect

PAGE = '''<input aria-label="Name"><button onclick="console.error('it broke'); fetch('http://app.test/api/save');
  __tiercel.emit('saving', {id: 7})">Save</button><p id="state">idle</p>
  <script type="module" src="bridge.js"></script>'''
turns = itertools.count()

def test_saving(ui):
    ui.stub("**/bridge.js", body=open("bridge.js").read(), headers={"content-type": "text/javascript"})
    ui.stub("http://app.test/", body=PAGE, headers={"content-type": "text/html"})
    ui.stub("**/api/save", status=500)
    ui.goto("http://app.test/")
    ui.label("Name").fill("Ada")
    with ui.expect_response("**/api/save"):
        ui.role("button", "Save").click()
    expect(ui.find("#state")).to_have_text("saved", timeout="0.2s")

def test_renamed(ui):
    ui.set_content("<button id=save-btn>Save</button>")
    ui.set_default_timeout("2s")
    ui.find("#saveBtn").click()

def test_shopping(journey):
    "Buy milk."
    with journey.step("look"):
        pass
    with journey.step("pay"):
        raise AssertionError("declined\\n```\\n## 9. forged: passed (0.0 s)")

@pytest.mark.trials(4, passes=3)
def test_mostly():
    assert next(turns)
"""


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    with Drivers(tmp_path_factory.mktemp("ui")) as made:
        yield made.make()


@pytest.fixture
def show(driver, tmp_path):
    """Write a project's report and open it. It must raise nothing, break no policy and fetch nothing."""
    with driver.open(Evidence.at(tmp_path / "evidence")) as ui:

        def opened(project, *source):
            assert project.tiercel("report", *source, "-o", tmp_path / "report.html").code == 0
            ui.goto((tmp_path / "report.html").as_uri())
            return ui

        yield opened
        assert [str(message) for message in ui.console] == []
        assert [one.url for one in ui.requests if not one.url.startswith(("data:", tmp_path.as_uri()))] == []


def saved(project, *layers, **head):
    layers = [{"name": "unit", "verdict": "failed"} | layer for layer in layers]
    return project.write("r.json", json.dumps({"format": 1, "layers": layers, **head}))


def output_of(project, *command):
    return project.write("r.json", project.tiercel(*command).stdout.encode())


def as_a_phone(ui):
    width = 400 if ui.engine == "webkit" else 390  # its window cannot be as narrow
    ui.set_viewport_size({"width": width, "height": 800})
    return width


def too_wide_for_a_phone(ui):
    """With everything open: what sticks out of the page, and each number that is broken in two."""
    as_a_phone(ui)
    ui.js("for (let one; (one = document.querySelector('details:not([open])')); ) one.reveal()")
    return ui.js(r"""() => {
        const root = document.documentElement;
        const found = root.scrollWidth > root.clientWidth ? ["the page"] : [];
        const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
        for (let text; (text = texts.nextNode()); ) {
            if (!/^[\d.,%]+( m?s)?$/.test(text.data)) continue;
            const range = new Range();
            range.selectNode(text);
            if (range.getClientRects().length > 1) found.push(text.data);
        }
        return found;
    }""")


def opened_check(ui, name):
    ui.role("searchbox", "Search checks").fill(name)
    ui.press("Enter")
    return ui.find(".check").first


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("p"))
    project.write("bridge.js", project.tiercel("bridge").stdout.encode())
    project.write("test_app.py", TESTS)
    project.config("""
        [layer.build]
        run = "true"
        [layer.e2e]
        needs = ["build"]
        pytest = "."
        [layer.live]
        run = "true"
        requires = ["key"]
        [gate.key]
        env = { NOT_SET_HERE = "1" }
    """)
    assert project.tiercel("run").code == 1
    return project


def test_the_verdict_what_to_do_and_the_timeline(show, run):
    ui = show(run)
    expect(ui.find("h1, h2")).to_have_text(["failed", "What to do next", "Layers", "Checks"])
    expect(ui.find(".next code")).to_have_text(["tiercel run e2e", "tiercel heal", "tiercel doctor"])
    expect(ui.find(".layer").filter(has_text="live")).to_contain_text("gate key closed")
    build, e2e = (bar.bounding_box() for bar in ui.find(".track span").all())
    assert build["x"] < e2e["x"]
    assert build["width"] < e2e["width"]
    ui.role("searchbox", "Search checks").fill("nothing like it")
    ui.role("link", "Fix 2 checks in e2e").click()
    expect(ui.find(".check[open] > summary")).to_be_focused()
    assert too_wide_for_a_phone(ui) == []


def test_journeys_and_trials(show, run):
    ui = show(run)
    journey = opened_check(ui, "test_shopping").find(".panel").filter(has_text="Journey: Buy milk.")
    expect(journey.find("summary .grow")).to_have_text(["1. look", "2. pay"])
    expect(journey.find("[open] pre")).to_contain_text("declined")
    expect(opened_check(ui, "test_mostly").find(".tiles dd").first).to_have_text("3 of 4")
    expect(ui.find(".scale .rate")).to_have_text("rate 75%")


def test_a_tests_history(show, project):
    project.config("""[layer.unit]\nrun = 'cat "$OUTSIDE/said"'\nresults = "tap" """)
    for said in ("not ok", "ok", "not ok"):
        (project.outside / "said").write_text(f"1..1\n{said} 1 - wobbly\n")
        project.tiercel("run", "--no-cache")
    ui = show(project, "2")
    assert [one.get_attribute("aria-label") for one in ui.find(".marks .mark").all()] == [
        "failed",
        "passed",
        "failed",
    ]
    expect(ui.find(".marks .current")).to_have_accessible_name("passed")
    expect(ui.text("flipped in 2 of 2 repeats")).to_be_visible()


def test_the_slider_over_an_image_difference(show, project):
    project.config("")
    for name, colour in (("a.png", (0, 0, 255)), ("b.png", (0, 255, 0))):
        Image.new("RGB", (200, 100), colour).save(project.root / name)
    ui = show(project, output_of(project, "visual", "diff", "a.png", "b.png", "--json"))
    for key, colour in (("End", (0, 0, 255)), ("Home", (0, 255, 0))):
        ui.role("slider").press(key)
        assert (
            Image.open(io.BytesIO(ui.find(".stage").screenshot())).convert("RGB").getpixel((100, 20))
            == colour
        )
    expect(ui.role("img", "Differences")).to_be_visible()


def test_heals(show, run):
    ui = show(run)
    ui.role("button", "1 healed").click()
    ui.find(".check > summary").click()
    expect(ui.find(".check dd")).to_contain_text(["#saveBtn", "#save-btn", "test_app.py:", "spelling"])
    expect(ui.find(".check img")).to_have_count(1)
    expect(ui.find(".check .command code")).to_have_text("tiercel heal")


def test_a_failed_tests_heal_has_no_command(show, project):
    check = {"id": "t", "verdict": "failed", "heals": [{"old": "#a", "new": "#b"}]}
    ui = show(project, saved(project, {"checks": [check]}))
    expect(ui.find(".check")).to_contain_text("there is no patch")
    expect(ui.find(".command")).to_have_count(0)


def test_an_acp_transcript(show, project):
    project.config("")
    agent = ("tiercel", "acp", "fake", "--minimal", "--fault", "extra-key")
    ui = show(project, output_of(project, "acp", "check", "--json", "--", *agent))
    expect(ui.find(".message b").nth(1)).to_have_text("result of initialize")
    chunk = ui.find(".message").filter(has_text="agent_message_chunk").first
    chunk.click()
    expect(chunk.find("pre")).to_contain_text('"colour":"blue"')


def test_parity_as_a_layer(show, project):
    shutil.copytree(
        EXAMPLES / "gateway", project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*")
    )
    project.tiercel("run")
    ui = show(project)
    summary = ui.role("region", "Summary of parity")
    expect(summary.find(".sides pre")).to_have_text(['{ "id": 42 }', "{}"])
    expect(summary.role("row").filter(has_text="normalising")).to_contain_text("100%9 of 967%6 of 9")
    expect(summary.role("row").filter(has_text="anthropic-messages").find(".cells .failed")).to_have_count(3)
    cases = summary.find(".finding[open] .cases a")
    expect(cases).to_have_count(3)
    name = cases.last.inner_text()
    cases.last.click()
    expect(ui.find(".check[open] > summary:focus .name")).to_contain_text(f"{name}: ")
    assert too_wide_for_a_phone(ui) == []


def test_parity_findings_come_worst_first(show, project):
    found = [("regression", "major"), ("fix", "critical"), ("shared", "critical"), ("difference", "minor")]
    groups = [
        {"kind": kind, "severity": severity, "cause": "c", "path": "p", "cases": [kind], "old": 1, "new": 2}
        for kind, severity in found
    ]
    checks = [{"id": one["kind"], "verdict": "failed", **one} for one in (groups[0], groups[2])]
    empty = {"summary": {"regressions": 1}, "soundness": {}, "agreement": {}, "ignored": []}
    ui = show(project, saved(project, {"groups": groups, "checks": checks, **empty}))
    expect(ui.find(".finding > summary .tag")).to_contain_text(["critical", "major", "minor", "fix"])
    expect(ui.find(".check .name")).to_have_text(["shared", "regression"])


def test_long_integers_that_differ_look_different(show, project):
    fields = {"cause": "x", "old": [1, 10**30], "new": [1, 10**30 + 1], "replay": "again"}
    ui = show(project, saved(project, {"checks": [{"id": "t", "verdict": "failed", **fields}]}))
    expect(ui.find(".sides mark")).to_have_text([str(10**30), str(10**30 + 1)])


@needs_guard
def test_command_coverage_and_stress(show, project):
    shutil.copytree(EXAMPLES / "cli", project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    ui = show(project, output_of(project, "cli", "check", "--json"))
    expect(ui.role("region", "Summary").role("row").filter(has_text="search")).to_contain_text(
        "no testpassed"
    )
    ui = show(project, output_of(project, "stress", "--json", "--count", "3", "--", "true"))
    expect(ui.find(".bars dt")).to_have_text(["p50", "p90", "p95", "p99", "max"])


def test_hostile_text_stays_text_wherever_it_is(show, project):
    step = {"title": HOSTILE, "seconds": 1, "error": HOSTILE, "text": HOSTILE}
    files = {
        "steps.json": json.dumps([step]),
        "requests.json": json.dumps([dict.fromkeys(("method", "url", "type", "failure"), HOSTILE)]),
        "events.json": json.dumps([{"name": HOSTILE, "data": HOSTILE}]),
        "a-transcript.txt": f"1 -> {json.dumps({'method': HOSTILE})}\n1 <- {HOSTILE}\n1 <- 5\n{HOSTILE}",
        "journey-report.md": f"# {HOSTILE}\n## 1. {HOSTILE}: failed (1.0 s)\n{HOSTILE}",
        "page.png": f"<svg onload='hacked=1'>{HOSTILE}",
        **dict.fromkeys(("console.txt", "steps-2.json", "<img src=x onerror=hacked=1>.log"), HOSTILE),
    }
    for name, text in files.items():
        project.write(name, text)
    own = {"rule": HOSTILE, "level": HOSTILE, "url": "javascript:hacked=1", HOSTILE: [{HOSTILE: HOSTILE}]}
    own |= {"heals": [dict.fromkeys(("old", "new", "file", "picture"), HOSTILE)], "cause": 1, "old": HOSTILE}
    shapes = ("trials", "heals", "percentiles", "sides", "rule", "nested", "soundness", "coverage", "changed")
    shapes += ("needs", "gates", "errors")
    odd = [dict.fromkeys(shapes, value) for value in (HOSTILE, None, [None], [{"old": {"id": "x"}}])]
    check = {
        "id": HOSTILE,
        "verdict": "failed",
        "message": f"{HOSTILE}\ud800\0",
        "evidence": [*files, HOSTILE],
    }
    checks = [check | own, *({"id": "odd", "verdict": "failed"} | one | {"gates": []} for one in odd)]
    layer = {"name": HOSTILE, "reason": HOSTILE, "output": HOSTILE, "notes": [HOSTILE], "checks": checks}
    ui = show(project, saved(project, layer | {"gates": {HOSTILE: True}}, *odd, reason=HOSTILE))
    ui.js("for (let one; (one = document.querySelector('details:not([open])')); ) one.reveal()")
    expect(ui.find(".check .name").first).to_have_text(HOSTILE)
    expect(ui.find(".steps code")).to_have_text(HOSTILE)
    expect(ui.find(".check > .body")).to_have_count(5)
    expect(ui.find("img, svg, a:not([href^='#']), #x")).to_have_count(0)
    assert ui.js("typeof hacked") == "undefined"


def test_the_policy_would_stop_what_escaped(driver, project, tmp_path):
    page = project.root / project.tiercel("report", saved(project, {})).stdout.strip()
    page.write_text(page.read_text("utf-8") + "<script>hacked = 1</script>", "utf-8")
    with driver.open(Evidence.at(tmp_path)) as ui:
        ui.goto(page.as_uri())
        assert ui.js("typeof hacked") == "undefined"


def test_light_and_dark(show, project):
    ui = show(project, saved(project, {}))
    for scheme, first, second in (("light", 245, 15), ("dark", 15, 245)):
        ui.emulate_media(color_scheme=scheme)
        ui.reload()
        for red in (first, second):
            assert ui.js("getComputedStyle(document.body).backgroundColor").startswith(f"rgb({red},")
            ui.role("button", "Light / dark").click()


@wine_lacks("a way to install the linter, which comes from npm")
def test_lint(tmp_path):
    rules = {"env": {"browser": True, "es2025": True}, "rules": {"no-undef": "error"}}
    (tmp_path / "rules.json").write_text(json.dumps(rules))
    linter = [peers.linters() / ".bin/oxlint", "-c", tmp_path / "rules.json", "--deny-warnings"]
    done = subprocess.run([*linter, document.FOLDER], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
