"""`to_be_seen` on SVG marks, dark pages and text that is not drawn."""

from tiercel import expect
from tiercel.ui import UiTimeout

LINE = "<path id=it d='M3 3L103 77L190 9' fill=none stroke=red {} />"
LID = "<rect width=300 height=150 {} />"
MARKS = {
    LINE.format(""): "",
    LINE.format("stroke-width=.5"): "",
    LINE.format("stroke-dasharray='2 4'"): "",
    LINE.format("transform='translate(20 9) scale(.7)' pointer-events=none"): "",
    LINE.format("") + "<path d='M3 3L103 77L190 9V140H3Z' />": "",
    LINE.format("") + LID.format("fill-opacity=.5"): "",
    LINE.format("") + LID.format("fill=transparent stroke=black"): "",
    "<g id=it><circle cx=60 cy=60 r=50 fill=none stroke=red /></g>": "",
    "<path id=it fill-rule=evenodd d='M10 60a50 50 0 1 1 0 .1ZM12 60a48 48 0 1 1 0 .1Z' />": "",
    "<defs><circle id=dot cx=9 cy=9 r=9 fill=red /></defs><use id=it href=#dot fill=none />": "",
    "<defs><circle id=ring cx=60 cy=60 r=50 fill=none stroke=red /></defs><use id=it href=#ring />": "",
    "<linearGradient id=g><stop stop-color=red /></linearGradient><text id=it y=20 fill=url(#g)>Hi</text>": "",
    "<rect id=it width=50 height=50><title>Sales</title></rect>": "",
    "<text id=it y=20 style='color: white'>Hi <tspan>you</tspan></text>": "",
    "<text id=it y=20 fill=white stroke=black>Hi</text>": "",
    "<text id=it y=.5 font-size=.5 transform=scale(40)>Hi</text>": "",
    LID.format("") + "<text id=it y=20 fill=white>Hi</text>": "",
    "<foreignObject width=90 height=90><p id=it>Hi</p></foreignObject>": "",
    LINE.format("") + LID.format("fill=white"): "it is covered by <rect>",
    LINE.format("stroke-opacity=0"): "it is transparent",
    LINE.format("transform='translate(400)'"): "it is clipped away",
    "<line id=it x2=50 y2=50 />": "it is transparent",
    "<g id=it><rect width=50 height=50 fill=transparent /></g>": "it is transparent",
    "<text id=it y=20 fill-opacity=0>Hi</text>": "it is transparent",
    "<text id=it y=20 fill=white>Hi</text>": "its text has the colour of its background",
}
UNDRAWN = "its text is not drawn"
DARK = "<meta name=color-scheme content='{}'><p id=it style='color: {}'>Hi</p>"
PAGES = {
    DARK.format("dark", "white"): "",
    DARK.format("dark light", "#121212"): "",
    DARK.format("dark", "#121212") + "<style>html { color-scheme: light }</style>": "",
    DARK.format("dark", "Canvas"): "its text has the colour of its background",
    "<p id=it><span style='visibility: hidden'>Hi</span></p>": UNDRAWN,
    "<p id=it style='height: 20px'><span hidden>Hi</span></p>": UNDRAWN,
    "<p id=it style='height: 20px; content-visibility: hidden'>Hi</p>": UNDRAWN,
    "<p id=it style='height: 20px; border: solid'><span hidden>Loading</span></p>": "",
    "<p id=it style='height: 20px; background: red'><span hidden>Red</span></p>": "",
    "<details id=it><summary>More</summary>Hi</details>": "",
}
PANEL = "<x-panel><template shadowrootmode=open>More<div {}><slot></slot></div></template>{}</x-panel>"
TEXTS = {
    "<details><summary>More</summary>Refund policy</details>": UNDRAWN,
    "<details><summary>More</summary>Refund <b>policy</b></details>": UNDRAWN,
    "<details open><summary>More</summary>Refund <b>policy</b></details>": "",
    "<details><summary>Refund policy</summary>None</details>": "",
    PANEL.format("hidden", "Refund policy"): UNDRAWN,
    PANEL.format("", "Refund policy"): "",
    "<input type=button value='Refund policy'>": "",
}


def reasons(ui, locator, pages, around="{}"):
    found = {}
    for html in pages:
        ui.set_content(around.format(html))
        try:
            expect(locator).to_be_seen(timeout=0)
            found[html] = ""
        except UiTimeout as error:
            found[html] = str(error).splitlines()[-1].strip()
    return found


def test_a_mark_is_seen_by_its_ink(ui):
    assert reasons(ui, ui.find("#it"), MARKS, "<svg>{}</svg>") == MARKS


def test_text_is_seen_if_it_is_drawn_and_stands_out(ui):
    assert reasons(ui, ui.find("#it"), PAGES) == PAGES


def test_a_text_locator_is_judged_by_the_text_that_it_matched(ui):
    assert reasons(ui, ui.text("Refund policy").first, TEXTS) == TEXTS


def test_what_can_be_scrolled_clear_of_a_tall_header_or_footer_is_seen(ui):
    page = "<div style='position: fixed; inset: {}; background: white'></div><p id=it style='margin: 200vh 0'>Paid</p>"
    found = reasons(ui, ui.find("#it"), ["0 0 30vh", "30vh 0 0", "0"], page)
    assert found == {"0 0 30vh": "", "30vh 0 0": "", "0": "it is covered by <div>"}
