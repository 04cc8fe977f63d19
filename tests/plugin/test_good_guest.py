"""A project that never asked for Tiercel's plugin gets the same results with it as without it."""

import re

import pytest

from tests.limits import windows_lacks

AFTER_INIT = '[layer.unit]\nrun = "{python} -m pytest"\n'
CONFIGS = {
    "none": None,
    "init": AFTER_INIT,
    "elsewhere": f'{AFTER_INIT}[layer.e2e]\npytest = "e2e"\n[gate.live]\nenv = {{ LIVE = "1" }}',
    "layer": '[layer.e2e]\npytest = "."\n[gate.live]\nenv = { LIVE = "1" }',
}
OWN_MARKERS = """
    import pytest

    @pytest.fixture
    def ui(): return "mine"

    @pytest.mark.requires("json")
    def test_requires(ui): assert ui == "other"
    @pytest.mark.requires(module="live")
    def test_keywords(): assert 0
    @pytest.mark.depends("testcontainers")
    def test_depends(ui): assert 0
    @pytest.mark.advisory
    def test_advisory(ui): assert 0
    def test_last(): pass
"""
NAMES = ("requires", "depends", "advisory", "trials")


def results(outcome):
    return outcome.code, re.findall(r"(?m)^\S+::\S+ [A-Z]+|^ERROR \S+", outcome.stdout)


def assert_unchanged(project, *arguments, code):
    without = project.pytest("-v", "-p", "no:tiercel", *arguments)
    assert without.code == code, without
    outcome = project.pytest("-v", *arguments)
    assert results(outcome) == results(without), outcome
    return outcome


def configure(project, name):
    if CONFIGS[name]:
        project.config(CONFIGS[name])
        (project.root / "e2e").mkdir(exist_ok=True)


@pytest.mark.parametrize("config", ["none", "init", "elsewhere"])
def test_unregistered_markers_are_left_alone(project, config):
    configure(project, config)
    project.write("test_a.py", OWN_MARKERS)
    outcome = assert_unchanged(project, code=1)
    assert "Unknown pytest.mark.advisory" in outcome.stdout
    assert ("write pytest.mark.tiercel_advisory" in outcome.stdout) == (config != "none")


@pytest.mark.parametrize("config", ["init", "layer"])
@pytest.mark.parametrize("claim", ["ini", "conftest", "read"])
def test_markers_that_the_project_registers_or_reads_are_left_alone(project, config, claim):
    configure(project, config)
    project.write("test_a.py", f"{OWN_MARKERS}\n    @pytest.mark.trials(0)\n    def test_trials(): pass")
    if claim == "ini":
        project.write("pytest.ini", "[pytest]\nmarkers =\n" + "".join(f"  {n}(*a): ours\n" for n in NAMES))
    elif claim == "conftest":
        lines = "".join(f"    config.addinivalue_line('markers', '{name}')\n" for name in NAMES)
        project.write("conftest.py", f"def pytest_configure(config):\n{lines}")
    else:
        lines = "".join(f"    item.get_closest_marker('{name}')\n" for name in NAMES)
        project.write("conftest.py", f"def pytest_runtest_setup(item):\n{lines}")
    assert "Tiercel" not in assert_unchanged(project, code=1).stdout


@pytest.mark.parametrize("name", NAMES)
def test_a_sleeping_plugin_lets_no_marker_past_strict_markers(project, name):
    project.write("test_a.py", f"import pytest\n@pytest.mark.{name}('a')\ndef test_a(): pass")
    assert_unchanged(project, "--strict-markers", code=2)


def test_a_registered_requires_is_a_gate_only_in_a_test_written_for_tiercel(project):
    project.write("pytest.ini", "[pytest]\nmarkers = requires(*things): needs these")
    tests = "import pytest\n@pytest.mark.requires('{}')\ndef test_a(): assert 0"
    project.write("test_a.py", tests.format("live"))
    configure(project, "elsewhere")
    assert_unchanged(project, code=1)
    configure(project, "layer")
    assert "1 skipped" in project.pytest().stdout
    project.write("test_a.py", tests.format("liv"))  # another size, or the bytecode would be reused
    assert 'There is no gate "liv". Did you mean "live"?' in project.pytest().stdout


@pytest.mark.parametrize(("config", "gate"), [("elsewhere", "lvie"), ("layer", "online")])
def test_a_wrong_gate_name_is_an_error(project, config, gate):
    configure(project, config)
    project.write("test_a.py", f"import pytest\n@pytest.mark.requires('{gate}')\ndef test_a(): pass")
    outcome = project.pytest()
    assert outcome.code == 1
    assert f'There is no gate "{gate}"' in outcome.stdout
    assert "If the marker is your own, register it" in outcome.stdout


@pytest.mark.parametrize(
    ("config", "top", "marker", "argument", "option"),
    [
        ("none", "", "tiercel_advisory", "", "--strict-markers"),
        ("none", "", "advisory", "shared", "-q"),
        ("none", "import tiercel", "advisory", "", "--strict-markers"),
        ("init", "from tiercel import eventually", "advisory", "", "-q"),
        ("init", "", "advisory", "", "--strict-markers"),
        ("layer", "", "advisory", "", "-q"),
    ],
)
def test_advisory_is_ours_on_evidence(project, config, top, marker, argument, option):
    configure(project, config)
    project.write("test_a.py", f"import pytest\n{top}\n@pytest.mark.{marker}\ndef test_a({argument}): 1 / 0")
    outcome = project.pytest(option)
    assert (outcome.code, "1 xfailed" in outcome.stdout) == (0, True), outcome


def test_prefixed_markers_work_beside_the_projects_own(project):
    configure(project, "elsewhere")
    project.write("pytest.ini", "[pytest]\nmarkers =\n  requires\n  depends")
    project.write(
        "test_a.py",
        """
        import pytest
        @pytest.mark.tiercel_depends("test_gated")
        def test_after(): assert 0
        @pytest.mark.requires("json")
        @pytest.mark.tiercel_requires("live")
        def test_gated(): assert 0
        """,
    )
    expected = ["test_a.py::test_gated SKIPPED", "test_a.py::test_after SKIPPED"]
    assert results(project.pytest("-v", "--strict-markers")) == (0, expected)


def test_a_test_that_depends_skips_is_torn_down_without_a_config(project):
    project.write(
        "test_a.py",
        """
        import pytest
        def test_one(): pytest.skip("not today")
        @pytest.mark.depends("test_one")
        def test_two(): assert 0
        """,
    )
    outcome = project.pytest()
    assert (outcome.code, "2 skipped" in outcome.stdout) == (0, True), outcome


@pytest.mark.parametrize("config", ["none", "layer"])
def test_another_plugins_fixtures_win(project, config):
    configure(project, config)
    project.write(
        "theirs.py",
        """
        import pytest
        @pytest.fixture(name="cli")
        def make_cli(): return "theirs"
        @pytest.fixture
        def agent(): return "theirs"
        class Holder:
            @pytest.fixture
            def services(self): return "theirs"
        def pytest_addoption(pluginmanager): pluginmanager.register(Holder())
        """,
    )
    project.write(
        "test_a.py", "def test_a(cli, agent, services): assert cli == agent == services == 'theirs'"
    )
    assert_unchanged(project, "-p", "theirs", code=0)


def test_the_projects_own_fixtures_and_parameters_keep_their_ids(project):
    project.config(f'{AFTER_INIT}[agent.one]\nrun = "absent"')
    project.write("conftest.py", "import pytest\n@pytest.fixture\ndef agent(): return 'mine'")
    project.write(
        "test_a.py",
        """
        import pytest
        def test_fixture(agent): assert agent == "mine"
        @pytest.mark.advisory
        @pytest.mark.parametrize(("cli", "ui"), [(1, 2)])
        def test_parameters(cli, ui): assert cli == ui
        """,
    )
    assert_unchanged(project, code=1)


def test_only_our_own_snapshots_are_kept_from_doctest(project):
    project.write("test_a.py", "def test_a(): pass")
    project.write("snapshots/test_a/test_a.txt", ">>> 1\n2\n")
    assert_unchanged(project, code=1)
    configure(project, "init")
    assert_unchanged(project, code=1)
    project.config('[cli.sh]\nrun = "sh"')
    assert project.pytest().code == 0


@pytest.mark.parametrize(("mode", "scheduler"), [("load", "Load"), ("worksteal", "WorkStealing")])
def test_xdist_keeps_its_mode(project, mode, scheduler):
    configure(project, "layer")
    project.write("test_a.py", "def test_a(worker_id, request): assert request.config.workerinput")
    outcome = project.pytest("-v", "-n1", f"--dist={mode}")
    assert (outcome.code, f"via {scheduler}Scheduling" in outcome.stdout) == (0, True), outcome


def test_init_sets_no_alarm_for_existing_tests(project):
    configure(project, "init")
    project.write(
        "test_a.py",
        """
        import signal
        def test_a():
            assert signal.getsignal(getattr(signal, "SIGALRM", signal.SIGTERM)) == signal.SIG_DFL
            assert not hasattr(signal, "alarm") or signal.alarm(0) == 0
        """,
    )
    assert_unchanged(project, code=0)


@windows_lacks("SIGALRM")
def test_an_alarm_that_a_fixture_sets_outlasts_its_first_test(project):
    configure(project, "layer")
    project.write(
        "test_a.py",
        """
        import signal, pytest
        @pytest.fixture(scope="session")
        def alarm():
            signal.signal(signal.SIGALRM, print)
            signal.alarm(1000)
        @pytest.mark.parametrize("again", range(2))
        def test_a(alarm, again):
            assert signal.getsignal(signal.SIGALRM) is print
            assert signal.getitimer(signal.ITIMER_REAL)[0] > 900
        """,
    )
    assert_unchanged(project, code=0)
