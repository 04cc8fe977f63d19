import pytest

from tiercel import eventually
from tiercel.core.waiting import parse_duration


def test_eventually_returns_the_first_true_value_and_waits_out_errors():
    answers = iter([lambda: 0, lambda: {}["missing"], lambda: None, lambda: "ready"])
    assert eventually(lambda: next(answers)()) == "ready"


def test_a_function_of_asserts_holds_when_none_fails():
    numbers = iter(range(5))

    def reached_three():
        assert next(numbers) == 3

    eventually(reached_three)
    assert next(numbers) == 4


def finds_nothing():
    for number in (1, 2):
        if number > 2:
            return number
    return None


def forgets_its_return():
    len([]) == 1  # noqa: B015


@pytest.mark.parametrize(
    ("condition", "saw"),
    [
        (list, "returned []"),
        (lambda: None, "returned None"),
        (finds_nothing, "returned None"),
        (forgets_its_return, "returned None. A condition must return something true"),
        (lambda: 1 / 0, "raised ZeroDivisionError"),
    ],
)
def test_at_the_deadline_it_says_what_it_last_saw(condition, saw):
    with pytest.raises(AssertionError) as error:
        eventually(condition, timeout="20ms")
    assert f"within 0.02 s.\n  it last {saw}" in str(error.value)


def test_what_would_be_true_without_being_checked_is_refused():
    async def never_run():
        return False

    for wrong in (True, never_run, lambda: "text".isdigit, lambda: filter(None, [])):
        with pytest.raises(TypeError):
            eventually(wrong)


@pytest.mark.parametrize(
    ("text", "seconds"), [("250ms", 0.25), ("1h30m", 5400), ("1.5 s", 1.5), ("7", 7), (2, 2)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds
