import gzip
import io
import os
import tarfile
import zipfile

import pytest

from tiercel.artifact import search
from tiercel.artifact.search import Search


def check(project, table):
    project.config(f"[artifact.app]\n{table}")
    outcome = project.tiercel("artifact", "check", "--json")
    return outcome.code, {
        name: one["message"] for name, one in outcome.checks.items() if one["verdict"] != "passed"
    }


def test_a_stale_binary_is_caught_by_its_age_its_version_and_its_strings(project):
    source = project.write("src/app.c", '#include <stdio.h>\nint main() { puts("app 1.2.10 /old/route"); }')
    assert project.run("gcc", "src/app.c", "-o", "app").code == 0
    table = "path = 'app'\nsources = ['src/**']\nversion = '{}'\ncontains = ['{}']"
    assert check(project, table.format("1.2.10", "/old/route")) == (0, {})

    os.utime(source, ns=(0, (project.root / "app").stat().st_mtime_ns + 1))
    assert check(project, table.format("1.2.1", "/new/route")) == (
        1,
        {
            "fresh:app": "app is older than src/app.c. Build it again.",
            "version:app": 'app reports "app 1.2.10 /old/route", but "1.2.1" was expected. Build it again.',
            "contains:app:/new/route": 'app does not have "/new/route".',
        },
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_test_flag_in_a_production_file_is_caught(project, encoding):
    project.write("compose.yml", "services:\n  app:\n    command: serve --test-login\n".encode(encoding))
    code, found = check(project, "path = 'compose.yml'\nlacks = ['--test-login', '--debug']")
    assert (code, list(found)) == (1, ["lacks:app:--test-login"])
    assert ("compose.yml, line 3" in found["lacks:app:--test-login"]) == (encoding == "utf-8")


def test_the_debug_bridge_in_a_production_bundle_is_caught(project):
    project.write("dist/index.js", "console.log(1)")
    assert check(project, "path = 'dist'\nlacks_bridge = true") == (0, {})
    project.write("dist/node_modules/vendor.js.gz", gzip.compress(project.tiercel("bridge").stdout.encode()))
    code, found = check(project, "path = 'dist'\nlacks_bridge = true")
    assert (code, "dist/node_modules/vendor.js.gz" in found["lacks:app:__tiercel"]) == (1, True)


@pytest.mark.parametrize(
    ("content", "more", "said"),
    [
        (None, "", "does not exist"),
        (b"\x28\xb5\x2f\xfd...", "", "is packed as Zstandard"),
        (gzip.compress(os.urandom(999))[:500], "", "cannot be unpacked"),
        (b"", "sources = ['scr']", "matches no file"),
    ],
    ids=["missing", "sealed", "cut", "no source"],
)
def test_what_cannot_be_seen_is_unproven(project, content, more, said):
    if content is not None:
        project.write("app", content)
    code, found = check(project, f"path = 'app'\nlacks = ['--test']\n{more}")
    assert (code, said in "".join(found.values())) == (3, True)


def test_a_served_copy_is_compared(project):
    project.write("app.js", "new")
    served = "path = 'app.js'\ndeployed.url = '{web.url}/app.js'\n[service.web]\n"
    served += "run = 'python -m http.server {port} --bind 127.0.0.1 --directory live'"
    project.write("live/app.js", "old")
    assert "Deploy it again" in check(project, served)[1]["deployed:app"]
    project.write("live/app.js", "new")
    assert check(project, served) == (0, {})


def test_the_receipt_holds_the_artifacts_hash(project):
    project.write(".gitignore", "dist")
    project.write("dist/app", "sound")
    project.config("""
        [artifact.app]
        path = "dist/app"
        lacks = ["--test"]
        [layer.artifact]
        run = "tiercel artifact check --json"
        results = "tiercel"
        inputs = ["tiercel.toml"]
    """)
    assert project.tiercel("run").code == project.tiercel("verify").code == 0
    project.write("dist/app", "--test")
    assert "the artifact dist/app changed" in project.tiercel("verify").stdout
    assert project.tiercel("run").code == 1


@pytest.mark.parametrize("offset", range(-7, 2))
def test_a_string_across_two_reads_is_found(tmp_path, offset):
    (tmp_path / "a").write_bytes(b"\n" * (search.MIB + offset) + b"--test")
    looking = Search(["--test"])
    looking.look_in(tmp_path / "a", "a")
    assert looking.found == {"--test": f"a, line {search.MIB + offset + 1}"}


def test_archives_inside_archives_are_searched_up_to_a_limit(tmp_path):
    with zipfile.ZipFile(tmp_path / "lib.jar", "w", zipfile.ZIP_DEFLATED) as jar:
        jar.writestr("A.class", b"\0" * 999 + b"--test" * 9)
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:xz") as tar:
        tar.add(tmp_path / "lib.jar", "lib.jar")
    data, seen = packed.getvalue(), []
    for _ in range(3):
        (tmp_path / "a").write_bytes(data)
        looking = Search(["--test"])
        looking.look_in(tmp_path / "a", "a")
        seen.append(looking.found.get("--test") or looking.unread[0])
        data = gzip.compress(data)
    assert seen == [
        *["a/lib.jar/A.class"] * 2,
        "a/lib.jar cannot be unpacked: it is packed more than 4 times over",
    ]
