"""Scripts the model for many probes at once.

Each prompt carries a token that names its scene, and the step of the scene follows from the conversation
alone. So retries and side calls, such as the one for a title, use nothing up.
"""

import os
import re
from collections.abc import Sequence

from tiercel.acp.check.toolbox import Job, call_for
from tiercel.acp.traffic import Json
from tiercel.core.config.acp import Tools
from tiercel.llm.form import Request, Tool
from tiercel.llm.model import ScriptedModel
from tiercel.llm.server import Received

Step = Json | Job
"""The keys of a reply, or a job for one of the agent's tools."""

_TOKEN = r"probe-[0-9a-f]{8}"
_SMALL = {"usage": {"input": 10, "output": 10}}  # or an agent may start to compact its conversation


class Scene:
    """With no model, it is only a prompt."""

    def __init__(self, steps: Sequence[Step] = ()) -> None:
        self.token = f"probe-{os.urandom(4).hex()}"
        self.prompt = f"Reply with one short sentence, and use no tools. ({self.token})"
        self.steps = steps
        self.requests: list[Request] = []
        self.lacking = ""
        """The kind of tool that it needed, and was not offered."""

    @property
    def answer(self) -> str:
        return f"The answer to {self.token}."


class Director:
    def __init__(self, model: ScriptedModel, tools: Tools) -> None:
        self._model, self._tools = model, tools
        self._scenes: dict[str, Scene] = {}
        self._agent_has_tools = False
        model.reset()
        model.respond(self._respond)

    def add(self, scene: Scene) -> None:
        self._scenes[scene.token] = scene

    def _respond(self, request: Request) -> Json:
        self._agent_has_tools |= bool(request.tools)
        tokens = re.findall(_TOKEN, "\n".join(request.said_by("user")))
        scene = self._scenes.get(tokens[-1]) if tokens else None
        if scene is None or (self._agent_has_tools and not request.tools):
            return {"text": "A title", **_SMALL}
        scene.requests.append(request)
        step = next(iter(scene.steps[len(request.tool_results) :]), {})
        if isinstance(step, Job):
            offered = [tool for tool in request.tools if isinstance(tool, Tool)]
            if call := call_for(step, offered, self._tools):
                return {"tool_calls": [call], **_SMALL}
            scene.lacking, step = step.kind, {}
        return step if "status" in step else {"text": scene.answer, **_SMALL, **step}

    def received(self, scene: Scene) -> list[Received]:
        return [
            one for one in list(self._model.requests) if any(one.request is own for own in scene.requests)
        ]

    def stalled(self, scene: Scene) -> list[Received]:
        return [one for one in self.received(scene) if one.stalled]

    def release(self, scene: Scene) -> None:
        """End its stalls, and begin no more."""
        scene.steps = ()
        for one in self.received(scene):
            one.release()
