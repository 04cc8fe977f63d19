"""Gives a test its cases, and remembers what a test was given."""

import json
import os
from contextlib import suppress
from typing import Any

import pytest

from tiercel.core.errors import UsageError
from tiercel.core.fields import Field
from tiercel.evals.cases import read_cases
from tiercel.plugin import _compat

ARGUMENT = "case"
"""The name of the argument in which a test gets its case."""
LEVEL = Field("level", str)
"""Of a check: the name of the `judge.level` that it stands for."""
_LONGEST_VALUE = 20_000


def parametrize(metafunc: pytest.Metafunc, name: object) -> None:
    """Run the test once for each case in the file of this name."""
    test = metafunc.definition
    try:
        if not isinstance(name, str | os.PathLike):
            raise UsageError(f"trials: cases must be the path of a file, but is {name!r:.80}.")
        if ARGUMENT not in metafunc.fixturenames:
            raise UsageError(f'The test has cases, so it needs an argument named "{ARGUMENT}".')
        cases = read_cases(test.path.parent / name)
    except UsageError as error:
        raise pytest.Collector.CollectError(f"{test.nodeid}: {error}") from None
    metafunc.parametrize(ARGUMENT, cases, ids=[case.id for case in cases])


def inputs_of(item: pytest.Item) -> dict[str, Any]:
    """The test's parameters, as far as JSON can hold them."""
    given = dict(_compat.parameters(item))
    if isinstance(given.get(ARGUMENT), dict):
        given |= given.pop(ARGUMENT)
    inputs = {}
    for name, value in given.items():
        with suppress(TypeError, ValueError):
            if len(text := json.dumps(value, allow_nan=False)) <= _LONGEST_VALUE:
                inputs[str(name)] = json.loads(text)
    return inputs
