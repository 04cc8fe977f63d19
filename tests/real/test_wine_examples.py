"""The examples on a Windows Python under Wine. `ui` attaches to a Linux Chromium beside it."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from devtools import wine
from devtools.peers import ROOT
from tiercel.ui.cdp import chromium

PORT = 9222
"""Free, since the namespace is new."""
IN_CHROMIUM = """
import pytest
from tiercel import expect

@pytest.fixture
def page(ui, services):
    ui.goto(services["web"].url)
    return ui

def test_input_and_a_screenshot(page):
    page.label("Name").fill("Zoë 项目")
    page.role("button", "Greet").click()
    expect(page.role("status")).to_have_text("Hello, Zoë 项目")
    assert page.screenshot().startswith(b"\\x89PNG")

def test_fails(page):
    expect(page.role("status")).to_have_text("项", timeout=0.2)
"""


@pytest.fixture
def on_windows(project):
    """Runs each line of arguments with tiercel.exe, and returns their exit codes and reports."""

    def run(*lines, browser=False):
        steps = [
            f"{{ wine tiercel {line} --json; echo $? >../outside/{at}.code; }} | cat >../outside/{at}.json"
            for at, line in enumerate(lines)
        ]
        if browser:
            switches = chromium.arguments(str(project.temp), (), headless=True)
            switches.remove("--no-startup-window")
            start = [
                chromium.find_chromium(None),
                *switches,
                f"--remote-debugging-port={PORT}",
                "about:blank",
            ]
            steps = [f"setsid {shlex.join(start)} >/dev/null 2>&1 & browser=$!", *steps, "kill -9 -$browser"]
        argv = wine.in_wine(wine.installation(), ["sh", "-c", "\n".join(steps)])
        subprocess.run(argv, cwd=project.root, stdin=subprocess.DEVNULL, check=True, timeout=600)
        saved = (project.outside / str(at) for at in range(len(lines)))
        return [
            (int(path.with_suffix(".code").read_text()), json.loads(path.with_suffix(".json").read_bytes()))
            for path in saved
        ]

    return run


def copy_example(project, name):
    leftovers = shutil.ignore_patterns(".*", "__pycache__")
    shutil.copytree(ROOT / "examples" / name, project.root, ignore=leftovers, dirs_exist_ok=True)


def checks_of(report):
    return {check["id"]: check for layer in report["layers"] for check in layer["checks"]}


def verdicts(report):
    return {name.rpartition("::")[2]: check["verdict"] for name, check in checks_of(report).items()}


def test_cli_passes_its_journey_and_leaves_what_needs_the_guard_unproven(project, on_windows):
    copy_example(project, "cli")
    tests, contract, stress = on_windows("run tests", "cli check", "stress search")
    assert (tests[0], contract[0], stress[0]) == (3, 3, 0), (tests, contract, stress)
    found = checks_of(tests[1]) | checks_of(contract[1])
    assert found.pop("tests/test_journey.py::test_remember_and_forget")["verdict"] == "passed"
    for name in ("tests/test_delete.py::test_delete_refuses_without_yes", "help:add", "confirmation:delete"):
        assert (found[name]["verdict"], "only Linux has the guard" in found[name]["message"]) == (
            "unproven",
            True,
        )
    assert checks_of(stress[1])["errors"]["calls"] == 20


def test_gateway_shows_its_regression_and_its_fix(project, on_windows):
    copy_example(project, "gateway")
    ((code, report),) = on_windows("parity run")
    groups = [
        (one["kind"], one["cause"]) for one in report["layers"][0]["groups"] if one["severity"] != "minor"
    ]
    assert (code, groups) == (1, [("regression", "tool-arguments"), ("fix", "stop-reason")])


def test_agent_hub_passes_every_layer(project, on_windows):
    copy_example(project, "agent-hub")
    project.config(f'{(project.root / "tiercel.toml").read_text()}\n[ui]\nattach = "127.0.0.1:{PORT}"\n')
    ((code, report),) = on_windows("run", browser=True)
    layers = {layer["name"]: layer["verdict"] for layer in report["layers"]}
    assert (code, layers) == (0, dict.fromkeys(("chain", "ui", "smoke"), "passed")), report


def test_attached_ui_passes_and_fails_with_evidence(project, on_windows):
    project.config(f"""
        ui.attach = "127.0.0.1:{PORT}"
        service.web.run = "{{python}} -m http.server {{port}} --bind 127.0.0.1"
        layer.e2e.pytest = "."
    """)
    project.write(
        "index.html",
        """<meta charset=utf-8><label>Name <input id=who></label><output id=out></output>
        <button onclick="out.value = `Hello, ${who.value}`">Greet</button>""",
    )
    project.write("test_it.py", IN_CHROMIUM)
    ((code, report),) = on_windows("run", browser=True)
    assert (code, verdicts(report)) == (1, {"test_input_and_a_screenshot": "passed", "test_fails": "failed"})
    failed = checks_of(report)["test_it.py::test_fails"]
    assert "项" in failed["message"]
    evidence = [Path(path.removeprefix("Z:").replace("\\", "/")) for path in failed["evidence"]]
    assert all(path.is_file() for path in evidence), evidence
    assert {".png", ".json"} <= {path.suffix for path in evidence}
