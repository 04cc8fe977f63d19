import os
import shutil
import subprocess

import pytest

from tests.limits import WINDOWS
from tests.runner.environments import python_environment
from tiercel import eventually

CONFIG = """
    [service.web]
    run = "python serve.py {port} --bind 127.0.0.1"
    [layer.e2e]
    run = "python use.py"
    services = ["web"]
    [layer.tests]
    pytest = "e2e"
"""
SERVE = "import runpy; runpy.run_module('http.server', run_name='__main__')\n"
USE = """
    from os import environ
    with open(environ["OUTSIDE"] + "/used", "w") as file:
        print(environ["TIERCEL_WEB_URL"], environ["TIERCEL_WEB_SECRET"], file=file)
    if pid := environ.get("KILL"):
        import psutil
        (service := psutil.Process(int(pid))).kill()
        service.wait()
"""


@pytest.fixture
def up(project):
    project.write("serve.py", SERVE)
    project.write("use.py", USE)
    project.write(
        "e2e/test_a.py", "import os\ndef test_a(services): assert services['web'].url == os.environ['URL']"
    )
    project.config(CONFIG)
    outcome = project.tiercel("up", "--json")
    assert outcome.code == 0, outcome
    yield outcome.layers["web"]
    project.tiercel("down")
    assert (project.processes(), list(project.temp.iterdir())) == ([], [])


def used(project, **options):
    outcome = project.tiercel("run", "e2e", **options)
    assert (project.outside / "used").exists(), outcome
    return outcome, *(project.outside / "used").read_text().split()


def test_runs_and_plain_pytest_use_the_kept_service_and_its_secret_is_in_no_file(project, up):
    _, url, secret = used(project)
    assert (url, used(project)[2]) == (up["url"], secret)
    project.write("e2e/test_more.py")
    assert project.pytest(env={"URL": url}).code == 0
    assert project.tiercel("up", "--json").layers["web"]["pid"] == up["pid"]
    assert not any(secret.encode() in path.read_bytes() for path in project.root.rglob("*") if path.is_file())
    assert project.tiercel("down").stdout == "Ended: web\n"
    assert project.tiercel("status").code == 3


@pytest.mark.parametrize(
    ("name", "text", "named"),
    [
        ("serve.py", SERVE + "\n", "serve.py changed"),
        ("tiercel.toml", CONFIG.replace("--bind", "-b"), "[service.web] changed"),
    ],
    ids=["script", "config"],
)
def test_a_changed_service_is_not_reused(project, up, name, text, named):
    project.write(name, text)
    outcome, url, _ = used(project)
    assert (outcome.code, url != up["url"], named in outcome.stdout) == (0, True, True)
    assert project.tiercel("status").code == 3
    assert project.tiercel("up", "--json").layers["web"]["pid"] != up["pid"]


def test_it_comes_back_after_a_crash_and_only_a_crash_in_use_fails_a_layer(project, up):
    os.kill(up["pid"], 9)
    again = eventually(
        lambda: (web := project.tiercel("status", "--json").layers["web"])["pid"] and web, timeout=30
    )
    assert (again["url"], again["crashes"]) == (up["url"], 1)
    assert used(project)[0].code == 0
    assert used(project, env={"KILL": str(again["pid"])})[0].code == 1


def test_the_daemon_ends_when_the_store_is_deleted(project, up):
    shutil.rmtree(project.root / ".tiercel", ignore_errors=WINDOWS)  # where an open log cannot be deleted
    eventually(lambda: project.processes() == [], timeout=15)


def test_a_service_that_cannot_start_leaves_no_daemon(project):
    project.config("[service.web]\nrun = 'echo no disk && exit 1'")
    outcome = project.tiercel("up")
    assert (outcome.code, "no disk" in outcome.stderr, project.processes()) == (3, True, [])


def test_an_ignored_script_counts_also_after_an_assignment(project, up):
    project.write(".gitignore", "serve.py\n")
    project.config(CONFIG if WINDOWS else CONFIG.replace("python serve.py", "MODE=test python serve.py"))
    assert project.tiercel("up").code == 0
    project.write("serve.py", SERVE + "\n")
    assert "serve.py changed" in project.tiercel("status").stdout


@pytest.mark.parametrize("place", ["site-packages", "PYTHONPATH", "ignored"])
def test_a_module_that_git_does_not_track_counts_and_a_database_does_not(project, up, place):
    project.env["VIRTUAL_ENV"] = ""
    folders = {"site-packages": python_environment(project.root / ".venv"), "PYTHONPATH": project.outside}
    module = project.write(folders.get(place, project.root) / "local.py", "A = 1")
    project.write(".gitignore", "local.py\n*.db")
    run = 'run = "{python} serve.py {port} --bind 127.0.0.1 --directory app.db"'
    project.config(f"[service.web]\n{run}\nenv = {{ PYTHONPATH = '{project.outside}' }}")
    project.write("app.db", "before")
    assert project.tiercel("up").code == 0
    project.write("app.db", "after")
    assert project.tiercel("status").code == 0
    module.write_text("A = 22")
    status = project.tiercel("status")
    assert (status.code, "changed" in status.stdout) == (3, True), status


TYPES_A_PASSWORD = """
    import os, time
    from tiercel import eventually
    from tiercel.ui.text.passwords import _Entered
    def test_a(services):
        _Entered().add("Pelican55Kill")
        services["web"].http.get("/Pelican55Kill/sent")
        eventually(lambda: "/sent" in open(services["web"].address.log).read())
        open(os.environ["OUTSIDE"] + "/sent", "w").close()
        time.sleep(600)
"""


@pytest.mark.parametrize("command", [("pytest", "e2e"), ("tiercel", "run", "tests")])
def test_a_kill_leaves_no_typed_password_in_a_services_log(project, up, command):
    if command[0] == "tiercel":
        project.tiercel("down")
        project.config(f"{CONFIG}    services = ['web']")
    project.write("e2e/test_a.py", TYPES_A_PASSWORD)
    with project.start("python", "-m", *command, stdout=subprocess.DEVNULL) as run:
        eventually((project.outside / "sent").exists, timeout=60)
        run.kill()
    [*_, log] = sorted(project.root.glob(".tiercel/**/service-web.log"), key=os.path.getmtime)
    eventually(lambda: "/*************/sent" in log.read_text(), timeout=30)
    project.tiercel("down")
    eventually(lambda: not project.processes(), timeout=30)
    project.tiercel("doctor")  # on Windows, the next command removes the temporary folder
