import json
import statistics

from tests.ui.site import Site

TESTS = """
import json, os, psutil, pytest
from tiercel import expect

@pytest.mark.parametrize("number", range(1000))
def test_one(ui, number):
    ui.goto(os.environ["PAGE"])
    assert ui.js("localStorage.length") == 0
    ui.role("textbox").fill(str(number))
    ui.role("button").click()
    expect(ui.role("button")).to_have_text(str(number))
    if number % 10 == 9:
        me = psutil.Process()
        others, size = me.children(recursive=True), 0
        for one in others:
            try:
                size += one.memory_full_info().uss
            except psutil.Error:
                pass
        sample = [me.memory_info().rss >> 20, size >> 20, len(others), me.num_fds(), me.num_threads()]
        with open("samples.jsonl", "a") as file:
            print(json.dumps(sample), file=file)
"""


def test_a_thousand_tests_leave_memory_flat_and_nothing_behind(project):
    project.write("test_many.py", TESTS)
    with Site() as site:
        page = site.page(
            """<input><button onclick="textContent = localStorage.it = $('input').value">Go</button>"""
        )
        outcome = project.pytest("-q", env={"PAGE": page}, timeout=1800)
    assert "1000 passed" in outcome.text, outcome
    samples = [json.loads(line) for line in (project.root / "samples.jsonl").read_text().splitlines()]
    early, late = (
        [statistics.median(one) for one in zip(*part, strict=True)] for part in (samples[10:30], samples[80:])
    )
    print(f"MB of pytest, MB of the browser, processes, descriptors, threads: {early} early, {late} late")
    assert late[0] <= early[0] + 15  # pytest keeps each test's reports
    assert late[1] <= early[1] * 1.2
    assert all(after <= before + 1 for before, after in zip(early[2:], late[2:], strict=True))
    assert (project.processes(), list(project.temp.glob("tiercel*"))) == ([], [])
