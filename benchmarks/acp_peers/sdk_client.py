"""A client on the official Python SDK. Usage: sdk_client.py PROMPTS_AS_JSON AGENT...

It prints a line of JSON for each turn; a prompt of null loads the session again.
It allows each tool call, and cancels a turn that says "Working".
"""

import asyncio
import json
import os
import sys
import time

import acp
from acp import schema


class Client:
    def __init__(self):
        self.updates, self.written = [], {}

    def on_connect(self, agent):
        self.agent = agent

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)
        if isinstance(update, schema.AgentMessageChunk) and update.content.text == "Working":
            await self.agent.cancel(session_id)

    async def request_permission(self, options, **_):
        outcome = schema.AllowedOutcome(outcome="selected", option_id=options[0].option_id)
        return acp.RequestPermissionResponse(outcome=outcome)

    async def write_text_file(self, path, content, **_):
        self.written[os.path.basename(path)] = content
        return acp.WriteTextFileResponse()

    def report(self, **facts):
        updates, self.updates = self.updates, []
        chunks = [update.content.text for update in updates if isinstance(update, schema.AgentMessageChunk)]
        kinds = list(dict.fromkeys(update.session_update for update in updates))
        told = {"text": "".join(chunks)[:200], "chunks": len(chunks), "kinds": kinds, "written": self.written}
        print(json.dumps(told | facts))


async def main(prompts, *command):
    client, cwd = Client(), os.getcwd()
    async with acp.spawn_agent_process(client, *command, transport_kwargs={"stderr": None}) as (agent, _):
        files = schema.FileSystemCapabilities(write_text_file=True)
        await agent.initialize(acp.PROTOCOL_VERSION, client_capabilities=schema.ClientCapabilities(fs=files))
        session = await agent.new_session(cwd=cwd, mcp_servers=[])
        for prompt in json.loads(prompts):
            began = time.perf_counter()
            if prompt is None:
                await agent.load_session(cwd=cwd, session_id=session.session_id, mcp_servers=[])
                client.report()
                continue
            result = await agent.prompt(
                session_id=session.session_id, prompt=[schema.TextContentBlock(type="text", text=prompt)]
            )
            client.report(stop=result.stop_reason, seconds=time.perf_counter() - began)


asyncio.run(main(*sys.argv[1:]))
