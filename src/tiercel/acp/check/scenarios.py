"""Scripts the model for many probes at once.

Each prompt carries a token that names its scenario, and the reply of the scenario follows from the conversation
alone. So retries and side calls, such as the one for a title, use nothing up.
"""

import os
import re
from collections.abc import Sequence

from tiercel.acp.check.tool_calls import Job, call_for
from tiercel.acp.traffic import Json
from tiercel.core.config.acp import Tools
from tiercel.llm.form import Request, Tool
from tiercel.llm.model import ScriptedModel
from tiercel.llm.server import Received

Reply = Json | Job
"""The keys of a reply, or a job for one of the agent's tools."""

_TOKEN = r"probe-[0-9a-f]{8}"
_SMALL = {"usage": {"input": 10, "output": 10}}  # or an agent may start to compact its conversation


class Scenario:
    """With no model, it is only a prompt."""

    def __init__(self, replies: Sequence[Reply] = ()) -> None:
        self.token = f"probe-{os.urandom(4).hex()}"
        self.prompt = f"Reply with one short sentence, and use no tools. ({self.token})"
        self.replies = replies
        self.requests: list[Request] = []
        self.missing_tool = ""
        """The kind of tool that it needed, and was not offered."""

    @property
    def answer(self) -> str:
        return f"The answer to {self.token}."


class ScenarioModel:
    def __init__(self, model: ScriptedModel, tools: Tools) -> None:
        self._model, self._tools = model, tools
        self._scenarios: dict[str, Scenario] = {}
        self._agent_has_tools = False
        model.reset()
        model.respond(self._respond)

    def add(self, scenario: Scenario) -> None:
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
        return [
            one for one in list(self._model.requests) if any(one.request is own for own in scenario.requests)
        ]

    def stalled(self, scenario: Scenario) -> list[Received]:
        return [one for one in self.received(scenario) if one.stalled]

    def release(self, scenario: Scenario) -> None:
        """End its stalls, and begin no more."""
        scenario.replies = ()
        for one in self.received(scenario):
            one.release()
