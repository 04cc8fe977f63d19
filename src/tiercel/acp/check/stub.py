"""A program for the agent to run, as a tool's command or as an MCP server. It records that it ran.

usage: stub.py run|stay|mcp RECORD
"""

import json
import os
import sys
import time


def _serve_mcp() -> None:
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if "id" not in request or "method" not in request:
            continue
        results = {
            "initialize": {
                "protocolVersion": (request.get("params") or {}).get("protocolVersion"),
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "tiercel-stub", "version": "1"},
            },
            "tools/list": {"tools": []},
            "ping": {},
        }
        unknown = {"error": {"code": -32601, "message": "Method not found"}}
        answer = {"result": results[request["method"]]} if request["method"] in results else unknown
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)


def main(mode: str, record: str) -> None:
    """Write the record, then exit ("run"), wait to be released ("stay") or serve MCP ("mcp")."""
    with open(f"{record}.part{os.getpid()}", "w") as file:
        json.dump({"pid": os.getpid(), "cwd": os.getcwd()}, file)
    os.replace(file.name, record)
    if mode == "mcp":
        _serve_mcp()
        return
    print("This is the output of a tool.", flush=True)
    end = time.monotonic() + 300
    while (
        mode == "stay" and time.monotonic() < end and not os.path.exists(f"{os.path.splitext(record)[0]}.end")
    ):
        time.sleep(0.05)


if __name__ == "__main__":
    main(*sys.argv[1:])
