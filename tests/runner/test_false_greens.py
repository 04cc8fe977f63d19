"""Ways in which other runners have said "passed" without proof."""

import os
import subprocess

import pytest

from tests.conftest import BIN
from tests.limits import WINE, wine_lacks
from tests.sh_lines import link
from tiercel import eventually

CHECKS_FLAG = """
    [layer.unit]
    run = 'echo ran >> "$OUTSIDE/runs"; grep -q good src/flag'
    inputs = ["src/**"]
"""
PASSING_XML = "<testsuite><testcase name='a'/></testsuite>"
FAILING_XML = (
    "<testsuite><testcase name='a'/><testcase name='b'><failure message='no'/></testcase></testsuite>"
)


def junit_layer(project, xml, then="true"):
    project.write("made.xml", xml)
    project.config(f"[layer.unit]\nrun = 'cp made.xml {{results}}; {then}'\nresults = 'junit'")
    return project.tiercel("run", "--json")


@pytest.mark.parametrize("inputs", ['inputs = ["src/**"]', ""])
@pytest.mark.parametrize("revert", ["", '; cp -p "$OUTSIDE/flag" src/flag'], ids=["after", "during"])
def test_an_input_fixed_during_the_run_and_then_reverted_proves_nothing(project, inputs, revert):
    flag = project.write("src/flag", "evil")
    before = flag.stat()
    fix = 'cp -p src/flag "$OUTSIDE"; test -z "$FIX" || printf good > src/flag'
    project.config(f"[layer.unit]\nrun = '{fix}; grep -q good src/flag || exit 1{revert}'\n{inputs}")

    outcome = project.tiercel("run", "--json", env={"FIX": "1"})
    flag.write_text("evil")
    os.utime(flag, ns=(before.st_atime_ns, before.st_mtime_ns))

    assert outcome.code == 3
    assert outcome.layers["unit"]["reason"].startswith("inputs changed during the run: src/flag changed")
    assert project.tiercel("verify").code == 3
    assert project.tiercel("run").code == 1


def test_an_input_added_during_the_run_proves_nothing(project):
    project.write("src/flag")
    project.config("[layer.unit]\nrun = 'touch src/new'\ninputs = ['src/**']")
    outcome = project.tiercel("run")
    assert outcome.code == 3
    assert "src/new was added" in outcome.stdout


def test_a_layer_killed_with_the_runner_runs_again(project):
    project.write("src/flag")
    project.config("""
        [layer.unit]
        run = 'test ! -e "$OUTSIDE/break" || { touch "$OUTSIDE/started"; sleep 60; exit 1; }'
        inputs = ["src/**"]
    """)
    assert project.tiercel("run").code == 0
    (project.outside / "break").touch()
    runner = project.start(BIN / "tiercel", "run", "--no-cache", stdout=subprocess.DEVNULL)
    eventually((project.outside / "started").exists, timeout=30)
    runner.kill()
    runner.wait()
    (project.outside / "break").unlink()

    assert project.tiercel("verify").code == 3
    assert "Run 2 was killed" in project.tiercel("report").stderr
    assert project.tiercel("run", "--json").layers["unit"]["cached"] is False


def test_asking_for_status_runs_nothing_and_writes_nothing(project):
    def state():
        return {
            path: path.stat().st_mtime_ns for path in project.root.parent.rglob("*") if path != project.temp
        }

    project.write("src/flag", "good")
    project.config(CHECKS_FLAG)
    project.commit()
    for prepare, code in (
        (lambda: None, 3),
        (lambda: project.tiercel("run"), 0),
        (lambda: project.write("src/b"), 3),
    ):
        prepare()
        before = state()
        assert project.tiercel("verify").code == code
        assert state() == before


@pytest.mark.parametrize("in_git", [True, False])
def test_a_second_edit_of_the_same_size_and_time_is_noticed(project, in_git):
    flag = project.write("src/flag", "first")
    project.config(CHECKS_FLAG)
    if in_git:
        project.commit()
    flag.write_text("good")
    os.utime(flag, (1_000_000, 1_000_000))
    assert project.tiercel("run").code == 0
    assert project.tiercel("run", "--json").layers["unit"]["cached"]

    flag.write_text("evil")
    os.utime(flag, (1_000_000, 1_000_000))

    assert project.tiercel("verify").code == 3
    assert project.tiercel("run").code == 1


@pytest.mark.parametrize(
    "layer",
    ["pytest = 'test_a.py'", "run = 'python -m pytest --junitxml={results}'\nresults = 'junit'"],
    ids=["plugin", "junit"],
)
@pytest.mark.parametrize(
    ("name", "reason"), [("nothing", "no test ran"), ("skips", "every test was skipped")]
)
def test_a_filter_that_leaves_no_test_or_only_skips_is_unproven(project, layer, name, reason):
    project.write("test_a.py", "import pytest\ndef test_ok(): pass\ndef test_skips(): pytest.skip('no')")
    project.config(f"[layer.unit]\n{layer}")
    outcome = project.tiercel("run", "unit", "--json", "--", "-k", name)
    assert (outcome.code, outcome.layers["unit"]["reason"]) == (3, reason)


@wine_lacks("a Windows build of cargo")
def test_a_cargo_filter_that_matches_no_test_is_unproven(project):
    project.write("Cargo.toml", '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"')
    project.write("src/lib.rs", "#[test] fn works() {}")
    project.config("[layer.unit]\nrun = 'cargo test --lib'\nresults = 'libtest'\noutputs = ['Cargo.lock']")
    assert list(project.tiercel("run", "--json").checks) == ["works"]
    outcome = project.tiercel("run", "unit", "--json", "--", "misspelt")
    assert (outcome.code, outcome.layers["unit"]["reason"]) == (3, "no test ran")


def test_results_left_from_an_earlier_run_are_not_read(project):
    project.write("made.xml", PASSING_XML)
    project.config("""[layer.unit]\nrun = 'test -n "$MUTE" || cp made.xml {results}'\nresults = 'junit'""")
    assert project.tiercel("run").code == 0
    outcome = project.tiercel("run", "--json", env={"MUTE": "1"})
    assert (outcome.code, outcome.layers["unit"]["reason"]) == (3, "exit 0, and it left no results")


def test_exit_0_with_a_failure_in_the_results_fails(project):
    outcome = junit_layer(project, FAILING_XML)
    assert (outcome.code, outcome.layers["unit"]["reason"]) == (1, "1 of 2 failed, although it exited 0")


def test_a_failing_exit_with_clean_results_fails(project):
    outcome = junit_layer(project, PASSING_XML, then="exit 3")
    assert (outcome.code, outcome.layers["unit"]["reason"]) == (1, "exit 3, although no test failed")


def test_results_that_stop_half_way_are_unproven(project):
    assert junit_layer(project, PASSING_XML.removesuffix("</testsuite>")).code == 3


@pytest.mark.parametrize("misspelt", ["scr/**", "scr", "src/flga"])
def test_an_input_pattern_that_matches_nothing_is_unproven(project, misspelt):
    project.write("src/flag")
    project.config(f"[layer.unit]\nrun = 'true'\ninputs = ['src/**', '{misspelt}']")
    for command in ("run", "run", "verify"):
        outcome = project.tiercel(command)
        assert outcome.code == 3
        assert f'the input "{misspelt}" matches no file' in outcome.stdout


@pytest.mark.parametrize(
    ("damage", "said"), [("rm dist/app", "was removed"), ("echo x > dist/app", "changed")]
)
def test_an_output_lost_after_a_cached_pass_is_built_again(project, damage, said):
    project.write("src/flag", "good")
    project.config(
        "[layer.build]\nrun = 'mkdir -p dist; cp src/flag dist/app'\ninputs = ['src']\noutputs = ['dist']"
    )
    project.tiercel("run")
    assert project.tiercel("run", "--json").layers["build"]["cached"]

    project.run("sh", "-c", damage)

    verified = project.tiercel("verify")
    assert verified.code == 3
    assert f"its output dist/app {said}" in verified.stdout
    assert not project.tiercel("run", "--json").layers["build"]["cached"]
    assert (project.root / "dist/app").read_text() == "good"


def test_a_build_that_makes_no_output_is_unproven(project):
    project.config("[layer.build]\nrun = 'true'\noutputs = ['dist/app']")
    outcome = project.tiercel("run", "--json")
    assert (outcome.code, outcome.layers["build"]["reason"]) == (3, 'its output "dist/app" is missing')


@pytest.mark.parametrize(("again", "verified"), [(["--no-cache"], 1), (["--", "x"], 3)])
def test_a_later_failure_on_the_same_inputs_cancels_the_pass(project, again, verified):
    project.write("src/flag")
    project.config("""[layer.unit]\nrun = 'test -z "$BREAK" && echo'\ninputs = ['src/**']""")
    assert project.tiercel("run").code == 0
    assert project.tiercel("run", "unit", *again, env={"BREAK": "1"}).code == 1
    assert project.tiercel("verify", env={"BREAK": "1"}).code == verified
    assert project.tiercel("verify").code == 3
    assert project.tiercel("run", env={"BREAK": "1"}).code == 1


@pytest.mark.parametrize("ending", ["os._exit(0)", "pytest.exit('bye', returncode=0)"])
def test_pytest_that_ends_early_with_exit_0_is_unproven(project, ending):
    project.write(
        "test_a.py", f"import os, pytest\ndef test_a(): pass\ndef test_b(): {ending}\ndef test_c(): 1/0"
    )
    project.config("[layer.unit]\npytest = '.'")
    outcome = project.tiercel("run", "--json")
    assert outcome.code == 3
    assert outcome.checks["test_a.py::test_b"]["verdict"] == "unproven"


def test_a_layer_behind_a_failed_advisory_layer_leaves_the_run_unproven(project):
    project.config("""
        [layer.unit]
        run = "true"
        [layer.looks]
        run = "false"
        advisory = true
        [layer.e2e]
        run = "true"
        needs = ["looks"]
    """)
    for command in ("run", "verify"):
        outcome = project.tiercel(command, "--json")
        assert (outcome.code, outcome.layers["e2e"]["verdict"]) == (3, "skipped")


def test_a_failing_line_is_not_hidden_by_the_lines_after_it(project):
    project.config("[layer.a]\nrun = '''\n# two steps\nfalse\ntrue\n'''")
    assert project.tiercel("run").code == 1


def test_a_run_in_which_nothing_ran_is_unproven(project):
    project.config("")
    assert project.tiercel("run").code == project.tiercel("verify").code == 3
    project.config("[layer.live]\nrun = 'true'\nrequires = ['live']\n[gate.live]\nenv = {LIVE = '1'}")
    assert project.tiercel("run").code == project.tiercel("verify").code == 3


@pytest.mark.parametrize("run", ["sh 'my test.sh'", "./check.sh"])
def test_a_layers_own_script_is_an_input_without_being_named(project, run):
    project.write("src/code")
    scripts = [project.write(name, "#!/bin/sh\nexit 0") for name in ("my test.sh", "check.sh")]
    project.config(f'[layer.unit]\nrun = "{run}"\ninputs = ["src/**"]')
    for code in (0, 1):
        for script in scripts:
            script.write_bytes(f"#!/bin/sh\nexit {code}".encode())
            project.run("chmod", "+x", script)
        assert project.tiercel("run").code == code


def test_a_file_that_a_layer_writes_is_not_taken_for_its_script(project):
    project.write("src/code")
    layers = {"a": ["touch", "made"], "b": ["true", f"{'x' * 5000}.sh"]}
    project.config(
        "".join(f"[layer.{name}]\nrun = {run}\ninputs = ['src']\n" for name, run in layers.items())
    )
    assert project.tiercel("run").code == 0


def test_a_change_behind_a_link_to_a_folder_is_a_change_of_input(project):
    project.write("src/own")
    (project.outside / "deeper").mkdir()
    flag = project.outside / "deeper/flag"
    flag.write_text("good")
    link(project, "src/shared", project.outside)
    if not WINE:  # which does not say where a link leads
        link(project, project.outside / "circle", project.outside)
        link(project, "src/up", "../..")
    project.config("[layer.unit]\nrun = 'grep -q good src/shared/deeper/flag'\ninputs = ['src/**']")
    assert project.tiercel("run").code == 0
    assert project.tiercel("run", "--json").layers["unit"]["cached"]
    flag.write_text("evil")
    assert "src/shared/deeper/flag changed" in project.tiercel("verify").text
    assert project.tiercel("run").code == 1


def test_a_run_that_cannot_start_leaves_no_earlier_green_junit_file(project):
    junit = project.outside / "junit.xml"
    project.config("[layer.unit]\nrun = 'true'")
    assert project.tiercel("run", "--junit", junit).code == 0
    project.config("[layer.unit]\nrnu = 'true'")
    assert project.tiercel("run", "--junit", junit).code == 4
    assert 'errors="1"' in junit.read_text()
    assert "rnu" in junit.read_text()


@pytest.mark.parametrize(
    ("run", "code", "said"),
    [
        ("cd . && sh tests.sh", 0, "In quarantine"),
        ("true && sh tests.sh > {results}", 0, "In quarantine"),
        ("sh tests.sh && false lint", 3, 'may have kept "false lint" from running'),
        ("sh tests.sh > {results}\nfalse lint", 3, 'may have kept "false lint" from running'),
        ("sh tests.sh --bail", 3, "remove --bail"),
    ],
)
def test_quarantine_does_not_excuse_what_the_failure_kept_from_running(project, run, code, said):
    project.write("tests.sh", "echo 1..2; echo ok 1 - sound; echo not ok 2 - shaky; exit 1")
    project.config(
        f"[layer.unit]\nrun = '''{run}'''\nresults = 'tap'\n"
        "[[quarantine]]\ntest = 'shaky'\nreason = 'races'\nuntil = 2999-01-01"
    )
    outcome = project.tiercel("run")
    assert (outcome.code, said in outcome.stdout) == (code, True), outcome
