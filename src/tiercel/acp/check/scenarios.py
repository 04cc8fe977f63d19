"""Scripts the mock LLM server for many probes at once.

Each prompt contains a token that identifies its scenario, and the next reply depends only on the
conversation. Retries and side requests, such as one for a title, therefore never use up a reply.
"""

import os
import re
from collections.abc import Sequence

from tiercel.acp.check.tool_calls import Job, call_for
from tiercel.acp.traffic import Json
from tiercel.config.acp import Tools
from tiercel.llm.form import Request, Tool
from tiercel.llm.model import ScriptedModel
from tiercel.llm.server import Received

Reply = Json | Job
"""The settings of a mock reply, or a job for one of the agent's tools."""

_TOKEN = r"probe-[0-9a-f]{8}"
_SMALL = {"usage": {"input": 10, "output": 10}}  # so that the agent does not compact its conversation


class Scenario:
    """A prompt and the model's replies to it. Without a mock model, only the prompt is used."""

    def __init__(self, replies: Sequence[Reply] = ()) -> None:
        self.token = f"probe-{os.urandom(4).hex()}"
        self.prompt = f"Reply with one short sentence, and use no tools. ({self.token})"
        self.answer = f"The answer to {self.token}."
        """The model's default text, which contains the token."""
        self.replies = replies
        self.requests: list[Request] = []
        self.missing_tool = ""
        """The kind of tool that it needed, if the agent offered none."""


class ScenarioModel:
    """Answers each request to the mock LLM server from the scenario that it names."""

    def __init__(self, model: ScriptedModel, tools: Tools) -> None:
        self._model, self._tools = model, tools
        self._scenarios: dict[str, Scenario] = {}
        self._agent_has_tools = False
        model.reset()
        model.respond(self._respond)

    def add(self, scenario: Scenario) -> None:
        """Start answering the scenario's prompt."""
        self._scenarios[scenario.token] = scenario

    def _respond(self, request: Request) -> Json:
        self._agent_has_tools |= bool(request.tools)
        tokens = re.findall(_TOKEN, "\n".join(request.said_by("user")))
        scenario = self._scenarios.get(tokens[-1]) if tokens else None
        if scenario is None or (self._agent_has_tools and not request.tools):
            return {"text": "A title", **_SMALL}
        scenario.requests.append(request)
        reply = next(iter(scenario.replies[len(request.tool_results) :]), {})
        if isinstance(reply, Job):
            offered = [tool for tool in request.tools if isinstance(tool, Tool)]
            if call := call_for(reply, offered, self._tools):
                return {"tool_calls": [call], **_SMALL}
            scenario.missing_tool, reply = reply.kind, {}
        return reply if "status" in reply else {"text": scenario.answer, **_SMALL, **reply}

    def received(self, scenario: Scenario) -> list[Received]:
        """The scenario's requests so far."""
        return [
            one for one in list(self._model.requests) if any(one.request is own for own in scenario.requests)
        ]

    def stalled(self, scenario: Scenario) -> list[Received]:
        """The scenario's requests whose response is on hold."""
        return [one for one in self.received(scenario) if one.stalled]

    def release(self, scenario: Scenario) -> None:
        """Finish the scenario's stalled responses, and stall no more."""
        scenario.replies = ()
        for one in self.received(scenario):
            one.release()
