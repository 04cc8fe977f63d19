import re

import pytest

from tests.ui.locators import LOCATORS, found_by_each
from tiercel import expect
from tiercel.core import secrets
from tiercel.ui import UiError, UiTimeout


def test_each_locator_finds_its_elements(ui):
    assert found_by_each(ui) == LOCATORS


def test_the_short_spellings(ui, show):
    show("<label>Name <input placeholder=Ada data-testid=who></label><button>Delete</button>")
    for field in (
        ui.label("Name"),
        ui.placeholder("Ada"),
        ui.test_id("who"),
        ui.find("label").role("textbox"),
    ):
        assert field.get_attribute("placeholder") == "Ada"
    assert ui.role("button", "Delete").text_content() == ui.text("delete").inner_text() == "Delete"


def test_two_matches_are_an_error_that_lists_both(ui, show):
    show("<button id=a>Save</button><button id=b>Save all</button>")
    for step in (ui.role("button", "Save").click, expect(ui.find("button")).not_to_be_visible):
        with pytest.raises(
            UiError, match=r'2 elements.*\n  1. <button id="a">Save\n  2. <button id="b">Save all'
        ):
            step()


def test_a_timeout_says_what_it_last_saw(ui, show):
    show('<button id=save>Save</button><div class=toast style="position: fixed; inset: 0"></div>')
    expect(ui.find("#save")).to_be_visible()
    with pytest.raises(UiTimeout) as raised:
        ui.role("button", "Save").click(timeout="0.1s")
    assert str(raised.value) == (
        'Could not click role=button "Save" within 0.1 s.\n'
        '  found 1 element: <button id="save">\n'
        '  it is covered by <div class="toast">'
    )


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda ui: ui.find("p[").count() + ui.find("p >").count(), "is not a valid CSS selector"),
        (lambda ui: ui.find("").count(), "is not a valid CSS selector"),
        (lambda ui: expect(ui.role("buton")).to_have_count(0), '"buton" is not an ARIA role'),
        (lambda ui: ui.find("p").fill("x"), "is not an input"),
        (lambda ui: ui.find("p").check(), "is not a checkbox"),
        (lambda ui: ui.frame("p").js("1"), "is not an iframe"),
        (lambda ui: ui.text(re.compile("(?i:a)++")).count(), "cannot use this pattern"),
    ],
)
def test_a_mistake_fails_at_once(ui, show, step, message):
    show("<p>text</p>")
    with pytest.raises(UiError, match=message) as raised:
        step(ui)
    assert not isinstance(raised.value, UiTimeout)


def test_closed_roots_count_and_stay_closed_to_the_page(ui, show):
    show("""<button>Light</button><div id=a></div><div id=b><template shadowrootmode=closed><button>HTML</button></template></div>
      <script>const root = a.attachShadow({ mode: 'closed' }); note(root.childNodes.length); root.innerHTML = '<p></p>';
      root.firstChild.attachShadow({ mode: 'closed' }).innerHTML = '<button>Nested</button>'</script>""")
    assert ui.role("button").all_text_contents() == ["Light", "Nested", "HTML"]
    assert ui.find("#a p button").js("(button) => button.textContent") == "Nested"
    assert ui.js("[a.shadowRoot, log, `${a.attachShadow}`.includes('native code')]") == [None, [0], True]


def test_a_closed_root_deep_in_the_tree(ui, show):
    show("<div>" * 200 + "<template shadowrootmode=closed><button>Deep</button></template>")
    assert ui.role("button").count() == 1


def test_a_frame_has_the_same_interface(ui, site, show):
    inner = site.page("<title>Inner</title><p style='margin: 0; height: 20px'>in</p>", origin=site.other)
    show(
        f"<p>out</p><iframe src={inner} style='position: absolute; left: 100px; top: 50px; border: 0'></iframe>"
    )
    frame = ui.frame("iframe")
    assert (frame.url, frame.title(), frame.js("$('p').textContent")) == (inner, "Inner", "in")
    assert frame.find("p").bounding_box() == {"x": 108, "y": 58, "width": 284, "height": 20}
    frame.goto(site.page("<p>next</p>"))
    expect(frame.find("p")).to_have_text("next")
    assert frame.screenshot().startswith(b"\x89PNG")
    ui.js("$('iframe').remove()")
    expect(frame.find("p")).to_have_count(0)


@pytest.mark.parametrize("attributes", ["", "sandbox=allow-scripts", "sandbox"])
def test_frames_with_no_address(ui, show, attributes):
    show(f"<iframe {attributes} srcdoc='<input><input type=checkbox>'></iframe>")
    frame = ui.frame("iframe")
    frame.role("textbox").fill("x")
    frame.role("checkbox").check()
    expect(frame.role("textbox")).to_have_value("x")
    with pytest.raises(UiTimeout, match="found no element"):
        frame.find("p").click(timeout=0.1)


def test_an_editor_in_a_blank_frame(ui, show):
    show(
        "<iframe></iframe><script>const it = frames[0].document; it.write('<body contenteditable>'); it.close()</script>"
    )
    ui.frame("iframe").find("body").fill("words")
    assert ui.js("it.body.textContent") == "words"


def test_shortening_leaves_no_half_of_a_secret(ui, show):
    secret = secrets.fresh()
    show("".join(f"<a href='/{'x' * pad}?{secret}'>{'y ' * (pad // 2)}{secret}</a>" for pad in (60, 70)))
    with pytest.raises(UiError) as raised:
        ui.find("a").click()
    ui.js(f"/* {'z' * 80} */ '{secret}'")
    assert secret[:6] not in f"{raised.value} {ui.steps}"
