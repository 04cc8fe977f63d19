import io
import json
from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from tiercel.core.verdicts import Check, LayerResult, Report, Verdict
from tiercel.report import json_report, junit
from tiercel.report.terminal import Screen

HOSTILE = "]]></failure>&\x00\x1b]0;title\x07\x1b[2J汉"
checks = st.builds(Check, st.just(HOSTILE), st.sampled_from(Verdict), st.just(HOSTILE), st.booleans())
layers = st.builds(LayerResult.of, st.just("a"), st.lists(checks, max_size=3), advisory=st.booleans())


@given(st.lists(layers, max_size=3))
def test_a_junit_reader_reaches_the_same_verdict(tmp_path_factory, layers):
    report = Report(tuple(layers))
    path = tmp_path_factory.getbasetemp() / "report.xml"
    junit.write(report, path)
    xml = ElementTree.parse(path).getroot()
    read = "failed" if int(xml.get("failures")) else "unproven" if int(xml.get("errors")) else "passed"
    assert read == report.verdict


def test_captured_text_cannot_command_the_terminal():
    stream = io.StringIO()
    Screen(stream).details(Report((LayerResult.of("a", [Check(HOSTILE, Verdict.FAILED, HOSTILE)]),)))
    assert stream.getvalue() == "failed a: ]]></failure>&汉\n    ]]></failure>&汉\n\n"


def test_a_commands_own_fields_sit_on_the_check_and_cannot_replace_its_verdict():
    many = [
        Check(str(number), Verdict.FAILED, extra={"answer": 1, "verdict": "passed"}) for number in range(2500)
    ]
    (layer,) = json.loads("".join(json_report.pieces(Report((LayerResult.of("a", many),)))))["layers"]
    assert [(check["answer"], check["verdict"]) for check in layer["checks"]] == [(1, "failed")] * 2500


def test_known_failures_take_one_line_and_hide_no_other():
    known = Check("old", Verdict.FAILED, "long ago", advisory=True, extra={"known": True})
    new = Check("new", Verdict.FAILED, "today", extra={"known": True})
    Screen(stream := io.StringIO()).details(Report((LayerResult.of("a", [known, known, new], cached=True),)))
    assert stream.getvalue().split("\n\n")[:2] == [
        "a: 2 known failures in the baseline; --json lists each.",
        "failed a: new\n    today",
    ]


def test_evidence_is_listed_unless_the_message_names_it_or_its_folder():
    check = Check("t", Verdict.FAILED, "See a/1.png\nTrace: b", evidence=("a/1.png", "a/2.png", "b/c.json"))
    Screen(stream := io.StringIO()).details(Report((LayerResult.of("a", [check]),)))
    assert "    See a/1.png\n    Trace: b\n    Evidence: a/2.png\n\n" in stream.getvalue()
