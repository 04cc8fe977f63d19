"""The page-side sources: lint, and the bridge's types."""

import json
import shutil
import subprocess

import pytest

from tests.limits import wine_lacks
from tests.ui import peers
from tiercel.ui.js import bundles

USE = """
import { bridge, createBridge } from "./bridge.js";
const sure: boolean = await bridge.confirm("Sure?");
const count: number = (await createBridge().waitForEvent<number>("saved")).data;
bridge.provide({ state: () => ({ sure, count, asking: globalThis.__tiercel?.pending?.message }) });
// @ts-expect-error: a prompt may be dismissed
const text: string = await bridge.prompt("Name?");
"""


OF_FIREFOX = ("Cc", "Ci", "Cr", "ChromeUtils", "Services", "send", "__tiercelWorld")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@wine_lacks("a network, from which to install the linters")
def test_lint(tmp_path):
    rules = {
        "env": {"browser": True, "es2025": True},
        "globals": {"options": "readonly"},
        "rules": {"no-undef": "error"},
        "overrides": [{"files": ["**/firefox/*"], "globals": dict.fromkeys(OF_FIREFOX, "readonly")}],
    }
    (tmp_path / "rules.json").write_text(json.dumps(rules))
    linter = peers.linters() / ".bin/oxlint"
    run(
        linter, "-c", tmp_path / "rules.json", "--deny-warnings", "--ignore-pattern", "*.d.ts", bundles.FOLDER
    )


@pytest.mark.parametrize("entry", ["world/index.js", "world/outline.js", "main/index.js", "clock.js"])
def test_each_bundle_is_one_script_with_no_name_twice(entry):
    bundle = bundles.script(entry)
    run("node", "--check", input=bundle)
    functions = [
        line.split("(")[0].split()[-1]
        for line in bundle.splitlines()
        if line.startswith(("function", "async f"))
    ]
    assert len(set(functions)) == len(functions)


@wine_lacks("a network, from which to install the linters")
def test_the_bridge_has_the_members_that_its_types_promise(tmp_path):
    shutil.copy(bundles.FOLDER / "bridge.d.ts", tmp_path)
    shutil.copy(bundles.FOLDER / "bridge.js", tmp_path / "real.mjs")
    members = run(
        "node",
        "-e",
        "import('./real.mjs').then((it) => console.log(Object.keys(it.bridge).join()))",
        cwd=tmp_path,
    )
    exact = ", ".join(f"{name}: 1" for name in members.strip().split(","))
    (tmp_path / "use.ts").write_text(f"{USE}const members: Record<keyof typeof bridge, 1> = {{ {exact} }};")
    options = ["--strict", "--noEmit", "--module", "esnext", "--target", "es2022", "--lib", "es2022"]
    run(peers.linters() / ".bin/tsc", *options, "use.ts", cwd=tmp_path)
