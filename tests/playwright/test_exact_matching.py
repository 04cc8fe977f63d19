"""Where `ui` is more lenient than Playwright, the layer is not, or a test would pass only here."""

import re

import pytest

from tiercel.playwright.assertions import expect
from tiercel.playwright.errors import Error


def test_patterns_and_attributes_are_compared_as_written(page):
    page.set_content("<label class='a  b' title='Save '>\n Save\n<input></label>")
    label = page.locator("label")
    for source, count in [("^Save$", 0), ("^[^S]+Save", 1)]:
        pattern = re.compile(source)
        found = [page.get_by_text(pattern), page.get_by_label(pattern), label.filter(has_text=pattern)]
        found += [page.locator(f"text=/{source}/"), page.locator(f"label:text-matches('{source}')")]
        assert [one.count() for one in found] == [count] * 5
    assert [page.get_by_title(one, exact=True).count() for one in ("Save", "Save ")] == [0, 1]
    expect(label).not_to_have_text(re.compile(r"^Save$"))
    expect(label).to_have_text("Save")
    expect(label).not_to_have_class("a b")
    expect(label).to_have_class("a  b")


def test_a_url_is_whole_unless_there_is_a_base(browser, page, site):
    page.goto(f"{site.url}/who")
    for lookalike in ("/who", "**/who"):
        expect(page).not_to_have_url(lookalike)
    expect(page).to_have_url(f"{site.url}/who")
    with pytest.raises(Error, match="invalid URL"):
        page.goto("/who")
    with browser.new_context(base_url=site.url) as context:
        (based := context.new_page()).goto("/who")
        expect(based).to_have_url("/who")


def test_roles_have_playwrights_states(page):
    page.set_content("<h2 aria-level=4>Title</h2><fieldset disabled><input type=checkbox checked></fieldset>")
    assert [page.get_by_role("heading", level=level).count() for level in (2, 4)] == [1, 0]
    assert page.locator("fieldset").aria_snapshot() == "- group:\n  - checkbox [checked] [disabled]"
    with pytest.raises(Error, match="only supported for roles"):
        page.get_by_role("button", checked=True).count()
    with pytest.raises(TypeError, match="only a timeout"):
        expect(page.locator("input")).not_to_be_checked(checked=False)


def test_a_typed_password_is_not_the_actual_value(page):
    page.set_content("<input type=password oninput='p.textContent = this.value'><p id=p></p>")
    page.locator("input").fill("Zq7")
    with pytest.raises(AssertionError) as raised:
        expect(page.locator("p")).not_to_have_text("Zq7", timeout=1)
    assert "Zq7" not in str(raised.value)


def test_assertions_refuse_what_playwright_refuses(page):
    page.set_content("<select><option>a</select>")
    with pytest.raises(AssertionError, match=r"is not a select\[multiple]"):
        expect(page.locator("select")).to_have_values(["a"])
    with pytest.raises(Error, match="must be a string"):
        expect(page.locator("select")).to_have_role(re.compile("combobox"))
