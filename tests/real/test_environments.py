"""Tiercel under other builds of Python, with its oldest dependencies, and beside other pytest plugins."""

import re
import shutil
import subprocess
import tarfile
import tomllib

import pytest

from devtools import wheel
from devtools.isolation import isolated
from devtools.peers import ROOT, conda_env, installed, python_env
from tiercel.plugin._compat import SUPPORTED

EXERCISES = {
    "argcomplete": "tests/runner/test_run.py::test_shell_completion_offers_layers",
    "filelock": "tests/services/test_up.py",
    "httpx2": "tests/services/test_services.py",
    "msgspec": "tests/config/test_config.py",
    "numpy": "tests/visual/test_screenshots.py",
    "pathspec": "tests/project/test_tree.py",
    "pillow": "tests/visual/test_screenshots.py",
    "psutil": "tests/runner/test_nothing_left.py",
    "pytest": "tests/plugin/test_plugin.py",
    "python-dotenv": "tests/plugin/test_plugin.py",
    "rich": "tests/runner/test_run.py::test_a_terminal_shows_live_progress",
    "watchfiles": "tests/runner/test_watch.py",
    "websockets": "tests/ui/test_protocol.py",
    **dict.fromkeys(("anyio", "mcp", "pydantic"), "tests/mcp/test_running.py"),
}
"""For each dependency, a part of our own suite that uses it."""


def run_in(project, programs, name, *arguments, cwd="."):
    env = {"PATH": f"{programs}:/usr/local/bin:/usr/bin:/bin", "VIRTUAL_ENV": str(programs.parent)}
    return project.run(
        *isolated([programs / name, *arguments], home=project.temp, env=env), cwd=cwd, timeout=900
    )


def run_own_tests(project, programs, *tests):
    options = ["-q", "-p", "no:cacheprovider", "--basetemp", project.outside / "t"]
    outcome = run_in(project, programs, "python", "-m", "pytest", *options, *tests, cwd=ROOT)
    assert outcome.code == 0, outcome


@pytest.fixture(scope="module")
def on_conda(tmp_path_factory):
    python = conda_env("python-3.14", "python=3.14") / "python"
    return wheel.install(tmp_path_factory.mktemp("conda"), "hypothesis", "click", python=python)


def test_init_and_run_on_a_real_project_under_condas_python(project, on_conda):
    def download(folder):
        options = ["download", "-q", "--no-deps", "--no-binary=toolz", "-d", folder, "toolz==1.1.0"]
        subprocess.run([python_env("pip", "pip==25.2") / "pip", *options], check=True)

    with tarfile.open(next(installed("toolz-1.1-source", "1.1.0", download).iterdir())) as tar:
        tar.extractall(project.outside, filter="data")
    shutil.copytree(project.outside / "toolz-1.1.0", project.root, dirs_exist_ok=True)
    assert re.match(r"Python 3\.14.*conda-forge", run_in(project, on_conda, "python", "-VV").stdout)
    for command in ("init", "doctor"):
        assert (outcome := run_in(project, on_conda, "tiercel", command)).code == 0, outcome
    outcome = run_in(project, on_conda, "tiercel", "run", "--json")
    assert outcome.code == 0, outcome
    assert sum(check["verdict"] == "passed" for check in outcome.checks.values()) > 100
    assert run_in(project, on_conda, "tiercel", "verify").code == 0


def test_processes_terminals_and_the_guard_under_condas_python(project, on_conda):
    tests = ("tests/process/test_starting.py", "tests/cli/test_guard.py", "tests/cli/test_fixture.py")
    run_own_tests(project, on_conda, *tests, "-k", "not ordinary")  # the namespace has no second user


def test_the_lowest_declared_version_of_every_dependency(project):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [one for extra in declared["optional-dependencies"].values() for one in extra]
    lowest = dict(
        re.match(r"([\w-]+)>=([\d.]+)", one).groups() for one in (*declared["dependencies"], *extras)
    )
    assert lowest.keys() == EXERCISES.keys()
    pins = [f"{name}=={version}" for name, version in lowest.items()]
    programs = wheel.install(
        project.outside / "env", *pins, "hypothesis", "click", "pytest-xdist", "jsonschema-rs"
    )
    run_own_tests(project, programs, *dict.fromkeys(EXERCISES.values()))


@pytest.fixture(scope="module", params=[0, 1], ids=["oldest", "newest"])
def on_supported(request, tmp_path_factory):
    pins = [f"{name}=={versions[request.param]}" for name, versions in SUPPORTED.items()]
    pins += [] if request.param else ["pytest-subtests==0.14.2"]  # part of pytest since 9
    return wheel.install(tmp_path_factory.mktemp("supported"), *pins, "hypothesis")


def test_the_private_names_that_the_plugin_uses(project, on_supported):
    run_own_tests(project, on_supported, "tests/plugin/test_compat.py")


def test_the_rest_of_the_plugin(project, on_supported):
    run_own_tests(project, on_supported, "tests/plugin", "--ignore=tests/plugin/test_compat.py")


@pytest.mark.parametrize("options", [[], ["--dist=loadgroup"]])
def test_xdist_adds_no_group_to_an_id(project, on_supported, options):
    project.write(
        "test_a.py",
        "import pytest\n@pytest.mark.xdist_group('g')\ndef test_a(): assert 0\ndef test_b(): pass",
    )
    project.config(
        f"""
        [layer.a]
        pytest = {["test_a.py", *options]}
        workers = 2
        [[quarantine]]
        test = "test_a.py::test_a"
        reason = "flaky"
        until = 2099-01-01
        """
    )
    outcome = run_in(project, on_supported, "tiercel", "run", "--json")
    assert (outcome.code, sorted(outcome.checks)) == (0, ["test_a.py::test_a", "test_a.py::test_b"]), outcome


def test_pytest_depends_and_our_depends_work_side_by_side(project):
    programs = wheel.install(project.outside / "env", "pytest-depends==1.0.1", "pytest==8.4.2")
    project.config('[layer.a]\npytest = "."')
    project.write(
        "test_a.py",
        """
        import pytest
        @pytest.mark.depends(on=["base"])
        def test_theirs(): pass
        @pytest.mark.depends("test_base")
        def test_ours(): pass
        @pytest.mark.depends(name="base")
        def test_base(): assert 0
        """,
    )
    checks = run_in(project, programs, "tiercel", "run", "--json").checks
    assert (
        "test_a.py::test_theirs depends on test_a.py::test_base"
        in checks["test_a.py::test_theirs"]["message"]
    )
    assert checks["test_a.py::test_ours"]["message"] == "depends on test_base, which failed"
