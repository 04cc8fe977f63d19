"""Browsers, contexts and their options."""

import json
import re

import pytest

from tiercel.playwright.errors import Error, MissingCall, TimeoutError
from tiercel.playwright.run import RUN


def test_a_device_and_a_saved_state(playwright, browser, context, page, site, tmp_path):
    page.goto(url := site.page("<meta name=viewport content='width=device-width'>"))
    page.evaluate("() => { localStorage.a = 1; document.cookie = 'a=1'; document.cookie = 'b=2' }")
    context.clear_cookies(name=re.compile("^b"))
    state = context.storage_state(path=tmp_path / "state.json")
    assert json.loads((tmp_path / "state.json").read_text()) == state
    with browser.new_page(storage_state=tmp_path / "state.json", **playwright.devices["Pixel 5"]) as phone:
        phone.goto(url)
        assert phone.evaluate("[innerWidth, localStorage.a, document.cookie]") == [393, "1", "a=1"]
        assert (phone.viewport_size["width"], len(browser.contexts)) == (393, 2)
    assert browser.contexts == [context]


def test_a_pages_settings_are_its_own(context, page, site):
    other = context.new_page()
    context.set_extra_http_headers({"x-all": "1"})
    page.set_viewport_size({"width": 400, "height": 300})
    page.emulate_media(color_scheme="dark")
    page.set_extra_http_headers({"x-one": "1"})
    look = """async () => [innerWidth, matchMedia('(prefers-color-scheme: dark)').matches,
      Object.keys((await (await fetch('/echo')).json()).headers).filter((one) => /^x-/.test(one)).sort()]"""
    for one in (page, other):
        one.goto(site.page(""))
    assert page.evaluate(look) == [400, True, ["x-all", "x-one"]]
    assert other.evaluate(look) == [1280, False, ["x-all"]]


def test_the_default_timeout_is_in_milliseconds(page, site):
    page.set_default_timeout(50)
    with pytest.raises(TimeoutError, match="Timeout 50ms"):
        page.locator("nav").click()
    assert page.evaluate("new Promise((done) => setTimeout(done, 100, 1))") == 1
    with pytest.raises(TimeoutError, match="Timeout 50ms"):
        page.goto(f"{site.url}/echo?delay=2")


def test_a_session_of_the_suites_own(context, page):
    session, logged = context.new_cdp_session(page), []
    session.on("Runtime.consoleAPICalled", lambda event: logged.append(event["args"][0]["value"]))
    session.send("Runtime.enable")
    session.send("Runtime.evaluate", {"expression": "console.log(7)"})
    assert logged == [7]
    session.detach()
    with pytest.raises(Error, match="closed"):
        session.send("Runtime.enable")
    assert page.evaluate("1") == 1


@pytest.mark.parametrize("option", [{"strict_selectors": True}, {"record_har_path": "a.har"}])
def test_an_option_that_we_lack_is_unproven(browser, context, option):
    with pytest.raises(MissingCall, match=next(iter(option))):
        browser.new_context(**option)
    assert RUN.doubts


def test_each_new_page_is_announced_once(context, site):
    announced = []
    context.on("page", announced.append)
    pages = [context.new_page(), context.new_page()]
    assert announced == pages
    for page in pages:
        page.goto(site.page(""))
    assert announced == pages
