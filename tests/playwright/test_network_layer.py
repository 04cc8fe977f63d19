import base64
import re
from types import SimpleNamespace
from urllib.parse import urljoin

import pytest

from tiercel.playwright.errors import Error, TimeoutError
from tiercel.playwright.network import url_test

GET = "(url) => fetch(url).then((it) => it.text())"


def answer(text):
    return lambda route: route.fulfill(body=text)


@pytest.mark.parametrize(
    ("glob", "url", "matches"),
    [
        ("**/api", "http://a.test/x/api", True),
        ("**/api", "http://a.test/api?page=2", False),
        ("**/api?page=*", "http://a.test/api?page=2", True),
        ("**/a?i", "http://a.test/api", False),
        ("**/*.{png,jp*}", "http://a.test/x.jpeg", True),
        ("http://a.test/**/x", "http://a.test/x", True),
        ("http://a.test/*", "http://a.test/x/y", False),
        ("HTTP://A.test", "http://a.test/", True),
        (r"**/\*", "http://a.test/x", False),
        ("/api/*", "http://base.test/api/1", True),
        ("/api/*", "http://a.test/api/1", False),
        ("items", "http://base.test/app/items", True),
        (re.compile("api"), "http://a.test/api?page=2", True),
    ],
)
def test_globs_follow_playwright(glob, url, matches):
    base = "http://base.test/app/"
    test = SimpleNamespace(settings=SimpleNamespace(base_url=base), address=lambda url: urljoin(base, url))
    assert bool(url_test(glob, test)(url)) is matches


def test_a_page_route_comes_first_and_stays_in_its_page(page, context, site):
    other = context.new_page()
    for one in (page, other):
        one.goto(site.page(""))
    page.route("**/data", own := answer("page"))
    page.route("**/data", later := answer("later"))
    context.route("**/data", answer("context"))
    page.unroute("**/data", later)
    assert [one.evaluate(GET, "/data") for one in (page, other)] == ["page", "context"]
    page.unroute("**/data", own)
    page.unroute_all()
    assert page.evaluate(GET, "/data") == "context"


def test_the_headers_of_a_page_add_to_those_of_its_context(page, context, site):
    context.set_extra_http_headers({"x-all": "1"})
    page.set_extra_http_headers({"x-own": "1"})
    url = f"{site.url}/echo"
    responses = page.goto(url), context.new_page().goto(url), page.request.get(url)
    sent = [sorted(name for name in one.json()["headers"] if name.startswith("x-")) for one in responses]
    assert sent == [["x-all", "x-own"], ["x-all"], ["x-all"]]


def test_the_target_of_a_redirect_is_not_routed(page, site):
    page.route("**/target", answer("stub"))
    start = site.serve("/redirect", "", {"location": site.serve("/target", "real")}, 302)
    assert page.goto(start).text() == "real"


def test_unroute_all_can_ignore_the_errors_of_running_handlers(page, site):
    page.goto(site.page(""))
    page.route("**/slow", lambda: (page.wait_for_function("window.started = true, window.released"), 1 / 0))
    page.evaluate("() => { window.result = fetch('/slow').catch(String) }")
    page.wait_for_function("window.started")
    page.unroute_all(behavior="ignoreErrors")
    page.evaluate("window.released = true")
    assert "Failed to fetch" in page.evaluate("result")
    assert page.evaluate("1") == 1


def test_expect_response(page, site):
    page.goto(site.page(""))
    with page.expect_response(lambda one: one.request.method == "POST") as info:
        page.evaluate("fetch('/echo'), fetch('/echo', { method: 'POST', body: new URLSearchParams('a=1') })")
    assert info.value.request.post_data_json == {"a": "1"}
    assert info.value.frame == page.main_frame
    assert info.value.json()["body"] == "a=1"
    with pytest.raises(TimeoutError), page.expect_request("**/echo", timeout=50):
        page.evaluate(GET, "/echo?query")


def test_page_request_shares_the_cookies(page, site):
    page.request.get(site.serve("/login", "", {"set-cookie": "user=ann"}))
    page.goto(site.page(""))
    assert page.evaluate("document.cookie") == "user=ann"
    sent = page.request.post(f"{site.url}/echo", data={"a": None}).json()
    assert (sent["body"], sent["headers"]["cookie"]) == ('{"a": null}', "user=ann")
    page.request.get(site.serve("/logout", "", {"set-cookie": "user=; Max-Age=0"}))
    assert not page.evaluate("document.cookie")


def test_a_request_context_needs_no_browser(playwright, site):
    login = {"username": "ann", "password": "pw", "origin": site.url}
    site.serve(
        "/private",
        "",
        {"www-authenticate": "Basic"},
        lambda it: 200 if it.headers["authorization"] == right else 401,
    )
    right = f"Basic {base64.b64encode(b'ann:pw').decode()}"
    api = playwright.request.new_context(base_url=site.url, http_credentials=login)
    assert [api.get(url).status for url in ("/private", f"{site.other}/private")] == [200, 401]
    api.get(site.serve("/login", "", {"set-cookie": "user=ann"}))
    sent = [api.get(f"{origin}/echo").json()["headers"].get("cookie") for origin in (site.url, site.other)]
    assert sent == ["user=ann", None]
    with pytest.raises(Error, match="404 Not Found"):
        api.get("/absent", fail_on_status_code=True)


def test_a_context_has_a_network_without_a_page(page, context, site):
    page.close()
    context.route("**/data", answer("stub"))
    context.request.get(site.serve("/login", "", {"set-cookie": "user=ann"}))
    later = context.new_page()
    assert later.goto(f"{site.url}/data").text() == "stub"
    assert later.evaluate("document.cookie") == "user=ann"
