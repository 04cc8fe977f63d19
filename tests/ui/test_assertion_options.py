import re

import pytest

from tiercel import expect
from tiercel.ui import UiError, UiTimeout
from tiercel.ui.api.element_reads import Reads


def test_absence_needs_an_iframe_that_is_or_was_there(ui):
    ui.set_content("<iframe id=pay srcdoc='<p class=error>Declined'></iframe>")
    error = expect(ui.frame("#pya").find(".error"))
    for claim in (error.to_be_hidden, error.not_to_be_attached, lambda **it: error.to_have_count(0, **it)):
        with pytest.raises(UiTimeout, match="found no frame #pya"):
            claim(timeout=0)
    expect(ui.frame("#pay").find(".error")).to_be_visible()
    ui.js("pay.remove()")
    expect(ui.frame("#pay").find(".error")).to_be_hidden()


def test_no_elements_prove_no_negated_list(ui):
    missing = expect(ui.find("li"))
    missing.to_have_text([])
    for claim in (missing.not_to_have_text, missing.not_to_contain_text, missing.not_to_have_class):
        with pytest.raises(UiTimeout, match=r"found 0|it is \[\]"):
            claim(["error"], timeout=0)


def test_a_property_is_awaited_in_the_pages_own_world(ui):
    ui.js("setTimeout(() => document.body.append(document.createElement('p')), 30)")
    ui.js("setTimeout(() => (document.querySelector('p').state = { rows: [1.0], ok: true }), 90)")
    expect(ui.find("p")).to_have_js_property("state", {"ok": True, "rows": (1.0,)})
    reads = Reads(ui.find("p")._subject)
    reads.wait_for_function("(p, count) => p.state.rows.length === count", 1)
    with pytest.raises(UiTimeout):
        reads.wait_for_function("(p) => p.state.missing", timeout=0)
    with pytest.raises(UiTimeout, match="found no element"):
        expect(ui.find("b")).not_to_have_js_property("state", 1, timeout=0)


def test_each_option_decides_the_verdict(ui, show):
    show("""<style>body { margin: 0 } p { margin: 0; height: 400vh } p::before { content: "x" }</style>
      <p lang=EN></p><input type=checkbox title=All><script>$('input').indeterminate = true</script>""")
    tall, box = expect(ui.find("p")), expect(ui.find("input"))
    for claim, arguments, option in [
        (tall.not_to_be_in_viewport, (), {"ratio": 0.3}),
        (tall.to_have_css, ("content", '"x"'), {"pseudo": "before"}),
        (tall.to_have_attribute, ("lang", "en"), {"ignore_case": True}),
        (box.to_have_accessible_name, ("all",), {"ignore_case": True}),
        (box.to_be_checked, (), {"indeterminate": True}),
        (expect(ui).to_have_url, (ui.url.replace("page", "PAGE"),), {"ignore_case": True}),
        (expect(ui).to_have_url, (re.compile("PAGE"),), {"ignore_case": True}),
    ]:
        claim(*arguments, **option)
        with pytest.raises(UiTimeout):
            claim(*arguments, timeout=0)
    tall.to_be_in_viewport(ratio=0.25)


def test_a_negation_does_not_pass_on_a_misspelt_role_or_an_element_without_a_box(ui):
    ui.set_content("<p style='display: contents'><b>Words</b></p>")
    with pytest.raises(UiError, match="not an ARIA role"):
        expect(ui.find("p")).not_to_have_role("buton")
    with pytest.raises(UiTimeout):
        expect(ui.find("p")).not_to_be_in_viewport(timeout=0)


def test_a_property_that_cannot_be_compared_proves_nothing(ui):
    ui.set_content("<input type=checkbox checked onclick='1'>")
    box = expect(ui.find("input"))
    for claim, name, value, found in [
        (box.not_to_have_js_property, "cheked", True, "it has none"),
        (box.not_to_have_js_property, "validity.vaild", True, "it has none"),
        (box.to_have_js_property, "validity", {}, "ValidityState"),
        (box.to_have_js_property, "onclick", None, "Function"),
    ]:
        with pytest.raises(UiTimeout, match=found):
            claim(name, value, timeout=0)
    box.not_to_have_js_property("dataset.state", "busy")
    box.not_to_have_js_property("form.id", "cart")
    box.to_have_js_property("dataset", {})
    box.to_have_js_property("validity.valid", True)


def test_a_selector_with_an_open_quote_is_refused(ui):
    ui.set_content("""<p title="it's">"Milk" isn't here</p>""")
    for selector in ("text='Milk", 'data-testid="milk', '[data-testid="milk]', "p >> text=\"Milk'"):
        with pytest.raises(AssertionError, match="a quote is not closed"):
            expect(ui.find(selector)).to_have_count(0)
    for selector in ('text="Milk" isn\'t', "text=isn't", '[title="it\'s"]', r"[title=it\'s]"):
        expect(ui.find(selector)).to_have_count(1)


def test_an_empty_string_in_an_aria_template_matches_only_nothing(ui):
    for template in ('- heading ""', '- textbox "Name": ""', '- link:\n  - /url: ""'):
        ui.set_content("<h1>Hi</h1><input aria-label=Name value=Bob><a href=/>Home</a>")
        expect(ui).not_to_match_aria_snapshot(template, timeout=0)
        ui.set_content("<h1></h1><input aria-label=Name><a href=''>Home</a>")
        expect(ui).to_match_aria_snapshot(template, timeout=0)
