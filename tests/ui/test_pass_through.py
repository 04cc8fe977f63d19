import json

import pytest

GET = "(...all) => fetch(...all).then((it) => it.text(), () => 'blocked')"


@pytest.fixture(autouse=True, params=["direct", "routed"])
def same_with_a_route(request, ui):
    if request.param == "routed":
        ui.route("/through*", lambda route: route.fulfill(response=route.fetch()))


def test_cookies_are_sent_and_kept_only_with_credentials(ui, site, show):
    site.serve("/through", lambda it: it.headers.get("cookie", "nobody"), {"set-cookie": "new=2"})
    show("", {"set-cookie": "old=1"})
    assert ui.js(GET, "/through", {"credentials": "omit"}) == "nobody"
    assert ui.js("document.cookie") == "old=1"
    assert ui.js(GET, "/through") == "old=1"
    assert ui.js("document.cookie") == "old=1; new=2"


def test_another_origin_needs_its_own_cors_header_and_gets_no_cookie(ui, site, show):
    site.serve("/through", "open", {})
    site.serve(
        "/through-cors", lambda it: json.dumps(it.headers["cookie"]), {"access-control-allow-origin": "*"}
    )
    ui.goto(site.page("", {"set-cookie": "theirs=1"}, site.other))
    show("")
    assert ui.js(GET, f"{site.other}/through") == "blocked"
    assert ui.js(GET, f"{site.other}/through-cors") == "null"


def test_an_offline_page_reaches_no_server(ui, site, show):
    site.serve("/through", "online")
    show("")
    ui.set_offline(True)
    assert ui.js(GET, "/through") == "blocked"
    ui.set_offline(False)
    assert ui.js(GET, "/through") == "online"
