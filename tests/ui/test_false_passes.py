"""Claims that must not hold, however little stands against them."""

import re

import pytest

from tiercel import expect
from tiercel.hosts.ports import free_port
from tiercel.ui import UiError, UiTimeout


def test_the_browsers_error_page_proves_no_absence(ui, show):
    ui.route("/dead", lambda route: route.abort("connectionrefused"))
    show("<a href=/dead>Save</a><iframe src=/dead></iframe>")
    why = (
        "has not loaded" if ui.engine == "webkit" else r"could not load http://.*/dead"
    )  # it has no error page
    with pytest.raises(UiTimeout, match=why):
        expect(ui.frame("iframe").find(".error")).to_be_hidden(timeout=0.1)
    ui.role("link").click()
    for claim in (
        lambda: expect(ui.find(".error")).to_be_hidden(timeout=0.1),
        lambda: expect(ui.find(".error")).to_have_count(0, timeout=0.1),
        lambda: expect(ui).not_to_have_url("**/login", timeout=0.1),
        lambda: ui.wait_for_url("**/dead", timeout=0.1),
    ):
        with pytest.raises(UiTimeout, match=r"could not load http://.*/dead"):
            claim()
    show("<p>Back")
    expect(ui.find(".error")).to_be_hidden()


def test_a_popup_that_did_not_load_proves_no_absence(ui, show):
    show(f"<a target=_blank href=http://127.0.0.1:{free_port()}/>Pay</a>")
    with ui.expect_popup() as opening:
        ui.role("link").click()
    with pytest.raises(UiTimeout, match="error page"):
        expect(opening.value.find(".error")).to_be_hidden(timeout=0.3)


def test_what_is_scrolled_out_of_its_box_or_frame_is_not_in_the_viewport(ui, show):
    show("""<div style="height: 50px; overflow: auto"><p style="margin-top: 200px">Newest</p></div>
        <iframe style="display: block; margin-top: 3000px" srcdoc="<p>Framed"></iframe>""")
    for hidden in (ui.find("p"), ui.frame("iframe").find("p")):
        expect(hidden).not_to_be_in_viewport()
        hidden.scroll_into_view_if_needed()
        expect(hidden).to_be_in_viewport()


def test_addresses_match_as_people_write_them(ui, site):
    ui.stub("/文档/my notes", body="stubbed", content_type="text/html")
    ui.goto(f"{site.url}/文档/my notes")
    expect(ui.find("body")).to_have_text("stubbed")
    for address in ("/文档/my notes", "**/文档/*", re.compile("文档"), "/%E6%96%87%E6%A1%A3/my%20notes"):
        expect(ui).to_have_url(address)
        with pytest.raises(UiTimeout):
            expect(ui).not_to_have_url(address, timeout=0)


@pytest.mark.parametrize("glob", ["api/*", "*.png", "*/login", "localhost:3000/**"])
def test_a_glob_that_no_address_can_match_is_refused(ui, glob):
    for call in (ui.stub, ui.wait_request, expect(ui).not_to_have_url):
        with pytest.raises(ValueError, match="cannot match any URL"):
            call(glob)


def test_claims_that_anything_would_satisfy_are_refused(ui, show):
    show("<select multiple><option selected>ab</select>")
    it = expect(ui.find("select"))
    for claim, said in (
        (lambda: it.to_contain_text([]), "Anything contains"),
        (lambda: it.to_contain_text(" "), "Anything contains"),
        (lambda: it.to_contain_class(""), "Anything contains"),
        (lambda: it.not_to_have_values("ab"), "list"),
        (lambda: it.not_to_have_css("backgroundColor", "red"), "not a CSS property"),
        (lambda: ui.stub("/a", jsno=1), "jsno"),
    ):
        with pytest.raises((TypeError, ValueError, UiError), match=said):
            claim()


def test_a_pattern_means_in_the_page_what_it_means_in_python(ui, show):
    show("<p>保存失败</p><p>café 😀</p>")
    for pattern in (r"^\w+失败$", r"\bcafé\b", r"[😀😁]$", r"é .$", r"\U0001F600", r"^[^\W\d]{,4}$"):
        expect(ui.text(re.compile(pattern))).to_have_count(1, timeout=0)


def test_errors_has_a_rejection_from_the_handler_that_has_just_run(ui):
    ui.set_content("<button onclick=\"(async () => { this.textContent = 'Saved'; null.x })()\">Save</button>")
    for clicks in range(1, 21):
        ui.role("button").click()
        assert len(ui.errors) == clicks


@pytest.mark.parametrize(
    "slot",
    [
        "<p %s><slot></slot></p>",
        "<x-b><template shadowrootmode=open><p %s><slot></slot></p></template><slot></slot></x-b>",
    ],
)
@pytest.mark.parametrize("hiding", ["", "hidden", "style=visibility:hidden"])
def test_text_in_a_hidden_slot_is_not_visible_although_its_host_is(ui, slot, hiding):
    ui.set_content(f"<x-a><template shadowrootmode=open>Title{slot % hiding}</template>Saved</x-a>")
    assert [ui.text(text).is_visible() for text in ("Title", "Saved")] == [True, not hiding]


def test_a_picker_is_not_filled_in_a_row_that_its_focus_gave_to_another(ui):
    ui.set_content("""<p><b>Milk</b><input type=date></p><p><b>Eggs</b><input type=date></p><script>
        const swap = () => document.querySelectorAll("b").forEach((one, at) => (one.textContent = ["Eggs", "Milk"][at]));
        addEventListener("focus", swap, { once: true, capture: true })</script>""")
    milk, eggs = (ui.find("p", has_text=name).find("input") for name in ("Milk", "Eggs"))
    milk.fill("2030-01-02")
    assert (milk.input_value(), eggs.input_value()) == ("2030-01-02", "")
