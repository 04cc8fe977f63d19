import gzip
import io
import os
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.limits import WINDOWS, wine_lacks
from tests.programs import write_program
from tiercel.artifact import search
from tiercel.artifact.search import Search


def check(project, table):
    project.config(f"[artifact.app]\n{table}")
    outcome = project.tiercel("artifact", "check", "--json")
    return outcome.code, {
        name: one["message"] for name, one in outcome.checks.items() if one["verdict"] != "passed"
    }


def test_a_stale_binary_is_caught_by_its_age_its_version_and_its_strings(project):
    source = project.write("src/app.c")
    app = write_program(project.root / "app", "print('app 1.2.10 /old/route')")
    app.write_bytes(app.read_bytes() + b"@rem /old/route\r\n" * WINDOWS)
    table = f"path = '{app.name}'" + "\nsources = ['src/**']\nversion = '{}'\ncontains = ['{}']"
    assert check(project, table.format("1.2.10", "/old/route")) == (0, {})

    os.utime(source, ns=(0, app.stat().st_mtime_ns + 100))
    assert check(project, table.format("1.2.1", "/new/route")) == (
        1,
        {
            "fresh:app": f"{app.name} is older than src/app.c. Build it again.",
            "version:app": f'{app.name} reports "app 1.2.10 /old/route", but "1.2.1" was expected. '
            "Build it again.",
            "contains:app:/new/route": f'{app.name} does not have "/new/route".',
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
        (b"x", "sources = ['scr']", "matches no file"),
        (b"", "", "app is empty"),
        (b"\x7fELF" + bytes(5000) + b"MEI\x0c\x0b\x0a\x0b\x0e", "", "is packed as a PyInstaller program"),
        (b"\x7fELF" + bytes(230) + b"UPX!", "", "is packed as a UPX program"),
    ],
    ids=["missing", "sealed", "cut", "no source", "empty", "PyInstaller", "UPX"],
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


@wine_lacks("symbolic links")
def test_a_linked_folder_is_no_hiding_place(project):
    project.write("dist/v1/index.js", "sound")
    (project.root / "dist/current").symlink_to("v1")
    assert check(project, "path = 'dist'\nlacks = ['--test']") == (0, {})
    (project.root / "dist/assets").symlink_to(project.write("assets/a.js", "--test").parent)
    code, found = check(project, "path = 'dist'\nlacks = ['--test']")
    assert (code, "dist/assets is a link to a folder outside" in found["lacks:app:--test"]) == (3, True)


def test_of_several_files_none_is_run_unasked(project):
    write_program(project.root / "dist/a-wipe", "open('wiped', 'w'); print(1.0)")
    write_program(project.root / "dist/app", "print(2.0)")
    for path in ("dist", "dist/*"):
        code, found = check(project, f"path = '{path}'\nversion = '1.0'")
        assert (code, "is not one program" in found["version:app"]) == (3, True)
    assert check(project, "path = 'dist'\nversion = { run = ['{path}/app'], equals = '2.0' }") == (0, {})
    assert not (project.root / "wiped").exists()


def searched(folder, data, text="--test"):
    (folder / "a").write_bytes(data)
    looking = Search([text])
    looking.look_in(folder / "a", "a")
    return looking


def zipped(method, content=b"--test" * 99):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        archive.writestr("项.gz", gzip.compress(content, mtime=0))
    return packed.getvalue()


def tarred(content):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as tar:
        (member := tarfile.TarInfo("项" * 60)).size = len(content)
        tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def test_big_endian_text_and_the_second_of_two_joined_tars_are_searched(tmp_path):
    assert searched(tmp_path, "\ufeff测试".encode("utf-16-be"), "测试").found
    assert searched(tmp_path, tarred(b"sound") + tarred(zipped(zipfile.ZIP_DEFLATED))).found


@pytest.mark.parametrize(("limit", "said"), [("MOST_UNPACKED", "holds more than"), ("MOST_MEMBERS", "files")])
def test_past_a_limit_the_rest_is_unread(tmp_path, monkeypatch, limit, said):
    monkeypatch.setattr(search, limit, 1)
    looking = searched(tmp_path, zipped(zipfile.ZIP_DEFLATED))
    assert (looking.found, said in looking.unread[0]) == ({}, True)


def test_a_zip_that_declares_too_much_is_refused_unopened(project):
    with zipfile.ZipFile(project.root / "app", "w") as archive:
        archive.writestr("huge", b"x")
        archive.filelist[0].file_size = 1 << 40
    project.config("[artifact.app]\npath = 'app'\nlacks = ['--test']")
    outcome = project.tiercel("artifact", "check", memory_mb=300)
    assert (outcome.code, "app cannot be unpacked: it holds more than the limit" in outcome.stdout) == (
        3,
        True,
    )


def test_a_zip_with_a_name_that_is_not_utf_8_is_unread(tmp_path):
    assert searched(tmp_path, zipped(zipfile.ZIP_DEFLATED).replace("项".encode(), b"\xff" * 3)).unread


@given(
    st.sampled_from([*map(zipped, (zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2)), tarred(zipped(0))]),
    st.lists(st.tuples(st.integers(0, 2000), st.integers(0, 255)), max_size=4),
)
def test_a_damaged_archive_never_crashes_the_search(tmp_path_factory, sample, damage):
    data = bytearray(sample)
    for at, byte in damage:
        data[at % len(data)] = byte
    looking = searched(tmp_path_factory.getbasetemp(), data)
    assert looking.found or data != sample
