import pytest

from tiercel.shell.steps import steps


def test_steps_are_the_simple_commands_in_order_without_their_quotes():
    line = "A=b 'my test' -k \"$K\" >{results} # it's quick\nif a; then b $(c); fi; cat <<E\nd\nE"
    assert [step.words for step in steps(line)] == [
        ("my test", "-k", "$K"),
        ("a",),
        ("c",),
        ("b", "$(c)"),
        ("cat",),
    ]


@pytest.mark.parametrize(
    ("line", "skipped"),
    [
        ("pytest", ""),
        ("cd x && pytest | tee log", ""),
        ("pytest || echo failed; lint", ""),
        ("pytest; code=$?; lint; exit $code", ""),
        ("pytest; lint", "lint"),
        ("pytest && lint || true", "lint"),
        ("(cd x; pytest)\nlint -a", "lint -a"),
        ("if pytest; then lint; fi", "lint"),
        ("for x in a b; do pytest $x; done", "pytest $x"),
    ],
)
def test_a_step_knows_what_its_failure_skips(line, skipped):
    assert next(step.skips for step in steps(line) if step.words[:1] == ("pytest",)) == skipped


def test_a_line_that_cannot_be_parsed_has_no_steps():
    assert steps("pytest 'a") == []
