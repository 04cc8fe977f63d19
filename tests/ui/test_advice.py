"""A Playwright name that `ui` does not have says what to use."""

import re

import pytest

from tiercel.ui import Locator, Ui
from tiercel.ui.api.advice import INSTEAD


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("wait_for_timeout", "Use expect(...), which waits"),
        ("query_selector_all", "Use ui.find(selector).all()"),
        ("is_visible", "Use ui.find(selector).is_visible."),
        ("relaod", 'Did you mean "reload"?'),
    ],
)
def test_the_error_says_what_to_use(ui, name, advice):
    with pytest.raises(AttributeError, match=re.escape(f'Ui has no "{name}". {advice}')):
        getattr(ui, name)


def test_the_advice_names_only_what_exists():
    named = {name for advice in INSTEAD.values() for name in re.findall(r"\bui\.(\w+)", advice)}
    assert {name for name in named if not hasattr(Ui, name)} == set()
    assert [name for name in INSTEAD if hasattr(Ui, name) or hasattr(Locator, name)] == []
