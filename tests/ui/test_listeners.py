"""Event handlers: when they run, on which thread, and what becomes of their errors."""

import threading

import pytest

from tiercel import expect
from tiercel.core.errors import UsageError
from tiercel.ui.errors import DialogOpen, UiError, UiTimeout
from tiercel.ui.state.listeners import Listeners, call_due


def fail(_):
    pytest.fail("the handler objects")


def test_on_once_and_off(ui):
    every, first = [], []
    ui.on("console", every.append)
    ui.once("console", first.append)
    ui.js("console.log('a'); console.warn('b')")
    ui.off("console", every.append)
    ui.js("console.log('c')")
    assert [str(one) for one in every] == ["[log] a", "[warning] b"]
    assert [one.text for one in first] == ["a"]


def test_a_handler_runs_on_the_tests_thread_during_a_wait_and_may_use_the_page(ui, show):
    def react(_):
        threads.append(threading.current_thread())
        ui.click("button")

    threads = []
    show("<button onclick='this.textContent = `done`'>go</button>")
    ui.on("console", react)
    ui.js("void setTimeout(() => console.log('now'), 30)")
    expect(ui.find("button")).to_have_text("done")
    assert threads == [threading.current_thread()]


def test_handlers_that_use_the_page_get_their_events_in_order(ui):
    seen = []
    ui.on("console", lambda message: seen.append(ui.js(message.text)))
    ui.js("for (let i = 0; i < 200; i++) console.log(i)")
    assert seen == list(range(200))


def test_a_handlers_error_ends_a_wait(ui, show):
    show("")
    ui.on("pageerror", fail)
    ui.js("void (onmessage = () => { throw new Error() })")
    ui._window.page().main.own.run("() => postMessage('')")
    with pytest.raises(pytest.fail.Exception, match="the handler objects") as caught:
        expect(ui.find("#never")).to_be_visible(timeout=20)
    assert caught.value.__notes__ == ['Raised by a handler of the "pageerror" event']


def test_an_event_after_the_last_step_still_fails_the_test_and_not_the_next(visit):
    def log_late(ui):
        ui.on("console", fail)
        ui._window.page().main.own.run("() => console.log('late')")
        ui._window.target.page().idle(lambda: ui._test.console.messages, 5)

    with pytest.raises(pytest.fail.Exception, match="the handler objects"), visit() as ui:
        log_late(ui)
    with visit() as ui:
        ui.js("console.log('unheard')")


def test_a_dialog_handler_answers_while_the_click_is_under_way(ui, show):
    show("<button onclick='note([prompt(`Name?`, `Al`), confirm(`Sure?`)])'>go</button>")
    ui.on("dialog", lambda dialog: dialog.accept("Bo") if dialog.type == "prompt" else dialog.dismiss())
    ui.click("button")
    assert ui.js("log") == [["Bo", False]]


def test_a_dialog_that_its_handler_leaves_open_blocks_the_page(ui):
    seen = []
    ui.on("dialog", seen.append)
    with pytest.raises(DialogOpen, match='"Hi"'):
        ui.js("alert('Hi')")
    seen[0].accept()
    with pytest.raises(UiError, match="already handled"):
        seen[0].dismiss()


def test_the_main_window_hears_a_popup_which_hears_only_itself(ui, show, site):
    show("")
    everywhere, own = [], []
    ui.on("console", lambda message: everywhere.append(message.text))
    with ui.expect_event("popup") as popup:
        ui.js("(url) => void open(url)", site.page("<title>Help</title>"))
    assert popup.title() == "Help"
    popup.on("console", lambda message: own.append(message.text))
    ui.js("console.log('main')")
    popup.js("console.log('popup')")
    with popup.expect_event("close"):
        popup.close()
    assert (everywhere[-2:], own) == (["main", "popup"], ["popup"])


def test_the_events_of_a_navigation(ui, site):
    seen, inner = [], site.page("")
    ui.on("framenavigated", lambda frame: seen.append((frame.url, frame.is_main)))
    ui.on("load", lambda window: seen.append(window.title()))
    ui.goto(outer := site.page(f"<title>Outer</title><iframe src={inner}></iframe>"))
    assert seen == [(outer, True), (inner, False), "Outer"]


def test_downloads_and_file_choosers(ui, show):
    show("<a download=a.txt href='data:text/plain,hello'>get</a><input type=file>")
    ui.on("filechooser", lambda chooser: chooser.set_files({"name": "b.txt", "buffer": b""}))
    with ui.expect_event("download") as download:
        ui.click("a")
    assert download.read_bytes() == b"hello"
    ui.click("input")
    ui.wait_for_function("$('input').files[0]?.name === 'b.txt'")


def test_a_wait_for_an_event_that_does_not_come(ui):
    with (
        pytest.raises(UiTimeout, match='No matching "console" event within'),
        ui.expect_event("console", lambda message: message.text == "yes", timeout=0.05),
    ):
        ui.js("console.log('no')")


def test_a_listener_that_could_never_run_is_refused(ui):
    async def handler(_):
        pass

    with pytest.raises(UsageError, match='Did you mean "pageerror"'):
        ui.on("page_error", print)
    with pytest.raises(TypeError, match="ordinary function"):
        ui.on("console", handler)


def test_a_listener_outlives_the_thread_that_added_it():
    listeners, seen = Listeners(), []
    (thread := threading.Thread(target=listeners.add, args=("load", seen.append))).start()
    thread.join()
    listeners.emit("load", 1)
    call_due()
    assert seen == [1]
