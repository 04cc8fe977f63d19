"""Input through the layer, where Playwright's rules differ from those of `ui`."""

import pytest

from tiercel.playwright.errors import Error, MissingCall


@pytest.fixture
def show(page, site):
    return lambda html: page.goto(site.page(html))


def test_keys_go_to_the_start_of_an_input_or_to_whatever_has_the_focus(page, show):
    show("<input value=12><p>Text</p>")
    page.locator("input").press_sequentially("3", delay=1)
    page.locator("p").press("4")
    page.keyboard.press("NumpadAdd", delay=20)
    assert page.locator("input").input_value() == "34+12"


def test_force_needs_only_a_box(page, show):
    show(
        "<div onclick=note(1)><p style='visibility: hidden'>A</p></div><b hidden>B</b><input disabled><input>"
    )
    page.locator("p").click(force=True)
    with pytest.raises(Error, match="Element is not visible"):
        page.locator("b").click(force=True)
    page.locator("input").last.focus()
    page.locator("input").first.fill("lost", force=True)
    assert page.evaluate("[log, document.activeElement.value, $('input').value]") == [[1], "", ""]


def test_options_are_selected_in_page_order(page, show):
    show("""<select id=one><option>a<option>b<option>c</select>
      <select id=many multiple><option>a<option>b</select>""")
    assert page.locator("#one").select_option(["x", "c", "b"]) == ["b"]
    assert page.locator("#many").select_option("b", index=0) == ["a", "b"]
    with pytest.raises(Error, match="no such option"):
        page.locator("#many").select_option(["a", "x"], timeout=1)


def test_tap(browser, page, site):
    html = """<button ontouchstart="note('touch')" onclick="note(event.pointerType)">Go</button>
      <p ontouchstart="note('wrong')" onclick="note('wrong')" onpointerover="textContent = 'B'">A</p>"""
    page.goto(site.page(html))
    with pytest.raises(Error, match="has_touch"):
        page.locator("button").tap()
    with browser.new_context(has_touch=True) as context:
        (phone := context.new_page()).goto(site.page(html))
        phone.locator("button").tap()
        assert phone.evaluate("log.splice(0)") == ["touch", "touch"]
        with pytest.raises(Error, match="no longer matched"):
            phone.get_by_text("A", exact=True).tap(timeout=300)
        phone.touchscreen.tap(15, 15)
        phone.wait_for_function("log.length > 1")
        assert phone.evaluate("log") == ["touch", "touch"]


def test_synthetic_events_and_selection(page, show):
    show("""<i hidden onkeydown="note([event.key, event.bubbles, event.isTrusted])"></i><b>Words</b>
      <p ondragover="return false"
         ondrop="note([event.dataTransfer.files[0].name, event.dataTransfer.getData('text')])">Zone""")
    page.locator("i").dispatch_event("keydown", {"key": "x"})
    payload = {"files": __file__, "data": {"text/plain": "hello"}}
    page.locator("p").drop(payload)
    with pytest.raises(Error, match="did not accept the drop"):
        page.locator("b").drop(payload)
    page.locator("b").select_text()
    assert page.evaluate("[log, String(getSelection())]") == [
        [["x", True, False], ["test_devices.py", "hello"]],
        "Words",
    ]


def test_a_file_chooser(page, show, tmp_path):
    show("<input type=file>")
    with page.expect_file_chooser() as info:
        page.locator("input").click()
    assert info.value.page is page
    with pytest.raises(FileNotFoundError):
        info.value.set_files(tmp_path / "missing")
    info.value.set_files(__file__)
    assert page.evaluate("$('input').files[0].name") == "test_devices.py"


def test_an_unknown_option_is_not_ignored(page):
    with pytest.raises(MissingCall, match=r"Locator.click\(pressure=\)"):
        page.locator("body").click(pressure=1)


@pytest.mark.parametrize("key", ["Ctrl+a", "Esc", "Cmd", "F13", "é"])
def test_a_key_that_playwright_lacks_is_refused(page, key):
    page.set_content("<input>")
    for press in (page.keyboard.press, page.locator("input").press):
        with pytest.raises(Error, match="Unknown key"):
            press(key)


def test_shift_changes_only_a_key_that_is_named_by_its_code(page):
    page.set_content("<input>")
    for key in ("Shift+a", "Shift+KeyB", "Shift+Numpad1", "Numpad7"):
        page.locator("input").press(key)
    page.keyboard.down("Shift")
    page.locator("input").press_sequentially("cdé")
    assert page.input_value("input") == "cdéaB1"


def test_inert_and_disabled_fields_take_a_choice(page):
    page.set_content("<select inert><option>a<option>b</select><input type=file disabled>")
    assert page.select_option("select", "b") == ["b"]
    page.set_input_files("input", {"name": "a", "mimeType": "text/plain", "buffer": b"a"})
    assert page.evaluate("document.querySelector('input').files.length") == 1
