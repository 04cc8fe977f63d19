"""A heal replaces the name of an element. All else that its selector says must still hold."""

# ruff: noqa: E501 (lines of HTML)

import pytest

from tests.healing.test_pages import NOTE, SHORT, pressing
from tiercel import expect
from tiercel.ui import UiTimeout
from tiercel.ui.healing import spelling
from tiercel.ui.healing.selector_parts import split


@pytest.mark.parametrize(
    ("selector", "in_an_action", "in_a_check"),
    [
        ("button#save", "*", "*"),
        ("[data-testid='a b'].on", "*.on", "*.on"),
        (
            "#cart > li.row .x#buy:not(.a, #b)[title='] >']",
            "#cart li.row *.x:not(.a, #b)[title='] >']",
            "#cart > li.row *.x:not(.a, #b)[title='] >']",
        ),
        (".save", "*", None),
        (".tab.mine", "*.mine", None),
        (".is-open.menu", "*.is-open", None),
        ("li.done", "*.done", None),
        (r"h2 + .md\:flex:nth-child(2n + 1)", "h2 + *:nth-child(2n + 1)", None),
        ("a[href='/checkout']", "*[href='/checkout']", None),
        ("[id^=row]", None, None),
        ("[aria-invalid]", None, None),
        ("#a, #b", None, None),
        ("#a /* .b */", None, None),
        (r"#\31 a", None, None),
        ("#a[b", None, None),
    ],
)
def test_what_is_kept_of_a_selector(selector, in_an_action, in_a_check):
    kept = [
        (parts := split(selector, "data-testid", is_acted_on=one)) and parts.kept for one in (True, False)
    ]
    assert kept == [in_an_action, in_a_check]


@pytest.mark.parametrize(
    ("old", "new", "is_spelling"),
    [("username", "userName", True), ("now-here", "no-where", False), ("shift--1", "shift-1", False)],
)
def test_a_respelling_keeps_the_words_and_the_numbers(old, new, is_spelling):
    assert bool(spelling.respelt(f"#{old}", [new])) is is_spelling


def seeing(*arguments, timeout=SHORT):
    return lambda ui: expect(ui.find(*arguments)).to_be_visible(timeout=timeout)


@pytest.mark.parametrize(
    ("selector", "before", "after"),
    [
        ("#pay.paid", "<button id=pay class=paid>Pay</button>", "<button id=new>Pay</button>"),
        ("#pay.paid", "<button id=pay class=paid>Pay</button>", "<button id=pay>Pay</button><button class=paid>Pay</button>"),
        ("button.active", "<button class=active>Pay</button>", "<button>Pay</button>"),
        ("#pay:enabled", "<button id=pay>Pay</button>", "<button id=new disabled>Pay</button>"),
        ("a[href='/pay']", "<a href=/pay class=btn>Pay</a>", "<a href=/undefined class=btn>Pay</a>"),
        ("#cart .pay", "<p id=cart><button class=pay>Pay</button></p>", "<p id=cart></p><button>Pay</button>"),
        ("#cart #pay", "<p id=cart><button id=pay>Pay</button></p>", "<button id=new>Pay</button>"),
        ("//button[@class='paid']", "<button class=paid>Pay</button>", "<button>Pay</button>"),
        ("text=Pay now", "<button name=a>Pay now</button>", "<button name=a>Pay</button>"),
    ],
)  # fmt: skip
def test_a_lost_condition_fails_by_every_way(app, selector, before, after):
    app.test(before, seeing(selector, "pay button", timeout=20))
    for body in (seeing, pressing):
        with pytest.raises(UiTimeout, match="found no element"):
            app.test(after, body(selector, "pay button"), judge=lambda *_: 0)
    assert not app.heals


@pytest.mark.parametrize(
    ("old", "html", "new"),
    [
        ("#cart #pay.big:enabled", "<p id=cart><button id=buy class=big data-is=it>Pay</button></p><button>Pay</button>", "#cart #buy.big:enabled"),
        ("#cart > .pay", "<p id=cart><button data-is=it>Pay</button></p>", "#cart > button:nth-of-type(1)"),
        ("#cart > #pay", "<p id=cart><b><button id=pay data-is=it>Pay</button></b></p>", "#cart #pay"),
        ("input[type=submit]", "<button type=submit data-is=it>Pay</button>", "button[type=submit]"),
    ],
)  # fmt: skip
def test_the_new_selector_keeps_the_conditions(app, old, html, new):
    assert app.test(NOTE + html, pressing(old, "pay button")) == ["it"]
    assert [heal.new for heal in app.heals] == [new]


def test_only_an_action_replaces_a_class_and_only_on_its_own_element(app):
    html = NOTE + "<button id=buy data-is=it><b>Pay</b></button>"
    assert app.test(html, pressing(".pay", "pay button")) == ["it"]
    for body in (
        seeing(".pay", "pay button"),
        lambda ui: ui.find(".pay", "pay button").text_content(timeout=SHORT),
        lambda ui: ui.find(".pay", "pay button").find("b").click(timeout=SHORT),
    ):
        with pytest.raises(UiTimeout, match="was not healed: it has no id or test id to replace"):
            app.test(html, body)


@pytest.mark.parametrize(
    ("text", "heals"),
    [("Order 8 was accepted", True), ("Order 7 was not accepted", False), ("Order 7 was declined", False)],
)
def test_a_message_that_says_something_else_is_another_message(app, text, heals):
    app.test("<h1>Shop</h1><p id=ok>Order 7 was accepted</p>", seeing("#ok", "order message", timeout=20))
    try:
        app.test(f"<h1>Shop</h1><p id=told>{text}</p>", seeing("#ok", "order message"))
    except UiTimeout as error:
        assert "it says something else" in str(error)  # noqa: PT017
    assert bool(app.heals) is heals


def test_an_id_that_the_test_has_seen_was_not_respelt(app):
    def body(ui):
        ui.find("#row_a").js("(it) => it.remove()")
        expect(ui.find("#row_a")).to_be_visible(timeout=SHORT)

    with pytest.raises(UiTimeout, match="it was there earlier in this test"):
        app.test("<p id=row_a>One</p><p id=row-a>Two</p>", body)


def test_another_kind_of_element_is_no_respelling(app):
    app.test("<h2 id=Save>Saving</h2><button id=save>Go</button>", seeing("#save", "go button", timeout=20))
    with pytest.raises(UiTimeout, match="found no element"):
        app.test("<h2 id=Save>Saving</h2>", seeing("#save", "go button"))
