"""Real test runners that are narrowed, cut short, or have a test in quarantine."""

import json
import os
from pathlib import Path

import pytest

from devtools.isolation import isolated
from devtools.peers import conda_env, debian_packages, npm_packages, python_env
from tests.real.test_projects import RUNNERS

QUARANTINE = "\n[[quarantine]]\ntest = {}\nreason = 'races'\nuntil = 2999-01-01\n"
HEADS = {
    "vitest run": 'import { describe, it } from "vitest";',
    "node --test": 'import { describe, it } from "node:test";',
    "playwright test": 'import { test as it } from "@playwright/test"; const describe = it.describe;',
}


def fence(project, *folders):
    """From here on, the project's commands run with a cleared environment and loopback only."""
    kept = {
        "PATH": os.pathsep.join([*map(str, folders), project.env["PATH"]]),
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
        "GOTOOLCHAIN": "local",
        "CGO_ENABLED": "0",
        "npm_config_update_notifier": "false",
    }
    run = project.run
    project.run = lambda *argv, env=None, **options: run(
        *isolated(argv, home=project.temp, env=kept | (env or {})), **options
    )


def verdict(project, env=None):
    layer = project.tiercel("run", "unit", "--json", env=env, timeout=600).layers["unit"]
    return layer["verdict"], layer["reason"]


def assert_verdict(project, wanted, said="", env=None):
    got, reason = verdict(project, env)
    assert (got, said in reason) == (wanted, True), reason


def quarantine(project, word="flaky"):
    checks = project.tiercel("run", "--json", timeout=600).checks
    with (project.root / "tiercel.toml").open("a") as config:
        for name, check in checks.items():
            if word in name.lower() and check["verdict"] == "failed":
                config.write(QUARANTINE.format(json.dumps(name)))


def javascript(project, script, tests, **scripts):
    runner = next((name for name in HEADS if script.startswith(name)), "")
    playwright = runner == "playwright test"
    modules = (
        npm_packages("playwright-test", "@playwright/test@1.56.1")
        if playwright
        else npm_packages("test-runners", *RUNNERS)
    )
    (project.root / "node_modules").symlink_to(modules)
    project.write(".gitignore", "node_modules\ntest-results\ncoverage")
    project.write("package.json", json.dumps({"scripts": {"test": script, **scripts}}))
    path = project.write(f"test/a.test.{'mjs' if runner else 'js'}", f"{HEADS.get(runner, '')}\n{tests}")
    fence(project)
    assert project.tiercel("init").code == 0
    return path


BROKEN = '() => { throw Error("broken") }'
FOCUSED = f'describe("cart", () => {{ it.only("adds", () => {{}}); it("pays", {BROKEN}) }});'
FLAKY = (
    f'it("adds", () => {{}}); it("flaky", {BROKEN}); it("pays", () => {{}}); it.skip("later", () => {{}});'
)


@pytest.mark.parametrize(
    "script", ["mocha", "jest", "vitest run", "playwright test", "mocha && mocha -R dot"]
)
def test_a_forgotten_only_earns_no_pass(project, script):
    javascript(project, script, FOCUSED)
    assert_verdict(project, "unproven", "it.only in test/a.test.")


@pytest.mark.parametrize(
    ("script", "focus"),
    [
        ("jest", 'it.only.each([[1]])("adds %i", (a) => {})'),
        ("mocha", 'for (const a of ["x"]) it.only(a, () => {})'),
    ],
)
def test_a_focus_with_a_computed_title_earns_no_pass(project, script, focus):
    javascript(project, script, f'{focus}; it("pays", {BROKEN})')
    assert_verdict(project, "unproven", "it.only in test/a.test.")


def test_a_focus_in_a_file_that_never_loaded_does_not_count(project):
    project.write("fixtures/b.js", 'it.only("adds", () => {})')
    javascript(project, "mocha", 'it("adds", () => {})')
    assert_verdict(project, "passed")


def test_quarantine_of_mochas_last_test_needs_no_bail(project):
    javascript(project, "mocha --no-bail", f'it("adds", () => {{}}); it("flaky", {BROKEN})')
    quarantine(project)
    assert_verdict(project, "passed", "1 advisory failed")


def test_a_focus_counts_only_where_node_obeys_it(project):
    javascript(project, "node --test test/a.test.mjs", 'it.only("adds", () => {}); it("pays", () => {});')
    assert_verdict(project, "passed")
    assert_verdict(project, "unproven", "NODE_OPTIONS", {"NODE_OPTIONS": "--test-only"})


@pytest.mark.parametrize("pause", ["", "await new Promise((done) => setTimeout(done, 500));"])
def test_a_file_that_exits_under_node_earns_no_pass(project, pause):
    tests = f'it("adds", () => {{}});\nit("quits", async () => {{ {pause} EXIT }});\nit("pays", () => {{}});'
    path = javascript(project, "node --test test/a.test.mjs", tests.replace("EXIT", ""))
    assert_verdict(project, "passed")
    path.write_text(f"{HEADS['node --test']}\n{tests.replace('EXIT', 'process.exit(0)')}")
    assert_verdict(project, "unproven", 'ended before its test "pays"')


def test_mocha_options_that_select(project):
    javascript(project, "mocha", f'it("adds", () => {{}}); it("pays", {BROKEN});')
    assert_verdict(project, "unproven", "MOCHA_OPTIONS", {"MOCHA_OPTIONS": "--grep adds"})


@pytest.mark.parametrize("script", ["mocha", "jest", "vitest run", "playwright test", "node --test test/"])
def test_a_sound_quarantine_passes(project, script):
    javascript(project, script, FLAKY)
    quarantine(project)
    assert_verdict(project, "passed", "1 advisory failed")


THRESHOLD = {"jest.config.js": "module.exports = {coverageThreshold: {global: {functions: 100}}}"}
THRESHOLD["test/b.test.js"] = 'require("../lib"); it("loads", () => {})'
THRESHOLD["lib.js"] = "exports.unused = () => 1"


@pytest.mark.parametrize(
    ("script", "files", "more", "wanted", "said"),
    [
        ("mocha --bail", {}, "", "unproven", "remove --bail"),
        ("mocha", {".mocharc.yml": "bail: true"}, "", "unproven", "remove bail"),
        ("mocha", {}, 'after(() => { setTimeout(() => { throw Error("late") }, 50) })', "failed", ""),
        (
            "mocha",
            {".mocharc.js": 'module.exports = require("./base")', "base.js": "exports.bail = true"},
            "",
            "unproven",
            "add --no-bail",
        ),
        (
            "mocha",
            {},
            'describe("s", function () { this.bail(true); it("a", () => {}) })',
            "unproven",
            "bail()",
        ),
        ("mocha && false", {}, "", "unproven", "false"),
        ("vitest run --bail 1", {}, "", "unproven", "bail"),
        ("vitest run", {}, 'it("leaks", () => { Promise.reject(Error("late")) })', "failed", "1 error"),
        ("jest --coverage", THRESHOLD, "", "failed", "threshold"),
        ("jest", {}, f"afterAll({BROKEN})", "unproven", "outside its tests"),
        ("playwright test --max-failures=1", {}, "", "failed", "stopped early"),
        ("playwright test", {}, 'it.describe.configure({mode: "serial"})', "unproven", "pays did not run"),
    ],
)
def test_quarantine_excuses_nothing_else(project, script, files, more, wanted, said):
    for name, text in files.items():
        project.write(name, text)
    javascript(project, script, f"{more}\n{FLAKY}")
    quarantine(project)
    assert_verdict(project, wanted, said)


def test_quarantine_does_not_excuse_a_posttest_script_that_never_ran(project):
    javascript(project, "jest", FLAKY, posttest="eslint .")
    quarantine(project)
    assert_verdict(project, "unproven", '"eslint ."')


@pytest.mark.parametrize(
    ("script", "tests", "word"),
    [
        ("jest", "throw Error()", "a.test"),
        ("vitest run", "throw Error()", "a.test"),
        ("node --test test/", "throw Error()", "a.test"),
        ("mocha", f'describe("db", () => {{ before({BROKEN}); it("pays", () => {{}}) }})', "hook"),
    ],
)
def test_quarantine_of_what_is_no_test_excuses_nothing(project, script, tests, word):
    path = javascript(project, script, tests)
    path.with_name(f"b{path.name[1:]}").write_text(path.read_text().replace(tests, 'it("adds", () => {})'))
    quarantine(project, word)
    assert_verdict(project, "unproven", "is not a test")


@pytest.mark.parametrize(
    ("options", "wanted", "said"),
    [
        ("-x", "passed", "1 advisory failed"),
        ("-n2 --cov=. --cov-fail-under=10", "passed", "1 advisory failed"),
        ("-n2 -k pays", "unproven", "PYTEST_ADDOPTS"),
        ("--cov=. --cov-fail-under=100", "failed", "Required test coverage"),
    ],
)
def test_pytest_6_where_tiercel_is_not_installed(project, options, wanted, said):
    old = python_env("old-pytest", "pytest==6.2.5", "pytest-xdist==2.5.0", "pytest-cov==3.0.0")
    fence(project)
    project.write("test_a.py", "def test_flaky(): assert 0\ndef test_pays(): pass\ndef unused():\n  return")
    layer = "[layer.unit]\nrun = '{python} -m pytest --junitxml={results}'\nresults = 'junit'"
    project.config(layer + QUARANTINE.format("'test_a::test_flaky'"))
    assert_verdict(project, wanted, said, {"VIRTUAL_ENV": str(old.parent), "PYTEST_ADDOPTS": options})


def test_go(project):
    def write(flaky):
        tests = f"func TestA(t *testing.T) {{}}\nfunc TestFlaky(t *testing.T) {{ {flaky} }}"
        project.write("a_test.go", f'package a\nimport "testing"\n{tests}\nfunc TestZ(t *testing.T) {{}}')

    fence(project, conda_env("go", "go-nocgo=1.25"))
    project.write("go.mod", "module example.com/m\ngo 1.22")
    write('t.Error("no")')
    assert project.tiercel("init").code == 0
    assert_verdict(project, "unproven", "GOFLAGS", {"GOFLAGS": "-run=TestA"})
    quarantine(project)
    assert_verdict(project, "passed", env={"GOFLAGS": "-mod=mod"})
    assert_verdict(project, "unproven", "remove -failfast", {"GOFLAGS": "-failfast"})
    write('panic("no")')
    assert verdict(project)[0] != "passed"


def test_cargo(project):
    fence(project)
    project.write("Cargo.toml", '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"')
    project.write("src/lib.rs", "#[test] fn adds() {}\n#[test] fn flaky() { panic!() }")
    project.write("tests/pays.rs", "#[test] fn pays() {}")
    layer = "[layer.unit]\nrun = 'cargo test {}'\nresults = 'libtest'\noutputs = ['Cargo.lock']\n"
    project.config(layer.format("$ONLY"))
    assert_verdict(project, "unproven", "ONLY", {"ONLY": "adds"})
    project.config(layer.format("adds"))
    assert_verdict(project, "passed")
    project.config(layer.format("") + QUARANTINE.format("'flaky'"))
    assert_verdict(project, "unproven", "add --no-fail-fast")
    project.config(layer.format("--no-fail-fast") + QUARANTINE.format("'flaky'"))
    assert_verdict(project, "passed")


@pytest.mark.parametrize(
    ("options", "wanted"),
    [("-E unbuilt", "passed"), ("", "unproven"), ("-E unbuilt --stop-on-failure", "unproven")],
)
def test_ctest(project, options, wanted):
    debian_packages("cmake")
    fence(project)
    project.write(
        "CTestTestfile.cmake",
        """
        add_test(good true)
        add_test(flaky false)
        add_test(off true)
        set_tests_properties(off PROPERTIES DISABLED 1)
        add_test(unbuilt never_built)
        add_test(last true)
        """,
    )
    project.write(".gitignore", "Testing")
    layer = f"[layer.unit]\nrun = 'ctest {options} --output-junit {{results}}'\nresults = 'junit'"
    project.config(layer + QUARANTINE.format("'flaky'"))
    assert_verdict(project, wanted)
