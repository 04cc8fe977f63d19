"""Every driver prints and stores secrets of a gate and a service. None reaches a file or the screen."""

import re

import pytest

from tests.limits import needs_guard

SECRET = 'zq7x"wv\\9k密-0a1b2c3d-0a1b-0a1b-0a1b-0a1b2c3d4e5f-jj4mm'
PARTS = ("zq7x", "jj4mm")
LEAKY = r"""
import json, os, sys
given = sys.argv[-1] if "--version" in sys.argv[:-1] else ""
sys.stdout.reconfigure(encoding="utf-8")
sys.stderr.reconfigure(encoding="utf-8")
secrets = [os.environ["PLANTED"], os.environ.get("OF_SERVICE", given)]
said = " ".join([*secrets, json.dumps(secrets)])
words = sys.argv[1:]
if words[:1] == ["--version"]:
    print("1", "." * 70, said)
elif words == ["--help"]:
    print(f"Usage: tool COMMAND\n\n{said}\n\nCommands:\n  go  Goes")
elif words == ["go", "--help"]:
    print("Usage: tool go [--dry-run]")
else:
    if "go" in words:
        for secret in filter(None, secrets):
            open(secret, "w")
    print(said)
    sys.exit(f"error: {'.' * 285} {said}")
"""
WEB = """
import http.server, os, pathlib, sys
pathlib.Path(os.environ["OUTSIDE"], "secret").write_text(sys.argv[1])
http.server.HTTPServer(("127.0.0.1", int(sys.argv[2])), http.server.SimpleHTTPRequestHandler).serve_forever()
"""
CONFIG = """
[gate.live]
secrets = ["PLANTED"]
[service.web]
run = ["{python}", "web.py", "{secret}", "{port}"]
[cli.tool]
run = "./tool"
env = { OF_SERVICE = "{web.secret}" }
[stress.it]
run = ["./tool", "{web.secret}"]
requires = ["live"]
env = { OF_SERVICE = "{web.secret}" }
[artifact.it]
path = "tool"
contains = ["{web.secret}"]
version = { run = ["./tool", "--version", "{web.secret}"], equals = "2" }
[layer.pytest]
pytest = "test_it.py"
requires = ["live"]
[layer.check]
run = "tiercel cli check --env PLANTED --json"
results = "tiercel"
requires = ["live"]
[layer.watch]
run = "tiercel cli watch --env PLANTED --json -- ./tool go"
results = "tiercel"
requires = ["live"]
[layer.artifact]
run = "tiercel artifact check --json"
results = "tiercel"
requires = ["live"]
"""
TESTS = """
import os, pytest

@pytest.mark.requires("live")
def test_it(cli, journey):
    secret = os.environ["PLANTED"]
    with journey.step(secret):
        result = cli.run(secret, exit=1)
        result.assert_snapshot()
        journey.record({"said": result.stdout})
        journey.soft(False, result.stdout)
        journey.own("key", secret, cleanup=lambda: cli.run(secret))
        cli.run("go", secret, watch=True)
"""


@pytest.mark.parametrize(
    "command",
    [
        pytest.param("tiercel cli check --env PLANTED --junit out.xml", marks=needs_guard),
        pytest.param("tiercel cli watch --env PLANTED --junit out.xml -- ./tool go", marks=needs_guard),
        "tiercel stress it -n 1 --junit out.xml",
        "tiercel stress it -n 1 --json",
        "tiercel artifact check --junit out.xml",
        "pytest --tiercel-update-snapshots",
        "tiercel run --json",
    ],
)
def test_no_part_of_a_secret_is_shown_or_stored(project, program, command):
    program("tool", LEAKY, python=True)
    project.config(CONFIG)
    project.write("web.py", WEB)
    project.write("test_it.py", TESTS)
    outcome = project.run(*command.split(), env={"PLANTED": SECRET})
    assert (outcome.code, "***" in outcome.text) == (1, True), outcome
    of_service = [path.read_text()[:8] for path in project.outside.glob("secret")]
    assert of_service or "watch" in command
    files = {path: path.read_bytes().decode("latin-1") for path in project.root.rglob("*") if path.is_file()}
    for place, text in {"the screen": outcome.text, **files}.items():
        leak = re.search(f".{{0,80}}({'|'.join([*PARTS, *of_service])}).{{0,40}}", f"{place} {text}")
        assert not leak, (place, leak[0])
