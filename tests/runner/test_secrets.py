import json
import subprocess

import pytest

from tests.limits import WINDOWS, windows_lacks
from tiercel import eventually

SECRET = 'hunter2"<é>&\\wxyz'
PRINTER = r"""
import json, os, sys, urllib.parse
for value in (os.environ["LOGIN"], os.environ["OTHER_API_KEY"], os.environ["TIERCEL_WEB_SECRET"]):
    with open(os.environ["OUTSIDE"] + "/values", "a") as file:
        print(json.dumps(value), file=file)
    print(value, json.dumps(value), urllib.parse.quote(value, safe=""), file=sys.stderr)
    if evidence := os.environ.get("TIERCEL_EVIDENCE"):
        os.makedirs(evidence + "/own", exist_ok=True)
        with open(evidence + "/own/notes.json", "a") as file:
            print(value, json.dumps(value), file=file)
    for char in value:
        print(char, end="", flush=True)
    print()
print("Authorization: Bearer unlisted-credential")
"""


@pytest.mark.parametrize(
    "layer",
    [
        "run = 'python printer.py && sh tap.sh'\nresults = 'tap'",
        pytest.param(
            "run = 'python printer.py; sh -c \"sleep 99; :\" $(printf %0270d 0) {web.secret} & exit 1'",
            marks=windows_lacks("background jobs in its shell"),
        ),
        "pytest = '.'",
    ],
)
def test_no_secret_reaches_a_file_or_the_screen(project, layer):
    project.write("printer.py", PRINTER)
    project.write("tap.sh", 'echo "1..1"; echo "not ok 1 - $OTHER_API_KEY"')
    project.write(
        "test_a.py",
        """
        import os
        def test_a(services):
            import printer
            assert os.environ["LOGIN"] + services["web"].secret == os.environ["OTHER_API_KEY"]
        """,
    )
    (project.outside / "env").write_text(f"LOGIN='{SECRET}'\n", "utf-8")
    project.config(f"""
        [gate.live]
        secrets = ["LOGIN"]
        env_file = "../outside/env"
        [service.web]
        run = "python printer.py && echo up && sleep 600"
        ready = {{ log = "^up" }}
        [layer.a]
        services = ["web"]
        {layer}
    """)
    env = {"OTHER_API_KEY": "sk-0123456789abcdefghijklmnopqrstuvwxyz", "PYTHONDONTWRITEBYTECODE": "1"}
    outcomes = [
        project.tiercel("run", *flags, env=env) for flags in (["-v"], ["--json", "--junit", ".tiercel/j.xml"])
    ]

    stored = b"".join(path.read_bytes() for path in (project.root / ".tiercel").rglob("*") if path.is_file())
    everything = stored.decode("utf-8", "replace") + "".join(outcome.text for outcome in outcomes)
    values = set(map(json.loads, (project.outside / "values").read_text().splitlines()))
    assert [outcome.code for outcome in outcomes] == [1, 1]
    assert len(values) == 4
    assert "*** " in everything
    for value in (*values, "unlisted-credential"):
        assert value[:7] not in everything
        assert value[-7:] not in everything


def test_a_binary_file_in_the_evidence_is_left_whole(project):
    project.config("""[layer.a]\nrun = 'printf "\\0%s" $A_TOKEN > "$TIERCEL_EVIDENCE/a.bin"'\n""")
    assert project.tiercel("run", env={"A_TOKEN": "0123456789"}).code == 0
    assert (project.root / ".tiercel/runs/0001/a/a.bin").read_bytes() == b"\x000123456789"


def test_a_command_that_asks_no_gate_masks_its_secrets_too(project):
    project.write(".env", "LOGIN=from-the-file")
    project.config("[gate.live]\nsecrets = ['LOGIN']\nenv_file = '.env'")
    failure = "<failure message='from-the-file from-outside'/>"
    project.write("ci.xml", f"<testsuite><testcase name='a'>{failure}</testcase></testsuite>")
    assert project.tiercel("history", "import", "ci.xml", env={"LOGIN": "from-outside"}).code == 0
    stored = (project.root / ".tiercel/history.db").read_bytes()
    assert b"*** ***" in stored
    assert b"from-" not in stored


TOKEN = "mq7Zr2Lk9Vw4Xb8Nc3Hd"


def stored(project):
    return b"".join(path.read_bytes() for path in (project.root / ".tiercel").rglob("*") if path.is_file())


def test_a_killed_run_leaves_no_unmasked_evidence(project):
    project.write(".env", "C_TOKEN=Zp4Hn8Tc2Ws6Yd9K")
    project.write(
        "leak.py",
        """
        import os, time
        with open(os.environ["TIERCEL_EVIDENCE"] + "/a", "w") as held:
            print(os.environ["A_TOKEN"], os.environ["B_TOKEN"], open(".env").read(), file=held, flush=True)
            open(os.environ["OUTSIDE"] + "/done", "w").close()
            time.sleep(600)
        """,
    )
    project.config("[layer.a]\nrun = '{python} leak.py'\nenv = { B_TOKEN = 'Jq5Xv1Bm7Rf3Gt8L' }")
    with project.start("tiercel", "run", env={"A_TOKEN": TOKEN}, stdout=subprocess.DEVNULL) as run:
        eventually((project.outside / "done").exists, timeout=30)
        run.kill()
    eventually(lambda: not project.processes(), timeout=30)
    eventually(lambda: WINDOWS or not any(project.temp.iterdir()), timeout=30)
    assert (project.root / ".tiercel/runs/0001/a/a").read_text() == "*** *** C_TOKEN=***\n"


def test_a_layers_own_files_arrive_masked_where_its_results_say(project):
    project.write(
        "check.py",
        """
        import json, os, pathlib, sys
        pathlib.Path(".env").write_text("A_TOKEN=" + (token := os.environ["MADE"]))
        (folder := pathlib.Path(os.environ["TIERCEL_EVIDENCE"], "own")).mkdir()
        (folder / "a.txt").write_text(f"key {token}", "utf-16")
        print(token, file=sys.stderr)
        check = {"id": "a", "verdict": "failed", "evidence": [str(folder / "a.txt")]}
        layer = {"name": "a", "verdict": "failed", "checks": [check]}
        print(json.dumps({"format": 1, "verdict": "failed", "layers": [layer]}))
        """,
    )
    project.config("[layer.a]\nrun = 'python check.py'\nresults = 'tiercel'")
    (check,) = project.tiercel("run", "--json", env={"MADE": TOKEN}).checks.values()
    path = project.root / ".tiercel/runs/0001/a/own/a.txt"
    assert ([project.root / one for one in check["evidence"]], path.read_text("utf-16")) == (
        [path],
        "key ***",
    )
    assert TOKEN.encode() not in stored(project)
    assert project.tiercel("report", "-o", project.outside / "r.html").code == 0
    assert "key ***" in (project.outside / "r.html").read_text("utf-8")
