"""Healing in a real browser: each refactor is followed, and each loss still fails."""

# ruff: noqa: E501 (lines of HTML)

import time

import pytest
from PIL import Image

from tiercel import expect
from tiercel.ui import UiTimeout

SHORT = 0.2
"""Enough to find nothing. What follows a heal does not wait on these pages."""
NOTE = "<script>addEventListener('click', (event) => note(event.target.closest('[data-is]').dataset.is))</script>"


def pressing(*arguments, timeout=SHORT):
    def body(ui):
        ui.find(*arguments).click(force=True, timeout=timeout)
        return ui.js("log")

    return body


def rows(*names, id="del"):
    row = "<tr><td>{0}<td><button>Edit</button><button id={1}-{0} class=x data-is={0}>Delete</button>"
    return NOTE + "<table>" + "".join(row.format(name, id) for name in names) + "</table>"


@pytest.mark.parametrize(
    ("old", "new"),
    [("#saveBtn", "#save-btn"), ("#theForm button#save_btn", "#the-form button#save-btn")],
)
def test_a_respelt_id_heals_with_a_picture_and_the_place_in_the_test(app, old, new):
    html = NOTE + "<div id=the-form><button id=save-btn data-is=save>Save</button></div>"
    assert app.test(html, pressing(old)) == ["save"]
    (heal,) = app.heals
    assert (heal.old, heal.new, heal.how) == (old, new, "spelling")
    assert heal.file.endswith("test_pages.py")
    assert heal.line == pressing().__code__.co_firstlineno + 1
    assert (255, 0, 0) in {color for _, color in Image.open(heal.picture).getcolors(1 << 16)}


def test_two_respellings_are_refused_and_listed(app):
    with pytest.raises(UiTimeout, match=r"nearest candidates are:\s+#save-btn\s+#save_btn"):
        app.test("<button id=save-btn>A</button><button id=save_btn>B</button>", pressing("#saveBtn"))


def test_the_selector_as_written_has_until_its_deadline(app):
    late = "<script>setTimeout(() => document.body.insertAdjacentHTML('beforeend', '<button id=saveBtn data-is=late>B'), 200)</script>"
    html = NOTE + "<button id=save-btn data-is=early>Save</button>" + late
    assert app.test(html, pressing("#saveBtn", "save button", timeout=20)) == ["late"]
    assert not app.heals


@pytest.mark.parametrize(
    ("html", "description", "new"),
    [
        ("<h1>Save</h1><button id=b1 data-is=it><b>Save</b></button>", "save button", "#b1"),
        ("<button data-is=it aria-label=Close>x</button>", "close", "button[aria-label='Close']"),
        (
            "<input data-is=it placeholder='Enter your email'>",
            "email field",
            "input[placeholder='Enter your email']",
        ),
        ("<label>Name <input name=n data-is=it></label>", "the name input", "input[name='n']"),
        ("<button data-is=it>保存</button><button>保存草稿</button>", "保存按钮", "text='保存'"),
    ],
)
def test_a_description_finds_text_labels_and_placeholders(app, html, description, new):
    assert app.test(NOTE + html, pressing("#gone", description)) == ["it"]
    assert [(heal.new, heal.how) for heal in app.heals] == [(new, "description")]


@pytest.mark.parametrize(
    ("html", "told"),
    [
        ("<button>Cancel</button><button>Save as draft</button>", "Save as draft: it says something else"),
        ("<h1>Save</h1><a href=/x>Save</a>", "<a>Save: it is another kind of element"),
        ("<button>Save</button><button>Save</button>", "Save: it is not clearly the one"),
        ("<button hidden>Save</button>", "found no element"),
    ],
)
def test_a_missing_button_still_fails(app, html, told):
    with pytest.raises(UiTimeout, match=told):
        app.test(html, pressing("#gone", "save button"))
    assert not app.heals


def test_memory_follows_what_a_description_cannot_and_not_a_removal(app):
    form = (
        NOTE
        + "<form onsubmit='return false'><label>Title <input></label>{}<button data-is=no>Cancel</button></form>"
    )
    press = pressing("#ok", "the main action")
    app.test(
        form.format("<button id=ok name=publish data-is=it>Publish</button>"),
        pressing("#ok", "the main action", timeout=20),
    )
    for without in (
        "",
        "<button data-is=no>Delete</button>",
        "<button id=ok2 data-is=no>Publish all</button>",
    ):
        with pytest.raises(UiTimeout, match="was not healed"):
            app.test(form.format(without), press)
    assert app.test(form.format("<div><button name=publish data-is=it>Go live</button></div>"), press) == [
        "it"
    ]
    assert [(heal.new, heal.how) for heal in app.heals] == [("button[name='publish']", "memory")]


def test_a_deleted_row_never_heals_to_the_one_that_took_its_place(app):
    press = pressing("#del-bob", "delete button")
    app.test(rows("ann", "bob", "cy"), pressing("#del-bob", "delete button", timeout=20))
    assert app.test(rows("cy", "ann", "bob", id="remove"), press) == ["bob"]
    for left in (("ann", "cy"), ("cy",), ("ann", "dee", "cy")):
        with pytest.raises(UiTimeout, match="was not healed"):
            app.test(rows(*left, id="remove"), press)


def test_a_reused_heal_does_not_slide_to_the_next_row(app):
    def page(id):
        row = "<tr><td>{0}<td>one two three four five six<td><button {1} data-is={0}>Delete</button>"
        return (
            NOTE + "<table>" + "".join(row.format(name, id and f"id={name}") for name in ("ann", "bob", "cy"))
        )

    def body(ui):
        ui.find("#bob", "delete button").js("(it) => it.closest('tr').remove()", timeout=SHORT)
        ui.find("#bob", "delete button").click(force=True, timeout=SHORT)

    app.test(page(True), pressing("#bob", "delete button", timeout=20))
    with pytest.raises(UiTimeout, match="Could not click #bob"):
        app.test(page(""), body)
    assert len(app.heals) == 1


def test_what_was_there_earlier_in_the_test_does_not_heal(app):
    def body(ui):
        ui.find("#one", "delete button").js("(it) => it.remove()")
        ui.find("#one", "delete button").click(timeout=SHORT)

    with pytest.raises(UiTimeout, match="it was there earlier in this test"):
        app.test("<button id=one>Delete</button><button>Delete</button>", body)


def test_counts_and_absence_never_heal_even_after_a_heal(app):
    def body(ui):
        button = ui.find("#saveBtn", "save button")
        for _ in range(2):
            assert (button.count(), button.is_visible(), button.all()) == (0, False, [])
            expect(button).to_have_count(0)
            expect(button).to_be_hidden()
            expect(button).not_to_be_attached()
            button.wait_for(state="detached")
            with pytest.raises(UiTimeout):
                expect(button).to_have_count(1, timeout=SHORT)
            healed = sum(not heal.was_missed for heal in app.heals)
            expect(button).to_have_text("Save", timeout=SHORT)
        return healed

    assert app.test("<button id=save-btn>Save</button>", body) == 1


@pytest.mark.parametrize("arguments", [("#saveBtn",), ("#gone", "save button")])
def test_a_heal_is_reused_without_the_wait_but_not_on_a_page_that_lost_the_element(app, arguments):
    html = NOTE + "<button id=save-btn data-is=it>Save</button>"
    app.test(html, pressing(*arguments))
    start = time.monotonic()
    assert app.test(html, pressing(*arguments, timeout=100)) == ["it"]
    assert time.monotonic() - start < 50
    assert [heal.new for heal in app.heals] == ["#save-btn"] * 2
    with pytest.raises(UiTimeout):
        app.test("<button id=other>Cancel</button>", pressing(*arguments))


def test_a_healed_element_may_change_its_text_and_a_wrong_text_still_fails(app):
    def body(ui):
        button = ui.find("#gone", "follow button")
        button.click(force=True, timeout=SHORT)
        expect(button).to_have_text("Following")
        expect(button).to_have_text("Follow", timeout=SHORT)

    with pytest.raises(UiTimeout, match='its text is "Following"\n  #gone had healed to #f'):
        app.test("<button id=f onclick='this.textContent = `Following`'>Follow</button>", body)


def test_frames_scopes_and_shadow_roots(app):
    inner = "<div id=side-bar><template shadowrootmode=open><button data-is=it onclick='note(1)'>Go</button></template></div><button>Go</button>"
    html = f"<iframe id=main-frame src='{app.site.page(inner, origin=app.site.other)}'></iframe>"

    def body(ui):
        return (
            ui.frame("#mainFrame")
            .find("#sideBar")
            .find("#start", "go button")
            .get_attribute("data-is", timeout=1)
        )

    assert app.test(html, body) == "it"
    assert [heal.new for heal in app.heals] == ["#main-frame", "#side-bar", "text='Go'"]


def test_the_judge_is_the_last_resort_and_may_choose_none(app):
    html = NOTE + "<button data-is=no>Back</button><button id=k data-is=it>Keep</button>"
    asked = []

    def judge(description, candidates):
        asked.append(description)
        return next(index for index, one in enumerate(candidates) if ">Keep" in one)

    with pytest.raises(UiTimeout, match="was not healed"):
        app.test(html, pressing("#gone", "save button"), judge=lambda *_: None)
    app.test(html, pressing("#gone", "back button"), judge=judge)
    assert not asked
    for _ in range(2):
        assert app.test(html, pressing("#gone", "save button"), judge=judge) == ["it"]
    assert (asked, app.heals[-1].how) == (["save button"], "judge")
    with pytest.raises(UiTimeout):
        app.test(html, pressing("#gone", "save button"))


def test_memory_has_nothing_that_was_typed_and_no_query(app):
    html = "<form><textarea>private1</textarea><input value=private2><p contenteditable>private3</p><a href='/x?token=private4'>Link</a><a id=go href=/y>Go</a></form>"
    app.test(html, lambda ui: ui.find("#go", "go link").wait_for())
    assert "Link" in repr(app.memories)
    assert "private" not in repr(app.memories)


def test_a_page_that_shows_an_authorization_header_can_be_remembered(app):
    html = "<p>Authorization: Bearer a1b2c3d4e5f6</p><button id=send>Send</button>"
    app.test(html, lambda ui: ui.find("#send", "send button").click())
    assert [one.element.near for one in app.memories.values()] == ["Authorization: ***"]
