"""Agents, hooks and clients print secrets, and none reaches a file or the terminal."""

import json
import os
import sys

from tests.hub.hubs import LocalHub
from tiercel.shell.commands import NATIVE

SECRET = 'Kq7head"mid\\é密Zx9tail'
# The padding puts each secret across the places where messages are cut.
AGENT = """
import json, os, sys
for stream in (sys.stdout, sys.stderr):
    stream.reconfigure(encoding="utf-8")
for login in sys.argv[2:]:
    os.environ["SHOP_LOGIN"] = open(login, encoding="utf-8").read()
secrets = [os.environ[name] for name in ("SHOP_LOGIN", "OF_SERVICE") if name in os.environ]
texts = [" ".join(form(one) for one in secrets) for form in (str, json.dumps)]
def send(**body):
    print(json.dumps({"jsonrpc": "2.0", **body}), flush=True)
for line in sys.stdin:
    request = json.loads(line)
    print(*texts, file=sys.stderr, flush=True)
    if request["method"] == "initialize":
        send(id=request["id"], result={"protocolVersion": 1, "agentInfo": {"name": texts[0], "version": ""}})
    elif request["method"] == "session/new":
        send(id=request["id"], result={"sessionId": "s"})
    else:
        print(*texts, flush=True)
        for at in range(0, len(texts[0]), 8):
            content = {"type": "text", "text": texts[0][at : at + 8]}
            update = {"sessionUpdate": "agent_message_chunk", "content": content}
            send(method="session/update", params={"sessionId": "s", "update": update})
        for pad in (0, 160, 185):
            send(method="session/update", params={"sessionId": [texts[0] + "." * pad], "update": {}})
        send(id=request["id"], error={"code": int(sys.argv[1]), "message": "." * 190 + texts[0]})
"""
HOOK = "module.exports = () => { const s = process.env.SHOP_LOGIN; throw `${s} ${JSON.stringify(s)}` }"


def test_no_secret_is_written_or_shown(project):
    project.write("agent.py", AGENT)
    project.write("test_it.py", "def test_it(agent): agent.prompt('Hi')")
    prompt = {"sessionId": "session-1", "prompt": [{"type": "text", "text": SECRET}]}
    calls = [("initialize", {"protocolVersion": 1}), ("session/new", {"cwd": "/", "mcpServers": []})]
    lines = [
        json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
        for id, (method, params) in enumerate([*calls, ("session/prompt", prompt)])
    ]
    (project.outside / "client").write_text("\n".join([*lines, SECRET, json.dumps(SECRET), ""]), "utf-8")
    hub = LocalHub(project.root / "dist")
    hub.add("hook", script=HOOK)
    command = {"defaultCliPath": sys.executable, "acpArgs": [str(project.root / "agent.py"), "-32603"]}
    hub.add("agent", lifecycle={}, contributes={"acpAdapters": [{"id": "agent", "name": "A", **command}]})
    fake = "tiercel acp fake --fault same-session-id --state state --report faults"
    fake += f" < ../outside/client > {os.devnull}"
    project.config(f"""
        gate.live.secrets = ["SHOP_LOGIN"]
        service.hub.run = "echo {{secret}} > ../outside/secret && tiercel hub serve --port {{port}}"
        [agent.mine]
        run = "{{python}} agent.py -32000 ../outside/login"
        [layer]
        check.run = "tiercel acp check --env OF_SERVICE={{hub.secret}}"
        hub.run = "tiercel hub check dist --yes --env SHOP_LOGIN --env OF_SERVICE={{hub.secret}}"
        smoke.run = "tiercel acp smoke mine"
        fixture.pytest = "test_it.py"
        fake.run = '{fake}'
    """)
    (project.outside / "login").write_text(SECRET, "utf-8")
    project.env |= {"SHOP_LOGIN": SECRET, "ACP_SMOKE_REAL": "1"}
    outcomes = [
        project.tiercel("run", "--verbose", "--junit", "run.xml"),
        project.tiercel("acp", "check", "--junit", "check.xml"),
        project.tiercel("acp", "smoke", "mine", "--json"),
        project.tiercel("hub", "check", "dist", "--yes", "--env", "SHOP_LOGIN", "--junit", "hub.xml"),
        project.pytest("--junitxml=pytest.xml"),
        project.run(*NATIVE.start, fake),
    ]
    texts = {f"output {number}": outcome.text for number, outcome in enumerate(outcomes)}
    assert all("***" in text for text in texts.values()), outcomes
    files = [path for path in project.root.rglob("*") if path.is_file()]
    texts |= {str(path): path.read_text("utf-8", "replace") for path in files}
    assert "***" in (project.root / "state/session-1.json").read_text("utf-8")
    of_service = (project.outside / "secret").read_text().strip()
    pieces = ("Kq7head", "Zx9tail", of_service[:7], of_service[-7:])
    assert not [(name, piece) for name, text in texts.items() for piece in pieces if piece in text]
