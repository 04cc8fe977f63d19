"""Matches an agent's replies to the client's requests, and validates them as JSON-RPC. No I/O."""

from tiercel.acp import rules
from tiercel.acp.traffic import Findings, Message, table

_LONG_LINE = 1 << 16


def key_of(message: Message) -> object:
    """The message's id, in a form that distinguishes 1 from "1" and from true."""
    given = message.body.get("id")
    return given if type(given) in (int, float, str) else repr([given])


class Pairing:
    """Tracks which requests are open and which were answered."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self.open: dict[object, Message] = {}
        self._answered: dict[object, Message] = {}
        self._notification: Message | None = None

    def sent(self, message: Message) -> None:
        """Record a request or a notification from the client."""
        if "method" in message.body and "id" in message.body:
            self.open[key_of(message)] = message
        elif "method" in message.body:
            self._notification = message

    def replied(self, reply: Message) -> Message | None:
        """Validate a reply, and return the request that it answers."""
        self._findings.tested |= {rules.ONE_REPLY, rules.REPLY_FORM}
        key = key_of(reply)
        request = self.open.pop(key, None) or self._stray(reply, key)
        self._check_form(request, reply)
        if request:
            self._answered[key_of(request)] = request
        return request

    def _stray(self, reply: Message, key: object) -> Message | None:
        if key in self._answered:
            self._findings.add(
                rules.ONE_REPLY, "The agent answered a request twice.", self._answered[key], reply
            )
            return None
        oversized = [other for other, request in self.open.items() if len(request.raw) > _LONG_LINE]
        if reply.body.get("id") is None and "error" in reply.body and oversized:
            return self.open.pop(oversized[0])  # JSON-RPC requires null if the id could not be read
        if reply.body.get("id") is None and self._notification:
            text = f"The agent replied to the notification {self._notification.body['method']}."
            self._findings.add(rules.SILENT_NOTIFICATIONS, text, self._notification, reply)
            return None
        # Treat the likely request as answered, so that the wrong id does not also cause a timeout.
        alike = [other for other in self.open if str(other) == str(key)] or list(self.open)
        meant = self.open.pop(alike[0]) if len(alike) == 1 else None
        self._findings.add(rules.ONE_REPLY, "The agent replied with an id that no request had.", meant, reply)
        return meant

    def _check_form(self, request: Message | None, reply: Message) -> None:
        body, error = reply.body, table(reply.body.get("error"))
        if ("result" in body) == ("error" in body):
            has = "both a result and an error" if "result" in body else "neither a result nor an error"
            self._findings.add(rules.REPLY_FORM, f"A reply has {has}.", request, reply)
        elif "error" in body and (type(error.get("code")), type(error.get("message"))) != (int, str):
            self._findings.add(
                rules.REPLY_FORM, "An error lacks an integer code or a message.", request, reply
            )
