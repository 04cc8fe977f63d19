"""What a test runner attaches on a host is copied back."""

RUNNER = """
    import json, os
    from pathlib import Path

    folder = Path(os.environ["PW_TEST_REPORTER"]).parent.parent
    video = folder / "attachments/attempt-1/video.webm"
    video.parent.mkdir(parents=True)
    video.write_bytes(b"\\x1aE\\xdf\\xa3\\0")
    events = [
        {"event": "test", "number": 0, "file": "a.spec.ts", "title": "pays"},
        {"event": "attempt", "number": 0, "status": "failed", "files": [str(video)]},
        {"event": "end", "status": "failed"},
    ]
    (folder / "results.jsonl").write_text("\\n".join(json.dumps({"run": "r", **one}) for one in events))
"""


def test_playwrights_attachments_come_back(project, box):
    project.write("runner.py", RUNNER)
    box.config("[layer.a]\nhost='box'\nupload=['runner.py']\nrun='{python} runner.py'\nresults='playwright'")
    [video] = project.tiercel("run", "--json").checks["a.spec.ts::pays"]["evidence"]
    assert (project.root / video).is_relative_to(project.root / ".tiercel/runs")
    assert (project.root / video).read_bytes() == b"\x1aE\xdf\xa3\0"
