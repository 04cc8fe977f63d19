"""The fake agent's tool calls. They use the client's files and terminals if it offers them."""

import subprocess
from pathlib import Path

from tiercel.acp.fake.children import end
from tiercel.acp.fake.link import RpcError
from tiercel.acp.fake.script import ScriptStep
from tiercel.acp.fake.turn import Cancelled, Turn
from tiercel.acp.traffic import Json, dig
from tiercel.shell.commands import NATIVE

_OPTIONS = [
    {"optionId": "allow", "name": "Allow", "kind": "allow_once"},
    {"optionId": "reject", "name": "Reject", "kind": "reject_once"},
]


def use(turn: Turn, step: ScriptStep) -> str:
    """Announce a tool call, ask for permission, run it, and return its output."""
    turn.session.tool_calls += 1
    number = f"{len(turn.session.history)}-{turn.session.tool_calls}"
    call_id = "call-1" if "same-tool-id" in turn.faults else f"call-{number}"
    call = {"toolCallId": call_id, **_describe(turn, step)}

    def report(status: str, text: str = "") -> None:
        update: Json = {"sessionUpdate": "tool_call_update", "toolCallId": call_id, "status": status}
        content = [{"type": "content", "content": {"type": "text", "text": text}}]
        turn.update(update | {"content": content} if text else update)

    if "unannounced-tool" not in turn.faults:
        turn.update({"sessionUpdate": "tool_call", "status": "pending", **call})
    try:
        if _allowed(turn, step, call):
            report("in_progress")
            status, result = "completed", _do(turn, step)
        else:
            status, result = "failed", "Permission was refused."
    except (RpcError, OSError, ValueError) as error:
        status, result = "failed", str(error)
    if "unfinished-tool" not in turn.faults:
        report(status, result)
    return result


def _describe(turn: Turn, step: ScriptStep) -> Json:
    if (path := step.read or step.write) is None:
        return {"title": step.tool or step.run or "", "kind": "other" if step.run is None else "execute"}
    location = {
        "path": path if "relative-path" in turn.faults else turn.path(path),
        "line": 0 if "line-zero" in turn.faults else 1,
    }
    verb, kind = ("Read", "read") if step.read else ("Write", "edit")
    return {"title": f"{verb} {path}", "kind": kind, "locations": [location]}


def _allowed(turn: Turn, step: ScriptStep, call: Json) -> bool:
    asks = step.read is None and turn.session.values["mode"] == "ask" if step.ask is None else step.ask
    if not asks:
        return True
    answer = turn.ask("session/request_permission", toolCall=call, options=_OPTIONS)
    return dig(answer, "outcome", "optionId") == "allow" or "ignores-refusal" in turn.faults


def _do(turn: Turn, step: ScriptStep) -> str:
    presumes = "unoffered-files" in turn.faults
    if step.read is not None:
        if presumes or turn.state.offers("fs", "readTextFile"):
            return str(turn.ask("fs/read_text_file", path=turn.path(step.read)).get("content"))
        return Path(turn.path(step.read)).read_text("utf-8")
    if step.write is not None:
        if presumes or turn.state.offers("fs", "writeTextFile"):
            turn.ask("fs/write_text_file", path=turn.path(step.write), content=step.text)
        else:
            Path(turn.path(step.write)).write_bytes(step.text.encode())
        return f"Wrote {step.write}."
    if step.run is None:
        return step.text
    if turn.state.offers("terminal") or "unoffered-terminal" in turn.faults:
        return _run_in_terminal(turn, step.run)
    return _run_here(turn, step.run)


def _run_in_terminal(turn: Turn, line: str) -> str:
    shell, *flags = NATIVE.start
    # Not `turn.ask`: if a cancel ended this wait, the terminal would never be released.
    link, session = turn.state.link, {"sessionId": turn.session.id}
    request = link.ask(
        "terminal/create", {**session, "command": shell, "args": [*flags, line], "cwd": turn.session.cwd}
    )
    with link.changed:
        link.changed.wait_for(lambda: request.answer)
    if not (name := dig(request.answer, "result", "terminalId")):
        raise ValueError(f"terminal/create returned {dig(request.answer, 'error')}")
    try:
        turn.ask("terminal/wait_for_exit", terminalId=name)
        return str(turn.ask("terminal/output", terminalId=name).get("output"))
    except Cancelled:
        link.ask("terminal/kill", {**session, "terminalId": name})
        raise
    finally:
        if "keeps-terminal" not in turn.faults:
            link.ask("terminal/release", {**session, "terminalId": name})


def _run_here(turn: Turn, line: str) -> str:
    child = subprocess.Popen(
        line,
        shell=True,
        cwd=None if "wrong-cwd" in turn.faults else turn.session.cwd,
        stdin=subprocess.DEVNULL,
        stdout=None if "tool-noise" in turn.faults else subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    turn.state.children.append(child)
    output: list[bytes] = []
    turn.in_background(lambda: output.append(child.communicate()[0] or b""), lambda: end(child))
    return output[0].decode("utf-8", "replace")
