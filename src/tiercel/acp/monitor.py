"""Checks the rules that apply to all traffic, as a state machine. No I/O.

It sees the client's messages when they are queued, which may be long before the agent reads them. So it
checks nothing that depends on the agent having read a notification.
"""

from collections.abc import Iterator

from tiercel.acp import rules, schema
from tiercel.acp.json_types import Type
from tiercel.acp.pairing import Pairing
from tiercel.acp.tool_monitor import ToolMonitor
from tiercel.acp.traffic import TURN_UPDATES, Findings, Json, Message, dig, table, tables

_ENVELOPE = frozenset({"jsonrpc", "id", "method", "params", "result", "error", "_meta"})
FILE_METHODS = {"fs/read_text_file": "readTextFile", "fs/write_text_file": "writeTextFile"}
_NEW_SESSION = ("session/new", "session/fork")
_ALWAYS = (rules.CLEAN_STDOUT, rules.UTF8, rules.ONE_LINE, rules.SCHEMA, rules.NO_EXTRA_KEYS)


class Monitor:
    """Follows the messages of one agent process, and adds each violation to `findings`."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self.pairing = Pairing(findings)
        self._tools = ToolMonitor(findings)
        self._hello: Message | None = None
        self._known: set[str] = set()
        self._created: dict[str, Message] = {}
        self._early: dict[str, Message] = {}
        """Updates for sessions that a pending request may be about to name."""
        self._turns: dict[str, Message] = {}
        self._cancelled: dict[str, Message] = {}
        """For each session whose last turn was cancelled, the reply that said so."""

    def sent(self, message: Message) -> None:
        """Record a message from the client."""
        self.pairing.sent(message)
        method, session = message.body.get("method"), message.params.get("sessionId")
        if method == "initialize":
            self._hello = message
        if type(session) is not str:
            return
        self._known.add(session)
        if method in ("session/prompt", "session/load", "session/resume"):
            self._cancelled.pop(session, None)
        if method == "session/prompt":
            self._turns[session] = message

    def received(self, message: Message) -> Message | None:
        """Check a message from the agent. For a reply, return the request that it answers."""
        body = message.body
        if body.get("jsonrpc") != "2.0":
            self._findings.add(rules.CLEAN_STDOUT, 'A message lacks "jsonrpc": "2.0".', message)
        if not _ENVELOPE.issuperset(body):
            self._findings.add(
                rules.NO_EXTRA_KEYS, f'A message has the key "{min(body.keys() - _ENVELOPE)}".', message
            )
        if type(method := body.get("method")) is str:
            self._call(method, message)
            return None
        self._findings.tested.update((*_ALWAYS, rules.CUSTOM_NAMES))
        if request := self.pairing.replied(message):
            self._reply(request, message)
        return request

    def _offered(self, *keys: str) -> object:
        return dig(self._hello and self._hello.params, "clientCapabilities", *keys)

    def _validate(self, expected: Type, part: str, message: Message, request: Message | None = None) -> bool:
        value, method = message.body.get(part), (request or message).body["method"]
        if error := schema.error_in(expected, value, part):
            self._findings.add(rules.SCHEMA, f"In {method}, {error}.", request, message)
            return False
        if paths := expected.unknown_keys(value):
            listed = ", ".join(dict.fromkeys(f"{part}{path}" for path in paths[:20]))
            self._findings.add(rules.NO_EXTRA_KEYS, f"In {method}, the spec has no {listed}.", message)
        return True

    def _call(self, method: str, message: Message) -> None:
        is_request = "id" in message.body
        if type(message.body.get("id")) in (bool, list, dict):
            self._findings.add(rules.SCHEMA, f"The id of {method} is not a string or a number.", message)
        expected = schema.type_of("client", method, "Request" if is_request else "Notification")
        if expected is None:
            self._unknown(method, message)
            return
        valid = self._validate(expected, "params", message)
        if method == "session/update":
            self._update(message, valid)
        else:
            self._check_offered(method, message)
            if valid:
                self._check_paths(message, _places_in_request(method, message.params))

    def _unknown(self, method: str, message: Message) -> None:
        other: schema.Part = "Notification" if "id" in message.body else "Request"
        if schema.type_of("client", method, other):
            self._findings.add(rules.SCHEMA, f"{method} must be sent as a {other.lower()}.", message)
        elif not method.startswith(("_", "$/")):
            text = f'The agent called "{method}", which is not in the spec and does not start with _.'
            self._findings.add(rules.CUSTOM_NAMES, text, message)

    def _check_offered(self, method: str, message: Message) -> None:
        text = f"The agent called {method}, which the client did not offer."
        mode = str(message.params.get("mode"))
        if method in FILE_METHODS and not self._offered("fs", FILE_METHODS[method]):
            self._findings.add(rules.FILES_OFFERED, text, self._hello, message)
        elif method.startswith("terminal/") and not self._offered("terminal"):
            self._findings.add(rules.TERMINALS_OFFERED, text, self._hello, message)
        elif method == "elicitation/create" and self._offered("elicitation", mode) is None:
            self._findings.add(rules.ELICITATION_OFFERED, text, self._hello, message)

    def _update(self, message: Message, valid: bool) -> None:
        session = message.params.get("sessionId")
        update = table(message.params.get("update"))
        kind = update.get("sessionUpdate")
        if kind == "config_option_update":
            self._check_options(update, message)
        if not valid or type(session) is not str:
            return
        if session not in self._known:
            self._unknown_session(session, message)
        if session in self._cancelled and kind in TURN_UPDATES:
            text = f"The agent sent {kind} after the reply to the cancelled turn."
            self._findings.add(rules.NO_LATE_UPDATES, text, self._cancelled[session], message)
        if kind in ("tool_call", "tool_call_update"):
            self._check_paths(message, _places_in_call(update))
            self._tools.update(session, update, message, live=session in self._turns)

    def _unknown_session(self, session: str, message: Message) -> None:
        pending = (request.body["method"] for request in self.pairing.open.values())
        if any(method in _NEW_SESSION for method in pending):
            self._early.setdefault(session, message)
        elif self._turns:
            text = "During a turn, the agent sent an update for a session that does not exist."
            self._findings.add(rules.RIGHT_SESSION, text, next(reversed(self._turns.values())), message)

    def _reply(self, request: Message, reply: Message) -> None:
        method, result = request.body["method"], reply.result
        if method == "session/prompt":
            self._turn_ended(request, reply)
        if not _succeeded(reply) or not (expected := schema.type_of("agent", method, "Response")):
            return
        valid = self._validate(expected, "result", reply, request)
        self._check_options(result, reply)
        if method == "initialize":
            self._check_logins(request, reply)
        elif method in _NEW_SESSION and type(session := result.get("sessionId")) is str:
            self._session_created(session, reply)
        elif method == "session/list" and valid:
            self._check_paths(reply, ({"path": one.get("cwd")} for one in tables(result.get("sessions"))))

    def _turn_ended(self, request: Message, reply: Message) -> None:
        session, reason = str(request.params.get("sessionId")), reply.result.get("stopReason")
        is_latest = self._turns.get(session) is request
        if is_latest:
            del self._turns[session]
            self._tools.turn_ended(session, reply, finished=reason == "end_turn")
        if _succeeded(reply) and str(reason) not in schema.STOP_REASONS:
            self._findings.add(rules.STOP_REASON, f"A turn ended with the reason {reason!r}.", request, reply)
        if reason == "cancelled" and is_latest:
            self._findings.tested.add(rules.NO_LATE_UPDATES)
            self._cancelled[session] = reply

    def _session_created(self, session: str, reply: Message) -> None:
        self._findings.tested |= {rules.NO_EARLY_UPDATES, *([rules.UNIQUE_SESSIONS] if self._created else [])}
        if session in self._created:
            self._findings.add(
                rules.UNIQUE_SESSIONS, "Two sessions have the same id.", self._created[session], reply
            )
        if early := self._early.pop(session, None):
            text = "The agent sent an update before the client knew the session's id."
            self._findings.add(rules.NO_EARLY_UPDATES, text, early, reply)
        self._created[session] = reply
        self._known.add(session)

    def _check_logins(self, request: Message, reply: Message) -> None:
        if not self._offered("auth", "terminal"):
            self._findings.tested.add(rules.TERMINAL_LOGIN)
            for login in tables(reply.result.get("authMethods")):
                if login.get("type") == "terminal":
                    text = f'The terminal login "{login.get("id")}" was offered without auth.terminal.'
                    self._findings.add(rules.TERMINAL_LOGIN, text, request, reply)

    def _check_options(self, holder: Json, message: Message) -> None:
        takes_booleans = self._offered("session", "configOptions", "boolean") is not None
        for option in tables(holder.get("configOptions")):
            self._findings.tested |= {rules.OPTION_VALUES, rules.BOOLEAN_OPTIONS}
            name = f'The option "{option.get("id")}"'
            if option.get("currentValue") is None:
                self._findings.add(rules.OPTION_VALUES, f"{name} has no currentValue.", message)
            if option.get("type") == "boolean" and not takes_booleans:
                text = f"{name} is a boolean, which the client does not support."
                self._findings.add(rules.BOOLEAN_OPTIONS, text, self._hello, message)

    def _check_paths(self, message: Message, places: Iterator[Json]) -> None:
        for place in places:
            self._findings.tested.add(rules.ABSOLUTE_PATHS)
            if not _is_absolute(path := str(place.get("path"))):
                self._findings.add(
                    rules.ABSOLUTE_PATHS, f'The agent sent the relative path "{path}".', message
                )
            if place.get("line") == 0:
                self._findings.add(
                    rules.ABSOLUTE_PATHS, "The agent sent line 0, but lines start at 1.", message
                )


def _succeeded(reply: Message) -> bool:
    return "result" in reply.body and reply.body.get("error") is None


def _is_absolute(path: str) -> bool:
    """Whether the path is absolute on any platform, since the agent may be in a container."""
    return path.startswith(("/", "\\\\")) or path[1:3] in (":\\", ":/")


def _places_in_call(call: Json) -> Iterator[Json]:
    yield from tables(call.get("locations"))
    yield from (item for item in tables(call.get("content")) if item.get("type") == "diff")


def _places_in_request(method: str, params: Json) -> Iterator[Json]:
    if method in FILE_METHODS:
        yield params
    elif method == "terminal/create" and params.get("cwd") is not None:
        yield {"path": params["cwd"]}
    elif method == "session/request_permission":
        yield from _places_in_call(table(params.get("toolCall")))
