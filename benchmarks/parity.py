"""`tiercel parity compare` against DeepDiff and jsondiff; and `parity run` and `record`, which have no peer.

The pairs are exchanges of about 3.5 kB in the three protocols: a conversation with tools and a tool result,
answered with text and a call. In every pair the answer's ids and time differ; in one of fifty, an argument
does too, and each contender must find exactly those. All read and parse the files. The peers only diff;
Tiercel also decodes both sides, holds them against the invariants and writes its JSON report.

The streams are the same answers, of about 45 events each, which the peers diff event by event.
"Comparing" is the time that each process reports for itself, without starting Python and importing.
"Command" is the whole process. Memory is the peak resident size of the command.

`run` and `record` put cases of a user's own, half of them streamed, to the gateways of examples/gateway. The
time is that of the whole command, and includes starting the gateways and their own work.
"""

import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from devtools.peers import ROOT, python_env
from devtools.timing import growth_row, row, show, side_by_side, speed_row
from tiercel.config.llm import Call, Reply, Tokens
from tiercel.llm.form import Message, Request, Text, Tool, ToolCall, ToolResult
from tiercel.llm.playback import plan_playback
from tiercel.llm.protocol import CREATED
from tiercel.llm.protocols import PROTOCOLS
from tiercel.llm.script import Line

TIERCEL = Path(sys.executable).with_name("tiercel")
WORDS = [
    "order",
    "the",
    "ships",
    "a",
    "parcel",
    "from",
    "Zürich",
    "today",
    "please",
    "check",
    "its",
    "status",
]
CHANGED = 50


def write_pairs(folder, pairs, *, stream):
    chance = random.Random(pairs)

    def prose(words):
        return " ".join(chance.choices(WORDS, k=words))

    def tool(name):
        fields = {field: {"type": "string", "description": prose(6)} for field in ("query", "unit", "region")}
        return Tool(name, prose(12), {"type": "object", "properties": fields, "required": ["query"]})

    for side in ("old", "new"):
        (folder / side).mkdir(parents=True)
    for number in range(pairs):
        protocol = list(PROTOCOLS.values())[number % 3]
        messages = (
            Message("system", (Text(prose(50)),)),
            Message("user", (Text(prose(30)),)),
            Message("assistant", (ToolCall("call_0", "search", {"query": prose(4)}),)),
            Message("user", (ToolResult("call_0", (Text(prose(50)),)),)),
        )
        body = protocol.encode_request(
            Request("m", messages, tuple(map(tool, ("search", "track", "refund"))), stream=stream)
        )
        text, query = prose(30), prose(4)
        for run, side in enumerate(("old", "new")):
            changed = side == "new" and number % CHANGED == 0
            reply = Reply(
                text, (Call("track", {"query": "another" if changed else query}),), usage=Tokens(900, 70)
            )
            playback = plan_playback(Line(reply), protocol, protocol.decode_request(body), 2 * number + run)
            answer = b"".join(playback.steps).decode().replace(str(CREATED), str(CREATED + 100 * run))
            exchange = {
                "protocol": protocol.name,
                "request": body,
                "status": 200,
                "content_type": playback.content_type,
            }
            (folder / side / f"{number}.json").write_text(json.dumps(exchange | {"response_text": answer}))


def timed(argv, folder):
    """Its output, its seconds, and its peak memory in MB."""
    with tempfile.TemporaryFile() as output:
        subprocess.run(
            [sys.executable, "-S", "-c", MEASURE, *argv], cwd=folder, stdout=output, stderr=output, check=True
        )
        output.seek(0)
        text, _, measured = output.read().decode().rstrip().rpartition("\n")
    seconds, kilobytes = map(float, measured.split())
    return json.loads(text), seconds, kilobytes / 1024


# A child's peak memory starts at its parent's, so a small process of its own measures it.
MEASURE = """
import os, sys, time
start = time.perf_counter()
usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[2]
print(time.perf_counter() - start, usage.ru_maxrss)
"""


def ours(folder, pairs):
    report, seconds, memory = timed([TIERCEL, "parity", "compare", "old", "new", "--json"], folder)
    (layer,) = report["layers"]
    assert (layer["summary"]["cases"], layer["counts"]["failed"]) == (pairs, pairs // CHANGED), layer[
        "summary"
    ]
    return layer["seconds"], seconds, memory


def theirs(python, peer, folder, pairs):
    report, seconds, memory = timed(
        [python, Path(__file__).with_name("_parity_peer.py"), peer, "old", "new"], folder
    )
    assert report["different"] == pairs // CHANGED, report
    return report["seconds"], seconds, memory


def medians(runs):
    return [statistics.median(values) for values in zip(*runs, strict=True)]


def against_peers(python, folder, pairs, what, rounds):
    runs = {"Tiercel": [], "DeepDiff": [], "jsondiff": []}
    for _ in range(rounds):
        runs["Tiercel"].append(ours(folder, pairs))
        for peer in ("DeepDiff", "jsondiff"):
            runs[peer].append(theirs(python, peer, folder, pairs))
    for at, interface in enumerate(("comparing", "command")):
        for peer, target in (("DeepDiff", 20), ("jsondiff", 2)):
            case = f"{pairs:,} {what}, {interface}"
            speed_row(case, medians(runs["Tiercel"])[at], peer, medians(runs[peer])[at], target)


def write_project(folder, cases):
    shutil.copytree(ROOT / "examples/gateway", folder, ignore=shutil.ignore_patterns("litellm", ".*"))
    chance = random.Random(cases)
    with (folder / "cases.toml").open("w", encoding="utf-8") as file:
        for number in range(cases // 2):
            prompt, text = (" ".join(chance.choices(WORDS, k=30)) for _ in range(2))
            reply = f'{{ text = "{text}", tool_calls = [{{ name = "track", arguments.id = {number} }}] }}'
            file.write(f'[[case]]\nname = "c{number}"\nprompt = "{prompt}"\nreply = {reply}\n')
    config = folder / "tiercel.toml"
    config.write_text(
        config.read_text().replace("[parity]", '[parity]\nbuiltin_cases = false\ncase_files = ["cases.toml"]')
    )


def live(folder, cases, *command):
    ran = subprocess.run([TIERCEL, "parity", *command, "--json"], cwd=folder, capture_output=True)
    assert json.loads(ran.stdout)["layers"][0]["counts"]["passed"] == cases, ran.stdout[:2000]


def measure_live():
    with tempfile.TemporaryDirectory() as temporary:
        folders = {cases: Path(temporary, str(cases)) for cases in (100, 1000)}
        for cases, folder in folders.items():
            write_project(folder, cases)
        for command in (["run"], ["record", "snapshots"]):
            contenders = {cases: partial(live, folder, cases, *command) for cases, folder in folders.items()}
            seconds = side_by_side(contenders, rounds=1, warm_up=False)
            growth_row(f"`parity {command[0]}`: 100 cases", *seconds.values())


def main():
    python = python_env("differs", "deepdiff==9.1.0", "jsondiff==2.2.1") / "python"
    with tempfile.TemporaryDirectory() as temporary:
        small, streams, large = (Path(temporary, name) for name in ("small", "streams", "large"))
        write_pairs(small, 2000, stream=False)
        against_peers(python, small, 2000, "pairs", rounds=2)
        write_pairs(streams, 2000, stream=True)
        against_peers(python, streams, 2000, "pairs of streams", rounds=1)
        write_pairs(large, 20_000, stream=False)
        rounds = [(ours(small, 2000), ours(large, 20_000)) for _ in range(3)]
        few, many = (medians(runs) for runs in zip(*rounds, strict=True))
    growth = many[0] / few[0]
    row(
        "20,000 pairs, comparing",
        show(many[0]),
        f"2,000 pairs {show(few[0])}",
        f"{growth:.1f}x",
        "about 10x",
        growth <= 12,
    )
    row(
        "20,000 pairs, memory",
        f"{many[2]:.0f} MB",
        f"2,000 pairs {few[2]:.0f} MB",
        f"{many[2] / few[2]:.2f}x",
        "flat",
        many[2] <= 1.1 * few[2],
    )
    measure_live()


if __name__ == "__main__":
    main()
