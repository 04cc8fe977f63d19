"""Follows each tool call from its announcement to its final status. No I/O."""

from msgspec import Struct

from tiercel.acp import rules
from tiercel.acp.traffic import Findings, Json, Message

_FINAL = ("completed", "failed")


class _Call(Struct):
    announcement: Message
    started: bool
    ended: bool = False


class ToolMonitor:
    """Checks the ids and statuses of tool calls."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._calls: dict[tuple[str, str], _Call] = {}
        self._in_turn: dict[str, list[_Call]] = {}

    def update(self, session: str, update: Json, message: Message, *, live: bool) -> None:
        """Check an update. One that is not `live` is a replay or background work, and is only recorded."""
        key, status = (session, str(update.get("toolCallId"))), update.get("status")
        call, announced = self._calls.get(key), update["sessionUpdate"] == "tool_call"
        if live:
            self._findings.tested |= {rules.TOOL_STATUS, rules.UNIQUE_TOOL_IDS}
            if not call and not announced:
                self._findings.add(
                    rules.TOOL_STATUS, "The agent updated a tool call that it never announced.", message
                )
            elif call and announced and call.ended:
                text = "The agent announced a tool call with the id of one that had ended."
                self._findings.add(rules.UNIQUE_TOOL_IDS, text, call.announcement, message)
        if not call or (announced and call.ended):
            call = self._calls[key] = _Call(message, started=not announced)  # already reported
            if live:
                self._in_turn.setdefault(session, []).append(call)
        call.started |= status == "in_progress"
        if live and status == "completed" and not call.started:
            text = "A tool call was completed, but never marked in_progress."
            self._findings.add(rules.TOOL_STATUS, text, call.announcement, message)
        call.ended |= status in _FINAL

    def turn_ended(self, session: str, reply: Message, *, finished: bool) -> None:
        """Report the tool calls that have no final status, if the turn `finished` normally."""
        for call in self._in_turn.pop(session, ()):
            if finished and not call.ended:
                text = "The turn ended, and a tool call had no final status."
                self._findings.add(rules.TOOL_STATUS, text, call.announcement, reply)
