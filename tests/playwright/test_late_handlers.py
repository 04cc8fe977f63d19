import pytest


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
