from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tiercel.core.errors import UsageError
from tiercel.core.verdicts import Check, LayerResult, Verdict
from tiercel.project.baseline import Baseline
from tiercel.project.symptoms import field, gist, stable

PASSES, FAILS = Check("help:", Verdict.PASSED), Check("dry-run:env remove #1", Verdict.FAILED, "wrote a file")


def verdict(path, *checks, **options):
    return LayerResult.of("x", Baseline(path, "cli app").apply(checks, **options)).verdict


def test_a_known_failure_is_advice_and_a_new_or_stale_one_fails(tmp_path):
    path = tmp_path / "baseline.txt"
    assert verdict(path, PASSES, FAILS) == "failed"
    Baseline(path, "cli app").update([PASSES, FAILS])
    assert verdict(path, PASSES, FAILS) == "passed"
    assert verdict(path, PASSES, FAILS, Check("new", Verdict.FAILED)) == "failed"
    assert verdict(path, PASSES, Check(FAILS.id, Verdict.PASSED)) == "failed"
    assert verdict(path, PASSES) == "failed"
    assert verdict(path, PASSES, covers=lambda name: name.startswith("help")) == "passed"


def test_an_update_keeps_reasons_and_other_scopes(tmp_path):
    path = tmp_path / "baseline.txt"
    kept = "# why\ncli app: dry-run:env remove \\#1  # until 2.0\nparity: x\n"
    path.write_bytes(f"format 1\n\ncli app: help:\n{kept}".replace("\n", "\r\n").encode("utf-8-sig"))
    Baseline(path, "cli app").update([PASSES, FAILS])
    assert path.read_text().endswith(f"format 2\n{kept}")
    assert path.read_bytes().count(b"\r\n") == 5


@pytest.mark.parametrize(
    ("text", "message"), [("\njunk", "line 2 is not an entry"), ("format 3", "newer Tiercel")]
)
def test_what_cannot_be_read_is_refused(tmp_path, text, message):
    (tmp_path / "b").write_text(text)
    with pytest.raises(UsageError, match=message):
        Baseline(tmp_path / "b", "cli app")


def failing(*symptoms, name="purge"):
    return Check(name, Verdict.FAILED, extra=field(symptoms))


def entries(path):
    return path.read_text().splitlines()[2:]


@pytest.mark.parametrize(
    ("symptoms", "expected"),
    [
        (["exit 1", "writes a", "writes a"], "passed"),
        (["writes a"], "passed"),
        (["exit 1", "removes b"], "failed"),
        (["writes a"] * 3, "failed"),
        (["exit 1"] * 2, "failed"),
    ],
)
def test_an_entry_excuses_what_was_recorded_or_less(tmp_path, symptoms, expected):
    Baseline(path := tmp_path / "b", "cli app").update([failing("exit 1", "writes a", "writes a")])
    assert entries(path) == ["cli app: purge => exit 1", "cli app: purge => writes a (2 times)"]
    assert verdict(path, failing(*symptoms)) == expected


@pytest.mark.parametrize(
    ("pattern", "symptoms", "expected"),
    [
        ("writes *.log", ["writes a.log"], "passed"),
        ("writes *.log", ["writes a.log", "writes b.log"], "failed"),
        ("writes *.log (2 times)", ["writes a.log", "writes b.log"], "passed"),
        ("writes *.log", ["writes etc/a.log"], "failed"),
        ("writes **/*.log", ["writes a/b/c.log", "writes d/e.log"], "passed"),
        ("writes [a]", ["writes a"], "failed"),
        ("**", ["crashes", "removes a/b"], "passed"),
    ],
)
def test_wildcards_and_an_update_keeps_them(tmp_path, pattern, symptoms, expected):
    (path := tmp_path / "b").write_text(text := f"format 2\ncli app: purge => {pattern}\n")
    assert verdict(path, failing(*symptoms)) == expected
    Baseline(path, "cli app").update([failing(*symptoms)])
    assert (path.read_text() == text) == (expected == "passed")


def test_an_update_completes_an_old_entry_and_its_notes_outlast_its_symptoms(tmp_path):
    (path := tmp_path / "b").write_text("format 1\n# why\ncli app: purge  # agreed\nhub: a => b\n")
    assert verdict(path, failing("anything")) == "passed"
    Baseline(path, "cli app").update([failing("exit 1", "writes a")])
    Baseline(path, "cli app").update([failing("writes a", "writes b")])
    assert entries(path) == [
        "# why",
        "cli app: purge => writes a  # agreed",
        "cli app: purge => writes b",
        "hub: a \\=> b",
    ]
    assert Baseline(path, "hub").excuses("a => b", {"anything": 1})


@pytest.mark.parametrize(
    "checks", [[], [Check("exists", Verdict.UNPROVEN)], [Check("purge", Verdict.SKIPPED)]]
)
def test_a_run_that_showed_nothing_drops_nothing(tmp_path, checks):
    Baseline(path := tmp_path / "b", "cli app").update([failing("exit 1")])
    Baseline(path, "cli app").update(checks)
    assert entries(path) == ["cli app: purge => exit 1"]
    assert Baseline(path, "cli app").apply(checks) == checks


def test_a_narrowed_run_adds_symptoms_and_drops_none(tmp_path):
    Baseline(path := tmp_path / "b", "cli app").update([failing("a", "a")])
    Baseline(path, "cli app").update([failing("a", "b")], lambda _: False)
    assert entries(path) == ["cli app: purge => a (2 times)", "cli app: purge => b"]


def test_updates_at_once_keep_each_others_entries(tmp_path):
    baselines = [Baseline(tmp_path / "b", f"cli app{number}") for number in range(20)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda one: one.update([FAILS]), baselines))
    assert len(entries(tmp_path / "b")) == 20


def test_an_update_leaves_a_file_that_is_no_baseline(tmp_path):
    (path := tmp_path / "exchange.json").write_text('{"protocol": "openai-chat"}')
    with pytest.raises(UsageError, match="may not be a baseline"):
        Baseline(path, "llm check").update([FAILS])
    assert path.read_text() == '{"protocol": "openai-chat"}'


AWKWARD = st.lists(
    st.sampled_from([*" \n#\\:*/a订", "=>", "(2 times)", "format 1"]), min_size=1, max_size=8
).map("".join)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(AWKWARD.filter(str.strip), st.lists(AWKWARD.map(stable).filter(bool), max_size=4))
def test_whatever_is_recorded_is_excused_and_a_second_update_changes_nothing(
    tmp_path_factory, name, symptoms
):
    path, check = tmp_path_factory.mktemp("b") / "b", failing(*symptoms, name=name)
    Baseline(path, "cli app").update([check])
    text = path.read_text()
    assert verdict(path, check) == "passed"
    Baseline(path, "cli app").update([check])
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("message", "symptom"),
    [
        ("GET http://127.0.0.1:4312/a.zip gave status 404.\nmore", "GET ** gave status 404"),
        ("session/new gave error -32603 within 4.2 s.", "session/new gave error -32603 within * s"),
        ('It sent "two words" for "cwd" in /tmp/x1/y.', 'It sent "**" for "cwd" in **'),
        ('It named "x_Pj-k7Q" for "sessionId" in {"id": 1}.', 'It named "**" for "sessionId" in **'),
        ("req_qJ-zKa_TbW in MyVeryLongName", "* in MyVeryLongName"),
        ("log-2027-01-02T13:26:26Z-4711.txt", "log-*-*.txt"),
        ("id 3f2a9c01-b7de-4000-8000-00000000abcd of v1.20.3 at 10.0.0.1:443", "id * of * at 10.0.0.1:443"),
    ],
)
def test_a_symptom_leaves_out_what_varies(message, symptom):
    assert gist(message) == symptom
