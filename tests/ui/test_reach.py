"""Input goes where a user's could, and no further."""

import pytest

from tests.ui.test_attach import shell_at
from tiercel.config.tables import Service
from tiercel.ui import UiError, UiTimeout

LATER = "const later = (change) => { const { port1, port2 } = new MessageChannel(); port1.onmessage = change; port2.postMessage(0) }"


@pytest.mark.parametrize("when", ["((change) => change())", "later"], ids=["at once", "in a later task"])
def test_a_caption_that_follows_the_pointer_does_not_stop_the_click(ui, show, when):
    button = f"""<button onclick=note(id) onmouseenter="{when}(() => textContent = 'Unfollow')"
      onmouseleave="{when}(() => textContent = 'Following')" style="width: 9em" id"""
    show(f"<script>{LATER}</script>{button}=a>Following</button>{button}=b>Following</button>")
    ui.role("button", "Following").first.click()
    ui.role("button", "Following").last.click(steps=2)
    assert ui.js("log") == ["a", "b"]


def test_rows_that_swap_whenever_the_pointer_comes_get_no_click(ui, show):
    show("""<button>A</button><button>B</button><script>for (const one of document.querySelectorAll('button')) {
      one.onclick = () => note(one.textContent)
      one.onmouseenter = () => document.querySelectorAll('button').forEach((it) => it.textContent = it.textContent === 'A' ? 'B' : 'A')
    }</script>""")
    with pytest.raises(UiTimeout, match="no longer matched"):
        ui.role("button", "A").click(timeout=0.7)
    assert ui.js("log") == []


def test_a_field_may_change_with_the_focus_but_not_for_good(ui, show):
    show("""<input placeholder=Date onfocus="placeholder = 'DD/MM'" onblur="placeholder = 'Date'">
      <input placeholder="For A" onfocus="placeholder = 'For B'">""")
    ui.placeholder("Date").fill("01/02")
    with pytest.raises(UiTimeout, match="no longer matched"):
        ui.placeholder("For A").fill("a", timeout=0.2)
    assert ui.js("[...document.querySelectorAll('input')].map((it) => it.value)") == ["01/02", ""]


def test_input_reaches_what_lies_beyond_the_screen_of_a_phone(ui, site):
    phone = ui.new_context(device="iPhone 13")
    phone.goto(
        site.page("""<meta name=viewport content="width=device-width, initial-scale=1">
          <p style="margin: 3000px 0 0 800px"><button onclick=note(1)>Go</button></p>
          <iframe style="margin-left: 500px" srcdoc="<button onclick=parent.note(2)>Go</button>"></iframe>""")
    )
    phone.role("button").click()
    phone.role("button").tap(position={"x": 3, "y": 3})
    phone.frame("iframe").role("button").click()
    assert phone.js("log") == [1, 1, 2]


@pytest.mark.chromium_only("attaching over the Chrome DevTools Protocol")
def test_input_waits_its_turn_in_an_attached_browser(drivers, site):
    home = site.page("""<p contenteditable>hello world</p><button>Bold</button><script>
      document.onselectionchange = () => note("selection")
      onkeydown = $("button").onmousedown = (event) => (note("press"), ["a", "End"].includes(event.key))</script>""")
    command = [one.replace("DeferRendererTasksAfterInput,", "") for one in shell_at(home)]
    app = drivers.services.start("app", Service((*command, "--remote-debugging-port={port}")))
    select = (
        "(end) => { log = []; getSelection().setBaseAndExtent($('p').firstChild, 0, $('p').firstChild, end) }"
    )
    with drivers.make(attach=str(app.port)).open(drivers.evidence) as ui:
        for press in (ui.role("button").click, lambda: ui.keyboard.press("b")) * 12:
            ui.find("p").press("End")
            ui.keyboard.press("a")
            ui.js(select, 3)
            press()
            assert ui.js("log")[-2:] == ["selection", "press"]


def test_an_editor_hears_of_the_selection_before_the_text_that_replaces_it(ui, show):
    show("""<p contenteditable>old</p><script>document.onselectionchange = () => note(String(getSelection()))
      addEventListener("beforeinput", () => window.heard = log.at(-1))</script>""")
    for _ in range(10):
        ui.find("p").fill("old")
        assert ui.js("heard") == "old"
        ui.keyboard.press("End")


FIELDS = "<select><option>a<option>b</select><input type=date><iframe srcdoc='<input>'></iframe>"


@pytest.mark.parametrize(
    "html",
    [f"<div inert>{FIELDS}</div>", f"{FIELDS}<dialog></dialog><script>$('dialog').showModal()</script>"],
    ids=["inert", "modal"],
)
def test_fields_that_no_user_can_reach_take_nothing(ui, show, html):
    show(html)
    steps = [
        (ui.find("select").select_option, "b"),
        (ui.find("input").fill, "2020-01-02"),
        (ui.frame("iframe").find("input").fill, "b"),
    ]
    for step, value in steps:
        with pytest.raises(UiTimeout, match="inert, or behind a modal dialog"):
            step(value, timeout=0.1)
    ui.js("() => { $('dialog')?.close(); $('div')?.removeAttribute('inert') }")
    for step, value in steps:
        step(value)


def test_only_the_top_modal_dialog_takes_a_choice(ui, show):
    dialog = "<dialog id={}><select><option>a<option>b</select></dialog>".format
    show(f"{dialog('upper')}{dialog('lower')}<script>lower.showModal(); upper.showModal()</script>")
    assert ui.find("#upper select").select_option("b") == ["b"]
    with pytest.raises(UiTimeout, match="behind a modal dialog"):
        ui.find("#lower select").select_option("b", timeout=0)


def test_a_disabled_file_input_takes_nothing(ui, show):
    show("<input type=file disabled>")
    with pytest.raises(UiTimeout, match="it is disabled"):
        ui.find("input").set_input_files({"name": "a", "buffer": b"a"}, timeout=0)


@pytest.mark.parametrize("way", ["type", "insert_text", "host"])
def test_a_password_is_masked_however_it_is_entered(ui, show, way):
    show("<x-a><template shadowrootmode=open shadowrootdelegatesfocus><input type=password></template></x-a>")
    ui.find("x-a").focus()
    (ui.find("x-a").type if way == "host" else getattr(ui.keyboard, way))("hunter2hunter2")
    with pytest.raises(UiError, match="Error: not ") as failure:
        ui.find("input").js("(it) => { throw Error('not ' + it.value) }")
    assert "hunter2" not in str(failure.value)


def test_a_drag_does_not_cross_what_lies_between(ui, show):
    show("""<p id=a>A</p><p id=b>B</p><p id=c>C</p>
      <script>onmousemove = ({ buttons, target }) => buttons && note(target.id)</script>""")
    ui.find("#a").drag_to(ui.find("#c"))
    assert set(moves := ui.js("log")) == {"a", "c"}
    assert moves.count("c") > 2


def test_a_click_is_repeated_if_its_button_moved_between_the_press_and_the_release(ui, show):
    shift = "onmousedown = () => setTimeout(() => $('i').textContent = 'W'.repeat(20))"
    show(f"<i></i><button onclick=note(1)>Pay</button><script>{shift}</script>")
    ui.role("button").click(delay=0.1)
    assert ui.js("log") == [1]


def test_a_press_that_itself_moves_its_button_is_not_repeated(ui, show):
    show("""<i></i><button onmousedown="note(1); $('i').append('W'.repeat(20))">Pay</button>""")
    ui.role("button").click()
    assert ui.js("log") == [1]
