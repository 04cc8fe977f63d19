"""The pages of a trace: what each step saw, and how it is drawn again."""

import msgspec
import pytest

from tests.ui.redrawn import captured, draw, elements, number, text
from tiercel import expect
from tiercel.project.running import RunningTest
from tiercel.ui.errors import UiError
from tiercel.ui.trace.pages import salvage

CSS = {"content-type": "text/css"}
SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="30" height="20"><rect width="30" height="20"/></svg>'


def around(ui, got, title):
    step = number(ui, title)
    return text(got.pages, got.before[step]), text(got.pages, got.after[step])


def targets(got, view):
    found = (one for one in elements(got.pages, view) if not isinstance(one, str) and one[3:])
    return [one[1].get("id") for one in found if "target" in one[3]]


def test_each_step_has_its_page_before_and_after_across_navigations(ui, site, show):
    last = site.page("<h1 id=end>Elsewhere</h1>", origin=site.other)
    second = site.page(f"<a id=on href={last}>Second</a>")
    show(
        f"""<button id=add onclick="$('p').append('x')">Add</button> <p></p> <a id=go href={second}>Go</a>"""
    )
    ui.locator("#add").click()
    ui.evaluate("$('p').replaceChildren('y')")
    ui.locator("#go").click()
    ui.locator("#on").click()
    expect(ui.locator("#end")).to_be_visible()
    show("Back home")
    got = captured(ui)
    assert around(ui, got, "#add") == ("Add Go", "Add x Go")
    assert around(ui, got, "#go") == ("Add y Go", "Second")
    assert around(ui, got, "#on") == ("Second", "Elsewhere")
    assert around(ui, got, "go to") == ("Elsewhere", "Back home")
    assert [targets(got, got.before[number(ui, one)]) for one in ("#add", "#end")] == [["add"], ["end"]]
    assert [text(got.pages, one.view) for one in got.glimpses] == ["Add y Go", "Second", "Elsewhere"]
    assert got.notes == []


def test_a_node_that_changed_while_it_was_out_of_the_document(ui, show):
    show("<ul><li>a</li><li>b</li></ul><button>Go</button>")
    ui.locator("button").click()
    ui.evaluate("void (window.list = $('ul')).remove()")
    ui.evaluate("list.append(list.firstChild, 'c'); list.firstChild.firstChild.data = 'B'")
    ui.evaluate("document.body.prepend(list)")
    ui.locator("button").hover()
    got = captured(ui)
    assert (around(ui, got, "click")[0], around(ui, got, "hover")[0]) == ("abGo", "BacGo")


def test_a_covered_target_and_the_point_of_a_click(ui, site, show):
    show("""<div style="height: 3000px"></div><button id=far>Far</button>""")
    ui.locator("#far").click()
    ui.evaluate("document.body.insertAdjacentHTML('beforeend', '<div style=position:fixed;inset:0></div>')")
    with pytest.raises(UiError, match="covered"):
        ui.locator("button").click(timeout=0.1)
    got, clicked = captured(ui), number(ui, "#far")
    assert targets(got, got.after[number(ui, "click")]) == ["far"]
    draw(ui, site, got.pages, got.before[clicked])
    assert ui.evaluate("[target.id, page.elementFromPoint(...point).id]") == ["far", "far"]


def test_a_step_shows_the_window_that_it_used(ui, site, show):
    popup = site.page("<button id=shut onclick=window.close()>Popup</button>")
    show(f"<a id=open href={popup} target=_blank rel=opener>Main</a>")
    with ui.expect_popup() as opened:
        ui.locator("#open").click()
    opened.value.locator("#shut").click()
    other = ui.new_context()
    other.goto(site.page("<p id=other>Other user"))
    other.locator("#other").click()
    salvage(other._test, other._window.target.pages())
    other.close()
    ui.locator("a").hover()
    got = captured(ui)
    assert [around(ui, got, one)[0] for one in ("#shut", "#other", "hover")] == [
        "Popup",
        "Other user",
        "Main",
    ]


def test_styles_states_and_frames_are_drawn_again_without_a_request(ui, site, show):
    site.serve("/deep.css", "#imported { color: rgb(0, 0, 1) }", CSS)
    site.serve("/main.css", '@import "deep.css" screen; #linked { background: url(dot.svg) }', CSS)
    site.serve("/far.css", "#far { color: rgb(0, 0, 2) }", CSS)
    site.serve("/dot.svg", SVG, {"content-type": "image/svg+xml"})
    inner = site.page("<button id=inner>Framed</button>", origin=site.other)
    show(f"""<link rel=stylesheet href=/main.css><link rel=stylesheet href={site.other}/far.css><style></style>
      <p id=imported><p id=linked><p id=far><p id=inserted><p id=adopted><img src=/dot.svg>{SVG}
      <div id=host></div><input id=name><input type=checkbox><select><option>a<option>b</select>
      <div id=box style="height: 50px; overflow: auto"><p style="height: 500px"></div>
      <iframe src={inner}></iframe><dialog>Sure?</dialog><div popover>Tip</div><script>
        $("style").sheet.insertRule("#inserted {{ color: rgb(0, 0, 3) }}");
        const sheet = new CSSStyleSheet();
        sheet.replaceSync("#adopted, b {{ color: rgb(0, 0, 4) }}");
        const root = $("#host").attachShadow({{ mode: "closed" }});
        root.innerHTML = "<b>Closed</b>";
        document.adoptedStyleSheets = root.adoptedStyleSheets = [sheet];
      </script>""")
    ui.locator("#name").fill("Ada")
    ui.locator("[type=checkbox]").check()
    ui.locator("select").select_option("b")
    ui.frame_locator("iframe").locator("#inner").click()
    ui.evaluate("$('#box').scrollTop = 70; $('dialog').showModal(); $('[popover]').showPopover()")
    ui.evaluate("new Promise((done) => requestAnimationFrame(done))")
    expect(ui.locator("dialog")).to_be_visible()
    show("Gone")
    hits = len(site.hits)
    got, steps = captured(ui), [number(ui, one) for one in ("dialog", "#name", "#inner")]
    draw(ui, site, got.pages, got.after[steps[0]])
    assert ui.evaluate("""() => {
      const $ = (selector) => page.querySelector(selector);
      const styled = [...["#imported", "#far", "#inserted", "#adopted"].map($), $("#host").shadowRoot.firstChild];
      return [
        styled.map((one) => getComputedStyle(one).color.at(-2)).join(""), $("img").naturalWidth,
        getComputedStyle($("#linked")).backgroundImage.slice(5, 18), $("rect").getBBox().width,
        $("#name").value, $("[type=checkbox]").checked, $("select").value, $("#box").scrollTop,
        Boolean($(":modal") && $(":popover-open")), page.compatMode,
      ];
    }""") == ["12344", 30, "data:image/sv", 30, "Ada", True, "b", 70, True, "CSS1Compat"]
    draw(ui, site, got.pages, got.before[steps[1]])
    assert ui.evaluate("[target.value, page.querySelector(':checked:not(option), :modal')]") == ["", None]
    draw(ui, site, got.pages, got.before[steps[2]])
    assert ui.evaluate("[target.textContent, target.ownerDocument === page]") == ["Framed", False]
    assert {path for _, path in site.hits[hits:]} - {"/favicon.ico"} == {"/stage"}
    assert not [one for one in ui._test.console.messages if "Security Policy" in one.text]


def test_what_the_pointer_and_the_focus_had_opened(ui, site, show):
    show("""<style>ul { display: none } @media (hover:hover) { nav:hover ul, form:focus-within ul { display: block } }</style>
      <nav><b>File</b><ul><li id=open>Open</ul></nav><form><input><ul><li>Hint</ul></form>""")
    ui.locator("b").hover()
    ui.locator("#open").click()
    ui.locator("input").click()
    got = captured(ui)
    for view, shown in (
        (got.before[number(ui, "#open")], [True, False]),
        (got.after[number(ui, "input")], [False, True]),
    ):
        draw(ui, site, got.pages, view)
        assert ui.evaluate("[...page.querySelectorAll('ul')].map((one) => one.checkVisibility())") == shown


def test_a_canvas_is_in_the_last_view(ui, site, show):
    show(
        "<canvas width=40 height=30></canvas><script>$('canvas').getContext('2d').fillRect(0, 0, 9, 9)</script>"
    )
    got = captured(ui)
    draw(ui, site, got.pages, got.after[number(ui, "go to")])
    drawn = ui.evaluate("[page.body.firstChild.offsetWidth, page.body.firstChild.style.content]")
    assert drawn[0] == 40
    assert "data:image/" in drawn[1]


def test_a_page_that_was_left_is_copied_as_exactly_as_the_last(ui, show):
    show("""<main><p @click="a > 'b'" :x='"&amp;' é="1\n2" a"b>1 &lt; 2 &amp;amp;&nbsp;<!-- <i> --><br><o:p>😀</o:p></p>
      <svg viewBox="0 0 1 1"><linearGradient id=g /><use xlink:href=#g /><foreignObject><b>Bold</b></foreignObject></svg>
      <math><mi>x</mi></math><pre>\n\n a</pre><table></table></main><ul><li>a</ul><div><span></span></div><script>
      $("table").append(document.createElement("h2"), "loose");
      $("span").attachShadow({ mode: "open" }).innerHTML = "<p><b>Inside</b></p>"</script>""")
    ui.locator("li").hover()
    ui.evaluate("$('ul').append('b', 'c'); $('li').firstChild.data = 'A'; $('li').className = 'on'")
    ui.locator("ul").hover()

    def views():
        got = captured(ui)
        found = [elements(got.pages, got.before[number(ui, one)]) for one in ("over li", "over ul")]
        return [one if isinstance(one, str) else (*one[:2], len(one[2])) for view in found for one in view]

    live = views()
    ui.locator("li").click()
    show("Gone")
    assert '{"xml":"<main' in ui._test.left_pages[0].text
    assert views() == live


def test_a_page_that_only_an_earlier_test_used_is_not_copied(ui, show, monkeypatch):
    show("<p>Earlier")
    monkeypatch.setattr(RunningTest, "now", RunningTest(ui._test.evidence, ""))
    show("<p>First")
    show("<p>Second")
    assert ["First" in one.text for one in ui._test.left_pages] == [True]


def test_an_icon_from_a_file_of_icons(ui, site, show):
    icons = "<svg xmlns='http://www.w3.org/2000/svg'><symbol id='a'/><symbol id='b'><rect width='7' height='7'/></symbol></svg>"
    site.serve("/icons.svg", icons, {"content-type": "image/svg+xml"})
    show("<svg><use href=/icons.svg#b /></svg>")
    expect(ui.locator("use")).to_be_visible()
    got = captured(ui)
    draw(ui, site, got.pages, got.after[number(ui, "expect")])
    assert ui.evaluate("page.querySelector('use').getBBox().width") == 7


TOASTS = {
    "added": "const toast = document.createElement('b'); toast.append('Card declined'); $('main').append(toast);"
    "setTimeout(() => (toast.remove(), done()), 60)",
    "written": "$('main').textContent = 'Card declined'; setTimeout(() => ($('main').textContent = '', done()), 60)",
    "switched": "$('.toast').classList.add('show'); setTimeout(() => ($('.toast').className = 'toast', done()), 60)",
    "redirected": "$('main').innerHTML = '<p role=alert>Card declined'; location = next",
    "left behind": "$('main').prepend('Card declined'); setTimeout(() => (location = next), 200)",
}


@pytest.mark.parametrize("how", TOASTS)
def test_text_that_flashed_is_a_glimpse_and_a_ticker_is_not(ui, site, show, how):
    toast = "<div class=toast>Card declined</div>" if how == "switched" else ""
    click = "pay()" if how == "left behind" else "setTimeout(pay, 150)"  # so a step's view has it, or none
    show(f"""<main></main>{toast}<i></i><u>Same</u><button onclick="{click}">Pay</button><script>
      const next = "{site.page("<h1>Done</h1>")}", done = () => document.body.insertAdjacentHTML("beforeend", "<h1>Done</h1>");
      let ticks = 0;
      setInterval(() => {{ $("i").textContent = `${{ticks++}} seconds left`; $("u").innerHTML = "<b>Same</b>" }}, 35);
      function pay() {{ {TOASTS[how]} }}</script>""")
    ui.locator("button").click()
    expect(ui.locator("h1")).to_be_visible()
    got = captured(ui)
    [flash] = [one for one in got.glimpses if one.text]
    assert flash.text == "Card declined"
    assert "Card declined" in text(got.pages, flash.view)
    assert 0 < flash.at < ui._test.elapsed


def test_text_that_came_back_is_no_glimpse(ui, show):
    show("""<p></p><button id=edit onclick="show('Folder'); setTimeout(show, 60, 'Name:')">Edit</button>
      <button id=undo onclick="show('Folder')">Undo</button><script>show = (text) => ($("p").textContent = text)</script>""")
    ui.locator("#edit").click()
    expect(ui.locator("p")).to_have_text("Name:")
    ui.locator("#undo").click()
    assert captured(ui).glimpses == []


def test_of_what_the_test_itself_closed_only_a_notice_is_a_glimpse(ui, show):
    show("""<main></main><button id=menu onclick="$('main').innerHTML = '<ul><li>Rename</ul>'">Menu</button>
      <button id=save onclick="$('main').innerHTML = '<p role=alert>Name is taken'">Save</button>
      <button id=next onclick="$('main').innerHTML = '<p>One<p>Two<p>Three<p>Four'; setTimeout(last, 60)">Next</button>
      <script>const last = () => ($('main').innerHTML = '<h1>Done</h1>')</script>""")
    for one in ("#menu", "#save", "#next"):
        ui.locator(one).click()
    expect(ui.locator("h1")).to_be_visible()
    assert [one.text for one in captured(ui).glimpses] == ["Name is taken"]


def test_a_page_that_changes_for_ever_keeps_its_latest_steps(ui, show):
    show("<button id=early>Go</button><p></p>")
    ui.locator("#early").click()
    ui.evaluate(
        "async () => { for (let n = 0; n < 70000; n++) { $('p').title = n; if (n % 999 === 0) await 0 } }"
    )
    ui.locator("button").hover()
    got = captured(ui)
    assert number(ui, "#early") not in got.before
    assert number(ui, "hover") in got.before
    assert "changed so much" in got.notes[0]


def test_an_animation_does_not_crowd_out_the_steps(ui, show):
    show("<button id=early>Go</button><p style='left: 0px'></p>")
    ui.locator("#early").click()
    ui.evaluate("async () => { for (let n = 1; n <= 70000; n++) await ($('p').style.left = `${n}px`) }")
    ui.locator("button").hover()
    got = captured(ui)
    views = [elements(got.pages, got.before[number(ui, one)]) for one in ("#early", "hover")]
    assert [one[1]["style"] for view in views for one in view if one[0] == "p"] == [
        "left: 0px",
        "left: 70000px;",
    ]


def test_size_is_bounded_and_depth_is_flat(ui, site, show):
    show("<button>Go</button><main></main>")
    for step in range(4):
        fill = "(step) => $('main').replaceChildren(...Array.from({ length: 20 }, (_, n) => `${step} ${n} `.repeat(20000)))"
        ui.evaluate(fill, step)
        ui.locator("button").hover(force=True)
    ui.evaluate(
        "let at = $('main'); at.hidden = true; for (let n = 0; n < 1500; n++) at = at.appendChild(document.createElement('i'))"
    )
    got = captured(ui)
    assert len(msgspec.json.encode(got.pages)) < 6 << 20
    assert "5 MiB" in got.notes[0]
    draw(ui, site, got.pages, got.after[ui._test.steps[-1].number])
    assert ui.evaluate("page.querySelectorAll('i').length") > 400


@pytest.mark.parametrize(("script", "why"), [("for (;;);", "did not respond"), ("alert(1)", "a dialog")])
def test_a_stuck_page_does_not_hang_the_capture(drivers, site, monkeypatch, script, why, engine):
    monkeypatch.setattr("tiercel.ui.backend.recording._LONGEST_COPY", 0.3)
    with drivers.make().open(drivers.evidence) as ui:
        ui.goto(site.page("<p>First"))
        ui.locator("p").click()
        ui.goto(site.page("Second"))
        ui.fire(script)
        ui._test.is_last = True
        got = captured(ui)
        assert around(ui, got, "click")[0] == "First"
        if (engine, why) == ("firefox", "a dialog"):  # it runs our scripts behind one
            assert not got.notes
        else:
            assert why in got.notes[0]


def test_nothing_is_recorded_when_the_trace_is_off(drivers, site):
    with drivers.make(trace=False).open(drivers.evidence) as ui:
        ui.goto(site.page(f"<a href={site.page('Second')}>First</a>"))
        ui.locator("a").click()
        assert not ui._test.left_pages
        assert not captured(ui).pages.views
