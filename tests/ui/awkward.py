"""Awkward pages, in the spelling that Tiercel and Playwright share, each with the right outcome.

The outcome is what the page has noted, or REFUSED if the steps must fail and the page must have noted nothing.
Run as a module in Playwright's environment, this prints Playwright's outcomes.
"""

import json
import os
import re
import time
from collections.abc import Callable
from typing import NamedTuple

from tests.ui.site import Site

REFUSED = "refused"
SAVE = """<button id=save onclick="note('save')">Save</button>"""
OVERLAY = (
    """<div id=overlay onclick="note('overlay')" style="position: fixed; inset: 0; background: #888"></div>"""
)
TALL = '<div style="height: 3000px"></div>'
FIELD = """<input id=field oninput="note(value)">"""
MOVING = """<button id=save style="position: absolute; left: 0" onclick="note(offsetLeft)">Save</button>"""
FORM = f"{FIELD}{SAVE}"


def click(page, expect):
    page.locator("#save").click()


def fill(page, expect):
    page.locator("#field").fill("new")


def later(script, ms=150):
    return f"<script>setTimeout(() => {{ {script} }}, {ms})</script>"


def framed(html, origin="url", style=""):
    return lambda site: (
        f'<iframe style="{style}" src="{site.page(html(site) if callable(html) else html, origin=getattr(site, origin))}"></iframe>'
    )


def in_frames(depth):
    def steps(page, expect):
        for _ in range(depth):
            page = page.frame_locator("iframe")
        fill(page, expect)
        click(page, expect)

    return steps


def shadow(mode, html):
    return f"<div id=host></div><script>host.attachShadow({{ mode: '{mode}' }}).innerHTML = `{html}`</script>"


class Case(NamedTuple):
    html: str | Callable
    outcome: object = ["save"]
    steps: Callable = click
    headers: dict | None = None
    playwright: str = ""
    """Why Playwright's outcome may differ."""


CASES = {
    "appears late": Case(later(f"document.body.innerHTML = `{SAVE}`") + "<body>"),
    "shown late": Case(f"<div hidden>{SAVE}</div>" + later("$('div').hidden = false")),
    "shown by a style sheet alone": Case(f"<style>#save {{ display: none }}</style>{SAVE}" + later("document.styleSheets[0].deleteRule(0)")),
    "never shown": Case(f'<div style="visibility: hidden">{SAVE}</div>', REFUSED),
    "of no size": Case(f"<style>#save {{ all: unset; display: block; height: 0 }}</style>{SAVE}", REFUSED),
    "in closed details": Case(f"<details>{SAVE}</details>", REFUSED),
    "moved by a CSS animation": Case("<style>@keyframes go { to { left: 300px } } #save { animation: go .4s linear forwards }</style>" + MOVING, [300]),
    "moved by a transition that a click starts": Case(
        f"""{MOVING}<br><br><button id=go onclick="save.style.transition = 'left .3s linear'; save.style.left = '300px'">Go</button>""",
        [300],
        lambda page, expect: (page.locator("#go").click(), click(page, expect)),
    ),
    "moved frame by frame after a click": Case(
        MOVING + """<br><br><button id=go onclick="let x = 0; requestAnimationFrame(function step() {
          save.style.left = x + 'px'; if ((x += 20) <= 300) requestAnimationFrame(step) })">Go</button>""",
        [300],
        lambda page, expect: (page.locator("#go").click(), click(page, expect)),
    ),
    "moving for ever": Case("<style>@keyframes go { to { left: 900px } } #save { animation: go 3s linear infinite }</style>" + MOVING, REFUSED),
    "beside a spinner": Case(f'<style>@keyframes go {{ to {{ rotate: 1turn }} }}</style>{SAVE}<p style="animation: go 1s infinite; width: 9px">*'),
    "covered for a while": Case(SAVE + OVERLAY + later("overlay.remove()")),
    "covered for ever": Case(SAVE + OVERLAY, REFUSED),
    "covered once the pointer comes": Case(f"{SAVE}<script>save.onmouseover = () => document.body.insertAdjacentHTML('beforeend', `{OVERLAY}`)</script>", REFUSED),
    "covered by what lets the pointer through": Case(f"<style>#overlay {{ pointer-events: none }}</style>{SAVE}{OVERLAY}"),
    "behind a modal dialog": Case(f"{SAVE}<dialog>Wait</dialog><script>$('dialog').showModal()</script>", REFUSED),
    "inert": Case(f"<div inert>{SAVE}</div>", REFUSED),
    "without pointer events": Case(f'<div style="pointer-events: none">{SAVE}</div>', REFUSED),
    "under a sticky header": Case(
        f'<div style="position: fixed; inset: 0 0 auto; height: 60vh; background: red"></div>{TALL}{SAVE}{TALL}'
        "<script>save.scrollIntoView()</script>"
    ),
    "far down a smooth page": Case(f"<style>html {{ scroll-behavior: smooth }}</style>{TALL}{SAVE}"),
    "in nested scrollers": Case(f'{TALL}<div style="height: 200px; overflow: auto">{TALL}<div style="height: 99px; overflow: auto">{TALL}{SAVE}'),
    "fixed outside the window": Case(f'<div style="position: fixed; left: -500px">{SAVE}</div>', REFUSED),
    "larger than the window": Case(f"<style>#save {{ width: 4000px; height: 4000px }}</style>{SAVE}"),
    "rotated and scaled": Case(f'<div style="margin: 200px; width: 80px; rotate: 130deg; scale: 2">{SAVE}</div>'),
    "a link over two lines": Case("""<p style="width: 12ch; font-family: monospace">aaaaaaaa <a id=save onclick="note('save')">bb cc</a> dddddddd"""),
    "with display contents": Case("""<div id=save style="display: contents" onclick="note('save')">Save</div>"""),
    "enabled late": Case(SAVE + "<script>save.disabled = true</script>" + later("save.disabled = false")),
    "disabled": Case(SAVE + "<script>save.disabled = true</script>", REFUSED),
    "in a disabled fieldset": Case(f"<fieldset disabled>{SAVE}</fieldset>", REFUSED),
    "in the legend of a disabled fieldset": Case(f"<fieldset disabled><legend>{SAVE}</legend></fieldset>"),
    "aria-disabled": Case(SAVE.replace("id=save", "id=save aria-disabled=true"), REFUSED),
    "one of two": Case(SAVE + SAVE, REFUSED),
    "redrawn when the pointer comes": Case(f"<div>{SAVE}</div><script>save.onmouseover = () => $('div').innerHTML = `{SAVE}`</script>"),
    "redrawn many times a second": Case(
        f"<div></div><script>setInterval(() => $('div').innerHTML = `{SAVE}`, 8)</script>",
        playwright="It needs one and the same element for two frames.",
    ),
    "removed by the press itself": Case("""<button id=save onmousedown="note('save'); remove()">Save</button>"""),
    "on a page that stops every event": Case(
        f"{SAVE}<script>for (const type of ['pointerdown', 'mousedown', 'pointerup', 'mouseup'])"
        "addEventListener(type, (event) => event.stopImmediatePropagation(), true)</script>"
    ),
    "in a rewritten document": Case(later(f"document.open(); document.write(`{SAVE}`); document.close()", 0)),
    "with patched globals": Case(
        f"{FORM}<script>for (const name of ['Promise', 'MutationObserver', 'requestAnimationFrame', 'getComputedStyle', 'Map'])"
        "window[name] = null; Element.prototype.getBoundingClientRect = Document.prototype.querySelectorAll = null</script>",
        ["new", "save"],
        in_frames(0),
        playwright="Its evaluate needs the page's own built-ins.",
    ),
    "under a strict CSP": Case(
        lambda site: "<input id=field><button id=save>Save</button><script src='{}'></script>".format(
            site.serve("/csp.js", "field.oninput = () => note(field.value); save.onclick = () => note('save')", {"content-type": "text/javascript"})
        ),
        ["new", "save"],
        in_frames(0),
        {"content-security-policy": "default-src 'none'; script-src 'self'; require-trusted-types-for 'script'"},
    ),
    "after a redirect by script": Case(lambda site: later(f"location = '{site.page(SAVE)}'", 20)),
    "after a redirect to another site": Case(lambda site: later(f"location = '{site.page(SAVE, origin=site.other)}'", 20)),
    "after a meta refresh": Case(lambda site: f'<meta http-equiv=refresh content="0; url={site.page(SAVE)}">'),
    "behind a slow link": Case(
        lambda site: f"""<a href="{site.page(SAVE)}?delay=0.2">Next</a><button id=save onclick="note('too soon')">Save</button>""",
        steps=lambda page, expect: (page.get_by_role("link").click(), click(page, expect)),
    ),
    "after a link that leads nowhere": Case(
        lambda site: f'<a href="{site.serve("/empty", "", status=204)}">Next</a>{SAVE}',
        steps=lambda page, expect: (page.get_by_role("link").click(), click(page, expect)),
    ),
    "in a frame": Case(framed(FORM), ["new", "save"], in_frames(1)),
    "in a cross-origin frame far down": Case(lambda site: TALL + framed(TALL + FORM, "other")(site), ["new", "save"], in_frames(1)),
    "in a frame inside a cross-origin frame": Case(framed(framed(FORM, style="height: 90px; width: 250px"), "other"), ["new", "save"], in_frames(2)),
    "three sites deep": Case(framed(framed(FORM, "third", "height: 90px; width: 250px"), "other"), ["new", "save"], in_frames(2)),
    "in a scaled frame with a border": Case(framed(FORM, "other", "margin: 99px; border: 30px solid; padding: 20px; scale: .5"), ["new", "save"], in_frames(1),
        playwright="It aims beside the button.",
    ),
    "a frame itself": Case(
        framed("<script>onclick = () => note('once')</script>", "other"), ["once"],
        lambda page, _: (page.wait_for_load_state(), page.locator("iframe").click(), page.locator("iframe").hover()),
    ),
    "covered by a frame once the pointer comes": Case(
        lambda site: SAVE + framed("<script>onpointerdown = () => note('stray')</script>", style="position: fixed; inset: 0; visibility: hidden")(site)
        + "<script>save.onmouseover = () => $('iframe').style.visibility = 'visible'</script>",
        REFUSED,
        playwright="The press reaches the frame.",
    ),
    "in a covered frame": Case(lambda site: framed(SAVE, "other")(site) + OVERLAY, REFUSED, lambda page, expect: click(page.frame_locator("iframe"), expect)),
    "in a frame that comes late": Case(lambda site: "<body>" + later(f"document.body.innerHTML = `{framed(FORM, 'other')(site)}`"), ["new", "save"], in_frames(1)),
    "in an open shadow root": Case(shadow("open", FORM), ["new", "save"], in_frames(0)),
    "in a closed shadow root": Case(shadow("closed", FORM), ["new", "save"], in_frames(0), playwright="It cannot see closed roots."),
    "in a closed root written in HTML": Case(f"<div><template shadowrootmode=closed>{FORM}</template></div>", ["new", "save"], in_frames(0), playwright="It cannot see closed roots."),
    "slotted into a button": Case(
        shadow("open", "<button id=save onclick=note(1)><slot></slot></button>") + "<script>host.innerHTML = '<b>Save</b>'</script>", [1]
    ),
    "a field with text in it": Case(FIELD.replace("id=field", "id=field value=old"), ["new"], fill),
    "a field that is read-only": Case(FIELD.replace("id=field", "id=field readonly"), REFUSED, fill),
    "a field that becomes writable": Case(FIELD.replace("id=field", "id=field readonly") + later("field.readOnly = false"), ["new"], fill),
    "a field that gives the focus away": Case(
        """<input id=field onfocus="other.focus()"><input id=other oninput="note('other')">""", REFUSED, fill,
        playwright="It types into the other field.",
    ),
    "a field with a length limit": Case(FIELD.replace("id=field", "id=field maxlength=2"), ["ne"], fill),
    "a number field given words": Case(FIELD.replace("id=field", "id=field type=number"), REFUSED, fill),
    "a date field": Case(FIELD.replace("id=field", "id=field type=date"), ["2030-01-02"], lambda page, _: page.locator("#field").fill("2030-01-02")),
    "rich text": Case("""<div id=field contenteditable oninput="note(innerText)">old <b>text</b></div>""", ["new"], fill),
    "a checkbox that refuses": Case('<input type=checkbox onclick="return false">', REFUSED, lambda page, _: page.get_by_role("checkbox").check()),
    "a checkbox by its label": Case('<label><input type=checkbox hidden onchange="note(checked)">Agree</label>', [True], lambda page, _: page.get_by_text("Agree").check()),
    "options that come late": Case(
        '<select onchange="note(value)"><option>-</select>' + later("$('select').add(new Option('Two', '2'))"), ["2"],
        lambda page, _: page.locator("select").select_option("Two"),
    ),
    "a menu that opens on hover": Case(
        f"<style>nav div {{ display: none }} nav:hover div {{ display: block }}</style><nav>Menu<div>{SAVE}</div></nav>",
        steps=lambda page, expect: (page.get_by_text("Menu").hover(), click(page, expect)),
    ),
    "HTML drag and drop": Case(
        """<p id=a draggable=true ondragstart="event.dataTransfer.setData('text', 'a')">A</p><br><br>
        <p id=b ondragover="return false" ondrop="note(event.dataTransfer.getData('text')); return false">B</p>""",
        ["a"],
        lambda page, _: page.locator("#a").drag_to(page.locator("#b")),
    ),
    "text that changes late": Case(
        "<p>Wait</p>" + later("$('p').firstChild.data = ' All \\n done '"), [], lambda page, expect: expect(page.locator("p")).to_have_text("All done")
    ),
    "text of what is missing": Case("", REFUSED, lambda page, expect: expect(page.locator("p")).not_to_have_text(re.compile("x"))),
    "a value that changes with no event": Case(
        "<input>" + later("$('input').value = 'set'"), [], lambda page, expect: expect(page.locator("input")).to_have_value("set")
    ),
}  # fmt: skip


def outcome_of(case, page, expect, site, failure):
    page.goto(site.page(case.html(site) if callable(case.html) else case.html, case.headers))
    try:
        case.steps(page, expect)
    except failure as error:
        if case.outcome != REFUSED:
            return f"{REFUSED}: {error}"
        return page.evaluate("log") or REFUSED
    end = time.monotonic() + 10  # a frame's notes come by message
    while (
        case.outcome != REFUSED and len(page.evaluate("log")) < len(case.outcome) and time.monotonic() < end
    ):
        pass
    return page.evaluate("log")


def playwright_outcomes():
    from playwright.sync_api import Error, expect, sync_playwright

    with Site() as site, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=os.environ["TIERCEL_BROWSER"])
        for name, case in CASES.items():
            with browser.new_context() as context:
                page, ms = context.new_page(), 700 if case.outcome == REFUSED or case.playwright else 10_000
                page.set_default_navigation_timeout(20_000)
                page.set_default_timeout(ms)
                expect.set_options(timeout=ms)
                try:
                    yield name, outcome_of(case, page, expect, site, (Error, AssertionError))
                except (Error, TypeError) as error:
                    yield name, str(error)


if __name__ == "__main__":
    print(json.dumps(dict(playwright_outcomes())))
