"""What goes into a test file, and which files may be written."""

import ast
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.limits import wine_lacks
from tiercel.core import secrets
from tiercel.core.errors import UsageError
from tiercel.mcp import actions
from tiercel.mcp.recording import Kind, Line, function, literal
from tiercel.mcp.writing import write

THROUGH_LINKS = {
    "out/test_x.py": "../outside",
    "store/test_x.py": ".tiercel",
    "test_link.py": "../outside/test_x.py",
    "test_config.py": "tiercel.toml",
}
NEW = "def test_new(ui):\n    expect(ui)\n"
IMPORT = "from tiercel import expect\n"
TEXT = st.text() | st.text("\"'\\\n\r{}#a \u2028")


@given(TEXT)
def test_any_text_stays_text(text):
    assert ast.literal_eval(literal(text, {})) == text
    (test,) = ast.parse(function("test_x", [Line("pass", Kind.PRESENCE)], text)).body
    assert (ast.get_docstring(test, clean=False) or "") == " ".join(text.split())


def test_what_changes_between_runs_is_written_by_name():
    known = {"http://h:81": "it.url", "81": "str(it.port)"}
    source = literal("http://h:81/a?port=81&n=181", known)
    assert eval(source, {"it": SimpleNamespace(url="U", port=9)}) == "U/a?port=9&n=181"
    secrets.add(around_the_port := "c9f3a7e1d5b2f81e4c6a0d7b3f9e2a5c")
    for secret in (secrets.fresh(), around_the_port):
        with pytest.raises(UsageError, match="must not contain a secret"):
            literal(f"key {secret}", known)


@pytest.mark.parametrize("name", ["helper", "test_x(): pass\ndef test_y", ""])
def test_a_name_is_one_that_pytest_collects(name):
    with pytest.raises(UsageError, match="not a valid test name"):
        function(name, [Line("pass", Kind.PRESENCE)])


@pytest.mark.parametrize(
    ("claim", "value"), [("contains", " "), ("text", None), ("count", "two"), ("visible", "x"), ("url", [])]
)
def test_a_claim_that_says_nothing_is_refused(claim, value):
    with pytest.raises(UsageError):
        actions.assertion(claim, value)


@pytest.mark.parametrize(
    "path",
    [
        *(
            "../outside/test_x.py",
            "tiercel.toml",
            ".tiercel/test_x.py",
            "conftest.py",
            "app.py",
            "test_\0.py",
            "",
        ),
        *(pytest.param(path, marks=wine_lacks("symbolic links")) for path in THROUGH_LINKS),
    ],
)
def test_only_the_projects_test_files_are_written(project, path):
    project.config("")
    if target := THROUGH_LINKS.get(path):
        (project.root / path.partition("/")[0]).symlink_to(target, "/" in path)
    before = sorted(project.root.parent.rglob("*"))
    with pytest.raises(UsageError):
        write(project.root, path, "test_new", NEW, replace=True)
    assert sorted(project.root.parent.rglob("*")) == before
    assert (project.root / "tiercel.toml").read_text() == ""


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", f"{IMPORT}\n\n{NEW}"),
        ("# Licence", f"# Licence\n{IMPORT}\n\n{NEW}"),
        ("# Licence\nx = 1\n", f"# Licence\n{IMPORT}x = 1\n\n\n{NEW}"),
        ('"""Doc."""\nimport os\n\nx = 1\n\n', f'"""Doc."""\nimport os\n{IMPORT}\nx = 1\n\n\n{NEW}'),
        (f"{IMPORT}@mark\ndef test_new():\n    old()\nx = 1\n", f"{IMPORT}@mark\n{NEW}x = 1\n"),
        ("\ufeffimport os\r\n", f"\ufeffimport os\n{IMPORT}\n\n{NEW}".replace("\n", "\r\n")),
    ],
)
def test_the_rest_of_a_file_stays(tmp_path, before, after):
    (tmp_path / "test_x.py").write_bytes(before.encode())
    assert write(tmp_path, "test_x.py", "test_new", NEW, replace=True).read_bytes() == after.encode()


@pytest.mark.parametrize(
    ("before", "why"),
    [
        ("def (", "line 1 is not Python"),
        (NEW, "already has"),
        ("from other import expect", "another library"),
    ],
)
def test_a_file_that_cannot_take_the_test_is_left_alone(tmp_path, before, why):
    (tmp_path / "test_x.py").write_text(before)
    with pytest.raises(UsageError, match=why):
        write(tmp_path, "test_x.py", "test_new", NEW, replace=False)
    assert (tmp_path / "test_x.py").read_text() == before
