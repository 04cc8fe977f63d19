"""Folders, agents, files and tests whose names have spaces, quotes and Chinese."""

import json
import os

import pytest

from tests.acp.checking import NEVER_HERE, failed, with_verdict
from tests.hub.hubs import files_of
from tests.limits import WINDOWS

ODD = "it's 代理 #1; $x & (y)" if WINDOWS else 'it\'s "an" 代理 #1: $x'


@pytest.fixture
def odd(project):
    project.root, project.temp = project.root / ODD, project.temp / ODD.replace(os.pathsep, "")
    project.root.mkdir()
    project.temp.mkdir()
    project.env |= dict.fromkeys(("TMPDIR", "TEMP"), str(project.temp))
    return project


def test_an_agent(odd):
    odd.config(f"""
        agent.{json.dumps(ODD)}.run = "tiercel acp fake --fault extra-key --model-url {{mock_llm.url}}"
    """)
    outcome = odd.tiercel("acp", "check", ODD, "--json", "--update-baseline")
    assert (outcome.code, failed(outcome)) == (0, {"SCHEMA-002"}), outcome
    assert with_verdict(outcome, "skipped") == {"AUTH-003", "AUTH-006", *NEVER_HERE}
    odd.write(
        "test_it.py",
        f"""
        import pytest

        @pytest.mark.parametrize("name", [{ODD!r}])
        def test_写(agent, mock_llm, name):
            call = {{"name": "write_file", "arguments": {{"path": name, "content": name}}}}
            mock_llm.reply(tool_calls=[call]).reply("Done.")
            agent.initialize(files=True)
            agent.prompt("Write", permissions="allow")
            assert (agent.folder / name).read_text("utf-8") == name
        """,
    )
    assert (outcome := odd.pytest()).code == 0, outcome


def test_a_hub(odd):
    for name, text in files_of("one", lifecycle={"onInstall": f"{ODD}.js"}).items():
        odd.write(f"extensions/{ODD}/{name.replace('install', ODD)}", text)
    odd.config("""
        service.hub.run = "tiercel hub serve {root}/extensions --fake --port {port}"
        layer.chain = { run = "tiercel hub check {hub.url} --yes --json", results = "tiercel" }
    """)
    outcome = odd.tiercel("run", "--json")
    assert (outcome.code, len(with_verdict(outcome, "passed"))) == (0, 19), outcome
    (colon := odd.temp / ODD).mkdir()
    outcome = odd.tiercel("run", env={"TMPDIR": str(colon)})
    assert (outcome.code, "cannot be on PATH" in outcome.text) == (3, True), outcome
