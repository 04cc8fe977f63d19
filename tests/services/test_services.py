import http.server
import json
import os
import socket
import threading

import pytest

from tests.limits import WINDOWS, windows_lacks

SERVER = """
import http.server, json, os, sys

class Handler(http.server.BaseHTTPRequestHandler):
    refusals = int(os.environ.get("REFUSALS", 0))

    def do_GET(self):
        if self.path == "/die":
            print("out of luck", flush=True)
            os._exit(9)
        Handler.refusals -= 1
        self.send_response(503 if Handler.refusals >= 0 else 200)
        self.end_headers()
        facts = {"argv": sys.argv[1:], "build": {"commit": os.environ.get("COMMIT")}}
        self.wfile.write(json.dumps(facts).encode())

server = http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
print("\\x1b[32mserving\\x1b[0m now", end="", flush=True)
server.serve_forever()
"""
GET = "import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode())"
SLEEP = 'python -c "import time; time.sleep(600)"'
# Brings the server down, and then waits for it to be back.
CRASH = """
import sys, urllib.request
from tiercel import eventually
try:
    urllib.request.urlopen(sys.argv[1] + "/die")
except OSError:
    eventually(lambda: urllib.request.urlopen(sys.argv[1]), timeout=600)
    open("back", "w")
"""


@pytest.fixture
def run_with(project):
    project.write("server.py", SERVER)
    project.write("get.py", GET)
    project.write("crash.py", CRASH)

    def run(service, layer="run = 'python get.py {web.url}'", **options):
        start = "" if "run =" in service else "run = 'python server.py {port}'"
        project.config(f"[service.web]\n{start}\n{service}\n[layer.e2e]\nservices = ['web']\n{layer}")
        outcome = project.tiercel("run", "--json", **options)
        assert project.processes() == []
        return outcome, outcome.layers["e2e"]

    return run


def test_each_start_has_its_own_port_folder_and_secret_and_leaves_its_log(project, run_with):
    seen = []
    url = "%TIERCEL_WEB_URL%" if WINDOWS else "$TIERCEL_WEB_URL"
    for _ in range(2):
        outcome, layer = run_with(
            "run = 'python server.py {port} {tmp} {secret}'",
            f"run = 'python get.py {url} > ../outside/got && cd {{web.tmp}}'",
        )
        assert outcome.code == 0
        seen.append(json.loads((project.outside / "got").read_text())["argv"])
    assert seen[0][1] != seen[1][1]
    assert seen[0][2] != seen[1][2]
    assert list(project.temp.iterdir()) == []
    assert layer["evidence"][0].endswith(os.path.join("e2e", "service-web.log"))
    assert "GET / HTTP" in (project.root / layer["evidence"][0]).read_text()


@pytest.mark.parametrize(
    "ready", ["env.REFUSALS = '3'\nready.http = '/health'", "ready.log = 'serving now'", ""]
)
def test_the_layer_waits_for_readiness(run_with, ready):
    assert run_with(ready)[0].code == 0


@pytest.mark.parametrize(
    ("service", "saw"),
    [
        ("env.REFUSALS = '9999'\nready = { http = '/health', timeout = '2s' }", "GET /health answered 503"),
        ("ready = { log = 'never', timeout = '100ms' }", 'no line of its output matches "never"'),
        (f"run = '{SLEEP}'\nready.timeout = '100ms'", "Tell it its port with {port}"),
    ],
)
def test_a_service_that_never_becomes_ready_is_unproven_and_says_what_was_seen(run_with, service, saw):
    outcome, layer = run_with(service)
    assert (outcome.code, layer["verdict"]) == (3, "unproven")
    assert saw in layer["reason"]


def test_one_that_dies_early_is_given_up_at_once_with_its_last_output(project, run_with):
    outcome, layer = run_with(
        "run = 'echo no database&& exit 7'\nready.timeout = '1h'", "run = 'echo 1 > ran'"
    )
    assert outcome.code == 3
    assert layer["reason"] == 'Service "web" died before it was ready: exit 7.\nIts last output:\nno database'
    assert not (project.root / "ran").exists()


def test_one_that_dies_in_use_fails_the_layer_at_once(run_with):
    outcome, layer = run_with("", "run = 'python crash.py {web.url}'")
    assert (outcome.code, layer["reason"]) == (1, 'service "web" died')
    assert "out of luck" in outcome.checks["service:web"]["message"]


@pytest.mark.parametrize(("allowed", "code"), [("false", 1), ("true", 0)])
def test_a_restarted_service_serves_later_tests_and_its_crash_is_reported(project, run_with, allowed, code):
    outcome, _ = run_with(
        f"restart = true\nallow_crashes = {allowed}",
        "run = 'python crash.py {web.url}'",
    )
    assert (outcome.code, outcome.checks["service:web"]["verdict"]) == (code, "failed")
    assert (project.root / "back").exists()


def test_identity_catches_a_stale_binary(project, run_with):
    project.commit()
    head = project.run("git", "rev-parse", "HEAD").stdout.strip()
    identity = "identity = { http = '/', field = 'build.commit', equals = '{git.commit}' }"
    assert run_with(identity, env={"COMMIT": head})[0].code == 0

    outcome, layer = run_with(identity, env={"COMMIT": "0ld"})
    assert outcome.code == 3
    assert f'is stale: GET / gives build.commit "0ld", but "{head}" was expected' in layer["reason"]
    assert 'no JSON field "build.id"' in run_with(identity.replace("build.commit", "build.id"))[1]["reason"]


def test_a_stranger_on_a_fixed_port_is_not_taken_for_the_service(run_with):
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        outcome, layer = run_with(f"port = {stranger.getsockname()[1]}")
    assert outcome.code == 3
    assert "something else is listening" in layer["reason"]


def test_files_make_a_private_home_and_a_placeholder_starts_another_service(project, run_with):
    project.write(
        "app.py",
        """
        import pathlib, urllib.request
        urllib.request.urlopen((pathlib.Path.home() / ".config/app/upstream").read_text())
        import server
        """,
    )
    outcome, _ = run_with(
        """run = 'python app.py {port}'
        files = { ".config/app/upstream" = "{db.url}" }
        [service.db]
        run = ["python", "server.py", "{port}"]"""
    )
    assert outcome.code == 0


def test_loopback_bypasses_the_proxy_for_us_and_for_children(run_with):
    asked = []

    class Proxy(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(502)

    with http.server.HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        env = dict.fromkeys(
            ("http_proxy", "HTTP_PROXY", "ALL_PROXY"), f"http://127.0.0.1:{proxy.server_port}"
        )
        outcome, _ = run_with("ready.http = '/'", env=env | {"no_proxy": "", "NO_PROXY": "example.com"})
        proxy.shutdown()
    assert (outcome.code, asked) == (0, [])


@windows_lacks("sh")
def test_a_death_just_before_the_layer_ends_is_not_missed(project):
    # The child that stays keeps the supervisor from telling of the death at once.
    project.config("""
        [service.web]
        run = 'sleep 600 & echo $$ > {tmp}/pid; echo up; wait'
        ready.log = "up"
        [layer.a]
        run = 'pid=$(cat {web.tmp}/pid); kill -9 $pid; while kill -0 $pid; do :; done'
    """)
    outcome = project.tiercel("run", "--json")
    assert (outcome.code, list(outcome.checks)) == (1, ["service:web"]), outcome
