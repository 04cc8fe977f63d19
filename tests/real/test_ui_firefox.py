"""A launched Firefox, watched from outside."""

import os
import socketserver
import subprocess
import sys
import threading
from pathlib import Path

from devtools.isolation import rerun_isolated
from devtools.peers import debian_packages
from tests.ui.site import Site
from tiercel import expect
from tiercel.ui import launch

WATCHED_SECONDS = 70
"""Firefox starts its periodic jobs after 30 s."""


class Proxy(socketserver.ThreadingTCPServer):
    """Records the first line of each request, and forwards nothing."""

    def __init__(self):
        self.asked, self.was_asked = [], threading.Event()
        super().__init__(("127.0.0.1", 0), None)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, request, address):
        self.asked.append(request.recv(4096).partition(b"\r")[0].decode())
        self.was_asked.set()
        request.sendall(b"HTTP/1.1 200 OK\r\ncontent-type: text/html\r\ncontent-length: 0\r\n\r\n")


def packets_that_went_nowhere():
    """The namespace's own count of what passed the proxy by, such as a DNS query."""
    lines = [line.split() for line in Path("/proc/net/snmp").read_text().splitlines()]
    pairs = zip(lines[::2], lines[1::2], strict=True)
    counts = {
        names[0] + name: value for names, values in pairs for name, value in zip(names, values, strict=True)
    }
    return int(counts["Ip:OutNoRoutes"]) + int(counts["Udp:NoPorts"])


def test_it_makes_no_outside_connection_of_its_own(request, monkeypatch, tmp_path):
    debian_packages("firefox-esr")
    if rerun_isolated(request):
        return
    monkeypatch.chdir(tmp_path)
    with Proxy() as proxy, Site() as site:
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.server_address[1]}")
        before = packets_that_went_nowhere()
        with launch(browser="firefox") as ui:
            ui.goto(site.page("<input type=password><a download=a.exe href=/log.js>Get</a>"))
            ui.find("input").fill("secret")
            with ui.expect_download():
                ui.role("link").click()
            proxy.was_asked.wait(WATCHED_SECONDS)
            assert (proxy.asked, packets_that_went_nowhere()) == ([], before)
            ui.goto("http://app.test/")
            assert proxy.asked == ["GET http://app.test/ HTTP/1.1"]
    assert not {".mozilla", ".config", "Downloads"} & set(os.listdir(Path.home()))


def test_headed(request, tmp_path):
    debian_packages("firefox-esr", "xvfb", "xauth")
    if rerun_isolated(request):
        return
    command = ["xvfb-run", "-a", sys.executable, __file__]
    root = request.config.rootpath
    ran = subprocess.run(
        command, cwd=tmp_path, env={**os.environ, "PYTHONPATH": root}, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr


if __name__ == "__main__":
    with Site() as served, launch(browser="firefox", headless=False, timeout="30s") as headed:
        headed.goto(served.page("<input><button onclick='document.title = $(`input`).value'>Go</button>"))
        headed.find("input").fill("héllo 😀")
        headed.role("button").click()
        expect(headed).to_have_title("héllo 😀")
        assert headed.js("[innerWidth, innerHeight]") == [1280, 720]
