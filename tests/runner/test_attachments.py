"""Files that other test runners leave become evidence: masked, bounded, and only those that may."""

import json
import zipfile
from pathlib import Path

import pytest

from tiercel.project import attachments
from tiercel.project.evidence import Evidence

SECRET = "k7Hq92mZp41xVb"
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\0"
RUNNER = """
    import json, os, sys, zipfile
    from pathlib import Path

    secret, out = os.environ["SHOP_TOKEN"], Path("out")
    out.mkdir()
    (out / "log.txt").write_text(f"sent {secret}")
    (out / "dump.bin").write_bytes(b"\\0\\0\\0\\0" + secret.encode())
    (out / "link.txt").symlink_to(Path(os.environ["OUTSIDE"], "key.txt"))
    Path(os.environ["OUTSIDE"], "key.txt").write_text("private")
    Path(".env.local").write_text("private")
    with zipfile.ZipFile(out / "trace.zip", "w", zipfile.ZIP_DEFLATED) as trace:
        headers = [{"name": "Cookie", "value": "sid=session1"}, {"name": "Accept", "value": "*/*"}]
        trace.writestr("0.network", json.dumps({"headers": headers, "cookies": [{"value": "session1"}]}))
        trace.writestr("0.trace", json.dumps({"fill": secret}))
        trace.writestr("resources/a.html", secret)
    lines = "".join(f"[[ATTACHMENT|{name}]]\\n" for name in sys.argv[2:])
    case = f'<testcase classname="service" name="t"><failure/><system-out>{lines}</system-out></testcase>'
    Path(sys.argv[1]).write_text(f"<testsuite>{case}</testsuite>", "utf-8")
"""


def test_junit_attachments_are_copied_and_masked_and_others_are_left_out(project):
    project.write("runner.py", RUNNER)
    project.write("home page-expected.png", PNG)
    project.write("credentials.txt", "private")
    project.write("earlier/test-failed-1.png", PNG)
    kept = ["../out/log.txt", "out/trace.zip", "home page-expected.png"]
    refused = [
        "out/dump.bin",
        "out/link.txt",
        "../outside/key.txt",
        ".env.local",
        "credentials.txt",
        "earlier/test-failed-1.png",
        "out",
        "none",
    ]
    command = json.dumps(["{python}", "runner.py", "{results}", *kept, *refused])
    project.config(f"[layer.a]\nrun = {command}\nresults = 'junit'")
    layer = project.tiercel("run", "--json", env={"SHOP_TOKEN": SECRET}).layers["a"]
    log, trace, image = files = [project.root / name for name in layer["checks"][0]["evidence"]]
    assert all(file.is_relative_to(project.root / ".tiercel/runs") for file in files)
    assert (log.read_text(), image.name, image.read_bytes()) == ("sent ***", "home_page-expected.png", PNG)
    with zipfile.ZipFile(trace) as archive:
        network, events, page = (archive.read(name).decode() for name in archive.namelist())
    assert (json.loads(events), page, "session1" in network, "*/*" in network) == (
        {"fill": "***"},
        "***",
        False,
        True,
    )
    assert any(note.startswith("8 attachments left out; out/dump.bin: ") for note in layer["notes"])
    assert not list(project.root.glob(".tiercel/**/dump.bin"))


def test_sizes_are_bounded_and_a_broken_archive_is_not_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(attachments, "LARGEST_FILE", 1000)
    monkeypatch.setattr(attachments, "ROOM", 1500)
    with zipfile.ZipFile(tmp_path / "packed.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a", "a" * 5000)
    for name, data in {"big": b"a" * 1001, "cut.zip": b"PK\x03\x04abc", "fits": b"a" * 900}.items():
        (tmp_path / name).write_bytes(data)
    copier, folder = attachments.Copier(), Evidence.at(tmp_path / "evidence")
    kept = copier.copy(tmp_path / "fits", folder)
    for name, why in {"big": "larger", "packed.zip": "unpacked", "cut.zip": "read", "fits": "filled"}.items():
        with pytest.raises(attachments.LeftOut, match=why):
            copier.copy(tmp_path / name, folder)
    assert list(folder.folder.iterdir()) == [kept] == list(map(Path, folder.files))


@pytest.mark.parametrize(
    "layer", ["pytest = '.'", "run = '{python} -m pytest --junitxml={results}'\nresults = 'junit'"]
)
def test_what_a_test_leaves_in_its_output_path_is_its_evidence_alone(project, layer):
    project.write(
        "conftest.py",
        """
        import pytest
        from pathlib import Path

        def pytest_addoption(parser):
            parser.addoption("--output", default="test-results")

        @pytest.fixture
        def output_path():
            return str(Path("test-results/shared").absolute())

        @pytest.fixture
        def page(output_path, request):
            yield
            Path(output_path).mkdir(parents=True, exist_ok=True)
            Path(output_path, f"{request.node.name}.txt").write_text("seen")
        """,
    )
    project.write("test_a.py", "def test_a(page): assert 0\ndef test_b(page): pass")
    project.config(f"[layer.a]\n{layer}")
    files = [
        [project.root / name for name in one["evidence"]]
        for one in project.tiercel("run", "--json").checks.values()
    ]
    assert [[file.name for file in one] for one in files] == [["test_a.txt"], ["test_b.txt"]]
    assert files[0][0].is_relative_to(project.root / ".tiercel/runs")
