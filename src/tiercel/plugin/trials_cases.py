"""Gives a test its cases, and remembers what a test was given."""

import json
import os
from contextlib import suppress
from typing import Any

import pytest

from tiercel.core.errors import UsageError
from tiercel.evals.cases import read_cases

CASE = "case"
"""The test's argument, and the JSON field from which `tiercel evals add` makes a new case."""
LEVEL = "level"
"""The JSON field that marks the check of a level."""
_LONGEST_VALUE = 20_000


def parametrize(metafunc: pytest.Metafunc, name: object) -> None:
    test = metafunc.definition
    try:
        if not isinstance(name, str | os.PathLike):
            raise UsageError(f"trials: cases must be the path of a file, but is {name!r:.80}.")
        if CASE not in metafunc.fixturenames:
            raise UsageError(f'It has cases, so it needs an argument named "{CASE}".')
        cases = read_cases(test.path.parent / name)
    except UsageError as error:
        raise pytest.Collector.CollectError(f"{test.nodeid}: {error}") from None
    metafunc.parametrize(CASE, cases, ids=[case.id for case in cases])


def inputs_of(item: pytest.Item) -> dict[str, Any]:
    """The test's parameters, as far as JSON can hold them."""
    given = dict(getattr(getattr(item, "callspec", None), "params", {}))
    if isinstance(given.get(CASE), dict):
        given |= given.pop(CASE)
    inputs = {}
    for name, value in given.items():
        with suppress(TypeError, ValueError):
            if len(text := json.dumps(value, allow_nan=False)) <= _LONGEST_VALUE:
                inputs[str(name)] = json.loads(text)
    return inputs
