"""A synchronous ACP client that validates every message it receives."""

import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from tiercel import __version__
from tiercel.acp import rules, schema
from tiercel.acp.connection import AgentError, Call, Connection
from tiercel.acp.host import INVALID_PARAMS, Host
from tiercel.acp.launch import Launch
from tiercel.acp.monitor import FILE_METHODS
from tiercel.acp.session import Block, Permission, Policy, Session, Timeout, Turn
from tiercel.acp.traffic import Finding, Findings, Json, Message, dig, tables
from tiercel.core.errors import Unproven, UsageError, suggest
from tiercel.core.verdicts import count
from tiercel.process.supervised import Exit
from tiercel.project.evidence import Evidence

VERSION = 1
LOGIN_REQUIRED, METHOD_NOT_FOUND = -32000, -32601
CLIENT_INFO = {"name": "tiercel", "version": __version__}
_ANSWERS = ("allow", "reject", "cancel", "hold")


class LoginRequired(Unproven):
    """The agent requires a login, so nothing more can be tested."""


class AgentClient(AbstractContextManager["AgentClient"]):
    """Starts an agent and talks to it. `login` is the method to authenticate with, if one is required."""

    def __init__(
        self,
        launch: Launch,
        folder: Path,
        *,
        name: str = "agent",
        timeout: float = 30,
        login: str | None = None,
    ) -> None:
        self.launch, self.name, self.timeout, self._login = launch, name, timeout, login
        self.folder = folder.resolve()
        """The default cwd of sessions. The file and terminal capabilities are limited to it."""
        self.permissions: Policy = "reject"
        self.answers_custom_requests = True
        self.custom_requests: list[Message] = []
        self.findings = Findings()
        self._connections: list[Connection] = []
        self._policy_error: BaseException | None = None
        self._start()

    def _start(self) -> None:
        self.info: Json | None = None
        """The result of initialize."""
        self.exit: Exit | None = None
        self.stayed = False
        """Whether the agent had to be killed."""
        self._offered: Json = {}
        self._sessions: dict[str, Session] = {}
        self.host = Host(self.folder, self.launch.env)
        self.connection = Connection(self.launch, self.findings, self._serve)
        self._connections.append(self.connection)
        self.connection.listen()

    @property
    def home(self) -> Path:
        """The agent's HOME."""
        return Path(self.launch.env["HOME"])

    @property
    def transcript(self) -> list[Message]:
        """Every message so far in both directions, including those from before a restart."""
        with self.connection.changed:
            return [message for connection in self._connections for message in connection.transcript]

    @property
    def stderr(self) -> str:
        """The last 1,000 lines of the agent's stderr."""
        return self.connection.stderr.tail(1000)

    @property
    def violations(self) -> list[Finding]:
        """The violations of MUST rules so far."""
        return [finding for finding in self.findings.all() if finding.rule.binding]

    def can(self, *keys: str) -> bool:
        """Whether the agent advertises a capability, such as `can("sessionCapabilities", "list")`."""
        return dig(self.info, "agentCapabilities", *keys) not in (None, False)

    def call(self, method: str, params: object = None, *, request_id: int | str | None = None) -> Call:
        """Send a request without waiting for the reply."""
        return self.connection.call(method, {} if params is None else params, request_id=request_id)

    def request(self, method: str, params: object = None) -> Json:
        """Send a request and return its result. An error raises `AgentError`."""
        __tracebackhide__ = True
        return self.call(method, params).result(self.timeout)

    def notify(self, method: str, params: object = None) -> Message:
        """Send a notification."""
        return self.connection.send({"method": method, "params": {} if params is None else params})

    def initialize(
        self, *, files: bool = False, terminal: bool = False, capabilities: Json | None = None
    ) -> Json:
        """Do the handshake and return its result. `files` and `terminal` offer those capabilities."""
        __tracebackhide__ = True
        self._offered = {
            **({"fs": {"readTextFile": True, "writeTextFile": True}} if files else {}),
            **({"terminal": True} if terminal else {}),
            **(capabilities or {}),
        }
        params = {"protocolVersion": VERSION, "clientCapabilities": self._offered, "clientInfo": CLIENT_INFO}
        self.info = self.request("initialize", params)
        return self.info

    def new_session(self, cwd: Path | None = None, *, mcp_servers: Sequence[Json] = ()) -> Session:
        """Open a session, initializing and logging in first if necessary."""
        __tracebackhide__ = True
        return self._open("session/new", {}, cwd, mcp_servers)

    def load_session(self, id: str, cwd: Path | None = None, *, mcp_servers: Sequence[Json] = ()) -> Session:
        """Load an earlier session. What the agent replays is in the session's `history`."""
        __tracebackhide__ = True
        return self._open("session/load", {"sessionId": id}, cwd, mcp_servers)

    def resume_session(
        self, id: str, cwd: Path | None = None, *, mcp_servers: Sequence[Json] = ()
    ) -> Session:
        """Reopen an earlier session without a replay."""
        __tracebackhide__ = True
        return self._open("session/resume", {"sessionId": id}, cwd, mcp_servers)

    def prompt(self, *blocks: Block, permissions: Policy | None = None, timeout: Timeout = None) -> Turn:
        """Run one turn in a new session."""
        __tracebackhide__ = True
        return self.new_session().prompt(*blocks, permissions=permissions, timeout=timeout)

    def _open(self, method: str, given: Json, cwd: Path | None, servers: Sequence[Json]) -> Session:
        __tracebackhide__ = True
        if self.info is None:
            self.initialize()
        params = {**given, "cwd": str((cwd or self.folder).absolute()), "mcpServers": list(servers)}
        try:
            return self._request_session(method, params)
        except AgentError as error:
            if error.code != LOGIN_REQUIRED:
                raise
            if not self._login:
                raise LoginRequired(self.login_help(error)) from None
        try:
            self.request("authenticate", {"methodId": self._login})
        except AgentError as error:
            raise LoginRequired(f'The login "{self._login}" failed: {error}') from None
        self.findings.tested.add(rules.LOGIN_WORKS)
        return self._request_session(method, params)

    def login_help(self, error: AgentError) -> str:
        """A message that says how to give the agent a login."""
        methods = [str(dig(method, "id")) for method in tables(dig(self.info, "authMethods"))]
        choice = f", or set authenticate to one of: {', '.join(methods)}" if methods else ""
        return f'The agent requires a login ("{error.said}"). Give it a key in env or files{choice}.'

    def _request_session(self, method: str, params: Json) -> Session:
        __tracebackhide__ = True
        replayed: list[Message] = []
        with self.connection.changed:
            call = self.call(method, params)
            if "sessionId" in params:
                messages = self._session(params["sessionId"]).messages
                before = len(messages)
                call.on_reply = lambda: replayed.extend(messages[before:])
        result = call.result(self.timeout)
        name = params.get("sessionId", result.get("sessionId"))
        if type(name) is not str or not name:
            raise AssertionError(f"{method} returned no session id.\n  {call.wait(0).show()}")
        session = self._session(name)
        session.exchange, session.info, session.replayed = (call.request, call.wait(0)), result, replayed
        session.cwd = self.host.folders[name] = Path(params["cwd"])
        return session

    def _session(self, id: str) -> Session:
        with self.connection.changed:
            if id not in self._sessions:
                self._sessions[id] = Session(self.connection, id, self.timeout)
            return self._sessions[id]

    def _serve(self, message: Message) -> None:
        method = message.body["method"]
        if method == "session/update":
            name = str(message.params.get("sessionId"))
            (self._sessions.get(name) or self._session(name)).messages.append(message)
        if "id" not in message.body:
            return
        expected = schema.type_of("client", method, "Request")
        if method == "session/request_permission":
            self._asked(message)
        elif not expected or not self._offers(method):
            self.custom_requests += [] if expected else [message]
            if expected or self.answers_custom_requests:
                self._reply(message, {"error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}})
        elif error := schema.error_in(expected, message.params, "params"):
            self._reply(message, {"error": {"code": INVALID_PARAMS, "message": error}})
        else:
            # Not through `self`: after a restart, a late answer must not reach the next process.
            host, send, id = self.host, self.connection.send, message.body["id"]
            threading.Thread(target=lambda: send({"id": id, **host.answer(message)}), daemon=True).start()

    def _offers(self, method: str) -> bool:
        keys = ("fs", FILE_METHODS[method]) if method in FILE_METHODS else ("terminal",)
        return method in self.host.methods and bool(dig(self._offered, *keys))

    def _reply(self, request: Message, answer: Json) -> None:
        self.connection.send({"id": request.body["id"], **answer})

    def _asked(self, request: Message) -> None:
        permission = Permission(self.connection, request)
        turn = self._session(str(request.params.get("sessionId"))).turn
        if turn:
            turn.permissions.append(permission)
        policy = "cancel" if turn and turn.cancellation else (turn and turn.policy) or self.permissions
        if callable(policy):  # on its own thread, since it may wait for the agent
            threading.Thread(target=self._decide, args=(permission, policy), daemon=True).start()
        else:
            self._decide(permission, policy)

    def _decide(self, permission: Permission, policy: Policy) -> None:
        try:
            answer = (policy(permission) or "hold") if callable(policy) else policy
            if answer not in _ANSWERS:
                raise UsageError(
                    f'"{answer}" is not a valid permission answer. {suggest(str(answer), _ANSWERS)}'
                )
            if answer != "hold":
                getattr(permission, answer)()
        except BaseException as error:  # pytest.fail does not raise an Exception
            self._policy_error = self._policy_error or error
            permission.cancel()

    def close(self, *, sigterm: bool = False, timeout: float = 5) -> Exit:
        """Close stdin, or send SIGTERM, and wait. Surviving processes are killed and listed in `leaks`."""
        if self.exit is None:
            if sigterm:
                self.connection.terminate()
            else:
                self.connection.close_stdin()
            self.stayed = not self.connection.exits_within(timeout)
            self.kill()
        assert self.exit
        return self.exit

    def kill(self) -> None:
        """Stop the agent and its terminals without waiting for it to exit by itself."""
        if self.exit is None:
            self.exit = self.connection.stop()
            if all(not session.turn or session.turn.done for session in self._sessions.values()):
                for request in self.host.unreleased():
                    self.findings.add(
                        rules.TERMINALS_RELEASED, "The agent never released this terminal.", request
                    )
            self.host.close()

    def restart(self) -> Exit:
        """Close the agent, and start it again with the same HOME."""
        ending = self.close()
        self._start()
        return ending

    def leftovers(self) -> str:
        """Describe the processes that had to be killed on closing. Empty if there were none."""
        survivors = [f"{leak.command} (pid {leak.pid})" for leak in (self.exit.leaks if self.exit else ())]
        if self.stayed:
            return "The agent itself kept running"
        listed = "; ".join(survivors)
        return listed and f"{count(len(survivors), 'process')} outlived the agent: {listed}"

    def raise_policy_error(self) -> None:
        """Re-raise the exception that a permission function raised on its own thread."""
        error, self._policy_error = self._policy_error, None
        if error:
            raise error

    def save(self, evidence: Evidence) -> list[str]:
        """Write the transcripts and stderr, and return their paths."""
        return [path for connection in self._connections for path in connection.save(evidence, self.name)]

    def __exit__(self, *_: object) -> None:
        self.close()
