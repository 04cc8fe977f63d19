"""The fake agent's script, sessions and report of version 1. The samples are frozen."""

import shutil
from pathlib import Path

from tiercel.acp.client import AgentClient
from tiercel.acp.launch import FAKE, Launch

SAMPLES = Path(__file__).parent / "v1/fake-agent"


def test_a_stored_session_loads_a_script_plays_and_a_report_grows(tmp_path):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    flags = ("--state", ".", "--script", "turns.toml", "--report", "faults.jsonl")
    with AgentClient(Launch((*FAKE, *flags), tmp_path, {}), tmp_path) as client:
        session = client.load_session(next(SAMPLES.glob("session-*.json")).stem)
        assert [update["content"]["text"] for update in session.history] == ["The weather?", "晴 晴 "]
        assert session.prompt("And the weather now?").text == "晴 晴 "
        assert session.prompt("Else").stop_reason == "refusal"
        client.connection.send({"id": 99, "result": {}})
    assert (tmp_path / "faults.jsonl").read_text() == (SAMPLES / "faults.jsonl").read_text() * 2
