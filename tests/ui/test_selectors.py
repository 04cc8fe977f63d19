import re

import pytest

from tiercel import expect
from tiercel.ui import UiError, UiTimeout

PAGE = """<title>Save</title><main id=main><ul id=fruit>
<li id=apple data-testid="a b"> Red
  <b id=bold>apple</b></li><li id=pear hidden>Green pear</li><li id=plum><i></i>Plum<i>!</i></li></ul>
<ul id=other><li id=quote>It's "a >> b"</li></ul><p id=after>Error: 42</p>
<button id=save aria-pressed=true>Save</button><button id=all disabled>Save all</button>
<input id=send type=submit value=Send><h2 id=head>Title</h2></main>"""
SHADOW = "<div id=host><template shadowrootmode=open><em id=deep>Deep</em></template></div>"

FOUND = {
    "ul >> li >> nth=-1": "quote",
    "#fruit>>li >> visible=true": "apple plum",
    "li >> visible=false": "pear",
    "text=red APPLE": "apple",
    "text = /^error: \\d+$/i": "after",
    "text=/Red\\n/": "apple",
    'text="Save"': "save",
    "'Plum'": "plum",
    '"Send"': "send",
    '"plum"': "",
    "text=It's >> xpath=..": "other",
    'text="It\'s \\"a >> b\\""': "quote",
    "li:has-text('a >> b')": "quote",
    "id=plum": "plum",
    "data-testid=a b": "apple",
    "css=b >> ..": "apple",
    "((//li))[2]": "pear",
    "li:has-text('APPLE')": "apple",
    "ul:has-text('pear') > :visible": "apple plum",
    "main :text('apple')": "bold",
    ":text-is('Red')": "apple",
    ":text-is('Save')": "save",
    "button:text-matches('^s.*L$', 'i')": "all",
    "li:not(:visible)": "pear",
    "li:not(:has-text('p'), #nothing)": "quote",
    "ul:has(> li:has(b:text('apple')))": "fruit",
    "ul:has(:scope > #quote)": "other",
    "ul:has(+ p:visible)": "other",
    ":is(p, h2):has-text('Title'), b:visible": "bold head",
    ":nth-match(li:visible, 2)": "plum",
    ":nth-match(li, 9)": "",
    "#fruit >> :scope": "fruit",
    "li >> :scope:has-text('plum')": "plum",
    "#fruit >> :scope > li:visible": "apple plum",
    "#fruit >> :scope + ul li": "quote",
    "#fruit >> ~ p, b": "bold after",
    "#fruit >> main li": "",
    "role=button[name='Save']": "save",
    "role=button[name='save']": "",
    "role=button[name='save' i]": "save",
    "role=button[name*='all']": "all",
    "role=button[name=/^s.v/i][disabled=false]": "save",
    "role=button[pressed]": "save",
    "role=heading[level=2]": "head",
    "#fruit >> role=listitem[include-hidden]": "apple pear plum",
}


def ids(locator):
    return " ".join(one.get_attribute("id") for one in locator.all())


@pytest.mark.parametrize("more", ["", SHADOW], ids=["light", "shadow"])
def test_each_selector_finds_its_elements(ui, more):
    ui.set_content(PAGE + more)
    assert {selector: ids(ui.find(selector)) for selector in FOUND} == FOUND
    assert ids(ui.find("div:has(em)")) == ("host" if more else "")
    assert ids(ui.find("#other").find("li:is(main *)")) == "quote"


REFUSED = {
    "p:has-txt('x')": "not a valid CSS selector",
    ":is(p:has-txt('x'))": "not a valid CSS selector",
    "p:has-text(x)": "put its text in quotes",
    "p:not(b": "close its parenthesis",
    ":nth-match(p, 0)": "counts from 1",
    "p::before": "a pseudo-element is not an element",
    "visible=true": "needs a selector before it",
    "p >> ": "not a valid CSS selector",
    "#missing >> p[": "not a valid CSS selector",
    "text=/(/": "cannot use this pattern",
    "text='Error'i": "takes no flag",
    "text=/a/I": "cannot use this pattern",
    ":text-matches('(')": "cannot use this pattern",
    "//p/text()": "not an XPath that selects elements",
    "label=Name": '"label=" is not one of css=',
    "p >> nth=last": "nth= takes an integer",
    "p >> visible=yes": "true or false",
    "role=buton": "not an ARIA role",
    "role=button[nam='Save']": "a role takes conditions",
    "role=button[checked=yes]": "a role takes conditions",
    "p:right-of(b)": "Selectors with :right-of() are not supported",
    "_react=Button": "Selectors with _react= are not supported",
}


def test_what_is_not_understood_is_refused(ui):
    ui.set_content(PAGE)
    for selector, message in REFUSED.items():
        with pytest.raises(UiError, match=re.escape(message)):
            expect(ui.find(selector)).to_have_count(0)
    with pytest.raises(UiError, match="not a valid CSS selector"):
        expect(ui.find("#missing").filter(has=ui.find("p["))).to_be_hidden()


def test_a_miss_names_the_part_of_a_chain_that_found_nothing(ui):
    ui.set_content(PAGE)
    with pytest.raises(UiTimeout, match='#fruit is there, but not "Plums"'):
        ui.find('#fruit >> "Plums"').click(timeout=0)


def test_a_pattern_ends_where_python_ends_it(ui):
    ui.set_content("<p>one\ntwo</p>")
    counts = [ui.text(re.compile(*one)).count() for one in [("one$",), ("one$", re.M), (r"\Atwo", re.M)]]
    assert counts == [0, 1, 0]


def test_a_filter_may_start_from_the_page_or_from_the_same_frame(ui):
    ui.set_content("<iframe id=f srcdoc='<p><b>x</b></p><p></p>'></iframe>")
    paragraphs = ui.frame("#f").find("p")
    expect(paragraphs.filter(has=ui.find("b"))).to_have_count(1)
    expect(paragraphs.filter(has=ui.frame("#f").find("b"))).to_have_count(1)
    with pytest.raises(ValueError, match="different frames"):
        paragraphs.or_(ui.find("b"))


def test_two_matches_are_no_error_while_one_replaces_the_other(ui):
    ui.set_content("<p>Old</p><p>New</p>")
    with pytest.raises(UiError, match="matches 2 elements"):
        expect(ui.find("p")).to_have_text("New")
    ui.js("setTimeout(() => document.querySelector('p').remove(), 50)")
    expect(ui.find("p")).to_have_text("New")
