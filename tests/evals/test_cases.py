import random
from contextlib import suppress

import pytest

from tests.results.test_robustness import mutated
from tiercel.core.errors import UsageError
from tiercel.evals.cases import add_case, read_cases
from tiercel.evals.failures import find_failure
from tiercel.evals.reviews import Reviews

CASES = [{"id": "a", "input": 'one, "two"\nthree', "want": "是"}, {"id": "b", "input": "x;y", "want": ""}]
CSV = 'id,input,want\na,"one, ""two""\nthree",是\nb,x;y,\n'
JSONL = (
    '{"id": "a", "input": "one, \\"two\\"\\nthree", "want": "是"}\n{"id": "b", "input": "x;y", "want": ""}\n'
)
SAVED = {
    "plain.csv": CSV,
    "excel.CSV": "\ufeff" + CSV.replace("\n", "\r\n") + ",,\r\n",
    "semicolons.csv": 'id;input;want\na;"one, ""two""\nthree";是\nb;"x;y";',
    "declared.csv": "sep=,\n" + CSV,
    "padded.csv": '\n id , input ,want,,\na, "one, ""two""\nthree",是,,\n\nb,x;y,,,\n',
    "tabs.tsv": 'id\tinput\twant\na\t"one, ""two""\nthree"\t是\nb\tx;y\t\n',
    "plain.jsonl": JSONL,
    "windows.jsonl": "\ufeff" + JSONL.replace("}\n", "}\r\n\r\n").rstrip(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_reads_the_same_however_it_was_saved_and_can_be_added_to(tmp_path, name):
    (path := tmp_path / name).write_bytes(before := SAVED[name].encode())
    assert read_cases(path) == CASES
    added, lacking = add_case(path, {"input": 'new;,\t"\n'}, {})
    assert lacking == ["want"]
    assert path.read_bytes().startswith(before)
    *old, new = read_cases(path)
    assert (old, new["input"], new.id) == (CASES, 'new;,\t"\n', added.id)
    with pytest.raises(UsageError, match="already has this case"):
        add_case(path, CASES[0], {})


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.jsonl", "\n", "has no case"),
        ("a.csv", "id,input\n", "has no case"),
        ("a.jsonl", '{"a": 1}\n{"a": \n', "line 2 cannot be read"),
        ("a.jsonl", "[1]\n", "not an object"),
        pytest.param("a.jsonl", "[" * 100_000, "limit of 200 levels", id="endless"),
        pytest.param("a.jsonl", f'{{"a": {"[" * 600}{"]" * 600}}}', "limit of 200 levels", id="deep"),
        ("a.xlsx", "PK", "CSV UTF-8"),
        ("a.jsonl", '{"a": 1, "a": 2}', "a key twice"),
        ("a.jsonl", '{"id": 1}\n{"id": "1"}', 'line 2 repeats the case "1" of line 1'),
        ("a.jsonl", '{"tiercel_format": 2}', "needs a newer Tiercel"),
        ("a.csv", "My cases\nid,input\na,b\n", "no title"),
        ("a.csv", "My cases,\nid,input\na,b\n", "no title"),
        ("a.csv", "My cases\nid;input\na;b\n", "title"),
        ("a.csv", "id,input\na,b,c\n", "line 2 does not fit"),
        ("a.csv", "id,input\na,b\nTotal: 1\n", "line 3 does not fit"),
        ("a.csv", 'id,input\na,"b\nc,d\n', "line 2 is not CSV"),
        ("a.csv", "id,id\na,b\n", 'column "id" twice'),
    ],
)
def test_a_file_that_could_be_misread_is_refused(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(UsageError, match=f"{name}: .*{cause}"):
        read_cases(tmp_path / name)


@pytest.mark.parametrize("name", ["new.csv", "new.jsonl"])
def test_a_new_file_has_a_version_that_tests_do_not_see(tmp_path, name):
    add_case(tmp_path / name, {"input": "x", "format": "json"}, {})
    assert "tiercel_format" in (tmp_path / name).read_text()
    (case,) = read_cases(tmp_path / name)
    assert list(case) == ["id", "input", "format"]
    with pytest.raises(UsageError, match='Did you mean "input"'):
        case["inptu"]


def test_a_cell_keeps_the_spaces_that_it_starts_with(tmp_path):
    (path := tmp_path / "a.csv").write_text("id,code\na,    return 1\n")
    add_case(path, {"code": "  pass"}, {})
    assert [case["code"] for case in read_cases(path)] == ["    return 1", "  pass"]


def test_a_failure_is_found_by_words_as_they_were_logged(tmp_path):
    (log := tmp_path / "log.jsonl").write_text('{"in": {"path": "C:\\\\it\'s \\"x\\""}}\n{"in": 2}\n')
    assert "path" in find_failure(log, 'C:\\it\'s "x"', None)["in"]


@pytest.mark.parametrize("name", ["plain.csv", "declared.csv", "plain.jsonl", "tiercel-verdicts.jsonl"])
def test_a_damaged_file_is_read_or_refused(tmp_path, name):
    verdict = '{"format": 1, "verdict": "no", "question": "q", "image": "a.png", "confidence": 0.5}\n'
    chance = random.Random(name)
    for _ in range(300):
        (tmp_path / name).write_bytes(mutated(SAVED.get(name, verdict).encode(), chance))
        with suppress(UsageError):
            if name in SAVED:
                assert all(case.id for case in read_cases(tmp_path / name))
            else:
                assert all(one.verdict != "yes" for one in Reviews(tmp_path).all().values())


@pytest.mark.parametrize(
    ("name", "piece", "times", "limit"),
    [
        ("a.jsonl", b"{}\n", 10**7, "1,000,000 lines"),
        ("a.jsonl", b"x", 65 << 20, "64 MiB"),
        ("a.csv", b",", 3 * 10**7, "5,000,000 cells"),
        ("a.csv", None, 150_000, "100,000 cases"),
    ],
)
def test_a_file_past_a_limit_is_refused_in_little_memory(project, name, piece, times, limit):
    project.write(name, piece * times if piece else "\n".join(["id", *map(str, range(times))]))
    project.write("log.jsonl", '{"a": 1}')
    outcome = project.tiercel("evals", "add", name, "--log", "log.jsonl", memory_mb=250)
    assert (outcome.code, outcome.stderr.startswith(name)) == (4, True)
    assert f"limit of {limit}. Split it." in outcome.stderr
