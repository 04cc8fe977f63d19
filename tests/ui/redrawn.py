"""Captures a test's pages, and draws them again under the report's content security policy."""

import msgspec

from tiercel.core.javascript import bundle
from tiercel.report.html.document import FOLDER, policy
from tiercel.ui.trace.pages import capture

_DRAW = """
document.body.style.margin = 0;
window.draw = (pages, index) => new Promise((done) => {
  const frame = drawView(pages, index, (page, target, more) => done(void Object.assign(window, { page, target }, more)));
  frame.style.cssText = "border: 0; display: block";
  document.body.replaceChildren(frame);
});
"""


def captured(ui):
    contexts = list(ui._test.contexts)
    return capture([(one._test, [] if one._test.over else one._window.target.pages()) for one in contexts])


def number(ui, title):
    """That of the last step with these words in its title."""
    return next(step.number for step in reversed(ui._test.steps) if title in step.title)


def elements(pages, view):
    """Each element of a view, with those of its frames, and each text."""
    unread = [pages.views[view].root]
    while unread:
        yield (node := pages.nodes[unread.pop()])
        if not isinstance(node, str):
            state = node[3] if node[3:] else {}
            unread += reversed([*node[2], *([state["frame"]] if "frame" in state else [])])


def text(pages, view):
    return " ".join("".join(one for one in elements(pages, view) if isinstance(one, str)).split())


def stage(site):
    """The address of a page in which `draw(pages, index)` sets `page`, `target`, `point` and `others`."""
    code = '"use strict"; {' + bundle(FOLDER / "replay.js") + _DRAW + "}"
    html = f"<!doctype html><link rel=icon href=data:,><body><script>{code}</script>"
    return site.serve("/stage", html, {"content-security-policy": policy(code, "a {}")})


def draw(ui, site, pages, view):
    ui.goto(stage(site))
    ui.evaluate(
        "([pages, index]) => draw(JSON.parse(pages), index)", [msgspec.json.encode(pages).decode(), view]
    )
