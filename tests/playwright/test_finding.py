import re

import pytest

from tiercel.playwright.assertions import Expect, expect
from tiercel.playwright.errors import Error, MissingCall
from tiercel.playwright.run import RUN

ROWS = "<ul><li>a<li>b</ul><ul><li>c<li aria-description=Last>d</ul>"


def test_a_position_counts_within_each_element_only_for_an_inner_locator(page):
    page.set_content(ROWS)
    lists = page.locator("ul")
    assert lists.locator("li >> nth=0").all_text_contents() == ["a"]
    assert lists.locator(page.locator("li").first).all_text_contents() == ["a", "c"]
    assert page.get_by_role("listitem", description="last").all_text_contents() == ["d"]
    assert "selector='ul'" in repr(lists)
    with pytest.raises(Error, match="strict mode violation"):
        lists.inner_text()


def test_frames_by_position(page):
    page.set_content("<iframe srcdoc='<p>one'></iframe><iframe srcdoc='<p>two'></iframe>")
    frames = page.frame_locator("iframe")
    assert [one.locator("p").inner_text() for one in (frames.first, frames.last)] == ["one", "two"]


def test_a_selector_that_we_lack_is_unproven_and_a_wrong_one_is_an_error(page):
    with pytest.raises(Error, match="not a valid selector"):
        page.locator("txt=Save")
    assert not RUN.doubts
    with pytest.raises(MissingCall, match=r"selector :near\(\)"):
        page.locator("input:near(label)")
    with pytest.raises(MissingCall, match="to_be_fancy"):
        expect(page.locator("p")).to_be_fancy()
    assert len(RUN.doubts) == 2


def test_a_failure_has_both_explanations_and_no_password(page):
    page.set_content("<p>Hello</p><input type=password value=hunter2>")
    quick = Expect()
    quick.set_options(timeout=20)
    with pytest.raises(AssertionError) as raised:
        quick(page.locator("p")).to_have_text(re.compile("hello", re.I), ignore_case=False)
    assert 'its text is "Hello"\nExpect "to_have_text" with timeout 20ms' in str(raised.value)
    assert str(raised.value).endswith("\nActual value: Hello")
    field = quick(page.locator("input"))
    for check in (
        lambda: field.to_have_value("hunter3"),
        lambda: field.to_have_js_property("value", "hunter3"),
    ):
        with pytest.raises(AssertionError) as raised:
            check()
        assert "hunter" not in str(raised.value)


def test_arguments_by_keyword(page):
    page.set_content("<title>Home</title><p lang=en></p>")
    expect(page).to_have_title(title_or_reg_exp="Home")
    it = expect(page.locator("p"))
    it.to_have_attribute(value="en", name="lang", timeout=None)
    it.to_have_js_property(name="onclick", value=None)
    it.not_to_have_js_property("setLater", 1)
    it.to_contain_text(expected="")
    with pytest.raises(AssertionError):
        expect(page.locator("b")).to_contain_text("", timeout=1)


def test_a_soft_failure_is_kept_for_the_end(page):
    page.set_content("<p>Hello</p>")
    expect.soft(page.locator("p")).to_have_text("Hello")
    expect.soft(page.locator("p"), "greeting").to_have_text("Bye", timeout=1)
    assert [str(one).splitlines()[0] for one in RUN.soft_failures] == ["greeting"]


def test_a_response_is_ok_or_not(page, site):
    found, lost = page.request.get(site.page("here")), page.request.get(f"{site.page('')}/lost")
    expect(found).to_be_ok()
    expect(lost).not_to_be_ok()
    with pytest.raises(AssertionError, match="404"):
        expect(lost).to_be_ok()
    with pytest.raises(AssertionError, match="not to be from 200"):
        expect(found).not_to_be_ok()
