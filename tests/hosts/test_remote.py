import json
import signal
import subprocess

import psutil
import pytest

from tests.conftest import BIN
from tiercel import eventually

WEB = """
    [service.web]
    host = "box"
    upload = ["public/**"]
    run = "{python} -m http.server {port} --bind 127.0.0.1 --directory public"
"""
GET = """["{python}", "-c", "import urllib.request as r; print(r.urlopen('{web.url}/a').read())"]"""
WAITS = """
    [layer.a]
    host = "box"
    services = ["web"]
    run = '''setsid sleep 600 & touch "$OUTSIDE/started"; sleep 600'''
"""


def test_a_layer_gets_its_files_and_sends_back_results_evidence_and_outputs(project, box):
    project.write("src/a b.txt", "uploaded")
    project.write("src/.env", "ignored")
    project.write("unnamed")
    project.write(".gitignore", ".env")
    project.write("run.sh", '#!/bin/sh\nfind . -type f | sort > "$TIERCEL_EVIDENCE/files"').chmod(0o755)
    box.config("""
        [layer.a]
        host = "box"
        upload = ["src", "run.sh"]
        env = { ODD = "it's $HOME `id` \\"x\\"\\n汉" }
        run = '''./run.sh; mkdir out; printf %s "$ODD" > out/made; echo junk > stray; pwd > "$OUTSIDE/cwd"
            printf '1..1\\nok 1 - far\\n' > {results}'''
        results = "tap"
        outputs = ["out/**"]
    """)
    outcome = project.tiercel("run", "--json")
    assert (outcome.code, list(outcome.checks)) == (0, ["far"]), outcome
    assert (project.root / ".tiercel/runs/0001/a/files").read_text() == "./run.sh\n./src/a b.txt\n"
    assert (project.root / "out/made").read_text() == 'it\'s $HOME `id` "x"\n汉'
    assert not (project.root / "stray").exists()
    assert (project.outside / "cwd").read_text().startswith(f"{box.temp}/tiercel-")
    assert project.tiercel("verify").code == 0
    box.assert_clean()


@pytest.mark.parametrize(
    ("layer", "code", "reason"),
    [
        ("run = 'exit 255'", 1, "exit 255"),
        ("run = ['no-such-tool']", 3, "command not found"),
        ("run = 'sleep 600'\ntimeout = '2s'", 1, "timed out after 2 s"),
        ("run = 'echo 1..1; echo ok; echo not ok >&2'\nresults = 'tap'", 0, "1 test"),
        ("run = 'true'\nupload = ['missing']", 3, '"missing" matches no file'),
        ("run = 'true'\noutputs = ['old']", 3, 'its output "old" is missing on host "box"'),
    ],
)
def test_verdicts_are_those_of_a_local_layer(project, box, layer, code, reason):
    project.write("old", "from an earlier build")
    box.config(f"[layer.a]\nhost = 'box'\n{layer}")
    outcome = project.tiercel("run", "--json")
    assert (outcome.code, outcome.layers["a"]["reason"][: len(reason)]) == (code, reason)
    box.assert_clean()


def test_a_long_temporary_folder_is_no_obstacle(project, box):
    (folder := project.temp / ("long" * 30)).mkdir()
    box.config("[layer.a]\nhost = 'box'\nrun = 'true'")
    assert project.tiercel("run", env={"TMPDIR": str(folder)}).code == 0


def test_a_daemon_left_on_the_host_is_ended_and_reported(project, box):
    box.config("[layer.a]\nhost = 'box'\nrun = 'setsid sleep 601 & env -i sleep 602 &'")
    leaks = project.tiercel("run", "--json").layers["a"]["leaks"]
    assert sorted(leak["command"] for leak in leaks) == ["sleep 601 (on box)", "sleep 602 (on box)"]
    box.assert_clean()


@pytest.mark.parametrize("host", ["", "host = 'box'", "host = 'other'"])
def test_a_service_on_a_host_is_reached_from_anywhere(project, box, host):
    project.write("public/a", "served")
    box.config(f"{WEB}[layer.a]\n{host}\nrun = {GET}")
    assert "a | b'served'" in project.tiercel("run", "-v").stdout
    box.assert_clean()


def test_without_a_shared_connection_ports_go_both_ways_and_a_lost_forward_is_a_lost_link(project, box):
    box.is_shared = False
    project.write("public/a", "served")
    box.config(f"{WEB}[layer.a]\nhost = 'other'\nrun = {GET}")
    assert "a | b'served'" in project.tiercel("run", "-v").stdout
    with start_waiting(project, box, "2s") as runner:
        ours = psutil.Process(runner.pid).children(recursive=True)
        [tunnel] = [one for one in ours if one.name() == "ssh" and " -L" in " ".join(one.cmdline())]
        tunnel.kill()
        (layer,) = json.load(runner.stdout)["layers"]
    assert (layer["verdict"], "was lost" in layer["reason"]) == ("unproven", True)
    box.assert_clean(15)


def test_a_forwarded_port_is_not_taken_for_a_ready_service(project, box):
    box.config(
        "[service.web]\nhost='box'\nrun='sleep 600'\nready.timeout='300ms'\n[layer.a]\nrun='true {web.url}'"
    )
    outcome = project.tiercel("run")
    assert (outcome.code, "nothing is listening" in outcome.stdout) == (3, True)


def test_a_pytest_layer_runs_on_the_host_with_its_evidence_brought_home(project, box):
    project.write("public/a", "served")
    project.write(
        "e2e/test_a.py",
        """
        import os
        def test_a(services):
            assert services["web"].http.get("/a").text == "served" and "SSH_CONNECTION" in os.environ
        def test_b(services):
            services["local"]
            assert 0
        """,
    )
    box.config(f"""{WEB}
        [service.local]
        run = "echo up; sleep 600"
        ready.log = "up"
        [layer.e2e]
        host = "other"
        pytest = "e2e"
        services = ["web"]
    """)
    outcome = project.tiercel("run", "--json")
    assert [check["verdict"] for check in outcome.checks.values()] == ["passed", "failed"], outcome
    log, own_part = outcome.checks["e2e/test_a.py::test_b"]["evidence"]
    assert (project.root / own_part).read_text() == "up\n"
    assert log.startswith(str(project.root))
    assert (project.root / log).read_text() == "up\n"
    box.assert_clean()


def start_waiting(project, box, patience="20s"):
    project.write("public/a")
    box.config(f"{WEB}{WAITS}\n[gate.live]\nsecrets = ['LOGIN']", patience)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    runner = project.start(BIN / "tiercel", "run", "--json", env={"LOGIN": "open-sesame"}, **streams)
    eventually((project.outside / "started").exists, timeout=30)
    return runner


@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_one_connection_carries_no_secret_in_its_arguments_and_all_ends_with_tiercel(project, box, name):
    with start_waiting(project, box) as runner:
        sleepers = [
            one for one in psutil.Process(box.sshd.pid).children(recursive=True) if one.name() == "sleep"
        ]
        told = next(one.environ() for one in sleepers if one.cmdline() == ["sleep", "600"])
        assert told["LOGIN"] == "open-sesame"
        assert [
            line
            for line in project.processes()
            if "open-sesame" in line or told["TIERCEL_WEB_SECRET"] in line
        ] == []
        ends = len(box.link.peers)
        runner.send_signal(signal.Signals[name])
    assert ends == 2
    box.assert_clean(10)


@pytest.mark.parametrize("how", ["cut", "dropped"])
def test_a_lost_link_is_unproven_and_the_host_cleans_up_by_itself(project, box, how):
    with start_waiting(project, box, "2s") as runner:
        if how == "cut":
            box.link.silent = True
        else:
            box.link.drop()
        (layer,) = json.load(runner.stdout)["layers"]
        assert (runner.wait(), layer["verdict"]) == (3, "unproven")
    assert layer["reason"].startswith('The link to host "box" was lost')
    box.assert_clean(15)


def test_a_host_with_an_unknown_key_is_refused(project, box):
    box.config("[layer.a]\nhost = 'box'\nrun = 'touch \"$OUTSIDE/ran\"'")
    config = project.root / "ssh config"
    config.write_text(config.read_text().replace("HostKeyAlias test-host", "HostKeyAlias stranger"))
    outcome = project.tiercel("run")
    assert (outcome.code, list(project.outside.iterdir())) == (3, [])
    assert "Host key verification failed" in outcome.stdout


def test_a_kept_service_outlasts_a_dropped_link(project, box):
    project.write("public/a", "served")
    box.config(f"{WEB}[layer.a]\nrun = {GET}", "2s")
    try:
        assert project.tiercel("up").code == 0
        servers = [line for line in project.processes() if "http.server" in line]
        box.link.drop()
        eventually(
            lambda: "used service" in (outcome := project.tiercel("run")).stdout and outcome.code == 0,
            timeout=30,
        )
        assert [line for line in project.processes() if "http.server" in line] == servers
        assert project.tiercel("status", "--json").layers["web"]["crashes"] == 0
    finally:
        project.tiercel("down")
    box.assert_clean()


def test_a_stale_deployment_is_caught(project, box):
    project.write("dist/app", "new")
    box.config("[artifact.app]\npath = 'dist/app'\ndeployed = { host = 'box', path = '~/app' }")
    for content, code, said in ((None, 1, "does not exist"), ("old", 1, "Deploy it again"), ("new", 0, "")):
        if content:
            (project.outside / "app").write_text(content)
        outcome = project.tiercel("artifact", "check", "--json")
        assert outcome.code == code
        assert said in outcome.checks["deployed:app"]["message"]


SPREAD = """
    [service.web]
    run = "{python} -m http.server {port} --bind 127.0.0.1"
    [gate.live]
    secrets = ["LOGIN"]
    [layer.e2e]
    pytest = "e2e"
    services = ["web"]
"""
TESTS = """
    import os, pathlib, pytest
    from tiercel import eventually

    @pytest.mark.parametrize("number", range(4))
    @pytest.mark.requires("live")
    def test_a(services, number, tmp_path):
        seen = pathlib.Path(os.environ["OUTSIDE"])
        (seen / str(services["web"].port)).touch()
        eventually(lambda: len(list(seen.glob("[0-9]*"))) == 2, timeout=60)
        assert os.environ["LOGIN"] == "open" + "-sesame" and not os.path.exists(".env")
        assert number != 3
"""


@pytest.mark.parametrize("spread", ["hosts = ['box', 'other']", "workers = 2"])
def test_each_worker_has_its_own_services_and_the_gates_variables(project, box, spread):
    project.write("e2e/test_a.py", TESTS)
    project.write(".gitignore", ".env")
    if "hosts" in spread:
        project.write(".env")
    box.config(SPREAD + spread)
    outcome = project.tiercel(
        "run", "--json", env={"LOGIN": "open-sesame", "PYTEST_DEBUG_TEMPROOT": str(project.outside)}
    )
    assert [outcome.checks[f"e2e/test_a.py::test_a[{n}]"]["verdict"][0] for n in range(4)] == list("pppf"), (
        outcome
    )
    (log,) = outcome.checks["e2e/test_a.py::test_a[3]"]["evidence"]
    assert (project.root / log).is_file()
    box.assert_clean()


def test_a_host_without_pytest_is_named_before_any_test_starts(project, box):
    project.write("e2e/test_a.py", TESTS)
    project.run("python", "-m", "venv", "--without-pip", project.outside / "bare")
    box.config(SPREAD + "hosts = ['box', 'other']")
    config = project.root / "tiercel.toml"
    config.write_text(config.read_text().replace(str(BIN), f"{project.outside}/bare/bin", 1))
    outcome = project.tiercel("run")
    assert outcome.code == 3
    assert 'host "box" cannot run tests' in outcome.stdout
    assert "lacks pytest and xdist and tiercel" in outcome.stdout


def test_more_layers_at_once_than_sshd_allows_sessions(project, box):
    count = 14  # MaxSessions is 10 by default
    meet = (
        f"""touch "$OUTSIDE/at$$"; until [ $(ls "$OUTSIDE" | grep -c ^at) -ge {count} ]; do sleep 0.1; done"""
    )
    layer = f"host = 'box'\nresults = 'tap'\ntimeout = '90s'\nrun = '{meet}; echo 1..1; echo ok 1'\n"
    box.config("".join(f"[layer.l{number}]\n{layer}" for number in range(count)))
    outcome = project.tiercel("run")
    assert outcome.code == 0, outcome
    box.assert_clean()


@pytest.mark.parametrize(
    "setting",
    [
        "PermitLocalCommand yes\n LocalCommand echo hello",
        "ControlMaster auto\n ControlPersist yes\n ControlPath /nowhere/%C",
        "RequestTTY force\n RemoteCommand tmux",
        "ForwardAgent yes\n ForwardX11 yes\n LocalForward 1 127.0.0.1:1\n ExitOnForwardFailure yes",
    ],
)
def test_a_talkative_login_and_the_users_own_ssh_settings_do_no_harm(project, box, setting):
    (project.outside / ".bashrc").write_text("echo Welcome; printf 'no end of line'; echo Mind >&2")
    with (project.root / "ssh config").open("a") as file:
        print(f" {setting}", file=file)
    box.config("""
        [layer.a]
        host = "box"
        run = "echo 1..1; echo ok 1 - far; echo made > out"
        results = "tap"
        outputs = ["out"]
    """)
    outcome = project.tiercel("run", "--json")
    assert (outcome.code, list(outcome.checks)) == (0, ["far"]), outcome
    assert (project.root / "out").read_text() == "made\n"
