"""`to_match_screenshot` and `to_look_like` in a real browser."""

# ruff: noqa: E501 (lines of HTML)

import io
import threading
from pathlib import Path

import pytest
from PIL import Image

from tests.limits import needs_browser
from tests.ui.conftest import driver, site  # noqa: F401
from tiercel import expect
from tiercel.config.healing import Screenshots
from tiercel.core.errors import Unproven, UsageError
from tiercel.core.files import write_atomically
from tiercel.project.evidence import Evidence
from tiercel.ui import UiTimeout
from tiercel.ui.api.subject import Addons
from tiercel.ui.screenshots.baselines import Baselines

LIVELY = """<style>@keyframes turn { to { rotate: 1turn } } @keyframes come { from { opacity: 0 } }
.turn { animation: turn 1s linear infinite; width: 80px } h1 { animation: come 600s }</style>
<h1>Orders</h1><p class=turn>Wait</p><input autofocus value=text><button>Save</button>
<iframe srcdoc="<p id=p>In<script>p.animate({opacity: [0, 1]}, {duration: 900, iterations: 1/0})</script>"></iframe>
<p id=now style="width: 300px"></p><script>setInterval(() => now.textContent = performance.now(), 5)</script>"""


@pytest.fixture
def run(driver, site, tmp_path):  # noqa: F811
    def run(html, body=lambda ui: expect(ui).to_match_screenshot(), *, update=False):
        baselines = Baselines(Screenshots(), tmp_path / "test_a.py", "test_x", update=update)
        with driver.open(Evidence.at(tmp_path / "evidence"), addons=Addons(baselines=baselines)) as ui:
            ui.set_viewport_size(500, 400)
            ui.goto(site.page(html))
            body(ui)
        for path, picture in baselines.updates.items():
            write_atomically(path, picture)
        return [Image.open(io.BytesIO(one)).convert("RGB") for one in baselines.updates.values()]

    return run


def briefly(ui):
    expect(ui).to_match_screenshot(timeout=0.3)


def test_a_missing_baseline_is_unproven_and_is_not_written(run, tmp_path):
    with pytest.raises(Unproven, match=r"no baseline .*test_a/test_x/1\.linux\.png"):
        run("<h1>Orders</h1>")
    assert [path.name for path in tmp_path.rglob("*.png")] == ["1.linux-actual.png"]


def test_fifty_retakes_of_a_lively_page_all_pass(run):
    def check(ui):
        expect(ui).to_match_screenshot("page", mask=[ui.find("#now")])

    def retakes(ui):
        for number in range(50):
            if number % 10 == 0:
                ui.reload()
            check(ui)
        assert ui.js("document.getAnimations().length") == 1  # the spinner turns again
        assert ui.js("document.adoptedStyleSheets.length") == 0

    assert len(run(LIVELY, check, update=True)) == 1
    run(LIVELY, retakes)


def test_a_grey_background_fails_with_three_images_until_it_is_updated(run, tmp_path):
    run("<h1>Orders</h1>", update=True)
    grey = "<body style='background: #f0f0f0'><h1>Orders</h1>"
    with pytest.raises(UiTimeout, match=r"differ, and 0 may.\n  500x400 at x=0, y=0"):
        run(grey, briefly)
    corners = {
        one.name: Image.open(one).convert("RGB").getpixel((0, 0)) for one in tmp_path.glob("evidence/*")
    }
    assert corners == {
        "1.linux-expected.png": (255, 255, 255),
        "1.linux-actual.png": (240, 240, 240),
        "1.linux-diff.png": (255, 0, 0),
    }
    run(grey, lambda ui: expect(ui).to_match_screenshot(color_distance=0.1, allow_pixels=500))
    assert len(run(grey, update=True)) == 1
    assert run(grey, update=True) == []


def test_a_page_that_never_holds_still_says_where_and_gives_no_baseline(run):
    with pytest.raises(UiTimeout, match=r"(?s)keeps changing.* at x="):
        run(LIVELY, briefly, update=True)


def test_it_waits_for_a_font(run, site):  # noqa: F811
    sent = threading.Event()
    site.serve("/font", lambda _: sent.wait(30) and b"")

    def body(ui):
        ui.js("() => { document.body.style.fontFamily = 'slow' }")
        with pytest.raises(UiTimeout, match="a font is still loading"):
            briefly(ui)
        sent.set()
        expect(ui).to_match_screenshot()

    assert run("<style>@font-face { font-family: slow; src: url(/font) }</style>Text", body, update=True)


def test_masks_lie_right_on_elements_frames_and_whole_pages(run):
    red = "<body style='margin: 0'><div class=m style='width: 30px; height: 20px; background: red'></div>"
    html = f"""{red}<div style='height: 900px'></div><div id=card style='padding: 10px'>{red}</div>
    <iframe srcdoc="{red}"></iframe>"""

    def body(ui):
        mask = [ui.find(".m"), ui.frame("iframe").find(".m"), ui.find("#nothing"), (100, 0, 5, 2)]
        expect(ui.find("#card")).to_match_screenshot(mask=mask)
        expect(ui).to_match_screenshot(mask=mask, full_page=True)
        expect(ui.frame("iframe")).to_match_screenshot(mask=mask)

    counts = [{color: number for number, color in one.getcolors()} for one in run(html, body, update=True)]
    assert [(one[255, 0, 255], (255, 0, 0) in one) for one in counts] == [
        (610, False),
        (1810, False),
        (610, False),
    ]


def test_wrong_use_is_named(run, tmp_path):
    def body(ui):
        with pytest.raises(UsageError, match="color_distance"):
            expect(ui).to_match_screenshot(color_distance=20)
        with pytest.raises(UsageError, match="no negation"):
            expect(ui).not_to_match_screenshot()
        with pytest.raises(TypeError, match="A mask is a locator"):
            expect(ui).to_match_screenshot(mask=["#now"])
        with pytest.raises(UsageError, match=r"1\.linux\.png: is not an image"):
            expect(ui).to_match_screenshot()

    write_atomically(tmp_path / "__screenshots__/test_a/test_x/1.linux.png", b"<<<<<<<")
    run("", body)
    assert run("", update=True)


TESTS = """
    import os, pytest
    from tiercel import expect

    @pytest.mark.parametrize("word", os.environ.get("WORDS", "one two").split())
    def test_page(ui, word):
        ui.set_content(f"<h1>{word}</h1>")
        expect(ui.find("h1")).to_match_screenshot("title")
        expect(ui).to_look_like("Is there a title?")
"""


@needs_browser
def test_baselines_through_the_runner_and_xdist(project):
    project.config("[layer.looks]\npytest = 'e2e'\n[ui]\ntimeout = '20s'")
    tests = project.write("e2e/test_a.py", TESTS)
    assert project.tiercel("run").code == 3
    updated = project.pytest("-n1", "--tiercel-update-screenshots")
    assert (updated.code, updated.stdout.count("Wrote the baseline")) == (0, 2), updated
    one, two = sorted(project.root.glob("e2e/__screenshots__/test_a/test_page_*/title.linux.png"))
    assert Image.open(one).info["tiercel-format"] == "1"

    run = project.tiercel("run", "--json", env={"WORDS": "one"})
    advice = run.checks["e2e/test_a.py::test_page[one]::looks like Is there a title?"]
    assert (run.code, advice["verdict"], advice["advisory"]) == (0, "unproven", True)

    def unused():
        return [
            project.root / Path(name)
            for name in project.tiercel("visual", "unused", "--json").checks["unused"]["unused"]
        ]

    assert unused() == [two]
    assert "No test uses" not in project.pytest("-k", "two").stdout
    tests.unlink()
    assert unused() == [one, two]
