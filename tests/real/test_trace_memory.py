"""What the trace keeps alive in a page is bounded, however much the page changes."""

import pytest

from tests.ui.conftest import Drivers
from tests.ui.site import Site

ROWS = "const rows = Array.from({ length: 20000 }, (_, row) => `<tr><td>${row}<td>${n}`).join('')"
CHANGES = {
    "rows": "$('tbody').innerHTML = rows",
    "a table that held a target": "$('main').innerHTML = `<div><p>Go</p><table hidden>${rows}`",
    "shadow roots": "$('main').innerHTML = '<p>Go</p><div hidden></div>';"
    "$('main div').attachShadow({ mode: 'open' }).innerHTML = `<table>${rows}`",
    "a ticker": "for (let tick = 0; tick < 6000; tick++) await ($('tbody').innerHTML = `<tr><td>${tick}`)",
    "attributes": "for (let tick = 0; tick < 20000; tick++) await ($('tbody').className = `at-${tick}`)",
}


@pytest.mark.parametrize("kind", CHANGES)
def test_memory_stops_growing(tmp_path, kind):
    with (
        Site() as site,
        Drivers(tmp_path) as drivers,
        drivers.make(timeout="60s").open(drivers.evidence) as ui,
    ):
        ui.goto(site.page("<main><p>Go</p></main><table hidden><tbody></table>"))
        counts = []
        for step in range(10):
            ui.evaluate(f"async (n) => {{ {ROWS}; {CHANGES[kind]} }}", step)
            ui.locator("p").hover()
            ui.cdp("HeapProfiler.collectGarbage")
            counts.append(ui.cdp("Memory.getDOMCounters")["nodes"])
        assert max(counts) - counts[0] < 110_000, counts  # one table, which the browser itself may keep
        assert ui.cdp("Runtime.getHeapUsage")["usedSize"] < 30 << 20
