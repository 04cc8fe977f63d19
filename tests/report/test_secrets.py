"""A gate's secret and a service's, through each result format, the judge, evals, the reports and MCP."""

import json
from pathlib import Path

from PIL import Image

from tests.limits import WINDOWS
from tests.mcp.client import connect

SECRET = 'zq7"zq7\\zq7 密 zq7'
ODD = "it's a 测试" if WINDOWS else 'it\'s "a" 测试'
CONFIG = """
    [gate.live]
    secrets = ["PIN"]
    env_file = ".env"
    [service.site]
    run = ["{python}", "-m", "http.server", "{port}", "--bind", "127.0.0.1"]
    [layer.judged]
    pytest = ["."]
    requires = ["live"]
    services = ["site"]
    [judge]
    url = "{mock_llm.url}"
    model = "m"
    protocol = "openai-chat"
    [[mock_llm.reply]]
    text = '{"answer": "unsure"}'
    repeat = true
"""
LAYER = """
    [layer.FORMAT]
    run = ["{python}", "runner.py", "FORMAT", "{site.secret}"]
    results = "FORMAT"
    requires = ["live"]
    services = ["site"]
"""
RUNNER = r"""
    import json, os, sys
    from xml.sax.saxutils import escape, quoteattr

    form, theirs = sys.argv[1:]
    open(os.path.join(os.environ["OUTSIDE"], "secrets"), "a").write(theirs + "\n")
    one = f"{os.environ['PIN']} {json.dumps(os.environ['PIN'])} {theirs} "
    name, text = f"it's \"a\" 测试 {one * 30}".strip(), f"{one}\n" * 2000  # both are past their limits
    failed = {"verdict": "failed", "id": name, "message": text, "own": {one: [one]}}
    layer = {"name": "l", "verdict": "failed", "checks": [failed]}
    test = {"fullName": name, "status": "failed", "failureMessages": [text]}
    event = {"Package": one * 30, "Test": name, "Output": one * 200}
    print({
        "junit": f"<testsuite><testcase name={quoteattr(name)}><error>{escape(text)}</error>"
        "</testcase></testsuite>",
        "tap": f"1..1\n    1..1\n    not ok 1 - inner\nnot ok 1 - {name}\n{text}",
        "libtest": f"running 1 test\ntest it's ... FAILED\nfailures:\n---- it's stdout ----\n{text}"
        "failures:\n    it's\ntest result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured",
        "go": "\n".join(
            json.dumps(event | {"Action": action}) for action in ("run", "output", "fail")
        ),
        "jest": json.dumps({"numFailedTestSuites": 1, "testResults": [{"assertionResults": [test]}]}),
        "tiercel": json.dumps({"format": 1, "verdict": "failed", "layers": [layer]}),
    }[form])
"""
TEST = """
    import json, os, pytest

    @pytest.mark.trials(2, cases="it's cases.csv")
    def test_it(case, judge, services):
        said = f"{os.environ['PIN']} {json.dumps(os.environ['PIN'])} {services['site'].secret}"
        open(os.path.join(os.environ["OUTSIDE"], "secrets"), "a").write(services["site"].secret + "\\n")
        judge.sees("page.png", said)
        judge.grade(said.encode(), said)
        with judge.level(said):
            assert judge.grade([{said: said, "bytes": said.encode()}], "It is kind.")
        raise ValueError(said)
"""
FORMATS = ("junit", "tap", "libtest", "go", "jest", "tiercel")


def test_no_file_and_no_output_has_a_secret(project):
    project.config(CONFIG + "".join(LAYER.replace("FORMAT", format) for format in FORMATS))
    project.write(".env", f"PIN={json.dumps(SECRET, ensure_ascii=False)}")
    project.write("runner.py", RUNNER)
    project.write(f"{ODD}/test_a.py", TEST)
    project.write(f"{ODD}/it's cases.csv", 'id\n"it\'s ""a"" 测试"')
    Image.effect_noise((99, 99), 60).save(project.root / "page.png")
    (log := project.outside / "log.jsonl").write_text(
        json.dumps({"sent": SECRET, "again": json.dumps(SECRET)})
    )
    project.env |= {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(project.root / "summary.md")}

    project.env["PYTHONIOENCODING"] = "utf-8"  # for runner.py
    run = project.tiercel("run", "--json", "--junit", "junit.xml")
    verdicts = {name: layer["verdict"] for name, layer in run.layers.items()}
    assert verdicts == dict.fromkeys((*FORMATS, "judged"), "failed"), run
    assert [name for name, layer in run.layers.items() if "it's" not in layer["checks"][0]["id"]] == []
    said = [run.text, project.pytest("-q", env={"PIN": SECRET}).text]
    for code, *command in (
        (0, "report"),
        (0, "doctor"),
        (0, "evals", "review"),
        (0, "evals", "review", "--json"),
        (0, "evals", "rates"),
        (0, "evals", "add", "new.csv", "test_it"),
        (0, "evals", "add", "new.jsonl", "--log", log),
        (3, "visual", "ask", "page.png", SECRET),
    ):
        outcome = project.tiercel(*command)
        assert outcome.code == code, outcome
        said.append(outcome.text)
    with connect(project) as agent:
        said += [agent("explain_failure", check=name) for name in verdicts]

    files = [path for path in project.root.rglob("*") if path.is_file() and path.name != ".env"]
    texts = {path: f"{path} {path.read_text('latin-1')}" for path in files if path.suffix != ".png"}
    texts |= dict(enumerate(said))
    parts = {
        "zq7",
        *(
            one[at : at + 12]
            for one in Path(project.outside, "secrets").read_text().split()
            for at in (0, 20)
        ),
    }
    assert {place: part for place, text in texts.items() for part in parts if part in text} == {}
