import pytest

from tests.limits import WINDOWS, wine_lacks

WEB = """
    [service.web]
    run = 'echo started>> ../outside/starts && python -m http.server {port} --bind 127.0.0.1'
    [service.unused]
    run = 'echo started> ../outside/unused'
    [layer.e2e]
    pytest = "."
    services = ["web"]
"""


def run_layer(project, tests, config="", *arguments, **options):
    project.config(f"[layer.e2e]\npytest = '.'\n{config}")
    project.write("test_a.py", tests)
    outcome = project.tiercel("run", "e2e", "--json", *arguments, **options)
    return outcome, {name.rpartition("::")[2]: check for name, check in outcome.checks.items()}


@pytest.mark.parametrize("way", ["pytest", "tiercel"])
def test_a_service_starts_once_under_plain_pytest_and_under_the_runner(project, way):
    project.config(WEB)
    project.write(
        "test_a.py",
        """
        import pytest
        from tiercel import eventually

        @pytest.mark.parametrize("again", range(2))
        def test_a(services, again):
            web = services["web"]
            assert "service.web" in web.http.get("/tiercel.toml").text
            assert web.tmp.is_dir() and web.secret
            eventually(lambda: "GET /tiercel.toml" in web.log)
        """,
    )
    outcome = project.pytest() if way == "pytest" else project.tiercel("run")
    assert outcome.code == 0, outcome
    assert {path.name: path.read_text().split() for path in project.outside.iterdir()} == {
        "starts": ["started"]
    }
    assert (project.processes(), list(project.temp.iterdir())) == ([], [])


def test_a_service_that_cannot_start_makes_its_tests_unproven(project):
    tests = "def test_a(services): services['web']\ndef test_b(services): services['wbe']"
    outcome, checks = run_layer(project, tests, "[service.web]\nrun = 'echo no disk&& exit 1'")
    assert outcome.code == 3
    assert checks["test_a"]["message"].endswith(
        "died before it was ready: exit 1.\nIts last output:\nno disk"
    )
    assert 'Did you mean "web"?' in checks["test_b"]["message"]


def test_a_crash_fails_plain_pytest_although_every_test_passed(project):
    project.config(WEB)
    project.write(
        "test_a.py",
        """
        import os
        from tiercel import eventually
        def test_a(services):
            os.kill(services["web"].pid, 9)
            eventually(lambda: services["web"].pid is None)
        """,
    )
    outcome = project.pytest()
    assert outcome.code == 1
    assert (
        f'Service "web" died while in use: {"exit 9" if WINDOWS else "killed by SIGKILL"}' in outcome.stdout
    )


def test_each_pytest_outcome_has_its_verdict(project):
    outcome, checks = run_layer(
        project,
        """
        import pytest
        @pytest.fixture
        def broken(): raise RuntimeError("no set-up")
        @pytest.fixture
        def messy():
            yield
            raise RuntimeError("no teardown")
        def test_passes(): pass
        def test_fails():
            print("context")
            assert 1 == 2
        def test_setup(broken): pass
        def test_teardown(messy): pass
        def test_skips(): pytest.skip("not today")
        @pytest.mark.xfail(reason="known")
        def test_xfail(): assert 0
        @pytest.mark.xfail(strict=True)
        def test_xpass(): pass
        def test_subtests(subtests):
            for number in range(2):
                with subtests.test(number=number):
                    assert number
        """,
    )
    by_verdict = {verdict: [] for verdict in ("passed", "failed", "skipped")}
    for name, check in checks.items():
        by_verdict[check["verdict"]].append(name.removeprefix("test_"))
    assert outcome.code == 1
    assert by_verdict == {
        "passed": ["passes"],
        "failed": ["fails", "setup", "teardown", "xpass", "subtests"],
        "skipped": ["skips", "xfail"],
    }
    assert checks["test_fails"]["message"].startswith("assert 1 == 2\n")
    assert "context" in checks["test_fails"]["message"]
    assert checks["test_skips"]["message"] == "not today"


def test_a_file_that_cannot_be_imported_fails(project):
    outcome, checks = run_layer(project, "import no_such_module")
    assert outcome.code == 1
    assert "no_such_module" in checks["test_a.py"]["message"]


def test_an_advisory_failure_is_reported_and_changes_no_exit_code(project):
    tests = "import pytest\ndef test_a(): pass\n@pytest.mark.advisory\ndef test_looks(): assert 0, 'ugly'"
    outcome, checks = run_layer(project, tests)
    assert (outcome.code, checks["test_looks"]["verdict"], checks["test_looks"]["advisory"]) == (
        0,
        "failed",
        True,
    )
    plain = project.pytest()
    assert plain.code == 0
    assert "advisory, failed: test_a.py::test_looks: AssertionError: ugly" in plain.stdout


GATED = """
    import os, pytest
    @pytest.mark.requires("video")
    def test_video(): assert os.environ["LOGIN"] == "from-file"
    @pytest.mark.depends("test_video")
    def test_after(): pass
    def test_offline(): pass
"""
GATES = """
    [gate.live]
    secrets = ["LOGIN"]
    env_file = ".env"
    [gate.video]
    needs = ["live"]
    env = { VIDEO = "1" }
    programs = ["python"]
"""


def test_gates_combine_and_say_how_to_open_them(project):
    _, checks = run_layer(project, GATED, GATES, env={"VIDEO": "1"})
    assert checks["test_video"]["message"] == (
        'gate "video" is closed: needs gate "live"; gate "live" is closed: set LOGIN'
    )
    assert checks["test_after"]["verdict"] == "skipped"
    project.write(".env", "\ufeff# keys\r\n\r\nexport LOGIN='from-file'\r\n".encode())
    assert "3 passed" in project.pytest(env={"VIDEO": "1"}).stdout


def test_gated_tests_follow_the_offline_ones_of_their_file(project):
    _, checks = run_layer(project, GATED.replace('@pytest.mark.depends("test_video")', ""), GATES)
    assert list(checks) == ["test_after", "test_offline", "test_video"]


def test_a_misspelt_gate_is_never_a_silent_skip(project):
    outcome, checks = run_layer(project, GATED.replace('"video"', '"vidoe"'), GATES)
    assert outcome.code == 3
    assert 'Did you mean "video"?' in checks["test_video"]["message"]


HANGS = """
    import signal, threading
    def wait_for_ever(deaf):
        if deaf:
            signal.signal(getattr(signal, "SIGALRM", signal.SIGTERM), signal.SIG_IGN)
        threading.Event().wait()
    def test_hangs(): wait_for_ever({})
    def test_next(): pass
"""


BLOCKS = {
    "sleep": "time.sleep(60)",
    "event": "threading.Event().wait()",
    "pipe": "os.read(os.pipe()[0], 1)",
    "socket": "ends = socket.socketpair(); near = ends[0]; near.recv(1)",
    "child": "subprocess.run([sys.executable, '-Sc', 'import time; time.sleep(60)'], capture_output=True)",
    "loop": "while True: pass",
    "swallowed": "with pytest.raises(OSError): os.read(os.pipe()[0], 1)",
    "suppressed": "with contextlib.suppress(BaseException): time.sleep(60)",
    "suppressed_and_skipped": "try: time.sleep(60)\n    except: pytest.skip()",
}


def test_a_hanging_test_is_stopped_with_its_stack_and_the_rest_run(project):
    tests = "".join(f"def test_{name}():\n    {line}\n" for name, line in BLOCKS.items())
    tests = f"import contextlib, os, pytest, socket, subprocess, sys, threading, time\n{tests}"
    tests += "def test_next(): pass"
    seconds = 2 if WINDOWS else 0.2
    outcome, checks = run_layer(project, tests, f"[pytest]\ntimeout = {seconds}")
    assert (outcome.code, checks["test_next"]["verdict"]) == (1, "passed"), outcome
    for name, line in BLOCKS.items():
        message = checks[f"test_{name}"]["message"]
        assert f"still running after {seconds} s" in message
        assert line in message or "suppressed" in name or (WINDOWS and name == "swallowed")
    assert project.processes() == []


def test_saving_a_failures_evidence_may_outlast_the_timeout(project):
    tests = """
        import threading, pytest
        from tiercel.plugin.hooks import hangs as hangs
        from tiercel.plugin.project import record
        hangs._GRACE = 0.1
        def test_it(request):
            record(request.node).on_failure(lambda: threading.Event().wait(1.5) or "It was worth the wait.")
            assert False
    """
    _, checks = run_layer(project, tests, "[pytest]\ntimeout = '500ms'")
    assert "It was worth the wait." in checks["test_it"]["message"]


def test_a_hang_that_cannot_be_interrupted_ends_pytest_with_its_stack(project):
    outcome, _ = run_layer(project, HANGS.format(True), "[pytest]\ntimeout = '200ms'")
    assert outcome.code == 1
    assert "in wait_for_ever" in outcome.layers["e2e"]["reason"]


@wine_lacks("Ctrl-Break")
def test_a_layers_timeout_shows_where_the_test_was(project):
    outcome, _ = run_layer(project, HANGS.format(False), "timeout = '6s'")
    reason = outcome.layers["e2e"]["reason"]
    assert (outcome.code, reason.splitlines()[0]) == (1, "timed out after 6 s")
    assert "in wait_for_ever" in reason
    assert "pluggy" not in reason


def test_a_worker_that_dies_fails_its_test(project):
    outcome, checks = run_layer(
        project, "import os\ndef test_a(): os._exit(0)\ndef test_b(): pass", "", "--", "-n1"
    )
    assert (outcome.code, checks["test_a"]["verdict"]) == (1, "failed")


def test_plain_pytest_masks_secrets_and_reports_a_config_mistake(project):
    project.config("")
    project.write(
        "test_a.py",
        "import os\ndef test_a():\n print(os.environ['A_TOKEN'])\n assert os.environ['A_TOKEN'] == ''",
    )
    outcome = project.pytest(env={"A_TOKEN": "abcdefghij" * 6})
    assert outcome.code == 1
    assert "abcdef" not in outcome.text
    project.config("[layre.a]")
    outcome = project.pytest()
    assert outcome.code == 4
    assert 'Did you mean "layer"?' in outcome.stderr


def test_in_another_project_the_plugin_changes_nothing_and_writes_nothing(project):
    project.write(
        "pytest.ini",
        "[pytest]\npythonpath = .\nmarkers =\n  depends: ours\naddopts = -p theirs -p no:cacheprovider",
    )
    project.write("theirs.py", "import pytest\n@pytest.fixture\ndef services(): return 'theirs'")
    project.write(
        "test_a.py",
        """
        import signal, sys, pytest
        @pytest.mark.depends("test_missing")
        @pytest.mark.requires("gpu")
        def test_a(services):
            assert services == "theirs"
            assert signal.getsignal(getattr(signal, "SIGALRM", signal.SIGTERM)) == signal.SIG_DFL
            assert [name for name in sys.modules if name.startswith(("tiercel.core", "msgspec"))] == []
        @pytest.mark.advisory
        def test_b(): assert 0
        """,
    )
    before = set(project.root.parent.rglob("*"))
    outcome = project.pytest("-q", env={"PYTHONDONTWRITEBYTECODE": "1"})
    assert "1 failed, 1 passed" in outcome.stdout
    assert "FAILED test_a.py::test_b" in outcome.stdout
    assert set(project.root.parent.rglob("*")) == before
