"""Pages with `Cross-Origin-Opener-Policy`, which Django sends by default. They get a new process."""

from urllib.parse import urlsplit

import pytest

from tiercel import eventually, expect
from tiercel.ui import UiError

ISOLATED = {"cross-origin-opener-policy": "same-origin"}


def test_going_there_and_back(ui, site):
    plain, isolated = site.page("<h1>Plain</h1>"), site.page("<h1>Own</h1><input>", ISOLATED)
    ui.goto(plain)
    for _ in range(2):
        response = ui.goto(isolated)
        assert (response.status, "Own" in response.text()) == (200, True)
        ui.role("textbox").type("Ada")
        expect(ui.role("textbox")).to_have_value("Ada")
        ui.go_back()
        expect(ui.role("heading")).to_have_text("Plain")
    assert [one.failure for one in ui.requests if one.url == isolated] == [None, None]


def test_its_first_script_is_watched_and_stubbed(ui, site):
    script = "fetch('/api').then((got) => got.text()).then(note); console.error('early'); throw Error('boom')"
    isolated = site.page(
        f"<script>note(window.given); {script}</script><iframe srcdoc=inner></iframe>", ISOLATED
    )
    ui.stub("**/api", body="stubbed")
    ui.add_init_script("window.given = 1")
    ui.goto(site.page(f"<a href={isolated}>next</a>"))
    ui.role("link").click()
    expect(ui.frame("iframe").text("inner")).to_be_visible()
    eventually(lambda: ui.js("log") == [1, "stubbed"])
    assert ["boom" in one.message for one in ui.errors] == [True]
    assert "early" in [one.text for one in ui.console]
    assert ("GET", "/api") not in site.hits


def test_a_form_is_sent_and_routed_once(ui, site):
    routed, isolated = [], site.page("<h1>Saved</h1>", ISOLATED | {"set-cookie": "saved=1"})
    site.serve("/save", "", {"location": isolated}, status=303)
    ui.goto(site.page("<form method=post action=/save><button>Save</button></form>"))
    ui.route("**/save", lambda route: (routed.append(route.request.method), route.continue_()))
    ui.role("button").click()
    expect(ui.role("heading")).to_have_text("Saved")
    assert (routed, site.hits.count(("POST", "/save"))) == (["POST"], 1)
    assert (ui.url, ui.js("document.cookie")) == (isolated, "saved=1")


def test_a_form_that_answers_for_itself_is_sent_once(ui, site):
    isolated = site.page("<h1>Saved</h1>", ISOLATED)
    ui.stub("**/unrelated", body="")
    ui.goto(
        site.page(
            f"<form method=post action='{isolated}?a=(1)+%C3%A9&b=[2]#end'><button>Save</button></form>"
        )
    )
    ui.role("button").click()
    expect(ui.role("heading")).to_have_text("Saved")
    assert [method for method, path in site.hits if path.partition("?")[0] == urlsplit(isolated).path] == [
        "POST"
    ]


def test_a_popup_loses_its_opener(ui, site):
    isolated = site.page("<h1>Sign in</h1>", ISOLATED, origin=site.other)
    ui.goto(site.page(f"<button onclick='window.open(`{isolated}`)'>Open</button>"))
    with ui.expect_popup() as opening:
        ui.role("button").click()
    expect(opening.value.role("heading")).to_have_text("Sign in")
    assert opening.value.js("opener") is None


@pytest.mark.parametrize(
    "header", [("x-frame-options", "DENY"), ("content-security-policy", "frame-ancestors 'none'")]
)
def test_nothing_is_proven_absent_from_a_page_that_refuses_to_be_framed(ui, site, header):
    ui.goto(site.page(f"<iframe src={site.page('<h1>Error</h1>', dict([header]))}></iframe>"))
    with pytest.raises(UiError, match="error page"):
        expect(ui.frame("iframe").text("Error")).to_be_hidden(timeout=0.5)
