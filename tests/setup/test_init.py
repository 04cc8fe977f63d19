import json
import tomllib

import jsonschema_rs
import pytest

from tests.limits import WINDOWS, needs_program


def test_init_then_run(project):
    project.write("pyproject.toml", '[project]\nname = "x"')
    project.write("tests/test_x.py", "def test_a(): pass\ndef test_b(): assert False")
    assert project.tiercel("init").code == 0
    text = (project.root / "tiercel.toml").read_text("utf-8")
    assert text.startswith("#:schema ./.tiercel/schema.json\n")
    jsonschema_rs.validate(
        json.loads((project.root / ".tiercel/schema.json").read_text("utf-8")), tomllib.loads(text)
    )
    outcome = project.tiercel("run", "--json")
    assert (outcome.code, outcome.layers["unit"]["reason"]) == (1, "1 of 2 failed")
    assert project.tiercel("run", "unit", "--", "-k", "test_a").code == 0


@needs_program("cargo")
def test_a_first_run_that_writes_the_lock_file_earns_its_receipt(project):
    project.write("Cargo.toml", '[package]\nname = "x"\nversion = "0.1.0"')
    project.write("src/lib.rs", "#[test] fn a() {}")
    assert [project.tiercel(command).code for command in ("init", "run", "verify")] == [0, 0, 0]


def test_it_replaces_a_config_only_when_forced(project):
    project.write("go.mod")
    path = project.config("# mine")
    outcome = project.tiercel("init")
    assert (outcome.code, path.read_text("utf-8")) == (4, "# mine")
    assert "--force" in outcome.stderr
    assert project.tiercel("init", "--force").code == 0
    assert 'results = "go"' in path.read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}', "[layer.unit]"),
        ('{"scripts": ', "package.json: is not valid JSON"),
        ("[]", "package.json: is not a JSON object"),
    ],
)
def test_with_nothing_to_go_on_it_writes_nothing(project, text, said):
    project.write("package.json", text)
    outcome = project.tiercel("init")
    assert outcome.code == 4
    assert said in outcome.stderr
    assert [path.name for path in project.root.iterdir()] == ["package.json"]


def test_folders_with_quotes_spaces_and_chinese(project):
    for folder in ("it's a 测试" if WINDOWS else 'it\'s "a" 测试', "{b} $HOME"):
        project.write(f"{folder}/pyproject.toml")
        project.write(f"{folder}/test_a.py", "def test_a(): pass")
    assert project.tiercel("init").code == project.tiercel("doctor").code == 0
    outcome = project.tiercel("run", "--json")
    assert (outcome.code, sorted(outcome.layers)) == (0, ["b-HOME", "it-s-a-测试"]), outcome
