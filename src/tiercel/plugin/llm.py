"""The `mock_llm` fixture."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from tiercel.llm.configured import ConfiguredModel


def _unmatched(model: "ConfiguredModel") -> str:
    return "\n".join(received.problem for received in model.claim_unmatched())


def _fail_if_unmatched(model: "ConfiguredModel") -> None:
    if problems := _unmatched(model):
        pytest.fail(problems, pytrace=False)


@pytest.fixture
def mock_llm(request: pytest.FixtureRequest) -> Iterator["ConfiguredModel"]:
    """The scripted model, fresh for this test. A request that nothing matches fails the test."""
    from tiercel.core.files import shown
    from tiercel.llm.configured import transcript
    from tiercel.plugin.project import project, record

    model = project(request.config).services.model
    attempt = record(request.node)

    def explain() -> str:
        if not model.requests:
            return "The scripted model got no request."
        path = attempt.evidence.write_json("mock_llm.json", transcript(model.requests))
        return f"{_unmatched(model)}\nRequests to the scripted model: {shown(path)}".lstrip()

    model.reset()
    attempt.on_failure(explain)
    attempt.after_call.append(lambda: _fail_if_unmatched(model))
    yield model
    try:
        _fail_if_unmatched(model)
    finally:
        model.reset()
