"""Replacing a document, and the corners of scripts and the clock."""

import pytest

from tiercel.ui.errors import UiTimeout


def test_set_content_waits_only_as_long_as_it_is_told_to(ui, site):
    ui.goto(site.page(""))
    html = "<p>Hello</p><img src='/slow?delay=10'>"
    ui.set_content(html, wait_until="domcontentloaded")
    assert ui.js("[document.images[0].complete, document.body.innerText.trim()]") == [False, "Hello"]
    with pytest.raises(UiTimeout):
        ui.set_content(html, timeout=0.1)


def test_a_window_of_another_origin_is_returned_as_text(ui, show):
    show("<iframe sandbox srcdoc=x></iframe>")
    assert ui.js("frames[0]") == "<window>"


def test_a_timer_that_a_promise_sets_again_does_not_stop_time(ui, show):
    show("")
    ui.clock.install(0, paused=True)
    ui.js(
        "window.turns = 0; void (async () => { for (;;) { await new Promise((go) => setTimeout(go)); turns++ } })()"
    )
    ui.clock.run_for(5)
    assert ui.js("[turns, performance.timeOrigin + performance.now()]") == [6, 5]
