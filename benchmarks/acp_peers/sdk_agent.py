"""An agent on the official Python SDK. It streams five chunks for each prompt, and obeys a cancel."""

import asyncio
import uuid

import acp
from acp import schema


class Agent:
    def __init__(self):
        self.cancels = {}

    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        return acp.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_capabilities=schema.AgentCapabilities(),
            agent_info=schema.Implementation(name="sdk-agent", version="1.0.0"),
        )

    async def new_session(self, cwd, **_):
        session = uuid.uuid4().hex
        self.cancels[session] = asyncio.Event()
        return acp.NewSessionResponse(session_id=session)

    async def prompt(self, session_id, prompt, **_):
        if session_id not in self.cancels:
            raise acp.RequestError.invalid_params({"sessionId": session_id})
        cancel = self.cancels[session_id] = asyncio.Event()
        for word in ("One ", "two ", "three ", "four ", "five."):
            text = schema.TextContentBlock(type="text", text=word)
            chunk = schema.AgentMessageChunk(session_update="agent_message_chunk", content=text)
            await self.client.session_update(session_id=session_id, update=chunk)
            await asyncio.sleep(0.02)
            if cancel.is_set():
                return acp.PromptResponse(stop_reason="cancelled")
        return acp.PromptResponse(stop_reason="end_turn")

    async def cancel(self, session_id, **_):
        if session_id in self.cancels:
            self.cancels[session_id].set()


asyncio.run(acp.run_agent(Agent()))
