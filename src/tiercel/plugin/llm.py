"""The `mock_llm` fixture."""

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from tiercel.llm.configured import ConfiguredModel

_MODEL = pytest.StashKey["ConfiguredModel"]()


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

    model = request.node.stash[_MODEL] = project(request.config).services.model
    attempt = record(request.node)

    def explain() -> str:
        if not model.requests:
            return "The scripted model got no request."
        path = attempt.evidence.write_json("mock_llm.json", transcript(model.requests))
        return f"{_unmatched(model)}\nRequests to the scripted model: {shown(path)}".lstrip()

    model.reset()
    attempt.on_failure(explain)
    yield model
    try:
        _fail_if_unmatched(model)
    finally:
        model.reset()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    yield
    if _MODEL in item.stash:  # here, so that it is the test that fails and not its teardown
        _fail_if_unmatched(item.stash[_MODEL])
