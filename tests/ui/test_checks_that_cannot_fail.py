"""Each way to write a check that would pass on any page is refused."""

import pytest

from tiercel import eventually, expect


def locator(ui):
    assert ui.find("#missing")


def uncalled_question(ui):
    assert ui.find("#missing").is_visible


def bare_expect(ui):
    expect(ui.find("#missing"))


def uncalled_assertion(ui):
    expect(ui.find("#missing")).to_be_visible  # noqa: B018


def asserted_expect(ui):
    assert expect(ui.find("#missing"))


def asserted_uncalled_assertion(ui):
    assert expect(ui).not_to_have_title


def waited_for_locator(ui):
    eventually(lambda: ui.find("#missing"))


def waited_for_method(ui):
    eventually(lambda: ui.find("#missing").is_visible)


@pytest.mark.parametrize(
    "check",
    [
        *(locator, uncalled_question, bare_expect, uncalled_assertion, asserted_expect),
        *(asserted_uncalled_assertion, waited_for_locator, waited_for_method),
    ],
)
def test_it_is_refused(ui, check):
    with pytest.raises(TypeError, match=r"always true|is true whatever|checks nothing"):
        check(ui)


def test_their_sound_forms_pass(ui):
    ui.set_content("<p>Saved</p>")
    found = ui.find("p") or ui
    assert found.is_visible()
    eventually(found.is_visible)
    eventually(lambda: expect(found).to_have_text("Saved"))
    kept = expect(found)
    kept.to_be_visible()
    with pytest.raises(ValueError, match="Anything contains"):
        kept.to_contain_text([""])
