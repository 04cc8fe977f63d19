import pytest

from tiercel.core.baseline import Baseline
from tiercel.core.errors import UsageError
from tiercel.core.verdicts import Check, LayerResult, Verdict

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
    assert path.read_text().endswith(f"format 1\n{kept}")


@pytest.mark.parametrize(
    ("text", "message"), [("\njunk", "line 2 is not an entry"), ("format 2", "newer Tiercel")]
)
def test_what_cannot_be_read_is_refused(tmp_path, text, message):
    (tmp_path / "b").write_text(text)
    with pytest.raises(UsageError, match=message):
        Baseline(tmp_path / "b", "cli app")
