import socket
import threading
import time

import pytest

from tiercel.core.errors import UsageError
from tiercel.core.waiting import eventually
from tiercel.ui import UiError
from tiercel.ui.state import routes

SEND = "new Promise((done) => { const ws = new WebSocket('/chat'); ws.onopen = () => done(ws.send('a')) })"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(routes, "_GRACE", 0.05)


def hold(ui, site, handler):
    """Start a request, and return the thread on which `handler` has it."""
    threads = []
    ui.goto(site.page(""))
    ui.route("/held", lambda route: (threads.append(threading.current_thread()), handler(route)))
    ui.js("void fetch('/held')")
    return eventually(lambda: threads[0])


def until_the_end(ui):
    eventually(lambda: ui._test.routes._excused != routes.Routes()._excused)


@pytest.mark.parametrize("attempt", range(3))
def test_a_rejection_in_the_last_step_is_heard(visit, attempt):
    with pytest.raises(ZeroDivisionError), visit() as ui:  # noqa: PT012
        ui.on("pageerror", lambda _: 1 / 0)
        ui.set_content('<button onclick="(async () => nope())()">Save</button>')
        ui.find("button").click()


@pytest.mark.parametrize("answers", [True, False])
def test_the_end_waits_for_a_running_handler(visit, site, answers):
    def handler(route):
        if answers:
            route.fulfill()
        until_the_end(ui)
        time.sleep(0.1)  # the slow work that the test is about
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError), visit() as ui:
        hold(ui, site, handler)


@pytest.mark.parametrize("kind", ["route", "message", "event"])
def test_an_async_handler_runs(visit, site, kind):
    async def fail(_):
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError), visit() as ui:  # noqa: PT012
        ui.route("/api", fail)
        ui.route_web_socket("/chat", lambda ws: ws.on_message(fail))
        ui.on("console", lambda entry: fail(entry) if entry.text == "a" else None)
        ui.goto(site.page(""))
        ui.js({"route": "fetch('/api').catch(String)", "message": SEND, "event": "console.log('a')"}[kind])


def test_a_blocked_handler_is_left_behind_and_its_error_is_raised_last(drivers, site, impatient):
    driver, gate = drivers.make(), threading.Event()
    with driver.open(drivers.evidence) as ui:
        thread = hold(ui, site, lambda _: (gate.wait(), 1 / 0))
    gate.set()
    thread.join()
    with pytest.raises(ZeroDivisionError) as raised:
        driver.close()
    assert "an earlier test" in raised.value.__notes__[-1]


def test_a_handler_that_fails_because_the_context_has_closed_is_no_failure(visit, site, impatient):
    gate, met = threading.Event(), []

    def handler(route):
        gate.wait()
        try:
            route.fetch()
        except (UiError, UsageError) as error:
            met.append(error)
            raise

    with visit() as ui:
        thread = hold(ui, site, handler)
    gate.set()
    thread.join()
    assert met
    assert not ui._test.routes.errors


def test_a_server_that_stops_before_the_context_is_no_failure(visit, site):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        dead = f"http://127.0.0.1:{closed.getsockname()[1]}/"
    with visit() as ui:
        thread = hold(ui, site, lambda route: (until_the_end(ui), route.fetch(url=dead)))
    thread.join()
    assert not ui._test.routes.errors


@pytest.mark.parametrize(
    "settings",
    [
        {"http_credentials": "admin:31415926"},
        {"http_credentials": {"username": "admin", "password": 31415926}},
        {"extra_http_headers": "Authorization: Bearer 31415926"},
    ],
)
def test_a_credential_of_the_wrong_type_is_not_repeated(ui, settings):
    with pytest.raises(UsageError, match="must be") as raised:
        ui.new_context(**settings)
    assert "31415926" not in str(raised.value)
