import re

import pytest

from tiercel import expect
from tiercel.ui import UiTimeout

PAGE = """<title> My  page </title><p id=text class="a b" lang=en style="color: red"> Hello,
  <b>world</b> </p><ul><li>one<li>two<li>three</ul><input id=field value=abc><input id=fixed readonly>
<input id=yes type=checkbox checked>
<input id=no type=checkbox aria-invalid=true aria-errormessage=low><button id=off disabled title=Why>Off</button>
<select multiple><option selected>x<option>y<option selected>z</select><p id=hidden hidden>h</p>
<div style="height: 2000px"></div><p id=low>low</p><script>field.focus()</script>"""

# The assertion, a subject and arguments for which it holds, some for which it does not, and what is then said.
CLAIMS = [
    ("to_have_text", ("#text", "Hello, world"), ("#text", "Hello"), 'its text is "Hello, world"'),
    ("to_have_text", ("#text", re.compile(r"^Hello, w")), ("#text", re.compile("^w")), "/^w/"),
    (
        "to_have_text",
        ("li", ["one", "two", "three"]),
        ("li", ["one", "two"]),
        'found 3: ["one", "two", "three"]',
    ),
    ("to_contain_text", ("#text", "lo, wo"), ("#text", "hello"), "its text is"),
    ("to_contain_text", ("li", ["on", "ee"]), ("li", ["two", "one"]), "found 3"),
    ("to_have_value", ("#field", "abc"), ("#field", "ab"), 'it is "abc"'),
    ("to_have_values", ("select", ["x", "z"]), ("select", ["x"]), 'it is ["x", "z"]'),
    ("to_have_attribute", ("#text", "lang", "en"), ("#text", "lang", "e"), 'it is "en"'),
    ("to_have_attribute", ("#fixed", "readonly"), ("#field", "readonly"), "it has none"),
    ("to_have_class", ("#text", "a b"), ("#text", "a"), 'it is "a b"'),
    ("to_contain_class", ("#text", "b"), ("#text", "b c"), 'it is "a b"'),
    ("to_have_id", ("#text", "text"), ("#text", "tex"), 'it is "text"'),
    ("to_have_css", ("#text", "color", "rgb(255, 0, 0)"), ("#low", "color", "red"), "rgb(0, 0, 0)"),
    ("to_have_role", ("#yes", "checkbox"), ("#off", "link"), 'it is "button"'),
    ("to_have_accessible_name", ("#off", "Off"), ("#off", "On"), 'it is "Off"'),
    ("to_have_js_property", ("#yes", "checked", True), ("#yes", "checked", 1), "it is true"),
    ("to_have_js_property", ("#text", "style.color", "red"), ("#text", "dataset.color", None), "it has none"),
    ("to_have_class", ("ul, #text", ["a b", ""]), ("ul, #text", ["a b"]), 'it is ["a b", null]'),
    ("to_contain_class", ("#text", ["b"]), ("#text", ["a", "b"]), 'it is ["a b"]'),
    ("to_have_accessible_description", ("#off", "Why"), ("#field", "Why"), 'it is ""'),
    ("to_have_accessible_error_message", ("#no", "low"), ("#yes", "low"), 'it is ""'),
    ("to_match_aria_snapshot", ("#off", '- button "Off"'), ("#off", "- link"), '- button "Off" [disabled]'),
    ("to_match_aria_snapshot", (None, "- list"), (None, "- table"), "- listitem: one"),
    ("to_have_count", ("li", 3), ("li", 0), "found 3"),
    ("to_be_attached", ("#hidden",), ("#missing",), "found no element"),
    ("to_be_visible", ("#low",), ("#hidden",), "it is not visible"),
    ("to_be_hidden", ("#missing",), ("#text",), "it is visible"),
    ("to_be_seen", ("#text",), ("#missing",), "found no element"),
    ("to_be_in_viewport", ("#text",), ("#low",), "it is not in the viewport"),
    ("to_be_enabled", ("#field",), ("#off",), "it is not enabled"),
    ("to_be_disabled", ("#off",), ("#field",), "it is not disabled"),
    ("to_be_editable", ("#field",), ("#fixed",), "it is not editable"),
    ("to_be_checked", ("#yes",), ("#no",), "it is not checked"),
    ("to_be_focused", ("#field",), ("#fixed",), "it is not focused"),
    ("to_be_empty", ("#fixed",), ("#text",), "it is not empty"),
    ("to_have_title", (None, "My page"), (None, "My"), 'it is "My page"'),
    ("to_have_url", (None, re.compile(r"/page\d+$")), (None, "/page"), 'it is "http://127.0.0.1'),
    ("to_have_url", (None, "**/page*"), (None, "**/other*"), "the page to have the URL"),
]


def test_each_assertion_and_its_negation_pass_and_fail(ui, show):
    show(PAGE)

    def claim(name, selector, *arguments, **options):
        getattr(expect(ui.find(selector) if selector else ui), name)(*arguments, **options)

    for name, true, false, said in CLAIMS:
        claim(name, *true)
        claim(f"not_{name}", *false)
        with pytest.raises(AssertionError, match=re.escape(said)):
            claim(name, *false, timeout=0)
        with pytest.raises(AssertionError, match="Expected"):
            claim(f"not_{name}", *true, timeout=0)
    offered = {
        name for subject in (ui, ui.find("p")) for name in dir(expect(subject)) if name.startswith("to_")
    }
    assert offered - {"to_match_screenshot", "to_look_like"} == {name for name, *_ in CLAIMS}


def test_reads_of_state(ui, show):
    show(PAGE)
    for read, true, false in (
        ("is_disabled", "#off", "#field"),
        ("is_editable", "#field", "#fixed"),
        ("is_hidden", "#hidden", "#text"),
        ("is_hidden", "#missing", "#text"),
    ):
        assert [getattr(ui.find(one), read)() for one in (true, false)] == [True, False]


def test_a_missing_element_satisfies_no_claim_about_its_properties(ui):
    missing = expect(ui.find("#missing"))
    for claim in (
        missing.not_to_be_checked,
        missing.not_to_be_enabled,
        missing.to_be_disabled,
        missing.to_be_empty,
    ):
        with pytest.raises(UiTimeout, match="found no element"):
            claim(timeout=0)


def test_absence_is_not_judged_on_a_half_loaded_page(ui, site):
    slow = site.serve("/slow.js", "", {"content-type": "text/javascript"})
    ui.goto(site.page(f"<script src='{slow}?delay=0.2'></script><p class=error>Oops"), wait_until="commit")
    with pytest.raises(UiTimeout):
        expect(ui.find(".error")).to_have_count(0, timeout=0.4)


def test_mistakes_are_named(ui):
    with pytest.raises(TypeError, match="use assert or eventually"):
        expect("text")
    with pytest.raises(TypeError, match="Expected text"):
        expect(ui.find("p")).not_to_have_text(3)
    with pytest.raises(AttributeError, match='Did you mean "to_be_visible"'):
        expect(ui.find("p")).to_be_visibel()


def test_a_password_is_not_shown(ui, show):
    show("<input type=password>")
    ui.find("input").fill("hunter2")
    with pytest.raises(UiTimeout) as raised:
        expect(ui.find("input")).to_have_value("hunter3", timeout=0)
    assert "hunter" not in f"{raised.value} {ui.steps}"


IT = "<p id=it style='width: 100px; margin: 0; {}'>Words</p>"
COVER = "<div class=cover style='position: fixed; inset: 0; {}'></div>"
VEILED = "<style>main::after {{ content: ''; position: fixed; inset: 0; {} }}</style><main style='background: white'>"
SIGHTS = {
    IT.format(""): "",
    IT.format("pointer-events: none"): "",
    IT.format("opacity: .5"): "",
    IT.format("margin-top: 3000px"): "",
    IT.format("") + COVER.format(""): "",
    f"<div style='height: 50px; overflow: auto'>{IT.format('margin-top: 300px')}</div>": "",
    f"<div><template shadowrootmode=open>{IT.format('')}</template></div>": "",
    IT.format("") + COVER.format("background: white"): 'covered by <div class="cover">',
    IT.format("") + COVER.format("background: #0008; pointer-events: none"): "covered by",
    IT.format("") + "<dialog></dialog><script>$('dialog').showModal()</script>": "covered by <dialog>",
    VEILED.format("") + IT.format(""): "",
    VEILED.format("background: red") + IT.format(""): "covered by <main>",
    "<main style='background: red'>" + IT.format("position: relative; z-index: -1"): "covered by <main>",
    IT.format("opacity: 0"): "transparent",
    IT.format("color: transparent"): "transparent",
    f"<div style='filter: opacity(0)'>{IT.format('')}</div>": "transparent",
    f"<div style='height: 0; overflow: hidden'>{IT.format('')}</div>": "clipped away",
    f"<div style='height: 50px; overflow: hidden'>{IT.format('margin-top: 300px')}</div>": "clipped away",
    IT.format("clip-path: inset(50%)"): "clipped away",
    IT.format("position: absolute; width: 1px; height: 1px; overflow: hidden"): "clipped away",
    IT.format("position: absolute; left: -9999px"): "outside the window",
}


def test_to_be_seen_asks_more_than_to_be_visible(ui, show):
    for html, reason in SIGHTS.items():
        show(html)
        it = expect(ui.find("#it"))
        it.to_be_visible()
        if reason:
            with pytest.raises(UiTimeout, match=re.escape(f"it is {reason}")):
                it.to_be_seen(timeout=0)
        else:
            it.to_be_seen(timeout=0)
        assert ui.js("[scrollY, document.adoptedStyleSheets.length]") == [0, 0]


def test_nothing_is_seen_in_a_transparent_frame(ui, show):
    show("<iframe srcdoc='<p>Words</p>'></iframe>")
    words = expect(ui.frame("iframe").find("p"))
    words.to_be_seen()
    ui.js("$('iframe').style.opacity = 0")
    with pytest.raises(UiTimeout, match="its frame cannot be seen: it is transparent"):
        words.to_be_seen(timeout=0)
