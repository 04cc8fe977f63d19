"""Times single operations of the driver named on the command line, and prints the medians as JSON."""

import json
import os
import shutil
import statistics
import sys
import time
from contextlib import contextmanager

from tests.ui.site import Site

SMALL = "<input id=field><p id=out>0</p>" + "".join(
    f'<button id=b{number} onclick="out.textContent++">Button {number}</button>' for number in range(40)
)
BUSY = f"""{SMALL}<style>@keyframes spin {{ to {{ rotate: 1turn }} }}</style>
<div style="width: 20px; animation: spin 1s linear infinite">*</div><p id=now></p>
<script>(function tick() {{ now.textContent = Date.now(); setTimeout(tick, 50) }})()</script>"""
ROW = """<div class=row data-testid=row-{0}><span>Item {0}.</span><a href=#{0}>Open {0}.</a><p><b>Note</b></p>
<label>Amount {0}. <input placeholder="Value {0}."></label><button>Delete {0}.</button></div>"""
LARGE = "".join(map(ROW.format, range(2500)))
CHANGE = "([text, ms]) => void setTimeout(() => { out.textContent = text; window.at = Date.now() }, ms)"


def median(operation, times):
    taken = []
    for number in range(times):
        start = time.perf_counter()
        operation(number)
        taken.append(time.perf_counter() - start)
    return statistics.median(taken)


def measure(page, expect, site):
    page.goto(site.page(SMALL))
    yield "evaluate", median(lambda number: page.evaluate("(x) => x + 1", number), 500)
    yield "click", median(lambda number: page.locator(f"#b{number}").click(), 40)
    expect(page.locator("#out")).to_have_text("40")
    yield "fill", median(lambda number: page.locator("#field").fill(f"text {number}"), 100)
    yield "screenshot", median(lambda _: page.screenshot(), 10)
    for ms in (10, 120, 400):
        lags = []
        for number in range(3):
            page.evaluate(CHANGE, [f"{ms} {number}", ms])
            expect(page.locator("#out")).to_have_text(f"{ms} {number}")
            lags.append(time.time() - page.evaluate("at") / 1000)
        yield f"lag after a change at {ms} ms", statistics.median(lags)
    page.goto(site.page(BUSY))
    yield "click on a busy page", median(lambda number: page.locator(f"#b{number}").click(), 20)
    page.goto(site.page(LARGE))
    assert page.locator("body *").count() == 20_000
    for kind, find in {
        "CSS": lambda n: page.locator(f".row > a[href='#{n}']"),
        "role": lambda n: page.get_by_role("button", name=f"Delete {n}."),
        "text": lambda n: page.get_by_text(f"Item {n}."),
        "label": lambda n: page.get_by_label(f"Amount {n}."),
        "placeholder": lambda n: page.get_by_placeholder(f"Value {n}."),
        "test id": lambda n: page.get_by_test_id(f"row-{n}"),
        "filter and chain": lambda n: page.locator(".row").filter(has_text=f"Item {n}.").get_by_role("link"),
        "has": lambda n: page.locator(".row").filter(has=page.get_by_role("link", name=f"Open {n}.")),
    }.items():

        def count(number, find=find):
            assert find(1200 + number).count() == 1

        yield f"{kind}, 20,000 elements", median(count, 5)


def measure_selenium(site):
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = os.environ["TIERCEL_BROWSER"]
    for switch in ("--headless", "--disable-background-networking", *["--no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(switch)
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:

        def fill(number):
            field = driver.find_element("id", "field")
            field.clear()
            field.send_keys(f"text {number}")

        driver.get(site.page(SMALL))
        yield "evaluate", median(lambda number: driver.execute_script("return arguments[0] + 1", number), 200)
        yield "click", median(lambda number: driver.find_element("id", f"b{number}").click(), 20)
        yield "fill", median(fill, 20)


@contextmanager
def opened(driver):
    if driver == "Tiercel":
        from tiercel import expect
        from tiercel.ui import launch

        with launch() as ui:
            yield ui, expect
    else:
        from playwright.sync_api import expect, sync_playwright

        with sync_playwright() as playwright:
            yield playwright.chromium.launch(executable_path=os.environ["TIERCEL_BROWSER"]).new_page(), expect


if __name__ == "__main__":
    with Site() as served:
        if sys.argv[1] == "Selenium":
            print(json.dumps(dict(measure_selenium(served))))
        else:
            with opened(sys.argv[1]) as tools:
                print(json.dumps(dict(measure(*tools, served))))
