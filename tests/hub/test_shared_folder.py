"""Installers that share a folder lose nothing of each other's."""

import json
import shutil

import pytest

from tiercel.hub.installer import Installer
from tiercel.hub.server import Hub


def publish(folder, name, version="1.0.0"):
    (folder / name).mkdir(parents=True, exist_ok=True)
    manifest = {"name": name, "displayName": name, "version": version, "contributes": {}}
    (folder / name / "aion-extension.json").write_text(json.dumps(manifest))


def test_two_installers_keep_each_others_extensions(tmp_path):
    for name in ("one", "two"):
        publish(tmp_path / "hub", name)
    with Hub(tmp_path / "hub") as hub:
        first, second = (Installer(hub.url, tmp_path / "home") for _ in range(2))
        first.install("one")
        second.install("two")
        later = Installer(hub.url, tmp_path / "home")
    assert (later.state("one"), later.state("two")) == ("installed", "installed")


def test_an_update_that_cannot_be_copied_leaves_the_installed_files(tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    publish(tmp_path / "hub", "one")
    with Hub(tmp_path / "hub") as hub, Installer(hub.url, tmp_path / "home") as installer:
        installer.install("one")
        publish(tmp_path / "hub", "one", "2.0.0")
        hub.rebuild()
        installer.refresh()
        monkeypatch.setattr(shutil, "move", full_disk)
        with pytest.raises(OSError, match="No space"):
            installer.install("one")
    (manifest,) = (tmp_path / "home/extensions").glob("*/*")
    assert json.loads(manifest.read_text())["version"] == "1.0.0"
