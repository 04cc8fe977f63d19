import pytest

from tiercel import expect
from tiercel.project.evidence import Evidence
from tiercel.ui import JsError, UiTimeout
from tiercel.ui.errors import DialogOpen
from tiercel.ui.js.bundles import FOLDER

ASKING = """<button id=confirm_ onclick="(async () => note(await ask.confirm('Delete 一?')))()">Delete</button>
<button id=prompt_ onclick="(async () => note(await ask.prompt('Name?', 'Ada')))()">Rename</button>
<button id=alert_ onclick="(async () => { await ask.alert('Done'); note('seen') })()">Tell</button>"""
OURS = "<script type=module>import { bridge } from '/bridge.js'; window.ask = bridge</script>"
# Bridges as apps write them: other field names, a log that is trimmed, or functions that hand out copies.
THEIRS = """<script>window.ask = window.__app = {
  pending: null, events: [], state: { items: 2 },
  open(type, message, preset) { return new Promise((resolve) => { this.pending = { type, message, default: preset, resolve } }) },
  confirm(message) { return this.open('confirm', message) }, alert(message) { return this.open('alert', message) },
  prompt(message, preset) { return this.open('prompt', message, preset) },
  respond(value) { const { resolve } = this.pending; this.pending = null; resolve(value) },
  emit(type, detail) { this.events.push({ type, detail, ts: Date.now() }); if (this.events.length > 3) this.events.shift() },
}</script>"""
COPYING = f"""{THEIRS}<script>window.__app = {{ pending: () => ask.pending && {{ ...ask.pending }},
  respond: (value) => ask.respond(value), events: () => structuredClone(ask.events), state: async () => ask.state }}</script>"""
PAGES = {"native": "<script>window.ask = window</script>", "ours": OURS, "theirs": THEIRS, "copying": COPYING}


@pytest.fixture(scope="module")
def their_driver(tmp_path_factory):
    from tests.ui.conftest import Drivers

    with Drivers(tmp_path_factory.mktemp("ui")) as made:
        yield made.make(bridge="__app")


@pytest.fixture
def app(request, driver, their_driver, site, tmp_path):
    site.serve("/bridge.js", (FOLDER / "bridge.js").read_text(), {"content-type": "text/javascript"})
    chosen = driver if request.param in ("native", "ours") else their_driver
    with chosen.open(Evidence.at(tmp_path)) as ui:
        ui.goto(site.page(PAGES[request.param] + ASKING))
        yield ui


def asks_and_answers(ui):
    for accept in (True, False):
        with ui.modal(accept=accept) as modal:
            ui.click("#confirm_")
        assert (modal.type, modal.message) == ("confirm", "Delete 一?")
    with ui.modal(text='"Grace"') as modal:
        ui.click("#prompt_")
    assert modal.default_value == "Ada"
    for answer in (True, False, ""):
        ui.click("#prompt_")
        assert ui.wait_modal().message == "Name?"
        ui.respond(answer)
    ui.click("#alert_")
    ui.respond()
    assert ui.js("log") == [True, False, '"Grace"', "Ada", None, "", "seen"]
    handle = ui.fire("async () => [await ask.confirm('Same?'), await ask.confirm('Same?')]")
    ui.respond(True)
    ui.respond(accept=False)
    assert handle.result() == [True, False]
    with ui.modal():
        assert ui.js("ask.confirm('Inside js?')") is True
    with pytest.raises(UiTimeout, match="No modal opened"), ui.modal(timeout=0.05):
        pass
    with pytest.raises(UiTimeout, match='which was already answered, was the confirm dialog "Inside js'):
        ui.wait_modal(0.05)


@pytest.mark.parametrize("app", PAGES, indirect=True)
def test_every_kind_of_modal_takes_the_same_calls(app):
    asks_and_answers(app)


@pytest.mark.parametrize("app", ["native"], indirect=True)
def test_an_open_dialog_fails_other_steps_at_once_and_by_name(app):
    app.click("#confirm_")
    for step in (lambda: app.js("note('ran')"), app.find("#alert_").click, app.screenshot, app.reload):
        with pytest.raises(DialogOpen, match='the confirm dialog "Delete 一\\?"'):
            step()
    app.respond(True)
    with pytest.raises(DialogOpen, match="Unasked"):
        app.js("alert('Unasked')")
    app.respond()
    assert app.js("log") == [True]


def test_dialogs_while_a_page_loads_or_is_left(ui, site, show):
    show(
        "<script>alert('Welcome')</script><button>Edit</button><script>onbeforeunload = (event) => event.preventDefault()</script>"
    )
    assert ui.respond().message == "Welcome"
    ui.role("button").click()
    ui.goto(site.page("<h1>Left</h1>"))
    expect(ui.role("heading")).to_have_text("Left")


def test_a_dialog_in_a_cross_origin_frame(ui, site, show):
    show(f"<iframe src={site.page(PAGES['native'] + ASKING, origin=site.other)}></iframe>")
    ui.frame("iframe").click("#confirm_")
    ui.respond(True)
    assert ui.wait_for_function("log[0]") is True


@pytest.mark.parametrize("app", ["ours", "theirs", "copying"], indirect=True)
def test_no_event_is_missed_and_none_is_matched_twice(app):
    for number in range(6):
        app.js("(n) => ask.emit('saved', { n })", number)
        assert app.wait_event("saved").data == {"n": number}
    with pytest.raises(UiTimeout, match='each "saved" was taken by an earlier wait'):
        app.wait_event("saved", 0.05)
    app.js("() => { ask.emit('a', 1); ask.emit('a', 2); setTimeout(() => ask.emit('late'), 30) }")
    assert app.wait_event("late").name == "late"
    assert [app.wait_event("a", where=lambda data: data == 2).data, app.wait_event("a").data] == [2, 1]
    app.js("() => { ask.emit('leaving'); location.reload() }")
    app.wait_event("leaving")
    assert [event.name for event in app.events] == ["saved"] * 6 + ["a", "a", "late", "leaving"]


@pytest.mark.parametrize("app", ["theirs"], indirect=True)
def test_a_log_that_the_app_takes_entries_from(app):
    app.js("() => { ask.emit('a'); ask.emit('b') }")
    app.wait_event("b")
    app.js("() => { ask.events.pop(); ask.emit('c') }")
    assert [event.name for event in app.events] == ["a", "b", "c"]


@pytest.mark.parametrize("app", ["ours"], indirect=True)
def test_state_and_cache(app):
    with pytest.raises(JsError, match=r"bridge.provide\({ state }\)"):
        app.state()
    app.js(
        "ask.provide({ state: () => ({ log }), invalidateCache: async (...keys) => { await 0; note(keys) } })"
    )
    app.invalidate_cache("items")
    assert app.state() == {"log": [["items"]]}


@pytest.mark.parametrize("app", ["theirs", "copying"], indirect=True)
def test_the_state_of_an_apps_own_bridge(app):
    assert app.state() == {"items": 2}
    with pytest.raises(UiTimeout, match="the bridge has no invalidateCache"):
        app.invalidate_cache(timeout=0)


def test_a_page_without_a_bridge_is_told_so(ui):
    for step in (lambda: ui.state(timeout=0), lambda: ui.wait_event("x", 0)):
        with pytest.raises(UiTimeout, match=r"the page has no window.__tiercel"):
            step()


def test_the_command_prints_the_module_and_its_types(project):
    assert project.tiercel("bridge").stdout == (FOLDER / "bridge.js").read_text()
    assert "export const bridge: Bridge" in project.tiercel("bridge", "--types").stdout


def test_the_command_writes_a_file(project):
    assert project.tiercel("bridge", "-o", "src/my 桥.js").code == 0
    assert (project.root / "src/my 桥.js").read_text() == project.tiercel("bridge").stdout
    assert project.tiercel("bridge", "-o", "src").code in (3, 4)
