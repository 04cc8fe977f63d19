"""Tiercel on a Windows Python under Wine, with what only Linux can give it: a terminal, and an sshd."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from devtools import linux_programs, wine
from devtools.hosts import Keys
from tiercel import eventually

AS_ON_WINDOWS = """\
    #!/bin/sh
    case "$*" in *"-S none"*) exec /usr/bin/ssh "$@" ;; esac
    echo "getsockname failed: Not a socket" >&2
    exit 255
"""
GET = """["{python}", "-c", "import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read())", "%s"]"""


@pytest.fixture(scope="module")
def installed():
    return wine.installation()


def test_ctrl_c_at_a_terminal_ends_the_run_and_leaves_nothing(project, installed):
    project.write("slow.py", "import time; open('../outside/started', 'w'); time.sleep(600)")
    project.config("[layer.a]\nrun = '{python} slow.py'")
    temp = wine.windows_path(project.temp)
    # `script` gives Wine a terminal of its own, and passes our keys on.
    argv = wine.in_wine(
        installed,
        ["script", "--quiet", "--command", "exec wine tiercel run", os.devnull],
        TIERCEL_SCRATCH=temp,
    )
    with project.start(*argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as terminal:
        try:
            eventually((project.outside / "started").exists, timeout=120)
            assert list(project.temp.iterdir())
            terminal.stdin.write(b"\x03")
            terminal.stdin.flush()
            terminal.wait(30)
        finally:
            terminal.terminate()
        assert b"Interrupted." in terminal.stdout.read()
    assert list(project.temp.iterdir()) == []


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can run sshd in a network namespace")
def test_a_windows_machine_drives_a_linux_host(project, installed, tmp_path):
    keys, tools = Keys(tmp_path), project.outside
    (there := tmp_path / "there").mkdir()
    shutil.copy(linux_programs.installation() / "bridge.exe", tools / "ssh.exe")
    project.write("../outside/ssh", AS_ON_WINDOWS).chmod(0o755)
    project.write("ssh config", keys.client_config({"box": ("127.0.0.1", 2222)}))
    project.write("public/a", "served")
    project.write("make.sh", "#!/bin/sh\nmkdir out; uname > out/made; echo 1..1; echo ok 1 - far")
    serve = "{python} -m http.server {port} --bind 127.0.0.1 --directory public"
    project.config(f"""
        [host.box]
        ssh_config = "ssh config"
        python = "{sys.executable}"
        [service.far]
        host = "box"
        upload = ["public/**"]
        run = "{serve}"
        [service.near]
        run = "{serve}"
        [layer.here]
        run = {GET % "{far.url}/a"}
        [layer.there]
        host = "box"
        run = {GET % "{near.url}/a"}
        [layer.build]
        host = "box"
        upload = ["make.sh"]
        run = "./make.sh"
        results = "tap"
        outputs = ["out/**"]
    """)
    steps = """
        "$@" & sshd=$!
        WINEPATH="$WINEPATH;$TOOLS" wine tiercel run --json 2>/dev/null | cat > ../outside/run
        kill $sshd
    """
    session = ["sh", "-c", steps, "sh", *keys.sshd("127.0.0.1", 2222, {"TMPDIR": there})]
    argv = wine.in_wine(installed, session, real_root=True, TOOLS=wine.windows_path(tools))
    outcome = project.run(*argv, timeout=280)
    report = json.loads((project.outside / "run").read_text())
    assert [layer["verdict"] for layer in report["layers"]] == ["passed"] * 3, (report, outcome)
    for name in ("here", "there"):
        assert "b'served'" in (project.root / f".tiercel/runs/0001/{name}/output.log").read_text()
    assert (project.root / "out/made").read_text() == "Linux\n"
    eventually(lambda: list(there.iterdir()) == [], timeout=15)
