"""Our use of the DevTools Protocol, against the browser's own description of it."""

import json
import re
from contextlib import closing
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.limits import needs_browser
from tiercel.config.ui import Ui
from tiercel.ui.cdp.chromium_process import ChromiumProcess
from tiercel.ui.js import bundles

pytestmark = needs_browser

# Nothing has taken their place: the successors can name no app's profile, or trust every certificate at once.
DEPRECATED = {
    "Network.emulateNetworkConditions",  # older webviews lack its successors
    "Network.getAllCookies",
    "Security.certificateError",
    "Security.handleCertificateError",
    "Security.setOverrideCertificateErrors",
}


@pytest.mark.chromium_only("the Chrome DevTools Protocol")
def test_the_browser_has_each_command_and_event_that_we_name(tmp_path):
    with closing(ChromiumProcess(Ui(), tmp_path, pipes=False)) as browser:
        port = (browser._folder / "DevToolsActivePort").read_text().split()[0]
        domains = json.load(build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/json/protocol"))[
            "domains"
        ]
    known = {
        f"{domain['domain']}.{one['name']}": one
        for domain in domains
        for one in (*domain.get("commands", ()), *domain.get("events", ()))
    }
    code = "".join(path.read_text("utf-8") for path in (bundles.FOLDER.parent / "cdp").rglob("*.py"))
    named = set(re.findall(r'(?<!startswith\()"([A-Z][A-Za-z]+\.[a-z]\w+)"', code))
    assert len(named) > 90
    assert named - known.keys() == set()
    assert {name for name in named if known[name].get("deprecated")} <= DEPRECATED
