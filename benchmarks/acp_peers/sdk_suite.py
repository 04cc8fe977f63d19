"""The pytest suite that one would write with the official Python SDK: a fresh agent for each test."""

import asyncio
import json
import os

import acp
import pytest
from acp import schema


class Client:
    text = ""

    async def session_update(self, session_id, update, **_):
        self.text += update.content.text


async def ask(folder, text):
    client, env = Client(), {"HOME": str(folder)}
    async with acp.spawn_agent_process(client, *json.loads(os.environ["AGENT"]), env=env) as (agent, _):
        await agent.initialize(acp.PROTOCOL_VERSION)
        session = await agent.new_session(cwd=str(folder), mcp_servers=[])
        prompt = [schema.TextContentBlock(type="text", text=text)]
        await agent.prompt(session_id=session.session_id, prompt=prompt)
    return client.text


@pytest.mark.parametrize("number", range(int(os.environ["TESTS"])))
def test_answer(tmp_path, number):
    assert asyncio.run(ask(tmp_path, f"Hi {number}")) == f"Fake response to: Hi {number}"
