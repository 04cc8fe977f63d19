import pytest

from tiercel.core.errors import UsageError
from tiercel.evals.cases import add_case, read_cases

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
        pytest.param("a.jsonl", "[" * 100_000, "nested too deeply", id="deep"),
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
