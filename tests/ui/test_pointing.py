"""Input reaches the element that the locator means, in the tree as it is drawn."""

import pytest

from tiercel import expect
from tiercel.core.errors import UsageError
from tiercel.ui import UiError, UiTimeout
from tiercel.ui.automation import actions


def component(inner, light, mode="open", tag="x-a"):
    return f"<{tag}><template shadowrootmode={mode}>{inner}</template>{light}</{tag}>"


BUTTON = "<button onclick=note(1)><slot></slot></button>"
SLOTTED = {
    "open": component(BUTTON, "Save"),
    "closed": component(BUTTON, "Save", "closed"),
    "passed on": component(component(BUTTON, "<slot></slot>", tag="x-b"), "Save"),
    "in a slot with a box": component(f"<style>slot {{ display: inline-block }}</style>{BUTTON}", "Save"),
    "beside an icon": component(BUTTON, "<i>*</i> Save this"),
}


@pytest.mark.parametrize("html", SLOTTED.values(), ids=SLOTTED)
def test_a_button_with_slotted_text_takes_a_click(ui, show, html):
    show(html)
    ui.role("button").click()
    ui.text("Save").click()
    assert ui.js("log") == [1, 1]


def test_slotted_text_of_another_component_covers(ui, show):
    cover = component("<p style='position: fixed; inset: 0; margin: 0'><slot></slot></p>", "Wait a while")
    show(component(BUTTON, "Save") + cover)
    with pytest.raises(UiTimeout, match="it is covered by"):
        ui.role("button").click(timeout=0)


@pytest.mark.parametrize("attribute", ["inert", "style=pointer-events:none"])
def test_slotted_text_is_no_way_into_a_button_that_takes_no_input(ui, show, attribute):
    show(
        "<style>x-a { display: block }</style>"
        + component(BUTTON.replace("onclick", f"{attribute} onclick"), "Save")
    )
    with pytest.raises(UiTimeout, match=r"inert|pointer-events"):
        ui.find("button").click(timeout=0)


def test_input_follows_the_locator_when_nodes_swap_rows(ui, show):
    row = "<p><b>{}</b><button onclick=note(previousSibling.textContent)>Delete</button><input></p>"
    show(f"""{row.format("A")}{row.format("B")}<script>const swap = () => {{
      for (const name of document.querySelectorAll('b')) name.textContent = name.textContent === 'A' ? 'B' : 'A' }}
      $('button').addEventListener('mouseover', swap, {{ once: true }})
      document.querySelectorAll('input')[1].addEventListener('focus', swap, {{ once: true }})</script>""")
    a, b = ui.find("p", has_text="ADelete"), ui.find("p", has_text="BDelete")
    a.role("button").click()
    assert ui.js("log") == ["A"]
    a.role("textbox").fill("for A")
    assert (a.role("textbox").input_value(), b.role("textbox").input_value()) == ("for A", "")


def test_a_row_that_is_gone_gets_no_click(ui, show):
    show("""<button onclick=note(1) onmouseover="textContent = 'Delete B'">Delete A</button>""")
    with pytest.raises(UiTimeout, match="no longer matched the locator"):
        ui.text("Delete A").click(timeout=0.2)
    assert ui.js("log") == []


def test_a_select_that_comes_to_stand_for_another_row_is_left_alone(ui, show, monkeypatch):
    show("<select name=a><option>1<option>2</select>")
    change = actions._change_in_page

    def late(place):
        place.page.finish(place.world.run("() => { document.querySelector('select').name = 'b' }"))
        return change(place)

    monkeypatch.setattr(actions, "_change_in_page", late)
    with pytest.raises(UiTimeout, match="no longer matched the locator"):
        ui.find("[name=a]").select_option("2", timeout=0)
    assert ui.find("select").input_value() == "1"


def test_what_only_reacts_to_the_pointer_or_the_focus_is_still_the_same(ui, show):
    show("""<input placeholder=Name onfocus="placeholder = ''"><p onmouseover="textContent = 'Hello'">Hover</p>
      <button title=Save onmouseover="title = ''" onclick=note(1)>*</button>""")
    ui.placeholder("Name").fill("Ada")
    ui.get_by_title("Save").click()
    ui.text("Hover").hover()
    assert ui.js("[log, $('input').value, $('p').textContent]") == [[1], "Ada", "Hello"]


def test_type_adds_to_every_kind_of_field(ui, show):
    show("""<input type=number value=12><input type=email value=a@b><div contenteditable>12</div>
      <div contenteditable><p>1</p><p>2</p></div><input type=number value=9 onfocus=select()>""")
    for field in ui.find("input, div:not(:has(p)), p").all():
        field.type("3")
    read = (
        "[...document.querySelectorAll('input, div:not(:has(p)), p')].map((it) => it.value ?? it.textContent)"
    )
    assert ui.js(read) == ["123", "a@b3", "123", "13", "23", "3"]
    (number := ui.find("input").first).press("Home")
    number.type("4")
    expect(number).to_have_value("4123")


def test_fill_changes_one_paragraph_of_an_editor(ui, show):
    show("<div contenteditable><p>old</p><p>keep</p></div>")
    first = ui.find("p").first
    first.fill("new")
    expect(ui.find("p")).to_have_text(["new", "keep"])
    first.clear()
    first.clear()
    expect(ui.find("p")).to_have_text(["", "keep"])


CARDS = """<style>p { height: 60px } .shield { position: fixed; inset: 0 }</style><p id=a>A</p><p id=b>B</p>
<script>onmouseup = ({ y }) => note(Math.abs(y - b.offsetTop - 30) < 2)</script>"""


@pytest.mark.parametrize(
    "on_press",
    [
        "b.style.pointerEvents = 'none'",
        "document.body.insertAdjacentHTML('beforeend', '<i class=shield></i>')",
    ],
)
def test_what_a_drag_puts_in_the_way_does_not_stop_the_drop(ui, show, on_press):
    show(f"{CARDS}<script>a.onmousedown = () => {on_press}</script>")
    ui.find("#a").drag_to(ui.find("#b"))
    assert ui.js("log") == [True]


def test_what_covered_the_target_before_the_drag_stops_the_drop(ui, show):
    show(f"{CARDS}<i class=shield style='top: 80px'></i>")
    with pytest.raises(UiTimeout, match=r"drop on #b.*\n.*\n.*covered by <i"):
        ui.find("#a").drag_to(ui.find("#b"), timeout=0.3)


@pytest.mark.parametrize("hovers", [1, 2])
def test_html_drag_and_drop_by_hand(ui, show, hovers):
    show("""<p id=a draggable=true ondragstart="event.dataTransfer.setData('text', 'a')">A</p>
      <p id=b ondragover="return false" ondrop="note(event.dataTransfer.getData('text')); return false">B</p>""")
    ui.find("#a").hover()
    ui.mouse.down()
    for _ in range(hovers):
        ui.find("#b").hover()
    ui.mouse.up()
    ui.wait_for_function("log[0] === 'a'")


def test_a_position_is_scrolled_to_unless_that_is_turned_off(ui, show):
    show("""<div style="height: 200px; width: 200px; overflow: auto">
      <p style="height: 2000px; width: 2000px" onclick="note([event.offsetX, event.offsetY])">""")
    with pytest.raises(UiTimeout, match="outside the window"):
        ui.find("p").click(position={"x": 1500, "y": 1400}, scroll="none", timeout=0)
    ui.find("p").click(position={"x": 1500, "y": 1400})
    assert ui.js("log") == [[1500, 1400]]


def test_a_trial_checks_but_does_not_click(ui, show):
    show("<input type=checkbox onclick=note(1)><button disabled>No</button>")
    ui.role("checkbox").check(trial=True)
    with pytest.raises(UiTimeout, match="it is disabled"):
        ui.role("button").click(trial=True, timeout=0)
    assert ui.js("log") == []


def test_delay_steps_and_modifiers(ui, show):
    show("""<input onmousemove="note('move')" onclick="note(event.shiftKey)" style="width: 100%; height: 300px">
      <script>held = []; onmousedown = onkeydown = () => window.since = performance.now()
      onmouseup = onkeyup = () => held.push(performance.now() - since > 45)</script>""")
    field = ui.find("input")
    field.click(delay="50ms", steps=3)
    field.type("ab", delay=0.05)
    assert ui.js("[held, log.splice(0)]") == [[True] * 3, ["move"] * 3 + [False]]
    ui.keyboard.down("Shift")
    field.click(modifiers=[])
    field.click()
    assert [one for one in ui.js("log") if one != "move"] == [False, True]
    with pytest.raises(UsageError, match='Write "100ms"'):
        field.click(delay=100)
    with pytest.raises(TypeError, match="keyword argument 'froce'"):
        field.click(froce=True)


def test_slow_mo_pauses_after_each_action(drivers):
    with drivers.make(slow_mo="200ms").open(drivers.evidence) as ui:
        ui.set_content("<input>")
        ui.find("input").fill("a")
        ui.keyboard.press("b")
        assert ui.steps[-1].at - ui.steps[-2].at >= 0.2


def test_an_upload_has_its_type_or_is_a_folder(ui, show, tmp_path):
    (folder := tmp_path / "top/sub").mkdir(parents=True)
    (folder / "a.txt").write_text("a")
    show("<input id=one type=file onchange=note(files[0].type)><input id=all type=file webkitdirectory>")
    ui.find("#one").set_input_files({"name": "a.txt", "mimeType": "image/png", "buffer": b"\xff\0"})
    assert ui.js("async () => [log, new Uint8Array(await one.files[0].arrayBuffer())]") == [
        ["image/png"],
        [255, 0],
    ]
    ui.find("#all").set_input_files(folder.parent)
    assert ui.js("$('#all').files[0].webkitRelativePath") == "top/sub/a.txt"
    with pytest.raises(UiError, match="has webkitdirectory"):
        ui.find("#one").set_input_files(folder)


def test_a_click_scrolls_to_a_frame_of_another_origin(ui, show, site):
    tall = "<div style='height: 3000px'></div>"
    site.serve("/far", f"{tall}<button onclick='this.textContent = 1'>Save</button>{tall}")
    show(f"{tall}<iframe src='{site.other}/far' style='height: 2000px'></iframe>{tall}")
    button = ui.frame("iframe").role("button")
    button.click()
    expect(button).to_have_text("1")


def test_a_click_gets_a_frame_out_from_under_a_sticky_header(ui, show, site):
    tall, header = "<div style='height: 3000px'></div>", "position: sticky; top: 0; height: 60vh"
    inner = site.page("<button onclick='this.textContent = 1'>Save</button>", origin=site.other)
    show(f"<div style='{header}'></div>{tall}<iframe src='{inner}'></iframe>{tall}")
    button = ui.frame("iframe").role("button")
    button.click()
    expect(button).to_have_text("1")
