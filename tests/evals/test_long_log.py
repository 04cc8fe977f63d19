import json

from tiercel.evals.json_lines import LIMIT


def test_our_own_log_of_failures_may_outgrow_the_limit(project):
    entry = {"format": 1, "run": "0009", "group": "unit", "test": "test_last", "error": "boom"}
    with project.write(".tiercel/failures.jsonl").open("r+b") as log:
        log.seek(LIMIT + 1)
        log.write(f"\n{json.dumps(entry)}\n".encode())
    assert project.tiercel("evals", "add", "cases.jsonl").code == 0
    assert "test_last" in (project.root / "cases.jsonl").read_text()
