"""A trace, as version 1 wrote it."""

from pathlib import Path

import msgspec

from tests.limits import needs_browser
from tests.ui import redrawn
from tests.ui.site import Site
from tiercel.ui import launch
from tiercel.ui.trace.format import Trace

SAMPLE = Path(__file__).with_name("v1") / "ui/trace.json"


@needs_browser
def test_it_is_still_read_and_its_pages_are_still_drawn(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trace = msgspec.json.decode(SAMPLE.read_bytes(), type=Trace)
    assert [one.is_failure for one in trace.steps] == [False, False, True]
    assert [one.body for one in trace.events if one.status == 422] == ['{"error": "amount must be positive"}']
    with Site() as site, launch() as ui:
        redrawn.draw(ui, site, trace.pages, trace.steps[1].before)
        assert ui.js("[page.querySelector('h1').textContent, target.textContent]") == ["Checkout", "Pay"]
