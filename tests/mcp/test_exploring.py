"""Driving an app through the server, and the tests that come of it."""

import pytest

from tests.conftest import Project
from tests.limits import needs_browser
from tests.mcp.client import connect
from tests.ui.site import Site
from tiercel.ui.js.bundles import FOLDER

pytestmark = needs_browser

CONFIG = """
[service.site]
run = "{python} serve.py {port} {secret}"

[ui]
timeout = "3s"
"""
SERVER = """
import sys
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith("/away?"):
            self.send_response(302)
            self.send_header("Location", self.path.partition("?")[2])
            return self.end_headers()
        if self.path.startswith("/check?"):
            self.send_response(200 if self.path.endswith(sys.argv[2]) else 403)
            return self.end_headers()
        super().do_GET()

ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""
AWKWARD = """Say "hi" \\ ''' {x} 写"""
PAGE = """
<meta charset=utf-8><title>Shop</title><script type=module src=bridge.js></script>
<label>Token <input id=token></label> <button id=enter>Sign in</button> <output id=out></output>
<button onclick="this.textContent = prompt('Name?')">AWKWARD</button>
<script type=module>
  __tiercel.provide({ state: () => ({ token: token.value }) });
  enter.onclick = async () => {
    const { ok } = await fetch(`/check?${token.value}`);
    out.value = ok ? `Welcome ${token.value}` : "No";
    __tiercel.emit("signed", { ok });
  };
</script>
""".replace("AWKWARD", AWKWARD)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("p"))
    project.config(CONFIG)
    project.write("serve.py", SERVER)
    project.write("index.html", PAGE)
    project.write("bridge.js", (FOLDER / "bridge.js").read_bytes())
    return project


@pytest.fixture(scope="module")
def agent(shop):
    with connect(shop) as connected:
        assert "Call open_app" in connected.refusal("read_page")
        yield connected
    assert shop.processes() == []


def test_steps_become_a_test_without_the_secret_or_the_address(shop, agent):
    write = {"file": "tests/test_shop.py", "name": "test_sign_in"}
    assert "Bridge state: " in agent("open_app")
    assert "assert nothing" in agent.refusal("write_test", **write)
    agent("expect", claim="hidden", name="Welcome")
    assert "blank page" in agent.refusal("write_test", **write)

    assert 'Bridge state: {"token": "***"}' in agent.act("fill", "textbox", "{site.secret}")
    page = agent.act("click", "Sign in")
    assert 'status "Welcome ***"' in page
    assert 'Event "signed": {"ok": true}' in page
    agent("expect", claim="event", value="signed")
    agent("expect", claim="text", ref=agent.ref("status"), value="Welcome {site.secret}")
    assert 'its text is "Welcome ***"' in agent.refusal("expect", claim="text", role="status", value="Bye")
    assert 'Open dialog: "prompt" "Name?"' in agent.act("click", "Say")
    agent.act("accept", text="Done")
    agent("expect", claim="count", role="button", name="Done", value=1)
    agent("expect", claim="url", value="/")
    agent("write_test", **write, about='Signs in, """safely""" \\')

    source = (shop.root / write["file"]).read_text()
    assert 'ui.role("textbox", "Token", exact=True).fill(services["site"].secret)' in source
    assert "127.0.0.1" not in source
    assert "Bye" not in source
    assert "already has test_sign_in" in agent.refusal("write_test", **write)
    assert "outside the project" in agent.refusal("write_test", file="../outside/test_x.py", name="test_x")
    outcome = shop.pytest("tests")
    assert "1 passed" in outcome.stdout, outcome


def test_navigation_stays_on_the_apps_origins(shop, agent):
    with Site() as other:
        away = other.page("Elsewhere")
        shop.write(
            "links.html",
            f"<a href={away}>Out</a> <a href={away} target=_blank>Tab</a> <a href=/away?{away}>Hop</a>"
            f"<iframe src={away}></iframe>",
        )
        assert "Elsewhere" not in agent("open_app", path="/links.html")
        for link in ("Out", "Hop"):
            assert "outside the app" in agent.act("click", link)
            assert 'link "Out"' in agent.page
        agent.act("click", "Tab")
        for path in (away, away.removeprefix("http:"), (shop.root / "tiercel.toml").as_uri(), "javascript:1"):
            assert "not on the origin" in agent.refusal("act", action="goto", text=path)
        assert "outside the app" in agent.refusal("act", action="goto", text=f"/away?{away}")
        assert 'link "Out"' in agent("read_page")
        assert other.hits == []
    assert 'There is no service "sight"' in agent.refusal("open_app", service="sight")


def test_a_long_page_comes_in_parts(shop, agent):
    shop.write("long.html", "".join(f"<p>Line {number}</p>" for number in range(3000)))
    first = agent("open_app", path="/long.html")
    assert len(first) < 13_000
    start = int(first.rpartition("start=")[2].partition("]")[0])
    assert f'"Line {start - 1}"' in first
    assert f'"Line {start}"' in agent("read_page", start=start).splitlines()[1]


def test_base_url_and_the_bridges_own_modal(shop, agent):
    shop.config(CONFIG + 'base_url = "{site.url}/"')
    shop.write(
        "ask.html",
        "<script type=module src=bridge.js></script>"
        "<button onclick=\"__tiercel.confirm('Sure?').then((yes) => document.title = yes)\">Go</button>",
    )
    agent("open_app", path="ask.html")
    assert 'Open dialog: "confirm" "Sure?"' in agent.act("click", "Go")
    agent.act("dismiss")
    agent("expect", claim="title", value="false")
    assert 'def test_no(ui):\n    ui.goto("ask.html")' in agent(
        "write_test", file="test_ask.py", name="test_no"
    )
    assert "1 passed" in shop.pytest("test_ask.py").stdout
    shop.config(CONFIG)


def test_the_view_after_a_step_has_what_the_next_frame_draws(project):
    draw = "const n = +this.textContent; requestAnimationFrame(() => this.textContent = n + 1)"
    project.write("index.html", f'<button onclick="{draw}">0</button>')
    project.config("[service.site]\nrun = '{python} -m http.server {port} --bind 127.0.0.1'")
    with connect(project) as agent:
        agent("open_app")
        for number in range(1, 9):
            assert f'button "{number}"' in agent.act("click", "button")
