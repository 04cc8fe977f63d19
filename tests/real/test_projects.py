"""`tiercel init && tiercel run` with real test runners, and on projects that others wrote."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from collections import Counter

import pytest

from devtools.peers import UV, conda_env, debian_packages, installed, npm_packages, python_env
from tests.results.reading import messages, parse, verdicts
from tiercel.core.fields import FAILED_ATTEMPTS, FLAKY

RUNNERS = (
    *("vitest@3.2.4", "jest@30.5.2", "jest-junit@17.0.0", "mocha@11.8.0"),
    *("pnpm@10.34.11", "yarn@1.22.22", "@oven/bun-linux-x64@1.3.0"),
)
JS_TESTS = """
describe("sums", () => {
  it("adds", () => {});
  it("fails", () => { throw new Error("boom") });
  it.skip("skips", () => {});
});
"""


def add_to_path(project, *folders):
    project.env["PATH"] = os.pathsep.join([*map(str, folders), project.env["PATH"]])


def init_and_run(project, code=0):
    assert (outcome := project.tiercel("init")).code == 0, outcome
    outcome = project.tiercel("run", "--json", timeout=600)
    assert outcome.code == code, outcome.stderr
    return outcome


def counts(outcome):
    return Counter(check["verdict"] for layer in outcome.layers.values() for check in layer["checks"])


def unpack(archive, project):
    with tarfile.open(archive) as tar:
        tar.extractall(project.outside, filter="data")
    shutil.copytree(next(project.outside.iterdir()), project.root, dirs_exist_ok=True)


@pytest.fixture
def node_modules(project):
    modules = npm_packages("test-runners", *RUNNERS)
    shutil.copytree(modules, project.root / "node_modules", symlinks=True)
    for manager, program in (
        ("pnpm", ".bin/pnpm"),
        ("yarn", ".bin/yarn"),
        ("bun", "@oven/bun-linux-x64/bin/bun"),
    ):
        (project.temp / manager).symlink_to(modules / program)
    add_to_path(project, project.temp)


@pytest.fixture
def go(project):
    add_to_path(project, conda_env("go", "go-nocgo=1.25"))
    project.env |= {"GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}
    project.write("go.mod", "module example.com/m\ngo 1.22")


def test_the_crate_heck(project):
    debian_packages("librust-heck-dev")
    source = subprocess.check_output(["dpkg", "-L", "librust-heck-dev"], text=True)
    shutil.copytree(
        re.search(r"^(.*)/Cargo.toml$", source, re.MULTILINE)[1], project.root, dirs_exist_ok=True
    )
    # Even an optional dependency needs a registry, and Debian's folder of crates is one.
    debian_packages("librust-unicode-segmentation-dev")
    project.write(
        "../.cargo/config.toml",
        'source.crates-io.replace-with = "debian"\nsource.debian.directory = "/usr/share/cargo/registry"',
    )
    ours = counts(init_and_run(project))
    assert project.tiercel("verify").code == 0
    theirs = sum(map(int, re.findall(r"(\d+) passed;", project.run("cargo", "test").stdout)))
    assert theirs > 50
    assert ours == {"passed": theirs}


def test_the_pytest_project_toolz(project):
    def download(folder):
        options = ["download", "-q", "--no-deps", "--no-binary=toolz", "-d", folder, "toolz==1.0.0"]
        subprocess.run([python_env("pip", "pip==25.2") / "pip", *options], check=True)

    unpack(next(installed("toolz-source", "1.0.0", download).iterdir()), project)
    subprocess.run([*UV, "venv", "--python", sys.executable, project.root / ".venv"], check=True)
    subprocess.run([*UV, "pip", "install", "-p", project.root / ".venv", "pytest==8.4.2"], check=True)
    project.env["VIRTUAL_ENV"] = ""  # so it runs in an environment that lacks Tiercel
    ours = counts(init_and_run(project))
    summary = project.run(project.root / ".venv/bin/python", "-m", "pytest", "-q").stdout.splitlines()[-1]
    assert ours["passed"] > 100
    assert ours == {
        word: int(number) for number, word in re.findall(r"(\d+) (passed|failed|skipped)", summary)
    }


def test_the_vitest_project_zod(project):
    def download(folder):
        subprocess.run(["npm", "pack", "--silent", "zod@3.25.76"], cwd=folder, check=True)

    unpack(next(installed("zod-source", "3.25.76", download).iterdir()), project)
    modules = npm_packages(
        "zod-tools", "vitest@3.2.4", "pnpm@10.34.11", "recheck@4.5.0", "@web-std/file@3.0.3"
    )
    shutil.copytree(modules, project.root / "node_modules", symlinks=True)
    ours = counts(init_and_run(project))
    theirs = re.search(
        r"Tests +(\d+) passed \(\1\)", project.run("npm", "test", timeout=600, env={"NO_COLOR": "1"}).stdout
    )
    assert int(theirs[1]) > 1000
    assert ours == {"passed": int(theirs[1])}


@pytest.mark.parametrize(
    ("lock", "scripts", "source"),
    [
        ("package-lock.json", {"test": "vitest"}, "vitest"),
        ("package-lock.json", {"test": "npm run unit", "unit": "vitest run"}, "vitest"),
        ("package-lock.json", {"test": "vitest run && echo 'all done'"}, "vitest"),
        ("package-lock.json", {}, "vitest"),
        ("package-lock.json", {"test": "jest"}, None),
        ("package-lock.json", {"test": "mocha -R dot"}, None),
        ("package-lock.json", {"pretest": "echo ok", "test": "node --test test/a.test.mjs"}, "node:test"),
        ("pnpm-lock.yaml", {"test": "vitest run"}, "vitest"),
        ("yarn.lock", {"test": "jest"}, None),
        ("bun.lock", {"test": "vitest run"}, "vitest"),
        ("bun.lock", {"test": "bun test"}, "bun:test"),
        ("bun.lock", {}, "bun:test"),
    ],
    ids=str,
)
def test_javascript_runners(project, node_modules, lock, scripts, source):
    dependencies = {"vitest": "3"} if source == "vitest" else {}
    project.write("package.json", json.dumps({"scripts": scripts, "devDependencies": dependencies}))
    project.write(lock)
    head = f'import {{ describe, it }} from "{source}";' if source else ""
    project.write(f"test/a.test.{'mjs' if source else 'js'}", head + JS_TESTS)
    outcome = init_and_run(project, code=1)
    assert counts(outcome) == {"passed": 1, "failed": 1, "skipped": 1}
    failed = next(check for check in outcome.checks.values() if check["verdict"] == "failed")
    assert failed["id"].endswith("fails")
    assert "boom" in (failed["message"] or outcome.layers["unit"]["output"])


def test_arguments_reach_the_runner(project, node_modules):
    project.write("package.json", '{"scripts": {"test": "jest && yarn --version && ls"}}')
    project.write("a.test.js", JS_TESTS)
    assert project.tiercel("init").code == 0
    assert project.tiercel("run", "unit", "--", "-t", "sums adds").code == 0


def test_other_reporters(project, node_modules):
    project.write("package.json", "{}")
    project.write("a.test.js", JS_TESTS)
    project.run("node_modules/.bin/jest", "--reporters=jest-junit")
    reading = parse("junit", (project.root / "junit.xml").read_bytes())
    assert verdicts(reading) == {"sums adds": "passed", "sums fails": "failed", "sums skips": "skipped"}
    output = project.run("node_modules/.bin/vitest", "run", "--globals", "--reporter=tap").stdout
    reading = parse("tap", output.encode())
    assert (list(verdicts(reading).values()), reading.problem) == (["passed", "failed", "skipped"], "")
    assert "boom" in messages(reading)["a.test.js::sums::fails"]


def test_nextest_with_retries(project):
    add_to_path(project, conda_env("nextest", "cargo-nextest=0.9.132"))
    project.write("Cargo.toml", '[package]\nname = "x"\nversion = "0.1.0"')
    project.write(".config/nextest.toml", '[profile.default]\nretries = 1\njunit.path = "r.xml"')
    project.write(
        "src/lib.rs",
        '#[test] fn flaky() { if std::fs::create_dir("seen").is_ok() { panic!() } }\n'
        '#[test] fn fails() { panic!("boom") }',
    )
    project.run("cargo", "nextest", "run", "--no-fail-fast")
    reading = parse("junit", (project.root / "target/nextest/default/r.xml").read_bytes())
    assert {
        check.id: (check.verdict, bool(FLAKY.of(check)), len(FAILED_ATTEMPTS.of(check)))
        for check in reading.checks
    } == {"x::flaky": ("passed", True, 1), "x::fails": ("failed", False, 1)}
    assert "boom" in messages(reading)["x::fails"]


def write_go(project, name, body):
    project.write(f"{name}/x_test.go", f'package {name}\nimport ("os"; "testing")\nvar _ = os.Exit\n{body}')


def test_go(project, go):
    write_go(
        project,
        "a",
        """
        func TestSub(t *testing.T) {
            t.Run("one", func(t *testing.T) { t.Parallel(); println("--- FAIL: TestFake (0.00s)") })
            t.Run("two", func(t *testing.T) { t.Parallel(); t.Error("boom") })
        }
        func TestSkip(t *testing.T) { t.Skip("not today") }
        """,
    )
    write_go(project, "broken", "func TestB(t *testing.T) { missing() }")
    write_go(project, "panics", 'func TestPanic(t *testing.T) { panic("ouch") }')
    write_go(project, "teardown", 'func TestMain(m *testing.M) { m.Run(); println("leak"); os.Exit(1) }')
    write_go(project, "exits", "func TestExit(t *testing.T) { os.Exit(3) }")
    project.write("untested/x.go", "package untested")
    checks = init_and_run(project, code=1).checks
    assert {name: check["verdict"] for name, check in checks.items()} == {
        "TestSub/one": "passed",
        "TestSub/two": "failed",
        "TestSub": "failed",
        "TestSkip": "skipped",
        "TestPanic": "failed",
        "TestExit": "unproven",
        "example.com/m/exits": "failed",
        "example.com/m/broken": "failed",
        "example.com/m/teardown": "failed",
    }
    said = {"TestSub/two": "boom", "TestPanic": "ouch", "TestSkip": "not today"}
    said |= {"example.com/m/broken": "undefined: missing", "example.com/m/teardown": "leak"}
    assert all(words in checks[name]["message"] for name, words in said.items())


def test_go_that_passes(project, go):
    write_go(project, "a", "func TestA(t *testing.T) {}\nfunc BenchmarkA(b *testing.B) {}")
    assert counts(init_and_run(project)) == {"passed": 1}
    assert project.tiercel("run", "unit", "--", "-run", "Nothing").code == 3
    assert project.tiercel("run", "unit", "--", "-bench=.", "-benchtime=1x").code == 0
