import json

import pytest

from tests.limits import WINDOWS, needs_program
from tests.sh_lines import program
from tiercel.config import read_config
from tiercel.setup.detect import propose
from tiercel.setup.node_scripts import RUNNERS, reporting
from tiercel.setup.proposal import render
from tiercel.setup.shell_lines import commands

ODD = "服务 'a'" if WINDOWS else '服务 "a"'
CRATE = '[package]\nname = "x"\nversion = "0.1.0"\n'
VITEST, JEST = RUNNERS["vitest"].flags, RUNNERS["jest"].flags


def package(**fields):
    return json.dumps(fields)


@pytest.fixture
def layers(project):
    """The layers for these files, as the config's own reader sees them."""

    def detect(files):
        for name, text in files.items():
            project.write(name, text)
        return read_config(project.config(render(propose(project.root)))).layers

    return detect


def test_a_mix_has_each_part_once(layers):
    found = layers(
        {
            "Cargo.toml": '[workspace]\nmembers = ["crates/*"]\nexclude = ["tools"]',
            "crates/a/Cargo.toml": CRATE,
            "crates/a/src/lib.rs": "#[test] fn a() {}",
            "tools/gen/Cargo.toml": CRATE,
            "tools/gen/Cargo.lock": "",
            "tools/gen/src/lib.rs": "#[tokio::test] fn a() {}",
            "web/package.json": package(scripts={"test": "vitest"}),
            "web/pnpm-lock.yaml": "",
            "web/node_modules/x/package.json": package(scripts={"test": "jest"}),
            f"{ODD}/go.mod": "",
            f"{ODD}/x/x_test.go": "",
            "untested/go.mod": "",
            "e2e/test_x.py": "",
            "examples/one/package.json": package(scripts={"test": "jest"}),
            "out/package.json": "ignored, and so never read",
            ".gitignore": "!\n/out/\n",
        }
    )
    assert {name: (layer.cwd, layer.results) for name, layer in found.items()} == {
        "rust": (None, "libtest"),
        "tools-gen": ("tools/gen", "libtest"),
        "web": ("web", "junit"),
        "python": (None, "junit"),
        "服务-a": (ODD, "go"),
    }
    assert (found["rust"].run, found["rust"].lock) == ("cargo test --workspace --no-fail-fast", "cargo")
    assert (found["rust"].outputs, found["tools-gen"].outputs) == (("Cargo.lock",), ())
    assert found["web"].run == f"pnpm run test {VITEST}"
    assert all(layer.inputs is None for layer in found.values())


@pytest.mark.parametrize(
    ("root_script", "names"),
    [("vitest", ["unit"]), ("turbo test", ["unit"]), ("npm test --workspaces", ["libs-a", "libs-b"])],
)
def test_npm_workspaces(layers, root_script, names):
    member = package(scripts={"test": "jest"})
    root = package(workspaces=["libs/*"], scripts={"test": root_script})
    assert (
        list(layers({"package.json": root, "libs/a/package.json": member, "libs/b/package.json": member}))
        == names
    )


@pytest.mark.parametrize(
    ("settings", "names"), [("", ["unit"]), ('testpaths = ["tests"]', ["python", "plugin"])]
)
def test_a_python_project_inside_another(layers, settings, names):
    files = {"tests/test_a.py": "", "plugin/pyproject.toml": "", "plugin/test_b.py": ""}
    assert list(layers({"pyproject.toml": f"[tool.pytest.ini_options]\n{settings}", **files})) == names


def test_coverage_files_are_outputs_unless_ignored(layers):
    files = {
        "pytest.ini": "[pytest]\naddopts = --cov=x\n  --cov-report=xml --cov-report html",
        ".gitignore": "htmlcov/",
    }
    assert layers(files)["unit"].outputs == (".coverage", "coverage.xml")


@pytest.mark.parametrize(
    ("lint", "wanted"), [("eslint .", True), ("eslint --fix .", False), ("eslint . && absent-tool", False)]
)
def test_lint_only_where_it_can_run_and_changes_nothing(project, layers, lint, wanted):
    program(project.root / "node_modules/.bin/eslint")
    scripts = {"test": "jest", "lint": "npm run lint:js", "lint:js": lint}
    assert ("lint" in layers({"package.json": package(scripts=scripts)})) is wanted


def test_python_lint_needs_its_settings(layers):
    assert list(layers({"pyproject.toml": "[tool.mypy]\nstrict = true", "test_a.py": ""})) == ["unit"]
    found = layers({"pyproject.toml": '[tool.ruff]\n[tool.mypy]\nfiles = ["src"]'})
    assert [found[name].run for name in ("lint", "types")] == [
        "{python} -m ruff check --no-fix",
        "{python} -m mypy",
    ]


@needs_program("cargo-clippy")
def test_clippy_is_as_strict_as_in_ci(layers):
    assert list(layers({"Cargo.toml": CRATE})) == ["unit"]
    found = layers({".github/workflows/ci.yml": "- run: cargo clippy -- -D warnings"})
    assert found["lint"].run == "cargo clippy {args} -- -D warnings"


def test_a_makefile_is_the_last_resort(layers):
    assert layers({"Makefile": "test: all\n\t./check"})["unit"].run == "make test"


@pytest.mark.parametrize(
    ("scripts", "line", "results"),
    [
        ({"test": "tsc && cross-env A=1 vitest run"}, f"npm run test -- {VITEST}", "junit"),
        ({"test": "npm run unit", "unit": "CI=1 jest"}, f"npm run test -- -- {JEST}", "jest"),
        (
            {"test": "node --experimental-vm-modules node_modules/jest/bin/jest.js"},
            f"npm run test -- {JEST}",
            "jest",
        ),
        (
            {"pretest": "tsc", "test": "node --test --test-reporter spec a.js"},
            "npm run pretest && node --test --test-reporter=tap {args} a.js",
            "tap",
        ),
        (
            {"test": "npm run unit && tsc -p .", "unit": "A=1 ava"},
            'A=1 npm exec --no -- ava --tap {args} && npm exec -c "tsc -p ."',
            "tap",
        ),
        ({"test": "tape t.js | tap-spec"}, "npm run test --", None),
        ({"test": "jest && vitest"}, "npm run test --", None),
        ({"test": "echo jest"}, "npm run test --", None),
        ({"test": "npm run a", "a": "npm test"}, "npm run test --", None),
    ],
)
def test_scripts(scripts, line, results):
    assert reporting("npm", "test", scripts) == (line, results)


def test_the_commands_of_a_shell_line():
    line = "A=1 a 'x && y' 2>&1 | b \\\n c; if d; then (e $(f; g)); fi # h; i\ncat <<E\nj\nE"
    assert [words[0] for words in commands(line)] == ["a", "b", "d", "e", "cat"]


def test_scripts_that_call_each_other_without_end(layers):
    scripts = {f"s{number}": f"npm run s{number + 1} && npm run s{number + 1}" for number in range(2000)}
    scripts |= {"test": "npm run s0", "s2000": "node --test"}
    assert layers({"package.json": package(scripts=scripts)})["unit"].run == "npm run test --"
