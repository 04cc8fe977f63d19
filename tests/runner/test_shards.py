import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiercel.project.shards import Shard, assign

TESTS = """
    import os, pytest
    def test_first(shared): shared["x"] = 1
    @pytest.mark.depends("test_first")
    def test_second(shared): assert shared["x"]
    @pytest.mark.parametrize("number", range(5))
    def test_many(number): assert str(number) != os.environ.get("BREAK")
    def test_skips(): pytest.skip("no")
"""
CONFIG = """
    [layer.unit]
    pytest = "unit"
    [layer.lint]
    run = "true"
    inputs = ["e2e"]
    [layer.e2e]
    pytest = "e2e"
    needs = ["unit", "lint"]
"""


def shard(project, name, *more, **options):
    outcome = project.tiercel("run", "--shard", name, "--json", *more, **options)
    path = project.outside / f"{name[0]}.json"
    path.write_text(outcome.stdout)
    return path


@pytest.fixture
def suite(project):
    project.write("unit/test_unit.py", "def test_only(): pass")
    project.write("e2e/test_a.py", TESTS)
    project.write("e2e/test_absent.py", "import pytest\npytest.importorskip('absent')")
    project.config(CONFIG)
    return project


def verdicts(outcome):
    return sorted(
        (check["id"], check["verdict"]) for layer in outcome.json["layers"] for check in layer["checks"]
    )


@given(
    st.lists(st.lists(st.floats(0, 9), min_size=1, max_size=3), max_size=12), st.integers(1, 5), st.randoms()
)
def test_shards_part_the_chains_evenly_whatever_their_order(times, count, random):
    chains = [[f"{row}.{column}" for column in range(len(chain))] for row, chain in enumerate(times)]
    seconds = {
        f"{row}.{column}": time for row, chain in enumerate(times) for column, time in enumerate(chain)
    }
    shares = [assign(random.sample(chains, len(chains)), seconds, Shard(n + 1, count)) for n in range(count)]
    assert sorted(test for share in shares for test in share) == sorted(seconds)
    assert all(any(share.issuperset(chain) for share in shares) for chain in chains)
    loads = [sum(seconds[test] for test in share) for share in shares]
    assert max(loads) - min(loads) <= max(map(sum, times), default=0) + 0.1


def test_four_shards_merge_to_the_result_and_the_receipt_of_one_run(suite):
    files = [shard(suite, f"{number}/4") for number in range(1, 5)]
    assert suite.tiercel("verify").code == 3

    merged = suite.tiercel("merge", *files, "--json", "--save-timings")
    assert merged.code == 0, merged
    assert suite.tiercel("verify").code == 0
    assert verdicts(merged) == verdicts(suite.tiercel("run", "--json"))
    assert (
        "e2e/test_a.py::test_first"
        in json.loads((suite.root / "tiercel-timings.json").read_text())["seconds"]
    )
    assert sum("test_many[0]" in path.read_text() for path in files) == 1

    missing = suite.tiercel("merge", *files[:3])
    assert (missing.code, "Shard 4/4 is missing." in missing.stdout) == (3, True)
    assert suite.tiercel("merge", *files, suite.write("copy.json", files[0].read_text())).code == 4

    report = json.loads(files[1].read_text())
    dropped = report["layers"][-1]["checks"].pop()["id"]
    files[1].write_text(json.dumps(report))
    assert f"{dropped} ran nowhere" in suite.tiercel("merge", *files).stdout


def test_a_failure_in_one_shard_fails_the_merge_also_with_workers(suite):
    suite.config("[layer.e2e]\npytest = 'e2e'\nworkers = 2")
    merged = suite.tiercel(
        "merge", *(shard(suite, name, env={"BREAK": "3"}) for name in ("1/2", "2/2")), "--json"
    )
    assert (merged.code, merged.layers["e2e"]["reason"]) == (1, "1 of 9 failed")


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        (
            "tiercel-timings.json",
            '{"format": 1, "seconds": {"e2e/test_a.py::test_skips": 99, "x": 0}}',
            "ran nowhere",
        ),
        ("README", "another commit", "different files"),
    ],
)
def test_shards_that_do_not_add_up_are_unproven(suite, name, text, reason):
    first = shard(suite, "1/2", "e2e")
    suite.write(name, text)
    merged = suite.tiercel("merge", first, shard(suite, "2/2", "e2e"), "--json")
    assert (merged.code, reason in merged.layers["e2e"]["reason"]) == (3, True)
    assert suite.tiercel("verify").code == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not valid JSON"),
        ("[]", "not a Tiercel report"),
        ('{"format": 1, "layers": [{"name": "a", "verdict": "passed"}]}', "not a shard's"),
    ],
)
def test_what_is_no_shards_report_is_refused(project, text, message):
    outcome = project.tiercel("merge", project.write("a.json", text))
    assert (outcome.code, f"a.json: is {message}" in outcome.stderr) == (4, True)


def test_what_windows_powershell_redirected_is_read_and_its_wildcards_are_expanded(project):
    project.write("a.tap", "1..1\r\nok 1 - 汉字\r\n".encode("utf-16"))
    project.config("[layer.unit]\nrun = ['cp', 'a.tap', '{results}']\nresults = 'tap'")
    for name in ("1/2", "2/2"):
        path = shard(project, name)
        path.write_text(path.read_text(), "utf-16", newline="\r\n")
    merged = project.tiercel("merge", project.outside / "*.json", "--json")
    assert (merged.code, list(merged.checks)) == (0, ["汉字"])
    assert project.tiercel("report", path).code == 0


@pytest.mark.parametrize("name", ["0/2", "3/2", "1"])
def test_a_wrong_shard_is_refused(suite, name):
    assert suite.tiercel("run", "--shard", name).code == 4
