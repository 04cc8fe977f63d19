"""A failure says what the page had in the place of what was wanted."""

import pytest

from tiercel import expect
from tiercel.ui import UiTimeout
from tiercel.ui.driver import keep_evidence

PAGE = """<form id=login><label>Username <input placeholder="Your name"></label>
<button>Cancel</button><button>Login</button><button hidden>Reset</button></form>
<p>Login failed</p><div role=alert>Wrong password</div>"""
MISSES = [
    (lambda ui: ui.role("button", "Log in"), 'the nearest are "Login", "Cancel"'),
    (lambda ui: ui.role("button", "Reset"), "it would match 1 hidden element"),
    (lambda ui: ui.label("User name"), 'the nearest are "Username"'),
    (lambda ui: ui.placeholder("Name here"), 'the nearest are "Your name"'),
    (lambda ui: ui.text("Log-in failed"), 'the nearest are "Login failed"\n'),
    (lambda ui: ui.find("#login").find("select"), "#login is there, but not select"),
    (lambda ui: ui.find("#signup").find("input"), "#signup is not there"),
    (lambda ui: ui.find("nav"), 'the page shows <div role="alert">Wrong password'),
]


def test_what_is_there_instead(ui, show):
    show(PAGE)
    for find, said in MISSES:
        for step in (find(ui).click, find(ui).text_content, expect(find(ui)).to_be_visible):
            with pytest.raises(UiTimeout, match=f"(?s)found no element.*{said}"):
                step(timeout=0)


def test_failed_requests_and_uncaught_errors_go_under_the_failure(ui, show, site, engine):
    body, refused, undefined = {
        "chromium": (": not found", "net::ERR_CONNECTION_REFUSED", "start is not defined"),
        "firefox": (": not found", "NS_ERROR_CONNECTION_REFUSED", "start is not defined"),
        "webkit": ("", "Blocked by Web Inspector", "Can't find variable: start"),
    }[engine]
    ui.route("/down", lambda route: route.abort("connectionrefused"))
    show("<script src=/app.js?token=1></script><script src=/down></script><script>start()</script>")
    assert keep_evidence(ui).splitlines()[2:-1] == [
        f"Failed request: GET {site.url}/app.js (404){body}",
        f"Failed request: GET {site.url}/down ({refused})",
        f"Uncaught in the page: ReferenceError: {undefined}",
    ]
