"""Seeded fuzzing, and floods."""

import json
import random
import subprocess
import sys

import pytest

from tests.results.reading import parse, verdicts
from tiercel.core import secrets
from tiercel.core.text import GAP, shorten
from tiercel.process.supervised import Exit
from tiercel.runner.execution.verdict import judge_command
from tiercel.runner.results import collector, read, source

SAMPLES = {
    "junit": """<?xml version="1.0" encoding="UTF-8"?>
<testsuites><testsuite name="s" failures="1">
<testcase classname="c" name="é" time="1"/>
<testcase name="b"><failure message="m">&#27;[1mx</failure><system-out>o</system-out></testcase>
</testsuite></testsuites>
""",
    "libtest": """     Running unittests src/lib.rs (target/debug/deps/c-d4fd4905425e6bfe)
running 3 tests
test é ... x
ok
test b ... \x1b[31mFAILED\x1b[m
test c ... ignored, why
failures:
---- b stdout ----
boom
failures:
    b
test result: FAILED. 1 passed; 1 failed; 1 ignored; 0 measured
""",
    "tap": """TAP version 14
# Subtest: s
    ok 1 - é # SKIP
    not ok 2 - b
      ---
      a: 1
      ...
    1..2
not ok 1 - s
ok 2 - v # time=1ms {
    1..1
    ok 1 - w
}
1..2
""",
    "go": """{"Action":"run","Package":"p","Test":"é"}
{"Action":"output","Package":"p","Test":"é","Output":"x"}
{"Action":"fail","Package":"p","Test":"é","Elapsed":1.5}
{"Action":"fail","Package":"p"}
""",
    "tiercel": """{"format": 1, "verdict": "failed", "layers": [
{"name": "u", "verdict": "failed", "cached": false, "seconds": 12.5e1,
"checks": [{"id": "é\\u00e9", "verdict": "failed", "advisory": false, "n": [1]}]}]}
""",
    "jest": """{"numFailedTestSuites":1,"testResults":[
{"assertionResults":[{"fullName":"é","status":"failed","failureMessages":["x"],"duration":3}],
"name":"/a.js","status":"failed"}]}
""",
}
PASSING = {
    "junit": '<testsuite><testcase name="p"/></testsuite>\n',
    "libtest": "running 1 test\ntest p ... ok\ntest result: ok. 1 passed; 0 failed; 0 ignored; 0 measured\n",
    "tap": "1..1\nok 1 - p\n",
    "go": '{"Action":"pass","Package":"q","Test":"p"}\n{"Action":"pass","Package":"q"}\n',
    "tiercel": '{"format": 1, "verdict": "passed", "layers": [{"name": "p", "verdict": "passed"}]}\n',
    "jest": '{"numFailedTestSuites":0,"testResults":['
    '{"assertionResults":[{"fullName":"p","status":"passed"}]}]}\n',
}
each_format = pytest.mark.parametrize("format", SAMPLES)


def mutated(data, chance):
    for _ in range(chance.randint(1, 4)):
        start = chance.randrange(len(data) + 1)
        end = start + chance.choice((0, 1, 5, 60))
        lines = data.splitlines(keepends=True) or [b""]
        odd = (b"\n", b"\0", b"\\ud800", b"9" * 5000, b"null", b"-", b'"', b"    ", b"\xff")
        insert = chance.choice((b"", data[start:end] * 2, chance.choice(lines), chance.choice(odd)))
        data = data[:start] + insert + data[end:]
    return data


@each_format
def test_no_damage_crashes_it_and_no_split_changes_it(format):
    chance = random.Random(format)
    for _ in range(500):
        reading = parse(format, mutated(SAMPLES[format].encode(), chance))
        assert json.dumps(
            [(check.id, check.message) for check in reading.checks], ensure_ascii=False
        ).encode()


def passes(format, data):
    """With the exit code lost, as it is in a pipe."""
    return judge_command("unit", Exit(0), read(format, [data]), "").verdict == "passed"


@each_format
def test_no_cut_and_no_wrong_byte_or_lost_line_turns_a_failure_into_a_pass(format):
    good, bad = PASSING[format].encode(), SAMPLES[format].encode()
    assert passes(format, good)
    lines = bad.splitlines(keepends=True)
    # Until its first words are whole, a document cannot be told from other output.
    known = bad.index(b"running 3 test") + 14 if format == "libtest" else len('{"numFailedTestSuites"')
    assert [size for size in range(known, len(bad)) if passes(format, good + bad[:size])] == []
    damaged = [bad[:at] + b"X" + bad[at + 1 :] for at in range(len(bad))]
    damaged += [b"".join(lines[:at] + lines[at + 1 :]) for at in range(len(lines))]
    assert [
        data for data in damaged if passes(format, good + data) or passes(format, data + b"\n" + good)
    ] == []


@each_format
@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_files_that_powershell_wrote_read_the_same_one_after_another(format, encoding):
    texts = PASSING[format], SAMPLES[format]
    saved = b"".join(text.replace("\n", "\r\n").encode(encoding) for text in texts)
    assert read(format, [saved]) == read(format, ["".join(texts).encode()])


@each_format
def test_the_edges_of_blocks_change_nothing(format, monkeypatch):
    data = f"noise é\n{SAMPLES[format]}".encode()
    whole = read(format, [data])
    assert "failed" in verdicts(whole).values()
    assert not whole.problem
    for size in range(2, 80):
        monkeypatch.setattr(source, "BLOCK", size)
        assert read(format, [data]) == whole


def test_too_many_tests_are_refused_at_once(monkeypatch):
    monkeypatch.setattr(collector, "MOST_TESTS", 1000)
    assert "limit of 1,000 tests" in read("tap", iter(lambda: b"ok\n" * 1000, None)).problem


def test_a_cut_leaves_no_half_of_a_word():
    secret = "sk-" + "s3cr3t" * 6
    for padding in range(60):
        text = shorten(f"{'-' * padding} {f'{secret} ' * 50}", 240, GAP, keep_end=True)
        assert "cr3" not in text.replace(secret, "")


def test_a_cut_leaves_no_half_of_a_secret():
    secrets.add(secret := 'zq"zq\\zq 密 zq!zq')
    for padding in range(len(secret)):
        output = f"{'-' * padding} {f'{secret} ' * 500}"
        excerpt = collector.Excerpt(240)
        excerpt.add(output)
        assert "zq" not in secrets.mask(shorten(output, 240, GAP, keep_end=True) + excerpt.text)


MEASURE = """
import itertools, re, sys
from tiercel.runner.results import read
reading = read(sys.argv[1], eval(sys.argv[2]))
if sys.platform == "darwin":
    import resource
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 20
elif sys.platform == "win32":
    import psutil
    peak = psutil.Process().memory_info().peak_wset >> 20
else:
    peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10
readers = [name for name in ("junit", "tap") if f"tiercel.runner.results.{name}" in sys.modules]
print(repr((len(reading.checks), reading.problem, peak, readers)))
"""


def measure(format, chunks):
    output = subprocess.check_output([sys.executable, "-c", MEASURE, format, chunks], text=True)
    count, problem, megabytes, readers = eval(output)
    assert megabytes < 120
    assert set(readers) <= {format}
    return count, problem


@each_format
def test_a_flood_of_noise(format):
    noise = 'itertools.repeat(b"y\\n" * 32768, 2048), itertools.repeat(b"x" * 65536, 2048)'
    sample = SAMPLES[format].encode()
    expected = len(read(format, [sample]).checks)
    assert measure(format, f"itertools.chain({noise}, [b'\\n', {sample!r}])") == (expected, "")


def test_fifty_thousand_long_failures():
    case = """b'<testcase name="t%d"><failure>%s</failure></testcase>' % (n, b"long text " * 400)"""
    chunks = f"itertools.chain([b'<testsuite>'], ({case} for n in range(50000)), [b'</testsuite>'])"
    assert measure("junit", chunks) == (50_000, "")


@pytest.mark.parametrize(
    ("format", "start"), [("junit", b'<testsuite a="'), ("tiercel", b'{"format": 1, "a": "')]
)
def test_an_endless_value_is_refused(format, start):
    assert "16 MiB" in measure(format, f"itertools.chain([{start!r}], itertools.repeat(b'x' * 65536))")[1]
