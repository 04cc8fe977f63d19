"""The fake agent's child processes. It imitates a third-party agent, so it does not use the supervisor."""

import json
import os
import subprocess
import sys
from contextlib import suppress

import psutil

from tiercel import __version__
from tiercel.acp.fake.link import Json, log


def end(child: "subprocess.Popen[bytes]") -> None:
    """Kill a child and its descendants."""
    if child.poll() is None:
        with suppress(psutil.Error):
            for process in [root := psutil.Process(child.pid), *root.children(recursive=True)]:
                with suppress(psutil.Error):
                    process.kill()
        child.wait()


def connect_mcp(server: Json, cwd: str, children: "list[subprocess.Popen[bytes]]") -> None:
    """Start a stdio MCP server, and send it `initialize`."""
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "tiercel-fake", "version": __version__},
    }
    env = {**os.environ, **{pair["name"]: pair["value"] for pair in server["env"]}}
    try:
        argv = [server["command"], *server["args"]]
        child = subprocess.Popen(
            argv, cwd=cwd, env=env, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, bufsize=0
        )
        children.append(child)
        assert child.stdin
        child.stdin.write(
            json.dumps({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}).encode() + b"\n"
        )
    except (OSError, ValueError) as error:
        log(f"The MCP server {server['name']} did not start: {error}")


def leave_orphan() -> None:
    """Start a process that outlives the agent."""
    null = subprocess.DEVNULL
    subprocess.Popen(
        [sys.executable, "-S", "-c", "import time; time.sleep(60)"], stdin=null, stdout=null, stderr=null
    )
