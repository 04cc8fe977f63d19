import struct

import pytest

from tiercel import expect
from tiercel.core.errors import UsageError
from tiercel.ui import UiError, UiTimeout
from tiercel.ui.backend import keys, unsupported
from tiercel.ui.backend.input import Input


def listening(types, detail="event.type"):
    return f"<script>for (const type of '{types}'.split(' ')) addEventListener(type, (event) => note({detail}))</script>"


def test_mouse_events_are_real(ui, show):
    detail = "[event.type, event.isTrusted, event.shiftKey]"
    show("<button>Go</button>" + listening("click dblclick contextmenu", detail))
    button = ui.role("button")
    button.click(modifiers=["Shift"])
    button.dblclick()
    button.click(button="right")
    plain = [[type, True, False] for type in ("click", "click", "dblclick", "contextmenu")]
    assert ui.js("log") == [["click", True, True], *plain]


def test_a_position_and_force(ui, show):
    show(
        "<canvas width=99 height=99 aria-disabled=true></canvas>"
        + listening("click", "[event.offsetX, event.offsetY]")
    )
    ui.find("canvas").click(position={"x": 10, "y": 20}, force=True)
    assert ui.js("log") == [[10, 20]]


def test_a_click_that_would_miss_reaches_nothing_and_is_tried_again(ui, show):
    show(
        """<button id=a>A</button><button id=b hidden style="position: fixed; inset: 0; width: 100%">B</button>
      <script>a.addEventListener('pointerover', () => { b.hidden = false; setTimeout(() => b.remove(), 50) }, { once: true })
      </script>"""
        + listening("mousedown click", "event.type + event.target.id")
    )
    ui.find("#a").click()
    assert ui.js("log") == ["mousedowna", "clicka"]


def test_keys_with_modifiers(ui, show, engine):
    show(
        "<input value=old><input id=next>"
        + listening("keydown", "[event.key, event.code, event.keyCode, event.ctrlKey]")
    )
    field = ui.find("input").first
    field.press("ControlOrMeta+a")
    field.type("A+é")
    field.press("Shift+1")
    field.press("Backspace")
    expect(field).to_have_value("A+é")
    assert ui.js("log")[:4] == [
        ["Control", "ControlLeft", 17, True],
        ["a", "KeyA", 65, True],
        ["A", "KeyA", 65, False],
        ["+", "Equal", 61 if engine == "firefox" else 187, False],
    ]
    assert ui.js("log")[-2][0] == "!"
    ui.press("Tab")
    expect(ui.find("#next")).to_be_focused()


def test_key_names():
    assert [key.key for key in keys.chord("Control++")] == ["Control", "+"]
    with pytest.raises(ValueError, match='Did you mean "Enter"'):
        keys.chord("enter")


def test_type_adds_to_the_text_and_fill_replaces_it(ui, show):
    show("<textarea>a</textarea>")
    field = ui.find("textarea")
    field.type("b\nc")
    assert field.input_value() == "ab\nc"
    field.fill("'\"`${x}` 😀\n</script>")
    assert field.input_value() == "'\"`${x}` 😀\n</script>"
    field.clear()
    assert field.input_value() == ""


def test_enter_during_a_composition_does_not_submit(ui, show):
    show(
        """<form onsubmit="note('submit'); return false">
      <input onkeydown="event.key === 'Enter' && note(['enter', event.isComposing, event.keyCode])"></form>"""
        + listening(
            "compositionstart compositionupdate compositionend", "event.type.slice(11) + ' ' + event.data"
        )
    )
    field = ui.find("input")
    field.compose("你好", keys="ni", commit=False)
    field.press("Enter")
    log = ui.js("log.splice(0)")
    assert log[:5] == ["start ", "update n", "update ni", "update 你好", ["enter", True, 229]]
    assert log[-1] == "end 你好"
    field.compose("吗")
    ui.keyboard.compose("x")
    ui.press("Escape")
    field.press("Enter")
    assert ui.js("log")[-2:] == [["enter", False, 13], "submit"]
    assert field.input_value() == "你好吗"


def test_select_and_check(ui, show):
    show(
        "<select multiple><option value=1>One<option value=2>Two<option>3</select><input type=checkbox>"
        + listening("change")
    )
    select, box = ui.find("select"), ui.role("checkbox")
    assert select.select_option(["Two", "1"]) == ["2", "1"]
    assert select.select_option(index=2) == ["3"]
    with pytest.raises(UiTimeout, match='no such option, only "One", "Two", "3"'):
        select.select_option(label="Four", timeout=0)
    box.check()
    box.check()
    assert box.is_checked()
    box.uncheck()
    assert ui.js("log") == ["change"] * 4


def test_a_drag_that_the_page_follows_itself(ui, show):
    show("""<p id=a onpointerdown="note('a')">A</p><div style="height: 2000px"></div>
      <p id=b onpointermove="window.held = event.buttons" onpointerup="note(['b', held])">B</p>""")
    ui.find("#a").drag_to(ui.find("#b"))
    assert ui.js("log") == ["a", ["b", 1]]


def test_scrolling(ui, show):
    show("<div style='height: 5000px'></div><p>End</p>")
    ui.mouse.move(50, 50)
    ui.mouse.wheel(0, 300)
    ui.wait_for_function("scrollY === 300")
    ui.find("p").scroll_into_view_if_needed()
    expect(ui.find("p")).to_be_in_viewport()


def test_uploads(ui, show, tmp_path):
    (file := tmp_path / "报告 1.txt").write_text("on disk")
    show("""<input type=file hidden><button onclick="const it = Object.assign(document.createElement('input'),
      { type: 'file', multiple: true, onchange: () => note(it.files.length) }); it.click()">Choose</button>""")
    field, read = (
        ui.find("input"),
        "Promise.all([...$('input').files].map(async (one) => [one.name, await one.text()]))",
    )
    field.set_input_files(file)
    assert ui.js(read) == [["报告 1.txt", "on disk"]]
    field.set_input_files({"name": "a.csv", "buffer": b"1,2"})
    assert ui.js(read) == [["a.csv", "1,2"]]
    field.set_input_files([])
    assert ui.js(read) == []
    with pytest.raises(UiError, match="takes one file, not 2"):
        field.set_input_files([file, file])
    with pytest.raises(UsageError, match="There is no file"):
        field.set_input_files(tmp_path / "missing")
    with ui.expect_file_chooser() as chooser:
        ui.role("button", "Choose").click()
    assert chooser.value.is_multiple()
    chooser.value.set_files([file, __file__])
    ui.wait_for_function("log[0] === 2")


def test_a_download_has_its_name_and_bytes(ui, site, show, tmp_path):
    data = bytes(range(256)) * 4000
    site.serve("/file", data, {"content-disposition": "attachment; filename*=UTF-8''%E8%A1%A8.bin"})
    show("<a href=/file>Get</a>")
    with ui.expect_download() as download:
        ui.role("link").click()
    download.value.save_as(tmp_path / "kept/it")
    assert (download.suggested_filename, (tmp_path / "kept/it").read_bytes()) == ("表.bin", data)
    with pytest.raises(UiTimeout, match="waiting for a download"), ui.expect_download(timeout=0.05):
        pass


def size(png):
    return struct.unpack(">II", png[16:24])


def test_screenshots_viewport_and_colour_scheme(ui, show, tmp_path):
    show(
        "<body style='margin: 0'><div style='height: 2000px'></div><p style='margin: 0; width: 50px; height: 40px'>"
    )
    assert (
        size(ui.screenshot(tmp_path / "new/page.png"))
        == size((tmp_path / "new/page.png").read_bytes())
        == (1280, 720)
    )
    ui.set_viewport_size(400, 300)
    ui.emulate_media(color_scheme="dark")
    assert ui.js("[innerWidth, matchMedia('(prefers-color-scheme: dark)').matches]") == [400, True]
    assert size(ui.screenshot(full_page=True)) == (400, 2040)
    assert size(ui.find("p").screenshot()) == (50, 40)


def test_webgl_is_drawn(ui, show, engine):
    show("<canvas></canvas><script>const gl = $('canvas').getContext('webgl')</script>")
    if engine != "chromium" and ui.js("!gl"):  # only Chromium brings its own software renderer
        raise unsupported("WebGL on a machine without graphics drivers")
    blank = ui.find("canvas").screenshot()
    pixel = ui.js("""() => { gl.clearColor(0, 1, 0, 1); gl.clear(gl.COLOR_BUFFER_BIT); const pixel = new Uint8Array(4);
      gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, pixel); return pixel }""")
    assert pixel == [0, 255, 0, 255]
    assert ui.find("canvas").screenshot() != blank


def test_the_rarer_calls(ui, show):
    show("""<input onfocus="note('focus')" onblur="note('blur')" oninput="note(value)">
        <p oncontextmenu="note('menu')">one <i hidden>two</i></p>""")
    field, text = ui.find("input"), ui.find("p")
    field.focus()
    ui.keyboard.insert_text("你好")
    field.press_sequentially("!")
    field.blur()
    text.right_click()
    assert ui.js("log") == ["focus", "你好", "你好!", "blur", "menu"]
    assert (text.all_inner_texts(), text.inner_html()) == (["one"], 'one <i hidden="">two</i>')
    ui.js("void setTimeout(() => location.hash = 'later', 20)")
    ui.wait_for_url("**/page*#later")
    with pytest.raises(UiError, match="to have the URL"):
        ui.wait_for_url("/elsewhere", timeout=0)
    ui.clock.install(0, paused=True)
    ui.js("void setTimeout(note, 1000, 'timer')")
    ui.clock.set_system_time(60)
    assert ui.js("[Date.now(), log.length]") == [60_000, 5]


def test_a_release_whose_press_was_dropped_is_no_click(ui, show, monkeypatch):
    """Qt drops input until its first frame, which may come between the two."""
    show("""<button onclick="note('click')" onmouseup="note('up')">Save</button>""")

    def dropped(mouse, *_):
        monkeypatch.undo()
        return mouse.move(*mouse.position)

    monkeypatch.setattr(Input, "button_down", dropped)
    ui.role("button").click()
    assert ui.js("log") == ["up", "click"]
