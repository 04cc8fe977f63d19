"""Connections and settings that reach beyond one page."""

import socket

import pytest

from tiercel.playwright.errors import Error


def test_a_launched_browser_can_be_connected_to(playwright):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with playwright.chromium.launch(args=[f"--remote-debugging-port={port}"]) as launched:
        launched.new_page().set_content("<title>First</title>")
        with playwright.chromium.connect_over_cdp(f"http://127.0.0.1:{port}") as connected:
            assert connected.contexts[0].pages[0].title() == "First"


def test_the_test_id_attribute_can_be_changed(playwright, page):
    page.set_content("<p data-qa=total>5</p>")
    assert page.get_by_test_id("total").count() == 0
    playwright.selectors.set_test_id_attribute("data-qa")
    try:
        assert page.get_by_test_id("total").count() == 1
    finally:
        playwright.selectors.set_test_id_attribute("data-testid")


def test_a_cookie_needs_its_place(context):
    with pytest.raises(Error, match="url or a domain/path pair"):
        context.add_cookies([{"name": "a", "value": "b", "domain": "127.0.0.1"}])


def test_what_a_call_sends_to_a_routed_socket_is_handled_before_it_returns(page, site):
    heard = []
    page.route_web_socket("**/chat", lambda ws: ws.on_message(heard.append))
    page.goto(site.page(""))
    page.evaluate("new Promise((done) => ((window.ws = new WebSocket('/chat')).onopen = () => done()))")
    page.evaluate("for (const text of 'abcd') ws.send(text)")
    assert heard == [*"abcd"]


def test_a_click_need_not_wait_for_its_navigation(page, site):
    held = []
    page.goto(site.page("<a href=/held>Next</a>"))
    page.route("**/held", lambda route: held.append(route))
    with page.expect_request("**/held"):
        page.click("a", no_wait_after=True)
    while not held:
        page.wait_for_timeout(5)
    held[0].fulfill(body="<title>Released</title>", content_type="text/html")
    page.wait_for_url("**/held")
    assert page.title() == "Released"
