"""From a wheel to a release gate, for two real gateways in two versions each. Only their servers are run."""

import shutil
from pathlib import Path

import pytest

from devtools.isolation import isolated
from devtools.peers import npm_packages

SERVE = """
const [version, port, provider] = process.argv.slice(2);
const mock = {name: "mock", api_base_url: provider + "/v1/chat/completions", api_key: "k", models: ["m"]};
const Server = require(version).default;
new Server({logger: false, initialConfig: {HOST: "127.0.0.1", PORT: port, providers: [mock]}}).start();
"""
CAPPED = """if (version == "new") mock.transformer = {use: [["maxtoken", {max_tokens: 10}]]};\nconst Server"""
LLMS = """
[service.old]
run = "node serve.cjs old {port} {mock_llm.url}"

[service.new]
run = "node serve.cjs new {port} {mock_llm.url}"

[parity]
old = "old"
new = "new"
model = "mock,m"
protocols = ["anthropic-messages"]

[layer.parity]
run = "tiercel parity run --json"
results = "tiercel"

[layer.live]
needs = ["parity"]
run = "node --version"
requires = ["live"]

[gate.live]
secrets = ["PROVIDER_KEY"]

[profile.release]
require = ["live"]
"""
PORTKEY = """
[service.old]
run = "node node_modules/old/build/start-server.js --port={port} --headless"
restart = true  # it dies when a provider drops a stream
allow_crashes = true

[service.new]
run = "node node_modules/new/build/start-server.js --port={port} --headless"
restart = true
allow_crashes = true

[parity]
old = "old"
new = "new"
model = "any"
protocols = ["openai-chat"]
headers = { x-portkey-provider = "PROVIDER", x-portkey-custom-host = "{mock_llm.url}/v1" }
"""


@pytest.fixture
def tiercel(project, from_wheel):
    path = f"{from_wheel}:{Path(shutil.which('node')).parent}:/usr/bin:/bin"

    def run(*arguments, code=0, **env):
        argv = isolated(["tiercel", *arguments], home=project.temp, env={"PATH": path, **env})
        outcome = project.run(*argv, timeout=600)
        assert outcome.code == code, outcome
        return outcome

    return run


def use(project, name, package, old, new, *more):
    modules = npm_packages(name, f"old@npm:{package}@{old}", f"new@npm:{package}@{new}", *more)
    (project.root / "node_modules").symlink_to(modules)
    project.write(".gitignore", "node_modules\n")


def found(outcome):
    groups = outcome.layers["parity run"]["groups"]
    return {(group["kind"], group["cause"]) for group in groups if group["severity"] != "minor"}


def test_a_gateway_from_anthropic_messages_to_openai_chat(project, tiercel):
    use(project, "llms", "@musistudio/llms", "1.0.28", "1.0.53")
    project.write("serve.cjs", SERVE)
    project.config(LLMS)
    project.commit()
    tiercel("doctor")
    first = found(tiercel("parity", "run", "--json", code=1))
    assert {("shared", "cut-stream"), ("shared", "parameter"), ("fix", "image"), ("fix", "usage")} <= first
    assert {kind for kind, _ in first} == {"shared", "fix"}

    tiercel("parity", "run", "--update-baseline")
    tiercel("run", "--profile", "release", code=3)
    tiercel("run", "--profile", "release", PROVIDER_KEY="made-up-key")
    tiercel("verify", "--profile", "release", PROVIDER_KEY="made-up-key")

    project.write("serve.cjs", SERVE.replace("const Server", CAPPED))
    tiercel("verify", code=3)
    assert "max_tokens was 4096, but the provider got 10." in tiercel("run", code=1).text
    assert "max_tokens was 77" in (project.root / tiercel("report").stdout.strip()).read_text()


def test_portkey(project, tiercel):
    # With later releases of that server, Portkey answers every stream with status 500.
    use(project, "portkey", "@portkey-ai/gateway", "1.9.8", "1.15.2", "@hono/node-server@1.13.8")
    project.config(PORTKEY.replace("PROVIDER", "openai"))
    assert found(tiercel("parity", "run", "--json")) == set()

    project.config(PORTKEY.replace("PROVIDER", "anthropic"))
    converting = found(tiercel("parity", "run", "--json", code=1))
    assert {("shared", "invalid-request"), ("shared", "usage"), ("fix", "stop-reason")} <= converting
    assert "regression" not in {kind for kind, _ in converting}
