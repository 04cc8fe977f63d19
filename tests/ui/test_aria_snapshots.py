import re

import pytest

from tiercel import expect
from tiercel.ui import UiError, UiTimeout
from tiercel.ui.aria import templates

PAGE = """<h1>Orders: <b>12</b></h1>Plain <i>text</i><p>"Quoted" #1</p>
<ul aria-label=Open><li><a href=/docs/>Docs</a><li>42<li hidden>Gone<li inert>Inert</ul>
<label><input type=checkbox checked disabled> Paid</label>
<input aria-label=Name placeholder=Ada value=Grace><input type=password aria-label=Secret value=hunter2>
<x-alert><template shadowrootmode=open><div role=alert><slot></slot></div></template>Late</x-alert>
<button aria-pressed=mixed aria-expanded=false>It's "on"</button>"""
SNAPSHOT = r"""- 'heading "Orders: 12" [level=1]'
- text: Plain text
- paragraph: "\"Quoted\" #1"
- list "Open":
  - listitem:
    - link "Docs":
      - /url: /docs/
  - listitem: "42"
- checkbox "Paid" [checked] [disabled]
- text: Paid
- textbox "Name":
  - /placeholder: Ada
  - text: Grace
- textbox "Secret"
- alert: Late
- button "It's \"on\"" [pressed=mixed]"""
TEMPLATES = {
    SNAPSHOT: True,
    "- heading /Orders. \\d+/\n- alert": True,
    "- alert\n- heading": False,
    '- heading "Orders"': False,
    "- heading [level=2]": False,
    "- listitem: 42  # a comment": True,
    "- listitem: /^4$/": False,
    "- listitem: Gone": False,
    "- text: |\n    Plain\n    text": True,
    "- link:\n  - /url: /other/": False,
    "- textbox:\n  - /placeholder: Bob": False,
    "- textbox: hunter2": True,
    "- checkbox [checked=false]": False,
    "- button [expanded=false] [disabled=false]": True,
    "- list:\n  - /children: equal\n  - listitem": False,
    "- list:\n  - /children: equal\n  - listitem\n  - listitem": True,
    "- list:\n  - /children: deep-equal\n  - listitem\n  - listitem": False,
    "- /children: equal": False,
}


def test_a_snapshot_and_what_it_matches(ui, show):
    show(PAGE)
    assert ui.find("body").aria_snapshot() == SNAPSHOT
    for template, holds in TEMPLATES.items():
        page = expect(ui, template)
        (page.to_match_aria_snapshot if holds else page.not_to_match_aria_snapshot)(template, timeout=0)


def test_the_assertion_waits_and_shows_what_it_found(ui, show):
    show(PAGE)
    with pytest.raises(UiTimeout, match="- alert: Late") as raised:
        expect(ui.find("body")).to_match_aria_snapshot("- alert: Early", timeout=0)
    assert "hunter2" not in str(raised.value)
    ui.js("void setTimeout(() => ($('x-alert').textContent = 'Early'), 50)")
    expect(ui.role("alert")).to_match_aria_snapshot("- alert: Early")
    with pytest.raises(UiError, match='"buton" is not an ARIA role'):
        expect(ui).not_to_match_aria_snapshot("- list:\n  - buton")


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("  # nothing\n", "Anything matches an empty"),
        ("button", "Line 1 of the aria snapshot is not valid: expected an item"),
        ("- list:\n  - link Docs", "Line 2 of the aria snapshot is not valid: expected a role"),
        ("- button [presed]", "[presed] is not a value"),
        ("- button [disabled=mixed]", "[disabled=mixed] is not a value"),
        ("- button /(/", "missing )"),
        ("- /children: same", "expected /url"),
        ("- text: a\n  - button", "can have no children"),
        ("".join(f"{' ' * depth}- list:\n" for depth in range(200)), "more than 100 levels"),
    ],
)
def test_a_template_that_is_not_understood_is_refused(template, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        templates.parse(template)
