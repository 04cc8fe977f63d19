import json
import subprocess
from types import SimpleNamespace

import pytest

from tests.programs import PY, PYTHON, interruptible, press_ctrl_c
from tiercel import eventually
from tiercel.core.errors import Unproven
from tiercel.journey.journey import Journey
from tiercel.project.evidence import Evidence


def left_by(project):
    (report,) = project.root.glob(".tiercel/runs/**/journey-report.md")
    return report.read_text("utf-8"), json.loads(report.with_name("resources.json").read_text())


def test_a_failure_is_reported_and_all_is_cleaned_up_in_reverse(project):
    project.config(PY)
    project.write(
        "test_it.py",
        r'''
        import os, pytest

        @pytest.fixture
        def late():
            state = {"open": True}
            yield state
            state["open"] = False

        def test_goal(journey, cli, late):
            """Share a <b>note</b>."""
            def remove(name):
                assert late["open"]
                script = "import sys; print(sys.argv[1], file=open(sys.argv[2], 'a'), flush=True)"
                cli.run(script, name, f"{os.environ['OUTSIDE']}/order")

            with journey.step("make things"):
                script = "import os; print('made'); print('```', os.getenv('API_TOKEN'), file=os.sys.stderr)"
                cli.run(script, env={"API_TOKEN": os.environ["API_TOKEN"]})
                journey.own("folder", "first", lambda: remove("first"))
                journey.own("note", "stuck", lambda: cli.run("raise SystemExit('cannot')", exit=None))
                journey.own("note", "last", lambda: remove("last"))
                journey.soft(False, "the title is short")
            with journey.step("break"):
                cli.run("raise SystemExit('be' + 'cause')")
            with journey.step("never reached"):
                pass
        ''',
    )
    outcome = project.pytest(env={"API_TOKEN": "very-secret-token"})
    assert outcome.code == 1
    assert 'The journey stopped in the step "break"' in outcome.stdout
    assert "LEFT BEHIND: note stuck" in outcome.stdout
    assert (project.outside / "order").read_text().split() == ["last", "first"]
    report, resources = left_by(project)
    for part in (
        r"# Share a \<b\>note\</b\>.",
        "Verdict: **failed**",
        "## WARNING: 1 resource left behind",
        "- make things: the title is short",
        "stdout:\n\n```text\nmade\n```",
        "stderr:\n\n````text\n``` ***\n````",
        "## 2. break: failed",
        "because",
    ):
        assert part in report
    assert "never reached" not in report
    assert [one["state"] for one in resources["resources"]] == ["cleaned", "left", "cleaned"]


def test_a_soft_assertion_does_not_fail_and_no_config_is_needed(project):
    project.write("test_it.py", "def test_it(journey):\n  with journey.step('look'): journey.soft(0, 'nice')")
    outcome = project.pytest()
    assert (outcome.code, "look: nice" in outcome.stdout) == (0, True), outcome
    assert "Verdict: **passed**" in left_by(project)[0]


def test_ctrl_c_still_cleans_up(project):
    project.config(PY)
    project.write(
        "test_it.py",
        """
        import os
        def test_it(journey, cli):
            touch = "import sys, time; open(sys.argv[1], 'w').close(); time.sleep(int(sys.argv[2]))"
            journey.own("note", 1, lambda: cli.run(touch, f"{os.environ['OUTSIDE']}/cleaned", 0))
            with journey.step("wait"):
                cli.run(touch, f"{os.environ['OUTSIDE']}/started", 60)
        """,
    )
    with project.start(*interruptible("pytest"), stdout=subprocess.DEVNULL) as running:
        eventually((project.outside / "started").exists, timeout=60)
        press_ctrl_c(project, running)
    assert (project.outside / "cleaned").exists()
    assert "Verdict: **unproven (interrupted)**" in left_by(project)[0]


@pytest.fixture
def journey(tmp_path):
    return Journey("goal", Evidence.at(tmp_path))


def test_recall_waits_through_errors_and_misses(journey):
    marker = journey.marker()
    answers = iter([1, None, "nothing", {"hits": [marker.upper()]}])
    found = journey.recall(marker, lambda: 1 / 0 if (answer := next(answers)) == 1 else answer)
    assert found == {"hits": [marker.upper()]}
    assert marker != journey.marker()


def test_recall_says_what_it_last_saw(journey):
    with pytest.raises(AssertionError, match=r"was not recalled within 0.05 s[\s\S]*0 hits"):
        journey.recall(journey.marker(), lambda: "0 hits", timeout=0.05)


def test_a_search_that_echoes_its_query_proves_nothing(journey):
    with pytest.raises(Unproven, match="echoes its query"):
        journey.recall(journey.marker(), lambda word: f"No results for {word}")


def test_absence_needs_an_earlier_recall_and_a_search_that_works(journey):
    marker = journey.marker()
    with pytest.raises(Unproven, match="never recalled"):
        journey.absent(marker, lambda: "")
    journey.recall(marker, lambda: marker)
    for search in (
        lambda: marker,
        lambda: SimpleNamespace(status_code=500, text=""),
        lambda: None,
        lambda: 1 / 0,
    ):
        with pytest.raises(AssertionError, match="was not shown absent"):
            journey.absent(marker, search, timeout=0.02)
    assert journey.absent(marker, list) == []


def test_resources_are_on_disk_at_once_and_a_refused_request_leaves_one(journey):
    for status in (404, 403):
        journey.own("item", status, lambda status=status: SimpleNamespace(status_code=status, text=""))
    assert [one["state"] for one in json.loads(journey.resources_path.read_text())["resources"]] == [
        "owned"
    ] * 2
    journey.clean_up()
    assert [one.state for one in journey.resources] == ["cleaned", "left"]


@pytest.mark.parametrize(
    "answer", [True, 3, object(), iter(["hit"]), subprocess.CompletedProcess(["search"], 0)]
)
def test_an_answer_that_could_never_hold_the_marker_shows_no_absence(journey, answer):
    marker = journey.marker()
    journey.recall(marker, lambda: f"<p>{marker}</p>")
    with pytest.raises(TypeError, match="a marker cannot be seen"):
        journey.absent(marker, lambda: answer)


def test_a_failed_subprocess_shows_no_absence_and_cleans_nothing(journey):
    async def never_awaited(): ...

    marker = journey.marker()
    journey.recall(marker, lambda word: subprocess.run([*PYTHON, f"print({marker!r})"], capture_output=True))
    with pytest.raises(AssertionError, match=r"\$ .* 1/0  \(exit 1\)"):
        journey.absent(marker, lambda: subprocess.run([*PYTHON, "1/0"], capture_output=True), timeout=0.02)
    journey.own("item", "a", lambda: subprocess.run([*PYTHON, "1/0"]))
    journey.own("item", "b", never_awaited)
    journey.clean_up()
    assert [one.state for one in journey.resources] == ["left", "left"]
