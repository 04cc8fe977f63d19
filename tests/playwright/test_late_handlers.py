import time

import pytest

from tiercel.core.waiting import eventually


@pytest.mark.parametrize("closed", ["page", "context"])
def test_a_rejection_just_before_closing_is_heard(context, page, closed):
    page.on("pageerror", lambda _: 1 / 0)
    page.set_content('<button onclick="(async () => nope())()">Save</button>')
    with pytest.raises(ZeroDivisionError):  # noqa: PT012
        page.click("button")
        (page if closed == "page" else context).close()


def test_a_fetched_response_gets_cors_headers_and_sets_cookies_at_once(page, site):
    site.serve("/plain", "open", {"set-cookie": "new=1"})
    page.goto(site.page(""))
    page.route(f"{site.other}/plain", lambda route: route.fulfill(response=route.fetch()))
    page.route(f"{site.url}/plain", lambda route: route.fulfill(body=route.fetch().text()))
    for origin in (site.other, site.url):
        assert page.evaluate("(url) => fetch(url).then((it) => it.text())", f"{origin}/plain") == "open"
    assert page.evaluate("document.cookie") == "new=1"


def test_handlers_run_one_at_a_time_and_only_during_a_call(page, site):
    seen = []

    def count(route):
        number = len(seen)
        route.fulfill(json=number)
        time.sleep(0.02)  # another handler, or the test, would go on now
        seen.append(number)

    page.goto(site.page(""))
    page.route("**/api", count)
    page.evaluate("Promise.all([1, 2, 3].map(() => fetch('/api')))")
    assert seen == [0, 1, 2]
    page.evaluate("void setTimeout(() => fetch('/api'), 100)")
    eventually(lambda: page._inner._test.routes._running)
    assert seen == [0, 1, 2]
    page.title()
    assert seen == [0, 1, 2, 3]


def test_a_handler_that_waits_lets_the_test_and_other_handlers_go_on(page, site):
    def slow(route):
        page.wait_for_function("window.released")
        route.fulfill(body="slow")

    page.goto(site.page(""))
    page.route("**/slow", slow)
    page.route("**/quick", lambda route: route.fulfill(body="quick"))
    page.evaluate("() => { window.slow = fetch('/slow').then((it) => it.text()) }")
    assert page.evaluate("fetch('/quick').then((it) => it.text())") == "quick"
    assert page.evaluate("window.released = true, slow") == "slow"


def test_a_click_that_blocks_on_a_routed_request_ends(page, site):
    script = "const it = new XMLHttpRequest(); it.open('GET', '/api', false); it.send(); note(it.response)"
    page.goto(site.page(f'<button onmousedown="{script}">Go</button>'))
    page.route("**/api", lambda route: route.fulfill(body="ok"))
    page.set_default_timeout(3000)
    page.click("button")
    assert page.evaluate("log") == ["ok"]


def test_json_is_compact_and_a_body_is_no_dict(page, site):
    page.goto(site.page(""))
    page.route("**/json", lambda route: route.fulfill(json={"n": "é"}))
    page.route("**/dict", lambda route: route.fulfill(body={"n": 1}))
    got = page.evaluate(
        "fetch('/json').then(async (it) => [await it.text(), it.headers.get('content-type')])"
    )
    assert got == ['{"n":"é"}', "application/json"]
    page.evaluate("fetch('/dict').catch(String)")
    with pytest.raises(TypeError, match="use json="):
        page.title()


def test_a_download_is_saved_into_a_file_that_is_open(page, tmp_path):
    page.set_content("<a download=f.txt href='data:text/plain,abc'>get</a>")
    with page.expect_download() as info:
        page.click("a")
    with (tmp_path / "saved").open("w+b") as file:
        info.value.save_as(file.name)
        assert file.read() == b"abc"
