"""The installer's states, against the local hub."""

import shutil
import subprocess

import pytest

from devtools.peers import ROOT
from tests.hub.hubs import INSTALL, files_of
from tests.limits import needs_browser
from tiercel.core.errors import UsageError
from tiercel.hub.installer import Installer, State
from tiercel.hub.server import Hub


def publish(folder, name, **changes):
    (folder / name).mkdir(parents=True, exist_ok=True)
    for file, text in files_of(name, **changes).items():
        (folder / name / file).write_text(text)


def test_install_talk_and_uninstall_the_fake_extension():
    seen = []
    with (
        Hub() as hub,
        Installer(hub.url, run_code=True, on_change=lambda _, now: seen.append(now.state)) as installer,
    ):
        assert installer.state("tiercel-fake") == "not_installed"
        installer.install("tiercel-fake")
        with installer.connect("fake") as agent:
            assert agent.prompt("Hi").text == "Fake response to: Hi"
        assert installer.uninstall("tiercel-fake").error == ""
        assert seen == ["installing", "installed", "uninstalling", "not_installed"]
        assert not installer.backends
        assert not list(installer.home.folder.rglob("tiercel-fake*"))
        with pytest.raises(UsageError, match='Did you mean "tiercel-fake"'):
            installer.install("tiercel-faek")
    assert not installer.home.folder.exists()


def test_each_fault_of_the_hub_and_then_a_retry():
    with (
        Hub(fail_once=["tiercel-fake"], corrupt=["*"]) as hub,
        Installer(hub.url, run_code=True) as installer,
    ):
        status = installer.install("tiercel-fake")
        assert (status.state, status.link, "503" in status.error) == (State.INSTALL_FAILED, "download", True)
        assert installer.retry("tiercel-fake").link == "integrity"
        hub.corrupt.clear()
        hub.slow = 0.3
        status = installer.retry("tiercel-fake")
        assert status.state is State.INSTALLED
        assert status.results[0].seconds >= 0.3


def test_a_retry_starts_at_the_hook_and_an_update_runs_it_again(tmp_path):
    counting = "require('fs').appendFileSync(process.env.HOME + '/runs', 'x');"
    flaky = "if (require('fs').readFileSync(process.env.HOME + '/runs', 'utf8') === 'x') throw 'not yet';"
    publish(tmp_path / "hub", "one", script=counting + flaky + INSTALL)
    with Hub(tmp_path / "hub") as hub:
        installer = Installer(hub.url, tmp_path / "app", run_code=True)
        assert installer.install("one").link == "onInstall"
        assert installer.retry("one").state is installer.install("one").state is State.INSTALLED
        assert hub.requests.count("/one.zip") == 1

        publish(tmp_path / "hub", "one", script=counting + INSTALL, version="1.1.0")
        hub.rebuild()
        hub.fail_once.add("one")
        later = Installer(hub.url, tmp_path / "app", run_code=True)
        assert later.state("one") is State.UPDATE_AVAILABLE
        assert later.install("one").state is State.INSTALL_FAILED
        assert list(later.backends) == ["one"]
        assert later.retry("one").state is State.INSTALLED
    assert (tmp_path / "app/home/runs").read_text() == "xxx"


def test_sources_are_never_replaced_by_an_install(tmp_path):
    publish(tmp_path / "extensions", "one")
    with Hub(tmp_path / "extensions") as hub, pytest.raises(UsageError, match="a folder of its own"):
        Installer(hub.url, tmp_path)


def test_the_fake_is_not_served_in_place_of_an_extension_with_no_manifest(tmp_path):
    (tmp_path / "mine").mkdir()
    with pytest.raises(UsageError, match=r"mine: has no aion-extension\.json"):
        Hub(tmp_path)
    publish(tmp_path, "other")
    with Hub(tmp_path) as hub:
        assert (list(hub.extensions), "mine: is not served" in hub.warnings[0]) == (["other"], True)


def test_serve(project):
    publish(project.root / "extensions", "good")
    publish(project.root / "extensions", "bad", displayName="")
    argv = ("tiercel", "hub", "serve", "extensions", "--fake", "--corrupt", "tiercel-fake")
    with project.start(*argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            outcome = project.tiercel("hub", "check", url, "--yes", "--json")
            missing = project.tiercel("hub", "check", url.replace("index", "other"), "--json")
        finally:
            server.terminate()
        assert "displayName must not be empty" in server.stderr.read()
    assert [id for id, check in outcome.checks.items() if check["verdict"] == "failed"] == [
        "bad:manifest",
        "tiercel-fake:integrity",
    ]
    assert outcome.checks["good:prompt"]["verdict"] == "passed"
    assert (missing.code, "404" in missing.checks["index"]["message"]) == (1, True)
    assert project.tiercel("hub", "check", url).code == 3


@needs_browser
def test_the_example(project):
    shutil.copytree(
        ROOT / "examples/agent-hub", project.root, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True
    )
    project.env.pop("ACP_SMOKE_REAL", None)
    outcome = project.tiercel("run", "--json")
    assert {name: layer["verdict"] for name, layer in outcome.layers.items()} == dict.fromkeys(
        ("chain", "ui", "smoke"), "passed"
    ), outcome
    assert not project.processes()
