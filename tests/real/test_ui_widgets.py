"""Input into widgets from npm."""

import subprocess

import pytest

from devtools.peers import npm_packages
from tests.ui import peers
from tests.ui.conftest import Drivers
from tests.ui.site import Site
from tiercel import expect

ENTRY = """
import "@shoelace-style/shoelace/dist/components/button/button.js";
import { EditorView, basicSetup } from "codemirror";
import Sortable from "sortablejs";
Object.assign(window, { EditorView, basicSetup, Sortable });
"""


def widgets():
    packages = "@shoelace-style/shoelace@2.20.1 codemirror@6.0.2 sortablejs@1.15.7 esbuild@0.25.0"
    return npm_packages("ui-widgets", *packages.split())


@pytest.fixture
def page(tmp_path):
    """Call it with HTML, for a `ui` whose page also has the widgets."""

    def show(html):
        esbuild = [widgets() / ".bin/esbuild", "--bundle"]
        script = subprocess.check_output(esbuild, input=ENTRY, cwd=widgets().parent, text=True)
        site.serve("/widgets.js", script, {"content-type": "text/javascript"})
        ui.goto(site.page(f"<script src=/widgets.js></script>{html}"))
        return ui

    with Site() as site, Drivers(tmp_path) as drivers, drivers.make().open(drivers.evidence) as ui:
        yield show


@peers.isolated_with(widgets)
def test_a_shoelace_button(page):
    ui = page("<sl-button onclick=note(1)>Save</sl-button>")
    ui.role("button", "Save").click()
    ui.text("Save").click()
    ui.find("sl-button").click()
    assert ui.js("log") == [1, 1, 1]


@peers.isolated_with(widgets)
def test_a_sortable_list(page):
    ui = page("<ul><li>A<li>B<li>C</ul><script>new Sortable($('ul'), { animation: 150 })</script>")
    items = ui.find("li")
    items.first.drag_to(items.last)
    expect(items).to_have_text(["B", "C", "A"])
    items.last.drag_to(items.first)
    expect(items).to_have_text(["A", "B", "C"])


@peers.isolated_with(widgets)
def test_fill_replaces_the_lines_that_codemirror_has_not_drawn(page):
    ui = page("<div></div>")
    for text in ("new", "") * 5:
        ui.js("""() => { window.editor?.destroy(); window.editor = new EditorView({ parent: $('div'),
          doc: 'line\\n'.repeat(500),
          extensions: [basicSetup, EditorView.theme({ '&': { height: '200px' } })] }) }""")
        ui.find(".cm-content").type("END")
        assert ui.js("editor.state.doc.toString()").endswith("END")
        ui.find(".cm-content").fill(text)
        ui.wait_for_function("!editor.state.doc.toString().endsWith('END')")
        assert ui.js("editor.state.doc.toString()") == text
