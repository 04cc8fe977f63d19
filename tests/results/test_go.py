"""Real go is in tests/real/test_projects.py."""

import json

from tests.results.reading import messages, parse, verdicts


def events(*rows):
    keys = ("Action", "Package", "Test", "Output")
    return "".join(json.dumps(dict(zip(keys, row, strict=False))) + "\n" for row in rows)


PASSES = events(("start", "m/a"), ("run", "m/a", "TestA"), ("pass", "m/a", "TestA"))


def test_a_package_joins_the_id_only_of_namesakes():
    other = events(("pass", "m/b", "TestA"), ("skip", "m/b", "TestB"), ("pass", "m/b"), ("pass", "m/a"))
    reading = parse("go", f"go: downloading x\n{PASSES}{other}")
    assert verdicts(reading) == {"m/a::TestA": "passed", "m/b::TestA": "passed", "TestB": "skipped"}
    assert not reading.problem


def test_a_package_that_fails_by_itself():
    reading = parse("go", PASSES + events(("output", "m/a", "", "leak found\n"), ("fail", "m/a")))
    assert (verdicts(reading)["m/a"], messages(reading)["m/a"]) == ("failed", "leak found")


def test_what_never_ends():
    assert "m/a started and never ended" in parse("go", PASSES).problem
    reading = parse("go", PASSES + events(("run", "m/a", "TestB"), ("pass", "m/a")))
    assert "TestB" in reading.problem
    assert verdicts(reading) == {"TestA": "passed", "TestB": "unproven"}


def test_a_cut_event():
    assert "cut short" in parse("go", PASSES + events(("pass", "m/a")) + '{"Action":"fa').problem


def test_other_json_is_no_result():
    assert not parse("go", '{"Action": "login"}\n{"x": {"Action": 1}}\n').found


def test_a_build_that_failed_is_never_lost():
    whole = PASSES + events(("pass", "m/a"))
    assert verdicts(parse("go", f"FAIL\tm/b [build failed]\n{whole}")) == {"m/b": "failed", "TestA": "passed"}
    assert (
        "m/b could not be built"
        in parse("go", f'{{"ImportPath":"m/b","Action":"build-fail"}}\n{whole}').problem
    )
    assert "cut short" in parse("go", whole + '{"Time":"2027-').problem
    assert not parse("go", whole + '{"Time":"2027","Level":"info"}').problem
