"""Real sshd on test hosts in network namespaces, a real Qt window, and a real RDP server."""

import json
import shutil
import subprocess

import pytest
from PIL import Image

from devtools import peers
from devtools.hosts import network
from tests.conftest import BIN
from tests.ui.peers import qt
from tiercel import eventually

WAITING = """
    import os, time, pytest

    @pytest.mark.parametrize("number", range(200))
    def test_waits(number):
        open("/tmp/home/busy", "w").close() if os.environ.get("SIGN") else None
        time.sleep(0.05)  # what these tests stand for
        assert number % 50
"""


def run(project, net, *arguments):
    return project.run(*net.driver, BIN / "tiercel", *arguments, timeout=400)


def start(project, net):
    return project.start(
        *net.driver, BIN / "tiercel", "run", "--json", stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )


def assert_clean(net, timeout=5):
    def clean():
        assert {name: host.leftovers() for name, host in net.hosts.items()} == {
            name: [] for name in net.hosts
        }

    eventually(clean, timeout=timeout)


def verdicts(outcome):
    return {name: check["verdict"] for name, check in outcome.checks.items()}


def test_four_hosts_and_four_shards_give_the_verdicts_of_one(project):
    project.write("test_a.py", WAITING)
    with network("abcd") as net:
        project.config(f"{net.tables()}[layer.e2e]\npytest = '.'\nhosts = ['a', 'b', 'c', 'd']")
        spread = run(project, net, "run", "--json")
        assert_clean(net)
    project.config("[layer.e2e]\npytest = '.'")
    alone = project.tiercel("run", "--json")
    for number in "1234":
        (project.outside / number).write_text(
            project.tiercel("run", "--json", "--shard", f"{number}/4").stdout
        )
    merged = project.tiercel("merge", "--json", *project.outside.iterdir())
    assert verdicts(spread) == verdicts(alone) == verdicts(merged)
    assert {outcome.layers["e2e"]["reason"] for outcome in (spread, alone, merged)} == {"4 of 200 failed"}


def test_losing_a_host_is_never_a_pass(project):
    project.write("test_a.py", WAITING.replace("number % 50", "True"))
    with network("ab") as net:
        project.config(
            f"{net.tables('link_timeout = 4')}[layer.e2e]\npytest = '.'\nhosts = ['a', 'b']\nenv.SIGN = '1'"
        )
        with start(project, net) as runner:
            eventually((net.hosts["b"].tmp / "home/busy").exists, timeout=60)
            net.hosts["b"].link("down")
            (layer,) = json.load(runner.stdout)["layers"]
            assert (runner.wait(), layer["verdict"]) == (3, "unproven")
        assert layer["reason"].startswith('The link to host "b" was lost')
        for host in net.hosts.values():
            (host.tmp / "home/busy").unlink(missing_ok=True)
        assert_clean(net, 30)


STALLS = """
    import os, pathlib
    from tiercel import eventually

    def test_stalls(app):
        pathlib.Path(os.environ["OUTSIDE"], "started").touch()
        eventually(pathlib.Path(os.environ["OUTSIDE"], "go").exists, timeout=120)
        app.reload()
"""


@pytest.fixture
def web_app(project):
    """examples/web-app, with its server on one host and its Qt window on another."""
    xcb = ("cursor0", "icccm4", "keysyms1", "shape0", "xinerama0", "image0", "render-util0")
    peers.debian_packages("xvfb", "libxkbcommon-x11-0", *(f"libxcb-{name}" for name in xcb))
    example = peers.ROOT / "examples/web-app"
    shutil.copytree(
        example, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("node_modules", ".*")
    )
    with network(["server", "desk"]) as net:
        project.config(f"""{net.tables("link_timeout = 4")}
[layer.bridge]
run = "mkdir -p build && tiercel bridge > build/bridge.js"
outputs = ["build/bridge.js"]

[service.server]
host = "server"
upload = ["*.py", "static/**", "build/bridge.js"]
run = "{{python}} server.py --port {{port}} --db {{tmp}}/db --test-token {{secret}} --bridge build/bridge.js"
ready = {{ http = "/health" }}

[ui]
base_url = "{{server.url}}"

[ui.app]
host = "desk"
upload = ["window.py"]
run = "{qt()}/python window.py {{server.url}}"
preset = "qt"
display = true
env.QTWEBENGINE_CHROMIUM_FLAGS = "--no-sandbox"
files = {{ ".profile" = "" }}

[layer.e2e]
needs = ["bridge"]
pytest = "e2e"
services = ["server"]
""")
        yield net


def test_the_web_app_runs_across_three_machines(project, web_app):
    project.write(
        "e2e/test_window.py",
        """
        import os, shutil
        def test_desktop(app, services):
            shutil.copy(services["ui-app"].screenshot(), os.environ["OUTSIDE"] + "/desktop.png")
        """,
    )
    outcome = run(project, web_app, "run", "--json")
    assert (outcome.code, outcome.layers["e2e"]["reason"]) == (0, "8 tests"), outcome
    assert Image.open(project.outside / "desktop.png").getcolors(50) is None
    assert_clean(web_app)


@pytest.mark.parametrize("mishap", ["killed", "server", "desk"])
def test_nothing_stays_on_the_hosts_after_a_kill_or_a_cut_link(project, web_app, mishap):
    project.write("e2e/test_0.py", STALLS)
    with start(project, web_app) as runner:
        eventually((project.outside / "started").exists, timeout=120)
        assert all(host.leftovers() for host in web_app.hosts.values())
        if mishap == "killed":
            runner.kill()
        else:
            web_app.hosts[mishap].link("down")
            (project.outside / "go").touch()
            layer = json.load(runner.stdout)["layers"][-1]
            assert (runner.wait(), layer["verdict"]) == (3, "unproven")
            assert f'The link to host "{mishap}" was lost' in layer["reason"]
    assert_clean(web_app, 30)
    assert project.processes() == []


XRDP = """\
[Globals]
ini_version=1
fork=false
port=tcp://127.0.0.1:3389
security_layer=negotiate
crypt_level=high
certificate=/etc/xrdp/cert.pem
key_file=/etc/xrdp/key.pem
autorun=desktop
max_bpp=32
allow_channels=true
[Logging]
LogFile=/dev/null
EnableSyslog=false
EnableConsole=true
[desktop]
name=desktop
lib=libvnc.so
ip=127.0.0.1
port=5900
username=na
password=ask
"""
DESKTOP = """
    set -e
    xlogo -bg '#ff0000' -geometry 300x200 &
    x11vnc -localhost -rfbport 5900 -passwd "$1" -forever -quiet -nocursor &
    until grep -q ':170C .* 0A ' /proc/net/tcp; do sleep 0.05; done
    exec xrdp --nodaemon --config xrdp.ini
"""


def test_a_screenshot_over_rdp_shows_the_app(project):
    peers.debian_packages("xrdp", "freerdp2-x11", "x11vnc", "x11-apps", "xvfb")
    project.write("xrdp.ini", XRDP)
    project.write("desktop.sh", DESKTOP)
    project.env["DESKTOP_PASSWORD"] = "sesame12"
    with network(["desk"]) as net:
        project.config(f"""{net.tables('rdp = { user = "tester", password_variable = "DESKTOP_PASSWORD" }')}
[service.desktop]
host = "desk"
upload = ["xrdp.ini", "desktop.sh"]
run = "sh desktop.sh sesame12"
port = 3389
ready.timeout = 20
display = true
[layer.look]
services = ["desktop"]
run = 'tiercel screenshot desk "$OUTSIDE/rdp.png" && tiercel screenshot desktop "$OUTSIDE/x.png"'
""")
        outcome = run(project, net, "run")
        assert outcome.code == 0, outcome
        assert_clean(net)
    for name in ("rdp.png", "x.png"):
        picture = Image.open(project.outside / name)
        red, *others = picture.getpixel((5, 100))
        assert (picture.size, red > 240, max(others) < 15) == ((1400, 900), True, True)
