"""`init`, `doctor`, `report`, `visual unused` and `ask`, the judge, trials, `evals` and `mcp`.

Each is a whole command, at a usual size and at ten times that. The judge is the mock LLM server, so that the
time is Tiercel's own. The peer of `trials` is `parametrize`, which gives no verdict on the rate.
"""

import json
import random
import subprocess
import tempfile
from pathlib import Path

from PIL import Image

from benchmarks.commands import PYTEST, TIERCEL, grows, project, tiercel
from benchmarks.runner import command
from devtools.timing import side_by_side, speed_row

JUDGE = """
[judge]
url = "{mock_llm.url}"
model = "scripted"
protocol = "openai-chat"
[[mock_llm.reply]]
text = '{"answer": "ANSWER", "reason": "It is so."}'
repeat = true
"""
LAYER = "[layer.e2e]\npytest = '.'\n"
TRIALS = "import pytest\n@pytest.mark.trials({trials})\n@pytest.mark.parametrize('n', range({tests}))\n"


def setting_up(base):
    def monorepo(size):
        manifest = json.dumps({"scripts": {"test": "node --test"}})
        files = {f"packages/p{n}/package.json": manifest for n in range(size)}
        return project(base, files | {f"packages/p{n % size}/src/{n}.test.js": "" for n in range(40 * size)})

    def doctor(size):
        tiercel(folder := monorepo(size), "init")()
        return tiercel(folder, "doctor")

    def unused(size):
        files = {f"test_{n}.py": "" for n in range(size // 5)}
        shots = {f"__screenshots__/test_{n // 5}/test_a/{n}.linux.png": "" for n in range(size + 1)}
        return tiercel(project(base, files | shots), "visual", "unused", code=1)

    grows("`init`, 5 packages", lambda size: tiercel(monorepo(size), "init", "--force"), 5)
    grows("`doctor`, 5 packages", doctor, 5)
    grows("`visual unused`, 200 baselines", unused, 200)


def after_a_run(base):
    def ran(size):
        tests = (f"{'ok' if n % 50 else 'not ok'} {n + 1} - test {n}\n" for n in range(size))
        layer = "[layer.unit]\nrun = 'cat results'\nresults = 'tap'"
        folder = project(base, {"tiercel.toml": layer, "results": f"1..{size}\n{''.join(tests)}"})
        tiercel(folder, "run", code=1)()
        return folder

    def explaining(size):
        folder = ran(size)
        hello = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "a", "version": "1"},
        }
        calls = [
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {
                "id": 2,
                "method": "tools/call",
                "params": {"name": "explain_failure", "arguments": {"check": "test 50"}},
            },
        ]

        def ask():
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            with subprocess.Popen([TIERCEL, "mcp"], cwd=folder, **pipes) as server:
                for call in calls:
                    print(json.dumps({"jsonrpc": "2.0", **call}), file=server.stdin, flush=True)
                    answer = server.stdout.readline() if "id" in call else ""
                assert "test 50" in answer, answer
                assert not json.loads(answer)["result"].get("isError"), answer

        return ask

    def adding(size):
        cases = "".join(
            json.dumps({"id": f"c{n}", "ask": f"Where is order {n}?"}) + "\n" for n in range(size)
        )
        job = tiercel(folder := ran(100), "evals", "add", "cases.jsonl")
        return lambda: ((folder / "cases.jsonl").write_text(cases), job())

    grows("`report`, 500 tests", lambda size: tiercel(ran(size), "report"), 500)
    grows("`mcp`: start, and explain a failure of 500 tests", explaining, 500)
    grows("`evals add`, to 1,000 cases", adding, 1000)


def judging(base):
    def asking(size):
        folder = project(base, {"tiercel.toml": JUDGE.replace("ANSWER", "yes")})
        Image.frombytes("L", (1024, size), random.Random(1).randbytes(1024 * size)).save(folder / "a.png")
        return tiercel(folder, "visual", "ask", "a.png", "Is it grainy?")

    def graded(size, answer):
        asks = f"assert judge.grade(f'Sorry {{n}}', 'Kind?') == {answer!r}"
        test = f"def test_a(judge):\n for n in range({size}): {asks}"
        return project(base, {"tiercel.toml": JUDGE.replace("ANSWER", answer), "test_a.py": test})

    def reviewing(size):
        command(folder := graded(size, "unsure"), *PYTEST)()
        return tiercel(folder, "evals", "review")

    def agreeing(size):
        verdicts = (
            {"format": 1, "verdict": "yes", "question": "Kind?", "text": f"Sorry {n}"} for n in range(size)
        )
        files = {"tiercel-verdicts.jsonl": "\n".join(map(json.dumps, verdicts))}
        return tiercel(
            project(base, files | {"tiercel.toml": JUDGE.replace("ANSWER", "yes")}), "evals", "agreement"
        )

    def rates(size):
        test = TRIALS.format(trials=5, tests=size) + "def test_a(n): pass"
        tiercel(folder := project(base, {"tiercel.toml": LAYER, "test_a.py": test}), "run")()
        return tiercel(folder, "evals", "rates")

    grows("`visual ask`, 1024x768", asking, 768, rounds=1)
    grows(
        "The `judge` fixture, 30 questions", lambda size: command(graded(size, "yes"), *PYTEST), 30, rounds=1
    )
    grows("`evals review`, 30 cases", reviewing, 30)
    grows("`evals agreement`, 30 verdicts", agreeing, 30, rounds=1)
    grows("`evals rates`, 20 tests", rates, 20)
    for size in (200, 2000):
        ours = project(base, {"test_a.py": TRIALS.format(trials=size, tests=1) + "def test_a(n): pass"})
        test = f"import pytest\n@pytest.mark.parametrize('n', range({size}))\ndef test_a(n): pass"
        peer = command(project(base, {"test_a.py": test}), *PYTEST, "-p", "no:tiercel")
        seconds = side_by_side({"ours": command(ours, *PYTEST), "peer": peer}, rounds=3)
        speed_row(f"`trials`, {size:,} empty ones", seconds["ours"], "parametrize", seconds["peer"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for measure in (setting_up, after_a_run, judging):
            measure(Path(name))
