"""What healing and screenshots may do to the files that users commit."""

import json

from tests.limits import needs_browser
from tiercel.ui.healing.heals import Heal
from tiercel.ui.healing.patching import checksum_of, patch_for

TESTS = """
    import os, pytest
    from tiercel import expect

    def look(ui, name):
        ui.set_content(f"<button id={name}>{name}</button>")
        expect(ui.find(f"#{name}", f"{name} button")).to_match_screenshot(timeout=20)

    def test_one(ui):
        look(ui, "one")

    class TestMore:
        def test_two(self, ui):
            if "STOP" in os.environ:
                pytest.exit("enough", returncode=0)
            look(ui, "two")
"""
OWN_SELECTION = """
    import os

    def pytest_collection_modifyitems(items):
        if "FIRST" in os.environ:
            del items[1:]
"""


@needs_browser
def test_only_a_run_of_all_of_a_files_tests_prunes_its_memory_or_calls_a_baseline_unused(project):
    project.config("")
    tests = project.write("test_a.py", TESTS)
    project.write("conftest.py", OWN_SELECTION)
    project.write(
        "test_b.py", "import pytest\n@pytest.mark.depends('test_a.py::test_one')\ndef test_b(): pass"
    )
    assert project.pytest("--tiercel-update-screenshots").code == 0
    memory = project.root / "__locators__/test_a.json"
    whole = memory.read_text()
    for arguments, env in (
        (["test_a.py::test_one"], {}),
        (["--tiercel-only=test_a.py::test_one"], {}),
        (["test_b.py"], {}),
        (["-n1", "test_a.py"], {"FIRST": "1"}),
        (["test_a.py"], {"STOP": "1"}),
    ):
        run = project.pytest(*arguments, env=env)
        assert (" passed" in run.stdout, "No test uses" in run.stdout) == (True, False), run
        assert memory.read_text() == whole, arguments

    source = tests.read_text()
    tests.write_text(source.partition("class TestMore")[0])
    assert "No test uses" in project.pytest("-n1", "-k", "test_one").stdout  # which is now all of them
    assert [one["key"]["selector"] for one in json.loads(memory.read_text())["locators"]] == ["#one"]
    assert project.tiercel("visual", "unused").code == 1
    tests.write_text(source)
    assert project.pytest("-k", "test_two").code == 0
    assert project.tiercel("visual", "unused").code == 0


@needs_browser
def test_a_password_that_is_a_common_word_is_not_masked_in_them_and_a_real_one_is(project):
    project.config("[layer.e2e]\npytest = 'test_password.py'")
    source = """\ufeffimport os
def test_password(ui):
    ui.set_content(f"<label>Your password <input id=login-password></label> {os.environ['API_TOKEN']}")
    ui.find("#loginPassword").focus(timeout=0.2)
    ui.find("#login-password", "password field").focus()
""".replace("\n", "\r\n").encode()
    tests = project.write("test_password.py", source)
    tests.chmod(0o775)
    env = {"POSTGRES_PASSWORD": "password", "API_TOKEN": "Zq7x91LmPw44"}
    assert project.tiercel("run", env=env).code == 0
    assert project.tiercel("heal", "--apply", env=env).code == 0
    assert tests.read_bytes() == source.replace(b"#loginPassword", b"#login-password")
    assert tests.stat().st_mode & 0o777 == 0o775
    (entry,) = json.loads((project.root / "__locators__/test_password.json").read_text())["locators"]
    element = entry["memory"]["element"]
    assert (entry["key"]["description"], element["id"]) == ("password field", "login-password")
    assert element["near"] == "Your password ***"


def test_a_patch_follows_its_line_and_leaves_a_source_that_has_moved_on(tmp_path):
    file = tmp_path / "test_a.py"
    healed, other = 'def test_a():\n    find("#a").click()\n', 'def test_b():\n    find("#a").click()\n'
    file.write_bytes((healed + other).encode())
    heal = Heal("#a", "#b", file.name, 2, None, "memory", source=checksum_of(str(file), 2))

    def after(source):
        file.write_bytes(source.encode())
        patch = patch_for(tmp_path, file.name, [heal])
        return patch.after.decode(), [why for _, why in patch.left]

    patched = other + healed.replace("#a", "#b")
    assert after(other + healed) == after(patched) == (patched, [])
    for source in (other, healed.replace("click()", "wait_for(state='hidden')")):
        assert after(source) == (source, ["the line has changed since the test ran"])


def test_a_patch_never_writes_a_mask_or_breaks_the_file(tmp_path):
    (tmp_path / "test_a.py").write_text("""f"{find('#a')}\"""")
    masked, quoted = (
        patch_for(tmp_path, "test_a.py", [Heal("#a", new, "test_a.py", 1, None, "memory")])
        for new in ("#b-***", "text='b'")
    )
    assert (masked.after, masked.done) == (masked.before, ())
    assert "masked" in masked.left[0][1]
    assert eval(quoted.after, {"find": str}) == ("text='b'" if quoted.done else "#a")
