"""The official client, talking to the real command over stdio, with calls that block."""

import re
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.conftest import BIN

SITE = """
[service.site]
run = "{python} -m http.server {port} --bind 127.0.0.1"
"""


class Agent:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client
        self.page = ""

    def call(self, tool, /, **arguments):
        return self.portal.call(self.client.call_tool, tool, arguments)

    def __call__(self, tool, /, **arguments):
        result = self.call(tool, **arguments)
        text = result.content[0].text
        assert not result.is_error, text
        self.page = text if tool in ("open_app", "act", "read_page") else self.page
        return text

    def refusal(self, tool, /, **arguments):
        result = self.call(tool, **arguments)
        assert result.is_error, result.content[0].text
        return result.content[0].text

    def ref(self, pattern):
        """The reference on the first such line of the latest tree."""
        lines = [line for line in self.page.splitlines() if re.search(pattern, line) and "[e" in line]
        assert lines, self.page
        return re.search(r"\[(e\d+)\]$", lines[0])[1]

    def act(self, action, pattern=None, text=None):
        return self("act", action=action, ref=pattern and self.ref(pattern), text=text)


@contextmanager
def connect(project, **env):
    command = StdioServerParameters(
        command=str(BIN / "tiercel"),
        args=["mcp", "--project", str(project.root)],
        env=project.env | env,
        cwd=project.outside,
    )
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(command)) as client:
        yield Agent(portal, client)
