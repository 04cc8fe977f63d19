"""How the report shows evidence other than a trace, in a real browser."""

# ruff: noqa: F811  (the imported fixtures)

import json
import shlex
import zipfile
from pathlib import Path
from urllib.parse import unquote, urlsplit

from PIL import Image

from tests.report.test_html_page import driver, output_of, saved, show  # noqa: F401
from tiercel import expect

IS_SCROLLED_TO = """(row) => {
    const [inner, outer] = [row, row.closest(".scrolls")].map((one) => one.getBoundingClientRect());
    return row.closest(".scrolls").scrollTop > 0 && inner.top >= outer.top && inner.top < outer.bottom;
}"""


def failure(project, files, **fields):
    paths = [str(project.write(f".tiercel/runs/0001/{name}", text)) for name, text in files.items()]
    return saved(project, {"checks": [{"id": "one", "verdict": "failed", "evidence": paths, **fields}]})


def among_others(*lines, other="fine"):
    return [one for line in (*lines, other) for one in (*[other] * 100, line)]


def is_scrolled_to(ui, row):
    ui.js("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return row.js(IS_SCROLLED_TO)


def test_a_run_from_before_traces_opens_at_the_offending_lines(show, project):
    fine = {"method": "GET", "url": "http://app.test/ok", "type": "fetch", "status": 200}
    bad = [fine | {"url": f"http://app.test/{name}", "status": 500} for name in ("save", "logo")]
    files = {
        "steps.json": json.dumps([{"title": "fill", "seconds": 1, "text": "Ada", "error": "No."}]),
        "console.txt": "\n".join(among_others("[pageerror] Error: the cart is empty", "[error] later")),
        "requests.json": json.dumps(among_others(*bad, other=fine)),
        "events.json": json.dumps([{"name": "saving", "data": {"id": 7}}]),
        "service-api.log": "\n".join(among_others("KeyError: 'old'", "KeyError: 'cart'", "0 errors")),
    }
    message = (
        "E   No.\nFailed request: GET http://app.test/save (500)\nUncaught in the page: the cart is empty"
    )
    ui = show(project, failure(project, files, message=message))
    expect(ui.find(".steps li")).to_contain_text("Ada")
    expect(ui.find(".pointed")).to_contain_text(["the cart is empty", "/save", "KeyError: 'cart'"])
    assert [is_scrolled_to(ui, row) for row in ui.find(".pointed").all()] == [True] * 3
    ui.text("Bridge events").click()
    expect(ui.role("row").filter(has_text="saving")).to_contain_text('{"id":7}')


def test_a_services_log_opens_at_what_it_printed_during_this_test(show, project):
    project.config("""
        service.api.run = "{python} -m http.server {port} --bind 127.0.0.1"
        layer.e2e = { pytest = "test_it.py", services = ["api"] }""")
    tests = """
        import pytest
        from tiercel import eventually
        @pytest.mark.parametrize("word", ["earlier", "own", "later"])
        def test_it(services, word):
            services["api"].http.get(f"/{word}/error")
            eventually(lambda: word in open(services["api"].address.log).read())
            assert word != "own"
    """
    project.write("test_it.py", tests)
    [path] = [
        one
        for one in project.tiercel("run", "--json").checks["test_it.py::test_it[own]"]["evidence"]
        if "in-test" in one
    ]
    text = (project.root / path).read_text()
    assert [word in text for word in ("earlier", "/own/", "later")] == [False, True, False]
    expect(show(project).find(".pointed")).to_contain_text(["GET /own/error"])


def test_a_layers_output_opens_at_its_first_error(show, project):
    output = "\n".join(among_others("a.c:3: error: no such type", "a.c:9: error: follows from it"))
    ui = show(project, saved(project, {"reason": "exit 1", "output": output}))
    expect(ui.find(".pointed")).to_have_text("a.c:3: error: no such type")
    assert is_scrolled_to(ui, ui.find(".pointed"))


def test_a_transcript_opens_at_the_message_that_broke_the_rule(show, project):
    project.config("")
    agent = ("tiercel", "acp", "fake", "--minimal", "--fault", "extra-key")
    ui = show(project, output_of(project, "acp", "check", "--json", "--", *agent))
    expect(ui.find(".message.pointed[open] pre").first).to_contain_text('"colour":"blue"')


def test_playwrights_files(show, project, tmp_path):
    def zipped(entry, text):
        with zipfile.ZipFile(tmp_path / "made.zip", "w") as archive:
            archive.writestr(entry, text)
        return (tmp_path / "made.zip").read_bytes()

    Image.new("RGB", (1500, 900)).save(tmp_path / "made.png")
    files = {
        f"home-{side}.png": (tmp_path / "made.png").read_bytes() for side in ("expected", "actual", "diff")
    }
    files |= {
        "it's #1/trace.zip": zipped("test.trace", "{}"),
        "py/trace.zip": zipped("trace.trace", '{"type":"context-options","sdkLanguage":"python"}'),
        "video.webm": b"\x1aE\xdf\xa3\0",
        "error-context.md": "# Page snapshot",
    }
    ui = show(project, failure(project, files))
    expect(ui.find(".linked b")).to_have_text(["Playwright trace", "Playwright trace", "Video"])
    assert [shlex.split(one.inner_text()) for one in ui.find(".linked code").all()] == [
        ["npx", "playwright", "show-trace", ".tiercel/runs/0001/it's #1/trace.zip"],
        ["playwright", "show-trace", ".tiercel/runs/0001/py/trace.zip"],
    ]
    for link in ui.find(".linked a").all():
        assert Path(unquote(urlsplit(link.js("(link) => link.href")).path)).is_file()
    ui.text("error-context.md").click()
    expect(ui.text("# Page snapshot")).to_be_visible()
    for name in ("Expected", "Actual", "Differences"):
        ui.role("button", name).click()
        assert ui.role("dialog").role("img").js("(image) => image.decode().then(() => image.width)") == 1500
        ui.press("Escape")


def test_each_failed_attempt_has_its_message_and_its_evidence(show, project):
    files = {f"{number}/console.txt": f"[error] attempt {number}" for number in (1, 2, 3)}
    attempts = [
        {"message": f"broke {number}", "evidence": [str(project.root / ".tiercel/runs/0001" / name)]}
        for number, name in enumerate([*files][:2], 1)
    ]
    ui = show(project, failure(project, files, failed_attempts=attempts))
    expect(ui.find(".check pre")).to_have_text(["[error] attempt 3"])
    ui.text("Attempt 2 failed").click()
    expect(ui.find(".attempt pre")).to_have_text(["broke 2", "[error] attempt 2"])
