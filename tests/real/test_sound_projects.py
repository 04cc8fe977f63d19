"""Strictness raises no false alarm on sound projects that others wrote."""

import re
import shutil
import subprocess
import sys

import pytest

from devtools.peers import UV, conda_env, debian_packages, installed, npm_packages, python_env
from tests.real.test_partial_runs import fence
from tests.real.test_projects import unpack


def from_npm(project, package, *tools):
    def download(folder):
        subprocess.run(["npm", "pack", "--silent", package], cwd=folder, check=True)

    name, version = package.split("@")
    unpack(next(installed(f"{name}-source", version, download).iterdir()), project)
    shutil.copytree(npm_packages(f"{name}-tools", *tools), project.root / "node_modules", symlinks=True)


def toolz(project):
    def download(folder):
        options = ["download", "-q", "--no-deps", "--no-binary=toolz", "-d", folder, "toolz==1.0.0"]
        subprocess.run([python_env("pip", "pip==25.2") / "pip", *options], check=True)

    unpack(next(installed("toolz-source", "1.0.0", download).iterdir()), project)
    subprocess.run([*UV, "venv", "--python", sys.executable, project.root / ".venv"], check=True)
    subprocess.run([*UV, "pip", "install", "-p", project.root / ".venv", "pytest==8.4.2"], check=True)
    fence(project)
    skip = r"import pytest\n@pytest.mark.skip\n\g<0>"
    return "toolz", "toolz/tests/test_recipes.py", "toolz/tests/test_utils.py", r"def test_\w+", skip


def zod(project):
    from_npm(project, "zod@3.25.76", "vitest@3.2.4", "pnpm@10.34.11", "recheck@4.5.0", "@web-std/file@3.0.3")
    fence(project)
    return "src", "src/v3/tests/void.test.ts", "src/v3/tests/nan.test.ts", r"\btest\(", "test.skip("


def css_to_react_native(project):
    needs = ("camelize@1.0.1", "css-color-keywords@1.0.0", "postcss-value-parser@4.2.0")
    from_npm(project, "css-to-react-native@3.2.0", "jest@29.7.0", "@babel/preset-env@7.26.0", *needs)
    project.write(".babelrc", '{"presets": ["@babel/preset-env"]}')  # its package leaves this out
    fence(project)
    return "src", "src/__tests__/flexFlow.js", "src/__tests__/colors.js", r"\bit\(", "it.skip("


def heck(project):
    debian_packages("librust-heck-dev", "librust-unicode-segmentation-dev")
    files = subprocess.check_output(["dpkg", "-L", "librust-heck-dev"], text=True)
    shutil.copytree(re.search(r"^(.*)/Cargo.toml$", files, re.MULTILINE)[1], project.root, dirs_exist_ok=True)
    project.write(
        "../.cargo/config.toml",
        'source.crates-io.replace-with = "debian"\nsource.debian.directory = "/usr/share/cargo/registry"',
    )
    fence(project)
    return "src", ("src/title.rs", r" *t!\(test1:.*\n"), "src/kebab.rs", r"#\[test\]", "#[test] #[ignore]"


def go_containers(project):
    go = conda_env("go", "go-nocgo=1.25")
    shutil.copytree(go.parent / "go/src/container", project.root / "src")
    project.write("go.mod", "module example.com/container\ngo 1.25")
    fence(project, go)
    return "src", "src/ring/ring_test.go", "src/list/list_test.go", r"func Test.*\{", r"\g<0> t.Skip();"


def edit(path, pattern, replacement):
    text, changes = re.subn(pattern, replacement, path.read_text(), count=1)
    assert changes
    path.write_text(text)


@pytest.mark.parametrize("prepare", [toolz, zod, css_to_react_native, heck, go_containers])
def test_a_second_run_is_cached_and_lost_tests_are_reported_without_blocking(project, prepare):
    def passing(*command):
        outcome = project.tiercel(*command, "unit", "--json", timeout=900)
        assert outcome.code == 0, outcome.stderr
        return outcome.layers["unit"]

    sources, deleted, skipped, declaration, skip = prepare(project)
    assert project.tiercel("init").code == 0
    edit(project.root / "tiercel.toml", r"\[layer.unit\]", rf'\g<0>\ninputs = ["{sources}/**"]')
    first, second = passing("run"), passing("run")
    assert first["notes"] == []
    assert (first["cached"], second["cached"], second["notes"]) == (False, True, [])
    assert first["counts"]["passed"] > 20

    if isinstance(deleted, tuple):
        edit(project.root / deleted[0], deleted[1], "")
    else:
        (project.root / deleted).unlink()
    edit(project.root / skipped, declaration, skip)
    third = passing("run")
    was, now = ({check["id"]: check["verdict"] for check in run["checks"]} for run in (first, third))
    assert third["vanished"] == sorted(was.keys() - now.keys()) != []
    assert third["newly_skipped"] == sorted(test for test in now if now[test] != was[test]) != []
    for later in (passing("run"), passing("verify")):
        assert (later["cached"], later["notes"]) == (True, third["notes"])
