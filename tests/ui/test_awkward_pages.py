import pytest

from tests.ui.awkward import CASES, REFUSED, outcome_of
from tiercel import expect
from tiercel.ui import UiError


@pytest.mark.parametrize("name", CASES)
def test_the_outcome_is_right(ui, site, name):
    case = CASES[name]
    if case.outcome == REFUSED:
        ui.set_default_timeout(0.2)
    assert outcome_of(case, ui, expect, site, UiError) == case.outcome
