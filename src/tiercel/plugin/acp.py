"""The `agent` fixture."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from tiercel.acp.client import AgentClient


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "_tiercel_agent_name" in metafunc.fixturenames:  # so `agent` is ours, and not the project's own
        from tiercel.plugin.project import project

        marks = metafunc.definition.iter_markers("parametrize")
        chosen = any(_chooses_agent(*mark.args, **mark.kwargs) for mark in marks)
        if not chosen and (names := list(project(metafunc.config).config.agents)):
            metafunc.parametrize("_tiercel_agent_name", names, indirect=True)


def _chooses_agent(argnames: str | Sequence[str], *_: object, **__: object) -> bool:
    return "agent" in (map(str.strip, argnames.split(",")) if isinstance(argnames, str) else argnames)


@pytest.fixture
def _tiercel_agent_name(request: pytest.FixtureRequest) -> str | None:
    return getattr(request, "param", None)


@pytest.fixture
def agent(request: pytest.FixtureRequest, _tiercel_agent_name: str | None) -> Iterator["AgentClient"]:
    """An ACP client, run once for each [agent.NAME]. A message that breaks a MUST fails the test."""
    from tiercel.acp import supervised
    from tiercel.plugin.project import project, record

    here, attempt = project(request.config), record(request.node)
    name = getattr(request, "param", _tiercel_agent_name)
    running = supervised.SupervisedAgent(name, here.config, here.services.values, attempt.evidence)
    attempt.on_failure(running.explain)
    attempt.after_call.append(lambda: _fail_on(running.new_problems()))
    yield running.client
    problems, advice = running.close(request.node.nodeid)
    for check in advice:
        attempt.add_check(check)
    _fail_on(problems)


def _fail_on(problems: str) -> None:
    if problems:
        pytest.fail(problems, pytrace=False)
