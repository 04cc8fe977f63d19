"""The layer has Playwright's keys, and its looser rules for fields."""

import pytest

from tiercel.playwright.errors import Error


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
