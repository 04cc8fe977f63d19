"""The line between `ui` and its back ends, and the documentation of its public classes."""

import inspect
import re
from pathlib import Path

import pytest

import tiercel
from tiercel.core.errors import Unproven
from tiercel.ui import Locator, Ui
from tiercel.ui.api import assertions, clock, devices, uploads
from tiercel.ui.backend.browser import Browser
from tiercel.ui.backend.input import Input
from tiercel.ui.backend.page import Page
from tiercel.ui.cdp.browser import CdpBrowser
from tiercel.ui.cdp.input import CdpInput
from tiercel.ui.cdp.launched import Launched
from tiercel.ui.cdp.page import CdpPage
from tiercel.ui.state import downloads, network, routes

SOURCE = Path(tiercel.__file__).parent
CDP = SOURCE / "ui/cdp"
WEBKIT = SOURCE / "ui/webdriver"
"""Its protocol is the one that CDP grew out of."""
IDS = r"\b(?:(?:session|object|target|loader|frame|backendNode|executionContext|browserContext)Id)\b"


def test_no_source_outside_the_cdp_package_has_a_cdp_name():
    inside = "".join(path.read_text("utf-8") for path in CDP.glob("*.py"))
    used = set(re.findall(r'"([A-Z][A-Za-z]+)\.([a-z]\w+)"', inside))
    assert {("Page", "navigate"), ("Runtime", "bindingCalled")} <= used
    domains = "|".join({domain for domain, _ in used})
    # Any name in quotes, and outside quotes too if it cannot be one of our own, such as `Page.reload`.
    names = re.compile(rf"""["'](?:{domains})\.\w*["']|\b(?:{domains})\.[a-z]+[A-Z]\w*""")
    found = []
    for path in SOURCE.rglob("*"):
        if path.suffix in (".py", ".js") and CDP not in path.parents and WEBKIT not in path.parents:
            text = path.read_text("utf-8")
            ids = re.findall(IDS, text) if SOURCE / "ui" in path.parents else []
            found += [f"{path.relative_to(SOURCE)}: {name}" for name in names.findall(text) + ids]
    assert found == []


OPTIONAL = {
    "request interception": (CdpBrowser, Browser.intercept_requests, lambda ui: ui.stub("/x")),
    "init scripts": (CdpBrowser, Browser.add_init_script, lambda ui: ui.clock.install()),
    "media emulation": (CdpBrowser, Browser.set_media, lambda ui: ui.emulate_media(media="print")),
    "downloads": (CdpBrowser, Browser.accept_downloads, lambda ui: ui.expect_download().__enter__()),
    "input methods": (CdpInput, Input._send_to_input_method, lambda ui: ui.keyboard.compose("ni")),
    "reading cookies": (CdpPage, Page.cookies, lambda ui: ui.cookies()),
    "the Chrome DevTools Protocol": (CdpPage, Page.devtools_for_user, lambda ui: ui.cdp("Page.reload")),
}


@pytest.mark.parametrize("feature", OPTIONAL)
@pytest.mark.chromium_only("it takes a feature out of the Chromium back end")
def test_a_feature_that_the_back_end_lacks_is_unproven(ui, monkeypatch, feature):
    implementation, default, use = OPTIONAL[feature]
    monkeypatch.setattr(implementation, default.__name__, default)
    with pytest.raises(Unproven, match=f"does not support {feature}"):
        use(ui)


@pytest.mark.parametrize("record", ["console", "errors", "requests"])
@pytest.mark.chromium_only("it takes a feature out of the Chromium back end")
def test_a_record_that_the_back_end_does_not_keep_is_unproven_not_empty(ui, monkeypatch, record):
    assert getattr(ui, record) == []
    monkeypatch.setattr(Launched, "records", ())
    with pytest.raises(Unproven, match="does not support recording"):
        getattr(ui, record)


PUBLIC = [
    *(Ui, Locator, assertions.PageAssertions, assertions.LocatorAssertions, clock.Clock, devices.Keyboard),
    *(
        devices.Mouse,
        uploads.FileChooser,
        downloads.Download,
        network.Request,
        network.Response,
        routes.Route,
    ),
]


@pytest.mark.parametrize("public", PUBLIC)
def test_public_classes_and_methods_have_docstrings(public):
    members = {name: getattr(public, name) for name in dir(public) if not name.startswith("_")}
    assert public.__doc__
    assert [name for name, member in members.items() if not inspect.getdoc(member)] == []
