"""A team sets Tiercel up for Mistral Vibe, from a wheel and by the guide, and then breaks its launcher."""

import json
import subprocess

from devtools.isolation import rerun_isolated
from devtools.peers import UV, conda_env, installed

VIBE = "mistral-vibe==2.26.1"
SETTINGS = """
active_model = "mock"
enable_telemetry = false
enable_update_checks = false
providers = [{ name = "mock", api_base = "{mock_llm.url}/v1", api_key_env_var = "MOCK_KEY" }]
models = [{ name = "mock", provider = "mock", alias = "mock", supports_images = true }]
"""
CONFIG = f"""
[agent.vibe]
run = ["./launch"]
env = {{ MOCK_KEY = "none" }}
timeout = "2m"
files.".vibe/config.toml" = '''{SETTINGS}'''

[layer.e2e]
pytest = "e2e"

[layer.conformance]
needs = ["e2e"]
run = "tiercel acp check --json"
results = "tiercel"

[service.hub]
run = "tiercel hub serve extensions --port {{port}}"

[layer.chain]
needs = ["e2e"]
run = "tiercel hub check {{hub.url}} --yes --timeout 2m --env MODEL_URL={{mock_llm.url}} --json"
results = "tiercel"

[[mock_llm.reply]]
text = "OK"
repeat = true

[layer.smoke]
needs = ["e2e"]
run = "tiercel acp smoke vibe --json"
results = "tiercel"
requires = ["real"]

[gate.real]
env = {{ ACP_SMOKE_REAL = "1" }}

[profile.release]
require = ["real"]
"""
TEST = """
def test_a_refused_command_is_not_run(agent, mock_llm):
    mock_llm.reply(tool_calls=[{"name": "bash", "arguments": {"command": "touch a.txt"}}]).reply("Very well.")
    assert agent.prompt("Make a.txt", permissions="reject").permissions
    assert not (agent.folder / "a.txt").exists()
"""
HOOK = """
const fs = require("node:fs"), { HOME, MODEL_URL } = process.env;
module.exports = () => {
  fs.mkdirSync(`${HOME}/.vibe`);
  fs.writeFileSync(`${HOME}/.vibe/config.toml`, SETTINGS.replace("{mock_llm.url}", MODEL_URL));
  fs.symlinkSync(PROGRAM, `${HOME}/.local/bin/vibe-acp`);
};
"""
# Each was read against the spec, and is the agent's fault.
KNOWN = {"ACP-CANCEL-001": "Cancelled", "ACP-CLOSE-002": "error -32603", "ACP-PROMPT-004": "relative path"}


def vibe():
    python = conda_env("python312", "python=3.12") / "python"

    def install(folder):
        subprocess.run([*UV, "venv", "--python", python, folder], check=True)
        subprocess.run([*UV, "pip", "install", "--compile-bytecode", "-p", folder, VIBE], check=True)

    return installed("vibe", VIBE, install) / "bin/vibe-acp"


def test_from_nothing_to_a_release_gate(request, project, from_wheel):
    program, environment, node = vibe(), from_wheel.parent, conda_env("node22", "nodejs=22")
    if rerun_isolated(request):
        return
    project.env |= {"VIRTUAL_ENV": str(environment), "PATH": f"{environment}/bin:{node}:/usr/bin:/bin"}

    def tiercel(*arguments, **options):
        return project.run(environment / "bin/tiercel", *arguments, timeout=900, **options)

    project.write("launch", f'#!/bin/sh\nexec "{program}"\n').chmod(0o755)
    project.write("e2e/test_vibe.py", TEST)
    adapter = {"id": "vibe", "name": "Vibe", "cliCommand": "vibe-acp", "env": {"MOCK_KEY": "none"}}
    manifest = {"name": "vibe", "displayName": "Vibe", "version": "2.26.1"}
    manifest |= {"lifecycle": {"onInstall": "install.js"}, "contributes": {"acpAdapters": [adapter]}}
    project.write("extensions/vibe/aion-extension.json", json.dumps(manifest))
    hook = HOOK.replace("SETTINGS", json.dumps(SETTINGS)).replace("PROGRAM", json.dumps(str(program)))
    project.write("extensions/vibe/install.js", hook)
    project.write("tiercel-baseline.txt", "".join(f"acp vibe: {id}\n" for id in KNOWN))
    assert tiercel("init").code == 0
    project.config(CONFIG)
    assert (outcome := tiercel("doctor")).code == 0, outcome

    outcome = tiercel("run", "--profile", "release", "--json", env={"ACP_SMOKE_REAL": "1"})
    assert outcome.code == 0, outcome.stderr
    for id, said in KNOWN.items():
        assert said in outcome.checks[id]["message"]
    # Its plan tool hides behind $ref, and it asks for permission only about commands.
    for id in ("ACP-PLAN-001", "ACP-PERMISSION-001", "ACP-CLIENTCAP-001", "vibe:prompt", "vibe"):
        assert outcome.checks[id]["verdict"] == "passed"
    assert tiercel("verify", "--profile", "release").code == 0

    project.write("launch", f'#!/bin/sh\necho Starting Vibe\nexec "{program}"\n')
    assert tiercel("verify", "--profile", "release").code == 3
    outcome = tiercel("run")
    assert outcome.code == 1
    assert "ACP-TRANSPORT-001: The agent wrote a line to stdout that is not a message." in outcome.stdout
    assert "<- 'Starting Vibe'" in outcome.stdout
    assert tiercel("report").code == 0
    assert "Starting Vibe" in next(project.root.rglob("*.html")).read_text()
    assert not project.processes()
