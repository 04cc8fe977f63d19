"""What the trace keeps alive in a page is bounded, however much the page changes."""

import pytest

from tests.ui.conftest import Drivers
from tests.ui.site import Site

ROWS = "Array.from({ length: COUNT }, (_, row) => `<tr><td>${row}<td><b>${n}</b>`).join('')"
CHANGES = {
    "rows": f"$('tbody').innerHTML = {ROWS.replace('COUNT', '20000')}",
    "a table that held a target": f"$('main').innerHTML = `<div><p>Go</p><table hidden>${{{ROWS.replace('COUNT', '10000')}}}`",
    "shadow roots": "$('main').innerHTML = '<p>Go</p><div hidden></div>';"
    f"$('main div').attachShadow({{ mode: 'open' }}).innerHTML = '<table>' + {ROWS.replace('COUNT', '10000')}",
    "a ticker": "for (let tick = 0; tick < 20000; tick++) await ($('tbody').innerHTML = `<tr><td>${tick}`)",
    "attributes": "for (let tick = 0; tick < 40000; tick++) await ($('tbody').className = `at-${tick}`)",
}


@pytest.mark.parametrize("kind", CHANGES)
def test_memory_stops_growing(tmp_path, kind):
    with (
        Site() as site,
        Drivers(tmp_path) as drivers,
        drivers.make(timeout="60s").open(drivers.evidence) as ui,
    ):
        ui.goto(site.page("<main><p>Go</p></main><table hidden><tbody></table>"))
        for step in range(10):
            ui.evaluate(f"async (n) => {{ {CHANGES[kind]} }}", step)
            ui.locator("p").hover()
        ui.cdp("HeapProfiler.collectGarbage")
        shown = ui.evaluate("document.querySelectorAll('*').length * 1.5")
        assert ui.cdp("Memory.getDOMCounters")["nodes"] - shown < 200_000
        assert ui.cdp("Runtime.getHeapUsage")["usedSize"] < 30 << 20
