"""What a baseline entry of a recorded exchange excuses."""

from tests.llm.exchanges import CALL, CHAT, made, saved


def test_a_second_fault_in_a_listed_exchange_fails(project):
    saved(project.root / "a.json", made(CHAT, tool_calls=[CALL], stop="end"))
    assert project.tiercel("llm", "check", "a.json", "--update-baseline").code == 0
    saved(project.root / "a.json", made(CHAT, text="Recorded again.", tool_calls=[CALL], stop="end"))
    assert project.tiercel("llm", "check", "a.json").code == 0
    saved(project.root / "a.json", made(CHAT, tool_calls=[CALL | {"arguments": "{"}], stop="end"))
    outcome = project.tiercel("llm", "check", "a.json")
    assert (outcome.code, "New: tool-arguments" in outcome.stdout) == (1, True), outcome


def test_an_entry_that_was_stored_with_a_masked_id_still_applies(project):
    saved(project.root / "hunter2hunter2.json", made(CHAT, tool_calls=[CALL], stop="end"))
    project.write("tiercel-baseline.txt", "format 1\nllm check: ***.json\n")
    assert project.tiercel("llm", "check", ".", env={"A_TOKEN": "hunter2hunter2"}).code == 0
