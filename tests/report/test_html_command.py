"""`tiercel report`: which report it reads, where it writes, and which files it may embed."""

import json
import os
import re
import shutil

import pytest

from tests.limits import WINDOWS
from tiercel.core.verdicts import Check, LayerResult, Leak, Report, Verdict
from tiercel.report.html import attachments
from tiercel.report.html.attachments import Attachments
from tiercel.report.html.next_steps import next_steps

SECRET = "hunter2-hunter2-hunter2"


def embedded(path, name="report"):
    return json.loads(re.search(f'id="{name}">(.*)</script>', path.read_text("utf-8"))[1])


def report_of(**check):
    checks = [{"id": "one", "verdict": "failed", **check}]
    return json.dumps({"format": 1, "layers": [{"name": "unit", "verdict": "failed", "checks": checks}]})


def test_it_takes_the_last_run_or_a_named_one_and_leaves_the_tree_alone(project):
    project.config('[layer.unit]\nrun = "echo said $CODE; exit $CODE"')
    project.tiercel("run", env={"CODE": "1"})
    project.tiercel("run", env={"CODE": "0"})
    (project.root / ".tiercel/runs/0003").mkdir()  # still going

    last = project.tiercel("report")
    assert (last.code, last.stdout) == (0, ".tiercel/runs/0002/report.html\n")
    assert embedded(project.root / last.stdout.strip())["verdict"] == "passed"
    assert project.tiercel("verify", env={"CODE": "0"}).code == 0

    assert project.tiercel("report", "1", "--output", "out/r.html").code == 0
    assert embedded(project.root / "out/r.html")["verdict"] == "failed"
    assert embedded(project.root / "out/r.html", "file-0")["text"] == "said 1\n"

    missing = project.tiercel("report", "9")
    assert (missing.code, "no run 9" in missing.stderr, "1, 2" in missing.stderr) == (4, True, True)


def test_a_run_downloaded_from_elsewhere_keeps_its_evidence(project):
    project.config('[layer.unit]\nrun = "echo because; exit 1"')
    project.tiercel("run")
    shutil.move(project.root / ".tiercel/runs/0001", project.outside / "artifact")
    assert project.tiercel("report", "artifact", cwd=project.outside).stdout == ".tiercel/report.html\n"
    assert embedded(project.outside / ".tiercel/report.html", "file-0")["text"] == "because\n"


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        ((), 3, "no run to report"),
        (("nothing.json",), 4, "nothing.json: cannot be read"),
        (("other.json",), 4, "not a Tiercel report"),
        (("deep.json",), 4, "deep.json: is nested deeper than the limit of 200 levels"),
        (("r.json", "-o", "r.json"), 4, "is not a web page"),
        (("r.json", "-o", "."), 4, "cannot be written as a file"),
    ],
)
def test_bad_input(project, arguments, code, said):
    project.write("other.json", "{}")
    project.write("deep.json", report_of(own="X").replace('"X"', "[" * 100_000 + "]" * 100_000))
    project.write("r.json", report_of())
    outcome = project.tiercel("report", *arguments)
    assert (outcome.code, said in outcome.stderr) == (code, True), outcome
    assert (project.root / "r.json").read_text() == report_of()


def test_secrets_are_masked_in_a_report_that_was_not(project):
    project.config('[gate.live]\nsecrets = ["PIN"]')
    project.write("log.txt", f"sent {SECRET[:5]}\x1b[0m{SECRET[5:]}")
    project.write("r.json", report_of(message=f"got {SECRET}", own=[SECRET], evidence=["log.txt", SECRET]))
    page = project.root / project.tiercel("report", "r.json", env={"PIN": SECRET}).stdout.strip()
    assert SECRET[5:] not in page.read_text("utf-8")
    assert embedded(page, "file-0")["text"] == "sent ***"


def test_a_nested_layers_own_fields_reach_the_runs_report(project):
    project.write("inner.json", report_of().replace('"checks"', '"coverage": [{"command": "add"}], "checks"'))
    project.config('[layer.contract]\nrun = "cat inner.json"\nresults = "tiercel"')
    nested = project.tiercel("run", "--json").layers["contract"]["nested"]
    assert nested == [{"name": "unit", "coverage": [{"command": "add"}]}]


class TestAttachments:
    @pytest.fixture
    def read(self, project):
        files = Attachments(project.root, project.root / "saved")
        return lambda path: files.all[files.number_of(str(path))]

    def test_only_evidence_is_embedded(self, project, read):
        run = project.write(".tiercel/runs/0001/a.log", "fine").parent
        assert read(run / "a.log").text == read(project.write("saved/b.txt", "fine")).text == "fine"
        private = project.write("private.txt", "private")
        (run / "link.txt").symlink_to(private)
        names = (".tiercel/kept.json", "saved/.env", "saved/.aws/keys.txt", "saved/id_rsa")
        others = [project.write(name, "private") for name in names]
        for path in (private, run / "link.txt", run / "../../../private.txt", "../private.txt", *others):
            assert read(path).text is None, path

    def test_what_cannot_be_shown_is_explained(self, project, read):
        run = project.write(".tiercel/runs/0001/core", b"\x7fELF\0\0").parent
        (os.mkdir if WINDOWS else os.mkfifo)(run / "pipe.txt")
        assert "neither text nor" in read(run / "core").note
        assert "pruned" in read(run / "gone.png").note
        assert read(run / "pipe.txt").text is None
        assert "Left out" in read("a\0b").note
        assert ("is gone" if WINDOWS else "Left out") in read(run / ("x" * 5000)).note

    def test_limits(self, project, monkeypatch):
        monkeypatch.setattr(attachments, "ROOM", 1_000_000)
        files = Attachments(project.root, project.root)
        project.write("big.png", b"\x89PNG\r\n\x1a\n" + bytes(attachments.LARGEST_IMAGE))
        project.write("long.log", "first\n" + "line\n" * attachments.LONGEST_TEXT + "last\n")
        project.write("late.png", b"\x89PNG\r\n\x1a\n" + bytes(500_000))
        big, long, late = (files.all[files.number_of(name)] for name in ("big.png", "long.log", "late.png"))
        assert (big.image, "larger than 8 MiB" in big.note) == (None, True)
        assert re.fullmatch(r"(?s)first\n.*\[\.\.\.\].*last\n", long.text)
        assert len(long.text) < attachments.LONGEST_TEXT
        assert (late.image, "at most" in late.note) == (None, True)

    def test_a_cut_leaves_no_half_of_a_secret(self, project, read):
        from tiercel.core import secrets

        secret = secrets.fresh()
        text = read(project.write("saved/long.log", "start" + secret * attachments.LONGEST_TEXT + "end")).text
        assert set(text.removeprefix("start").removesuffix("end")) <= set("*\n[.]")


def test_next_steps_put_what_blocks_first():
    run = {"needs": []}
    healed = Check("h", Verdict.PASSED, extra={"heals": [{}]})
    report = Report(
        (
            LayerResult("ui", Verdict.PASSED, checks=(healed,), leaks=(Leak(1, "sleep 9"),)),
            LayerResult("live", Verdict.SKIPPED, "closed", extra={"gates": {"key": False}}),
            LayerResult("empty", Verdict.UNPROVEN, "no test ran"),
            LayerResult.of("a b", [Check("t", Verdict.FAILED, "\n1 != 2\nmore")], extra=run),
        )
    )
    assert [(step.layer, step.detail, step.command) for step in next_steps(report)] == [
        ("a b", "1 != 2", ('tiercel run "a b"' if WINDOWS else "tiercel run 'a b'")),
        ("empty", "no test ran", ""),
        ("ui", "A selector found nothing, and a similar element was used.", "tiercel heal"),
        ("ui", "sleep 9", ""),
        ("live", "closed", "tiercel doctor"),
    ]


def test_a_damaged_history_does_not_keep_back_the_report(project):
    project.write("r.json", report_of(message="boom"))
    project.write(".tiercel/history.db", "not a database")
    outcome = project.tiercel("report", "r.json")
    assert (outcome.code, "The report has no history" in outcome.stderr) == (0, True)
    assert embedded(project.root / outcome.stdout.strip())["layers"][0]["checks"][0]["message"] == "boom"


def test_a_report_past_the_limit_is_refused_in_little_memory(project):
    project.write("small.json", report_of())
    with project.write("large.json").open("wb") as file:
        file.truncate(600 << 20)
    assert project.tiercel("report", "small.json", memory_mb=200).code == 0
    outcome = project.tiercel("report", "large.json", memory_mb=200)
    assert (outcome.code, "large.json: is larger than the limit of 512 MiB" in outcome.stderr) == (4, True)
