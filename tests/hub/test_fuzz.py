"""No index, manifest or archive gives anything but a verdict."""

import io
import json
import tarfile
from random import Random

import pytest

from tests.acp.mutation import damage, mutate
from tests.hub.hubs import LocalHub, files_of, link, manifest, zipped
from tiercel.hub import archives
from tiercel.hub.builder import build
from tiercel.hub.home import Home
from tiercel.hub.index import parse_index, this_platform
from tiercel.hub.install_chain import InstallChain, Limits
from tiercel.hub.links import Broken, Link

NOTHING_RUNS = (*tuple(Link)[1:5], Link.DETECT, Link.HOOK)


def follow(index, folder):
    """Every address in these indexes is a file in `folder`, or is malformed."""
    try:
        listings = parse_index(index, str(folder / "index.json")).listings
    except Broken:
        return []
    home = Home(folder / "app", {})
    return [InstallChain(listing, home, Limits()).follow(NOTHING_RUNS)[-1] for listing in listings.values()]


def an_index(random, folder):
    (hub := LocalHub(folder)).add("one", lifecycle={}, contributes={})
    (folder / "bare").write_text("#!/bin/sh")
    binary = {"archive": random.choice(("one.zip", "bare")), "cmd": "./install.js", "args": ["a"], "env": {}}
    ways = random.choice(({"binary": {this_platform(): binary}}, {"npx": {"package": "a", "env": {"A": ""}}}))
    registry = {"agents": [{"id": "a", "name": "A", "version": "1", "distribution": ways}]}
    return follow(mutate(random.choice((json.loads(hub.index.read_text()), registry)), random), folder)


def a_manifest(random, folder):
    adapter = {"id": "one", "name": "A", "cliCommand": "sh -c", "defaultCliPath": "sh", "env": {"A": "b"}}
    shell = {"shell": {"cliCommand": "bun", "args": ["a"]}, "timeout": 5}
    lifecycle = {"onInstall": {"script": "install.js"}, "onActivate": shell}
    text = json.dumps(
        mutate(manifest("one", contributes={"acpAdapters": [adapter]}, lifecycle=lifecycle), random)
    )
    (hub := LocalHub(folder)).add("one", files_of("one") | {"aion-extension.json": text})
    (source := folder / "source").mkdir(exist_ok=True)
    (source / "aion-extension.json").write_text(text)
    assert build(source).archive
    return follow(json.loads(hub.index.read_text()), folder)


def an_archive(random, folder):
    if random.random() < 0.5:
        name, data = "a.zip", zipped({"a/b": "text " * 20, link("c"): "a/b", "d/": ""})
    else:
        with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
            for path, kind in (("a/你好", tarfile.REGTYPE), ("b", tarfile.SYMTYPE), ("c", tarfile.LNKTYPE)):
                info = tarfile.TarInfo(random.choice((path, path, "", ".", "a", "x" * 300, "é\0")))
                info.type, info.linkname = kind, random.choice(("a/你好", "b", "", ".", "..", "/"))
                archive.addfile(info)
        name, data = "a.tar", buffer.getvalue()[:4096]
    (folder / name).write_bytes(damage(data, random))
    target = folder / f"unpacked-{random.random()}"
    try:
        archives.unpack(folder / name, target, 1 << 20)
        archives.verify(folder / name, f"sha256-{'0' * 64}", 1 << 20)
    except Broken as error:
        assert {path.name for path in folder.iterdir() if "unpacked" not in path.name} <= {"a.zip", "a.tar"}
        return [error]


@pytest.mark.parametrize("case", [an_index, a_manifest, an_archive])
def test_a_mutant_gets_a_verdict(case, tmp_path):
    outcomes = [outcome for seed in range(120) for outcome in case(Random(seed), tmp_path)]
    assert len({str(getattr(outcome, "message", outcome)) for outcome in outcomes}) > 3
