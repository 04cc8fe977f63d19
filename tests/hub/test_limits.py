"""Input past a limit is refused, and within a cap on memory."""

import gzip
import io
import json
import os
import struct
import tarfile
import zipfile

import pytest

from tests.hub.hubs import LocalHub, files_of, zipped
from tiercel.hub.index import this_platform


def check(project):
    return project.tiercel("hub", "check", "dist", "--json", memory_mb=300)


def zip_of_entries(number):
    """One entry, listed many times."""
    data = zipped({"a": ""})
    start = data.index(b"PK\1\2")
    entries = data[start:-22] * number
    return data[:start] + entries + struct.pack("<4s4H2LH", b"PK\5\6", 0, 0, 1, 1, len(entries), start, 0)


def test_zips_and_manifests(project):
    with zipfile.ZipFile(bzip2 := io.BytesIO(), "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a", "a")
    cases = {
        "many": (zip_of_entries(50_001), "limit of 50,000 entries"),
        "more": (zip_of_entries(1_000_000), "limit of 16 MiB"),
        "deep": (files_of("deep") | {"a/" * 1500 + "b": ""}, "200 levels"),
        "bzip2": (bzip2.getvalue(), "not packed with deflate"),
        "large": ({"aion-extension.json": " " * (2 << 20)}, "limit of 1 MiB"),
        "nested": ({"aion-extension.json": "[" * 100_000}, "limit of 200 levels"),
    }
    hub = LocalHub(project.root / "dist")
    for name, (files, _) in cases.items():
        hub.add(name, files)
    failures = {one["extension"]: one for one in check(project).checks.values() if one["verdict"] == "failed"}
    for name, (_, said) in cases.items():
        assert said in failures[name]["message"]


def test_a_tar_whose_header_claims_a_gigabyte(project):
    header = tarfile.TarInfo("name")
    header.type, header.size = tarfile.GNUTYPE_LONGNAME, 1 << 30
    project.write("dist/a.tgz", gzip.compress(header.tobuf()) + gzip.compress(b"a" * (1 << 20)) * 1024)
    way = {"binary": {this_platform(): {"archive": "a.tgz", "cmd": "a"}}}
    project.write(
        "dist/index.json", json.dumps({"id": "a", "name": "A", "version": "1", "distribution": way})
    )
    assert "limit of 1 MiB" in check(project).checks["a:unpack"]["message"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (" " * (17 << 20), "limit of 16 MiB"),
        ("[" * 100_000, "limit of 200 levels"),
        (json.dumps({"agents": [0] * 5_000_000}), "limit of 10,000 entries"),
    ],
    ids=["large", "deep", "many"],
)
def test_an_index(project, text, said):
    project.write("dist/index.json", text.encode())
    message = check(project).checks["index"]["message"]
    assert (f"dist{os.sep}index.json" in message, said in message) == (True, True), message
