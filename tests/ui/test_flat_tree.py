"""Text, visibility, roles and names, as the page is drawn."""

import re

import pytest

from tiercel import expect
from tiercel.core.errors import Unproven
from tiercel.ui import UiTimeout
from tiercel.ui.cdp.versions import check_version


def host(shadow, light="", mode="open", attributes=""):
    return f"<x-host {attributes}><template shadowrootmode={mode}>{shadow}</template>{light}</x-host>"


@pytest.mark.parametrize("mode", ["open", "closed"])
def test_text_is_read_as_it_is_drawn(ui, show, mode):
    inner = host("<div role=alert>Error: <slot>none</slot>!</div>", "<slot></slot>", mode)
    show(host(inner, "Payment <b>failed</b><i slot=nowhere>undrawn</i>", mode, "id=outer"))
    alert = ui.role("alert")
    for inner_text in (False, True):
        for one in (alert, ui.find("#outer")):
            expect(one).to_have_text("Error: Payment failed!", use_inner_text=inner_text)
    with pytest.raises(UiTimeout, match="its text is"):
        expect(alert).not_to_contain_text("failed", timeout=0)
    assert ui.text("Payment").get_attribute("id") == "outer"
    assert ui.text("failed").inner_html() == alert.text("failed").inner_html() == "failed"
    assert ui.text("Error: Payment").get_attribute("role") == "alert"
    assert alert.text("Payment").is_visible()
    assert ui.text("none").count() == ui.text("undrawn").count() == 0


def test_what_is_slotted_lies_inside(ui, show):
    show(
        host("<div role=dialog><slot></slot></div>", "<button>Close</button><p><input aria-label=Name></p>")
        + host("<button disabled><slot></slot></button>", "<b>Pay</b>")
        + host("<article><slot></slot></article>", "<header>Not a banner</header>")
    )
    dialog = ui.role("dialog")
    assert [dialog.role("button").count(), dialog.label("Name").count(), ui.role("banner").count()] == [
        1,
        1,
        0,
    ]
    assert ui.text("Pay").is_disabled()


def test_inert_elements_have_no_role(ui, show):
    by_style = "style='interactivity: inert'" if ui.js("CSS.supports('interactivity: inert')") else "inert"
    show(
        "<div inert><button>attribute</button><dialog><button>modal</button></dialog></div>"
        f"<div {by_style}><button>style</button></div>"
        + host("<div inert><slot></slot></div>", "<button>slotted</button>")
    )
    assert ui.role("button").count() == 0
    assert ui.role("button", include_hidden=True).count() == 4
    ui.js("$('dialog').showModal()")
    assert ui.role("button").all_text_contents() == ["modal"]


def test_names_descriptions_and_error_messages(ui, show):
    show("""<script>customElements.define('x-field', class extends HTMLElement { static formAssociated = true })</script>
      <label for=f>Rating</label><x-field id=f role=slider>***</x-field>
      <label>Volume <x-field role=spinbutton></x-field></label>
      <svg><circle role=button r=5><title>Dot</title></circle></svg>
      <p id=hint hidden>Eight <b>letters</b></p><input id=word aria-describedby=hint aria-errormessage=hint>
      <script>word.ariaLabelledByElements = [$('label')]</script>""")
    assert (
        ui.role("slider", "Rating").count()
        == ui.label("Volume").count()
        == ui.role("button", "Dot").count()
        == 1
    )
    word = expect(ui.find("#word"))
    word.to_have_accessible_name("Rating")
    word.to_have_accessible_description("Eight letters")
    word.not_to_have_accessible_error_message("Eight letters")
    ui.js("word.required = true")
    word.to_have_accessible_error_message("Eight letters")


LINE = "<svg width=300 height=100>{}</svg>"
VISIBLE = {
    LINE.format("<line id=it x1=10 y1=50 x2=290 y2=50 stroke=black stroke-width=8 />"): True,
    LINE.format("<g id=it><path d='M50 10V90' stroke=black /></g>"): True,
    LINE.format("<line id=it x1=10 y1=50 x2=290 y2=50 />"): False,
    LINE.format("<line id=it x1=10 y1=50 x2=290 y2=50 stroke=black stroke-width=0 />"): False,
    LINE.format("<defs><line id=it x1=10 y1=50 x2=290 y2=50 stroke=black /></defs>"): False,
    LINE.format("<rect id=it width=0 height=50 stroke=black />"): False,
    host("<slot id=it></slot>", "Words"): True,
    host("<p>Words</p>", attributes="id=it style='display: contents'"): True,
    "<div id=it style='display: contents'><p style='visibility: hidden'>Words</p></div>": False,
}


def test_what_is_drawn_without_a_box_is_visible(ui):
    for html, visible in VISIBLE.items():
        ui.set_content(html)
        it = ui.find("#it")
        assert it.is_visible() == visible, html
        (expect(it).to_be_seen if visible else expect(it).not_to_be_seen)(timeout=0)


IT = "<p id=it style='width: 100px; margin: 0; {}'>Words</p>"
COVER = "<div class=cover {} style='position: fixed; inset: 0; background: white; {}'></div>"
INERT = f"<form inert>{IT}</form>"
ICON = "background-image: linear-gradient(red, blue)"
BLENDS = "its text has the colour of its background"
SIGHTS = {
    INERT.format(""): "",
    INERT.format("margin-top: 3000px"): "",
    IT.format("interactivity: inert"): "",
    INERT.format("") + COVER.format("", ""): 'it is covered by <div class="cover">',
    INERT.format("position: relative; z-index: 2") + COVER.format("", "z-index: 1"): "",
    IT.format("") + COVER.format("inert", ""): "it is covered by",
    IT.format("") + COVER.format("inert", "z-index: -1"): "",
    f"<div inert style='height: 0; overflow: hidden'>{IT.format('')}</div>": "it is clipped away",
    IT.format("height: 0"): "",
    "<select multiple><option id=it>Words</select>": "",
    IT.format("color: white"): BLENDS,
    IT.format("color: #eee"): "",
    IT.format("color: white; text-shadow: 0 0 2px black"): "",
    f"<main style='background: oklch(0 0 0)'>{IT.format('')}</main>": BLENDS,
    f"<main style='{ICON}'>{IT.format('color: white')}</main>": "",
    f"<style>:root {{ color-scheme: dark }}</style>{IT.format('color: white')}": "",
    COVER.format("", "background: black") + IT.format("position: relative; color: white"): "",
    host("<div style='background: black'><slot></slot></div>", IT.format("color: white")): "",
    host("<div style='background: black'><slot></slot></div>", IT.format("")): BLENDS,
    host("<slot></slot>" + COVER.format("", "pointer-events: none"), IT.format("")): "it is covered by",
    IT.format("text-indent: -9999px"): "its text is outside the window",
    IT.format("text-indent: 100%; white-space: nowrap; overflow: hidden"): "its text is clipped away",
    IT.format(f"text-indent: -9999px; {ICON}"): "",
    IT.format("font-size: 0; height: 20px"): "its text has no size",
    IT.format("padding-top: 3000px"): "",
    IT.format("width: 10px; overflow: hidden; text-overflow: ellipsis"): "",
    IT.format(f"color: transparent; {ICON}; background-clip: text"): "",
    "<p id=it><b style='color: transparent'>Words</b></p>": "it is transparent",
    "<p id=it><b style='color: white'>Some</b> words</p>": "",
}


def test_to_be_seen_looks_through_inert_parts_and_at_the_text(ui):
    for html, reason in SIGHTS.items():
        ui.set_content(f"<!doctype html>{html}")
        it = expect(ui.find("#it"), html)
        if reason:
            with pytest.raises(UiTimeout, match=re.escape(reason)):
                it.to_be_seen(timeout=0)
        else:
            it.to_be_seen(timeout=0)
        assert ui.js("scrollY") == 0


def test_a_field_may_have_the_name_of_any_member_of_its_form(ui, show):
    show("""<form aria-label=Season onclick=note(1)><label>Played <input></label><p>Words</p></form><script>
      const [form, names] = [$('form'), []];
      for (const name in form) names.push(name);
      form.insertAdjacentHTML('beforeend', names.map((name) => `<input type=hidden name=${name}>`).join(''))</script>""")
    form = ui.role("form", "Season")
    form.label("Played").fill("3")
    form.click()
    form.scroll_into_view_if_needed()
    expect(form).to_be_seen()
    expect(form).to_have_text("Played Words", use_inner_text=False)
    expect(form).to_have_attribute("aria-label", "Season")
    expect(ui.find("body > form > p")).to_be_visible()
    assert ui.text("Words").or_(form).count() == 2
    assert ui.js("log") == [1]


def test_an_old_webview_is_unproven():
    check_version({"jsVersion": "11.8.172.18"})
    with pytest.raises(Unproven, match="too old: it is based on Chromium 102, and Tiercel needs 118"):
        check_version({"jsVersion": "10.2.154.15", "userAgent": "Chrome/200"})


def test_a_component_is_disabled_with_the_controls_that_it_stands_for(ui):
    button = host("<button disabled><slot></slot></button>", "Pay")
    wanted = {
        button: False,
        host(button.replace("Pay", "<slot></slot>"), "Pay"): False,
        host("<label><input type=checkbox disabled><slot></slot></label>", "Pay"): False,
        host("<b>Name</b><input disabled>", attributes="disabled"): False,
        host("<button><slot></slot></button>", "Pay", attributes="disabled=false"): True,
        host("<slot></slot><button disabled>Undo</button>", "A card"): True,
        host("<canvas></canvas><button disabled></button>"): True,
        host("<slot></slot>", "<button disabled>A tooltip's target</button>"): True,
    }
    found = {}
    for html in wanted:
        ui.set_content(html)
        found[html] = ui.find("x-host").first.is_enabled()
    assert found == wanted
    ui.set_content(button)
    with pytest.raises(UiTimeout, match="it is disabled"):
        ui.text("Pay").click(timeout=0)


def test_a_component_is_checked_with_the_one_box_that_it_wraps(ui):
    box = "<input type=checkbox>"
    ui.set_content(host(box, attributes="aria-label=Agree style='display: inline-flex'") + host(box * 2))
    ui.label("Agree").check()
    assert ui.label("Agree").find("input").is_checked()
    with pytest.raises(AssertionError, match="is not a checkbox"):
        ui.find("x-host").last.is_checked()
