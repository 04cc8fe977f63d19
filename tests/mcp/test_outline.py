"""The accessibility tree, and the locators that are chosen from it."""

import pytest

from tests.ui.conftest import driver, show, site, ui, visit  # noqa: F401
from tiercel.core import secrets
from tiercel.mcp.recording import source_of
from tiercel.ui.codegen.call_chains import follow
from tiercel.ui.codegen.outline import Outline
from tiercel.ui.errors import UiError

# ruff: noqa: F811


def test_the_tree(ui, show):
    show("""
        <h1>Shop</h1><div><b>2</b> <span>items </span><span>left</span></div>
        <p>See <a href=/x>this</a> too</p>
        <label>Pin <input type=password value=hunter2></label><input type=checkbox checked disabled>
        <p hidden>No</p><p aria-hidden=true>No</p><details><summary>More</summary>No<p>No</p></details>
        <iframe srcdoc="<button>Inner</button>"></iframe>
        <div><template shadowrootmode=open><button><slot></slot></button></template>Slotted</div>
    """)
    assert [str(node) for node in Outline(ui).read()] == [
        '- heading "Shop" [level=1] [e1]',
        '- text "2 items left" [e2]',
        "- paragraph [e3]",
        '  - text "See"',
        '  - link "this" href="/x" [e4]',
        '  - text "too"',
        "- text [e5]",
        '  - text "Pin"',
        '  - textbox "Pin" value="***" [e6]',
        "- checkbox [checked] [disabled] [e7]",
        "- group [e8]",
        '  - text "More" [e9]',
        "- iframe [e10]",
        '  - button "Inner" [e12]',
        '- button "Slotted" [e11]',
    ]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<button data-testid=go id=it>Go</button>", 'test_id("go")'),
        ("<button id=it>Go</button><button>Go on</button>", 'role("button", "Go", exact=True)'),
        (
            "<ul><li>Milk <button>X</button><li>Tea <button id=it>X</button></ul>",
            'role("listitem").filter(has_text="Tea").role("button", "X", exact=True)',
        ),
        (
            "<ul><li><input type=checkbox id=it> Milk</ul>",
            'role("listitem").filter(has_text="Milk").role("checkbox")',
        ),
        (
            "<nav><a href=/ id=it>Home</a></nav><a href=/>Home</a>",
            'role("navigation").role("link", "Home", exact=True)',
        ),
        (
            "<table><tr><td>Tea<td><a href=/ id=it>Edit</a></table>",
            'role("row").filter(has_text="Tea").role("link", "Edit", exact=True)',
        ),
        ("<ul><li><a href=/ id=it>Home</a></ul>", 'role("link", "Home", exact=True)'),
        ("<div onclick=1 aria-label=Close id=it>x</div>", 'label("Close", exact=True)'),
        ("<span id=it>Saved</span>", 'text("Saved", exact=True)'),
        ("<button>Go</button><button id=it>Go</button>", 'role("button", "Go", exact=True).nth(1)'),
        (
            "<iframe title=Pay srcdoc='<button id=it>Go</button>'></iframe>",
            'get_by_title("Pay", exact=True).content_frame.role("button", "Go", exact=True)',
        ),
        (
            "<div><template shadowrootmode=closed><button id=it>Go</button></template></div>",
            'role("button", "Go", exact=True)',
        ),
    ],
)
def test_each_locator_is_the_sturdiest_that_finds_its_element_alone(ui, show, html, expected):
    show(html)
    outline = Outline(ui)
    recipes = [outline.locate(f"e{node.number}") for node in outline.read() if node.number]
    assert [follow(ui, recipe).count() for recipe in recipes] == [1] * len(recipes)
    chosen = [recipe for recipe in recipes if follow(ui, recipe).get_attribute("id") == "it"]
    assert [source_of("ui", recipe, {}) for recipe in chosen] == [f"ui.{expected}"]


def test_a_reference_never_moves_to_another_element(ui, show):
    outline = Outline(ui)
    show("<button>Keep</button>")
    assert outline.read() == outline.read()
    show("<button>Delete</button>")
    assert [node.number for node in outline.read()] == [2]
    for reference in ("e1", "e0", "button"):
        with pytest.raises(UiError, match="has no element"):
            outline.locate(reference)


def test_a_secret_is_neither_cut_in_half_nor_used_in_a_locator(ui, show):
    secret = secrets.fresh()
    show(f"<p>{'x' * 290}{secret}</p><button>{secret}</button>")
    outline = Outline(ui)
    assert secret[:8] not in "".join(map(str, outline.read()))
    assert source_of("ui", outline.locate("e2"), {}) == 'ui.role("button")'
