import math
from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tiercel import eventually, expect
from tiercel.core.errors import UsageError
from tiercel.ui import JsError, UiError, UiTimeout
from tiercel.ui.backend import unsupported
from tiercel.ui.errors import ProtocolError

VALUES = {
    "1 + 1": 2,
    "Date.UTC(2030, 0)": 1893456000000,
    "undefined": None,
    "() => 'called'": "called",
    "function () { return 3 }": 3,
    "async () => { await 0; return [1, null] }": [1, None],
    "new Promise((done) => setTimeout(done, 5, 'late'))": "late",
    "await Promise.resolve(4)": 4,
    "const x = await 5; return x": 5,
    "return 6": 6,
    "let y = 7; y": 7,
    "function f() { return 8 }; f()": 8,
    "{ a: 1 }": {"a": 1},
    "9 // a comment": 9,
    "[-Infinity, 2n ** 70n, 0.5]": [-math.inf, 2**70, 0.5],
    "new Date(1000)": datetime(1970, 1, 1, 0, 0, 1, tzinfo=UTC),
    "[new Set([1]), new Map([['k', 2]]), new Uint8Array([3])]": [[1], {"k": 2}, [3]],
    "new DOMRect(1, 2, 3, 4).toJSON().x + Object.keys({ r: new DOMRect() }).length": 2,
    "document.body": "<body>",
    "(() => { const a = {}; a.self = a; return a })()": {"self": "[circular]"},
    "'\\ud83d'": "\ud83d",
}
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, min_value=-1e15, max_value=1e15)
    | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.just("__proto__"), inner),
)


def test_each_form_of_script_gives_its_value(ui, show):
    show("", {"content-security-policy": "script-src 'self'; require-trusted-types-for 'script'"})
    assert {source: ui.js(source) for source in VALUES} == VALUES
    assert math.isnan(ui.js("NaN"))
    assert ui.js("new DOMRect(1, 2, 3, 4)")["right"] == 4


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(value=JSON)
def test_arguments_come_back_as_they_went(ui, value):
    assert ui.js("(first, value) => value", "`${alert(1)}`'\"", value) == value


def test_a_large_value_goes_both_ways(ui):
    assert ui.js("(text) => text + text", "汉" * 2_000_000) == "汉" * 4_000_000


def test_an_error_has_the_pages_stack(ui, show):
    show("<script>function save() { throw new TypeError('no disk') }</script>")
    with pytest.raises(JsError, match=r"TypeError: no disk\n    at save \(http://127") as raised:
        ui.js("save()")
    assert "tiercel:" not in str(raised.value)
    with pytest.raises(JsError, match="refused"):
        ui.js("Promise.reject('refused')")
    with pytest.raises(JsError, match="SyntaxError"):
        ui.js("1 +")


def test_a_script_that_throws_a_syntax_error_as_it_runs_runs_once(ui, show):
    show("")
    with pytest.raises(JsError, match="SyntaxError"):
        ui.js("note('ran'); await 0; JSON.parse('{')")
    assert ui.js("log") == ["ran"]


def test_a_promise_that_never_settles_times_out(ui):
    with pytest.raises(UiTimeout, match=r"did not finish within 0.05 s.\n  new Promise"):
        ui.js("new Promise(() => {})", timeout="50ms")
    with pytest.raises(UsageError, match="Timeouts are in seconds"):
        ui.js("1", timeout=5000)


@pytest.mark.parametrize("origin", ["url", "other"])
def test_a_script_that_a_navigation_cuts_short_is_not_run_again(ui, site, show, origin):
    show("")
    script = "async ([mark, next]) => { await fetch(mark); location = next; await new Promise(() => {}) }"
    with pytest.raises(UiError, match="not run twice"):
        ui.js(script, [f"/once-{origin}", site.page("", origin=getattr(site, origin))])
    ui.wait_for_load_state("networkidle")
    assert site.hits.count(("GET", f"/once-{origin}")) == 1


def test_reads_and_waits_carry_on_through_a_redirect_just_after_the_load(ui, site):
    for ms in range(0, 51, 5):
        end = site.page("<title>End</title><h1>End</h1>", origin=site.other if ms % 10 else site.url)
        ui.goto(
            site.page(
                f"<title>Start</title><script>onload = () => setTimeout(() => location = '{end}', {ms})</script>"
            )
        )
        if ms % 3:
            expect(ui.role("heading")).to_have_text("End")
        while ui.js("document.title") != "End":
            pass


@pytest.mark.parametrize("origin", ["url", "other"])
def test_a_read_that_a_navigation_cuts_short_is_repeated(ui, site, origin):
    if not ui._window.page().main.own.run_read_only("() => {}"):
        raise unsupported("repeating a waiting script that a navigation has cut short")
    end = site.page("<title>End</title>", origin=getattr(site, origin))
    ui.goto(site.page(f"<title>Start</title><script>setTimeout(() => location = '{end}', 300)</script>"))
    assert ui.js("(reply) => document.title === 'Start' ? new Promise(() => {}) : reply", "again") == "again"


def test_fire_does_not_wait(ui):
    handle = ui.fire("(x) => new Promise((done) => window.finish = () => done(x))", 7)
    assert not handle.done
    ui.js("finish()")
    assert handle.result() == 7


def test_a_locator_passes_its_element(ui, show):
    show("<p>one</p><script>$('p').mark = 5</script>")
    assert ui.find("p").js("(element, more) => element.mark + more", 1) == 6


def test_wait_for_function(ui, show):
    show("<script>setTimeout(() => window.ready = [], 30)</script>")
    assert ui.wait_for_function("window.ready") == []
    with pytest.raises(UiTimeout, match="it last returned 0"):
        ui.wait_for_function("0", timeout=0.05)


@pytest.mark.chromium_only("the Chrome DevTools Protocol")
def test_cdp_sends_any_command(ui):
    assert "Chrome" in ui.cdp("Browser.getVersion")["product"]
    ui.cdp("Emulation.setTimezoneOverride", timezoneId="Asia/Tokyo")
    assert ui.js("new Date(0).getHours()") == 9
    with pytest.raises(ProtocolError, match=r"No\.such"):
        ui.cdp("No.such", {})


def test_the_console_and_uncaught_errors(ui, show):
    show(
        "<script>console.warn('a', 1, true, null, { b: 2 }, [3]); Promise.reject(new Error('late')); oops()</script>"
    )
    assert (ui.console[0].type, ui.console[0].text) == ("warning", "a 1 true null {b: 2} [3]")
    eventually(lambda: len(ui.errors) == 2)
    undefined = "Can't find variable: oops" if ui.engine == "webkit" else "oops is not defined"
    assert {error.message for error in ui.errors} == {f"ReferenceError: {undefined}", "Error: late"}


class TestClock:
    PAGE = """<p></p><script>setTimeout(() => note('minute'), 60000); window.ticks = 0; setInterval(() => ticks++, 1000);
      setTimeout(async () => { await 0; setTimeout(() => note('chained'), 10) }, 10)</script>"""

    def test_run_for_fires_every_timer_in_order(self, ui, show):
        ui.clock.install("2030-01-01T00:00:00+00:00", paused=True)
        show(self.PAGE)
        ui.clock.run_for(59_999)
        assert ui.js("[log, ticks]") == [["chained"], 59]
        ui.clock.run_for(1)
        assert ui.js("[log.at(-1), new Date().toISOString()]") == ["minute", "2030-01-01T00:01:00.000Z"]
        ui.reload()
        assert ui.js("new Date().toISOString()") == "2030-01-01T00:01:00.000Z"

    def test_fast_forward_fires_each_once(self, ui, show):
        ui.clock.install(paused=True)
        show(self.PAGE)
        ui.clock.fast_forward("05:00")
        assert ui.js("[log, ticks]") == [["minute"], 1]

    def test_time_flows_unless_it_is_paused_and_our_waits_go_on_regardless(self, ui, show):
        ui.clock.install(datetime(2030, 1, 1, tzinfo=UTC))
        show(self.PAGE + "<button onclick='note(new Date().getUTCFullYear())'>Go</button>")
        ui.wait_for_function("log.includes('chained')")
        ui.clock.pause_at("2031-06-01T00:00:00+00:00")
        ui.role("button").click()
        assert ui.js("log") == ["chained", "minute", 2031]

    def test_a_fixed_time_holds_in_frames_too(self, ui, site, show):
        ui.clock.set_fixed_time(86400 * 400)
        show(f"<iframe src={site.page('', origin=site.other)}></iframe>")
        script = "[Date.now(), new Intl.DateTimeFormat('en', { year: 'numeric' }).format(), new Date() instanceof Date]"
        assert ui.frame("iframe").js(script) == ui.js(script) == [86400 * 400_000, "1971", True]
