import os
import venv

import pytest

from tests.limits import WINDOWS, macos_lacks, needs_browser, windows_lacks
from tests.sh_lines import program

NO_BROWSER = {"TIERCEL_BROWSER": "absent-browser"}


def doctor(project, **env):
    before = sorted(project.root.rglob("*"))
    outcome = project.tiercel("doctor", "--json", env=env)
    assert sorted(project.root.rglob("*")) == before
    return outcome


def verdicts(outcome):
    return {
        name: check["verdict"] for name, check in outcome.checks.items() if name not in ("git", "chromium")
    }


def test_without_a_config_it_examines_what_init_would_write(project):
    assert doctor(project).code == 0
    project.write("go.mod")
    outcome = doctor(project, PATH="")
    assert outcome.code == 1
    assert "tiercel init" in outcome.checks["config"]["message"]
    assert "go.dev" in outcome.checks["layer.unit::go"]["message"]
    assert (outcome.checks["git"]["verdict"], outcome.checks["git"]["advisory"]) == ("failed", True)


def test_programs(project):
    project.write("plain.sh")
    project.config(
        """
        [layer.build]
        run = "sh -c not-this && echo done | absent-filter && cd sub && ./unknown"
        outputs = ["out/**"]
        [layer.script]
        run = ["./plain.sh"]
        [layer.live]
        run = "absent-agent"
        requires = ["live"]
        [service.built]
        run = "{root}/out/server --port {port}"
        [service.lost]
        run = "bin/server"
        [gate.live]
        secrets = ["ABSENT_KEY"]
        """
    )
    outcome = doctor(project)
    assert outcome.code == 1
    assert verdicts(outcome) == {
        "config": "passed",
        "layer.build::sh": "passed",
        "layer.build::absent-filter": "failed",
        "layer.script::./plain.sh": "failed",
        "layer.live::absent-agent": "skipped",
        "service.built::{root}/out/server": "passed",
        "service.lost::bin/server": "failed",
        "gate.live": "skipped",
    }
    assert ("Put its interpreter" if WINDOWS else "chmod +x plain.sh") in project.tiercel("doctor").stdout
    assert "set ABSENT_KEY" in outcome.checks["gate.live"]["message"]
    opened = doctor(project, ABSENT_KEY="hunter2hunter2")
    assert (verdicts(opened)["gate.live"], verdicts(opened)["layer.live::absent-agent"]) == (
        "passed",
        "failed",
    )


def test_the_projects_python(project):
    project.config('[layer.e2e]\npytest = "."\n[layer.unit]\nrun = "{python} -m pytest"')
    assert doctor(project).code == 0
    venv.create(project.root / ".venv")
    outcome = doctor(project, VIRTUAL_ENV="")
    assert {name for name, verdict in verdicts(outcome).items() if verdict == "failed"} == {
        "layer.e2e::pytest",
        "layer.e2e::tiercel",
        "layer.unit::pytest",
    }
    assert "not on PyPI" in outcome.checks["layer.e2e::tiercel"]["message"]


def test_node_modules(project):
    project.write("web/package.json", '{"devDependencies": {"vitest": "3"}}')
    project.config('[layer.js]\nrun = "pnpm test"\ncwd = "web"')
    assert (
        'vitest. Run "pnpm install" in the folder "web"'
        in doctor(project).checks["layer.js::node_modules"]["message"]
    )
    project.write("node_modules/vitest/package.json")
    assert verdicts(doctor(project))["layer.js::node_modules"] == "passed"


@pytest.mark.parametrize(("test", "code"), [("def test_a(gui): pass", 0), ("def test_a(\n  ui,\n): pass", 1)])
def test_a_missing_browser_matters_only_to_those_who_use_it(project, test, code):
    project.config('[layer.a]\nrun = "true"')
    project.write("e2e/test_a.py", test)
    outcome = doctor(project, **NO_BROWSER)
    assert (outcome.code, outcome.checks["chromium"]["verdict"]) == (code, "failed")


def test_an_app_needs_its_program_and_no_browser(project):
    project.config('[ui.app]\nrun = "absent-app {port}"')
    checks = doctor(project, **NO_BROWSER).checks
    assert (checks["chromium"]["verdict"], checks["ui.app::absent-app"]["verdict"]) == ("skipped", "failed")


def test_a_mistake_in_the_config(project):
    project.config('[layer.a]\nrnu = "true"')
    outcome = project.tiercel("doctor")
    assert outcome.code == 4
    assert 'Did you mean "run"?' in outcome.stderr


@windows_lacks("the syntax of sh")
def test_what_only_the_shell_can_know_is_not_called_missing(project):
    project.write("src/app/__init__.py")
    project.write("src/app/__main__.py")
    project.write("bin/tool", "#!/bin/sh").chmod(0o755)
    project.config(
        """
        [layer]
        env = { run = "{python} -m app", env = { PYTHONPATH = "src" } }
        prefix = { run = "PYTHONPATH=src {python} -m app" }
        path = { run = "PATH=./bin:$PATH tool" }
        function = { run = "twice() { echo $(($1 * 2)); }; twice 2" }
        sum = { run = "echo $((1+2))" }
        optional = { run = "if command -v absent; then absent; fi" }
        """
    )
    assert doctor(project).code == project.tiercel("run").code == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"#!/no/such/python\n", 'names "/no/such/python", which is not installed'),
        (b"#!/usr/bin/env absent-ruby\n", 'names "absent-ruby", which is not installed'),
        (b"#!/usr/bin/env -S absent-ruby -w\n", 'names "absent-ruby", which is not installed'),
        (b"#!/bin/sh\r\n", "Windows line endings"),
        (b"\xef\xbb\xbf#!/bin/sh\n", "byte order mark"),
        (b"echo\n", "has no #! line"),
    ],
)
@windows_lacks("#! lines")
def test_a_script_that_cannot_start(project, text, message):
    project.write("tool", text).chmod(0o755)
    project.config('[layer.a]\nrun = ["./tool"]')
    outcome = doctor(project)
    assert (outcome.code, message in outcome.checks["layer.a::./tool"]["message"]) == (1, True), outcome
    assert project.tiercel("run").code != 0


@windows_lacks("#! lines")
def test_a_sound_script_passes_and_is_not_run(project):
    project.write("tool", "#!/usr/bin/env sh\ntouch ran").chmod(0o755)
    project.write("plain", "touch ran").chmod(0o755)
    project.config('[layer.a]\nrun = "./tool && ./plain"')
    assert doctor(project).code == 0


@macos_lacks("ELF programs")
@windows_lacks("ELF libraries")
def test_a_missing_library_is_found_without_running_the_program(project):
    project.write("part.c", "int part(void) { return 0; }")
    project.write(
        "main.c", 'int part(void), creat(char *, int); int main() { creat("ran", 0); return part(); }'
    )
    build = "gcc -shared -o libpart.so part.c && gcc -o tool main.c -L. -lpart -Wl,-rpath,'$ORIGIN'"
    assert project.run("sh", "-c", build).code == 0
    project.config('[layer.a]\nrun = "./tool"')
    assert doctor(project).code == 0
    (project.root / "libpart.so").unlink()
    outcome = doctor(project)
    assert (outcome.code, "libpart.so" in outcome.checks["layer.a::./tool"]["message"]) == (1, True)


def test_a_version_managers_stand_in_without_a_version(project):
    program(project.root / "shims/node", "echo No version is set for node", "exit 126")
    project.config('[layer.a]\nrun = "node --test"')
    outcome = doctor(project, PATH=f"{project.root}/shims{os.pathsep}{project.env['PATH']}")
    assert (outcome.code, "No version is set" in outcome.checks["layer.a::node"]["message"]) == (1, True)


def test_a_pytest_that_is_installed_but_cannot_start(project):
    project.write("broken/pytest.py", "raise ImportError('no pluggy')")
    project.config('[layer.e2e]\npytest = "."')
    outcome = doctor(project, PYTHONPATH=str(project.root / "broken"))
    assert (outcome.code, "no pluggy" in outcome.checks["layer.e2e::pytest"]["message"]) == (1, True)


@needs_browser
def test_a_browser_that_is_there_but_cannot_start(project):
    project.write("browser", "#!/bin/sh\necho No usable sandbox; exit 133").chmod(0o755)
    project.write("test_a.py", "def test_a(ui): pass")
    project.config('[layer.a]\nrun = "true"')
    assert doctor(project).checks["chromium"]["verdict"] == "passed"
    broken = {"TIERCEL_BROWSER": str(project.root / "browser")}
    outcome = doctor(project, **broken)
    assert (outcome.code, "--no-sandbox" in outcome.checks["chromium"]["message"]) == (1, True)
    project.write("conftest.py", "import pytest\n@pytest.fixture\ndef ui(): return 'mine'")
    assert doctor(project, **broken).code == 0
    assert project.processes() == []
