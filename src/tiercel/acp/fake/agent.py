"""The fake agent's methods: everything except what happens inside a turn."""

import os
import threading
from collections.abc import Callable

from tiercel import __version__
from tiercel.acp.fake.client_report import ClientReport
from tiercel.acp.fake.link import INTERNAL, INVALID_PARAMS, NOT_FOUND, Json, RpcError
from tiercel.acp.fake.sessions import Session
from tiercel.acp.fake.state import State
from tiercel.acp.fake.turn import Turn

MODELS = ("fake-small", "fake-large")
MODES = ("ask", "auto")
_BLOCKS = {"image": "images", "audio": "audio", "resource": "resources", "resource_link": "links"}
_OPTIONAL = ("session/load", "session/resume", "session/close", "session/list", "session/delete")


class Agent:
    """Each entry of `methods` takes valid params, and returns a result, or None if it sends its own reply."""

    def __init__(self, state: State, report: ClientReport) -> None:
        self.state, self.report = state, report
        self.faults, self.link, self.store = state.faults, state.link, state.store
        self.turns: list[Turn] = []
        """Those that may not have sent their reply yet."""
        self._logged_in = not state.login
        self.methods: dict[str, Callable[[Json, object], Json | None]] = {
            "initialize": self._initialize,
            "authenticate": self._authenticate,
            "session/new": self._new,
            "session/load": self._load,
            "session/resume": self._resume,
            "session/close": self._close,
            "session/list": self._list,
            "session/delete": self._delete,
            "session/set_mode": lambda params, _: self._set(params, "mode", params["modeId"]) and {},
            "session/set_config_option": self._set_option,
            "session/prompt": self._prompt,
        }
        for method in _OPTIONAL if state.minimal else ():
            del self.methods[method]

    def _refuse(self, kind: str, text: str, code: int = INVALID_PARAMS) -> RpcError:
        self.report.add(kind, text)
        return RpcError(code, text)

    def _initialize(self, params: Json, _: object) -> Json:
        if self.state.client is not None:
            self.report.add("order", "It called initialize twice.")
        self.state.client = params.get("clientCapabilities") or {}
        versions = {"echoes-version": params["protocolVersion"], "wrong-version": 2, "text-version": "1"}
        logins: list[Json] = [{"id": "fake", "name": "Fake login"}] if self.state.login else []
        if "terminal-login" in self.faults:
            logins.append({"id": "terminal", "name": "Log in", "type": "terminal"})
        capabilities = {
            "loadSession": True,
            "promptCapabilities": {"image": True, "audio": True, "embeddedContext": True},
            "sessionCapabilities": {"list": {}, "delete": {}, "resume": {}, "close": {}},
        }
        info = {"name": "tiercel-fake", "title": "Tiercel's fake agent", "version": __version__}
        return {
            "protocolVersion": next((versions[fault] for fault in versions if fault in self.faults), 1),
            "agentCapabilities": {} if self.state.minimal else capabilities,
            "authMethods": logins,
            **({} if "no-agent-info" in self.faults else {"agentInfo": info}),
        }

    def _authenticate(self, params: Json, _: object) -> Json:
        if params["methodId"] != "fake" or not self.state.login:
            raise self._refuse("unadvertised", f'The login method "{params["methodId"]}" was not offered.')
        self._logged_in = "login-forgotten" not in self.faults
        return {}

    def _admit(self, params: Json) -> None:
        if not os.path.isabs(params["cwd"]):
            raise self._refuse("relative-path", f'The cwd "{params["cwd"]}" is not an absolute path.')
        if not self._logged_in:
            raise RpcError(INTERNAL if "login-code" in self.faults else -32000, "Authentication required")
        for server in params.get("mcpServers") or ():
            if (transport := server.get("type")) in ("http", "sse", "acp"):
                raise self._refuse("unadvertised", f"The MCP transport {transport} was not offered.")
            if "rejects-mcp" in self.faults:
                raise RpcError(INTERNAL, "MCP servers are not supported")
            if "ignores-mcp" not in self.faults:
                from tiercel.acp.fake.children import connect_mcp

                connect_mcp(server, params["cwd"], self.state.children)

    def _new(self, params: Json, _: object) -> Json:
        self._admit(params)
        name = f"session-{'1' if 'same-session-id' in self.faults else os.urandom(6).hex()}"
        session = self.store.sessions[name] = Session(name, params["cwd"])
        self.store.save(session)
        if "early-update" in self.faults:
            self.link.update(name, {"sessionUpdate": "available_commands_update", "availableCommands": []})
        return {**({} if "no-session-id" in self.faults else {"sessionId": name}), **self._setup(session)}

    def _setup(self, session: Session) -> Json:
        if self.state.minimal:
            return {}
        modes = [{"id": mode, "name": mode} for mode in MODES]
        return {
            "modes": {"currentModeId": session.values["mode"], "availableModes": modes},
            "configOptions": self._options(session),
        }

    def _options(self, session: Session) -> list[Json]:
        options: list[Json] = []
        for name, choices in (("model", MODELS), ("mode", MODES)):
            values = [{"value": one, "name": one} for one in choices]
            options.append({"id": name, "category": name, "type": "select", "options": values})
        if self.state.offers("session", "configOptions", "boolean") or "boolean-option" in self.faults:
            options.append({"id": "verbose", "type": "boolean"})
        for option in options:
            option["name"] = option["id"].capitalize()
            if "no-current-value" not in self.faults:
                option["currentValue"] = session.values[option["id"]]
        return options

    def _session(self, params: Json, *, active: bool = True) -> Session:
        session = self.store.sessions.get(params["sessionId"])
        if session and (session.active or not active):
            return session
        if "accepts-unknown-session" in self.faults:
            return Session(params["sessionId"], os.getcwd())
        raise self._refuse("unknown-session", f'The session "{params["sessionId"]}" is not open.', NOT_FOUND)

    def _reopen(self, params: Json) -> Session:
        self._admit(params)
        session = self._session(params, active=False)
        session.cwd, session.active = params["cwd"], True
        return session

    def _replay(self, session: Session) -> None:
        for update in session.history[-2 if "load-forgets" in self.faults else 0 :]:
            self.link.update(session.id, update)

    def _load(self, params: Json, request_id: object) -> Json | None:
        session = self._reopen(params)
        if "load-late" in self.faults:
            self.link.reply(request_id, self._setup(session))
        self._replay(session)
        return None if "load-late" in self.faults else self._setup(session)

    def _resume(self, params: Json, _: object) -> Json:
        session = self._reopen(params)
        if "resume-replays" in self.faults:
            self._replay(session)
        return self._setup(session)

    def _close(self, params: Json, _: object) -> Json:
        session = self._session(params)
        if (turn := self._turn_in(session)) and "close-keeps-working" not in self.faults:
            turn.cancel()
        elif "close-fails" in self.faults:
            raise RpcError(INTERNAL, "The session cannot be closed")
        session.active = False
        return {}

    def _list(self, params: Json, _: object) -> Json:
        if params.get("cursor") and "accepts-bad-cursor" not in self.faults:
            raise self._refuse("bad-cursor", "It sent a cursor that it was never given.")
        cwd = None if "list-ignores-cwd" in self.faults else params.get("cwd")
        sessions = self.store.sessions.values()
        return {
            "sessions": [{"sessionId": one.id, "cwd": one.cwd} for one in sessions if cwd in (None, one.cwd)]
        }

    def _delete(self, params: Json, _: object) -> Json:
        if not self.store.delete(params["sessionId"]) and "delete-absent-fails" in self.faults:
            raise RpcError(NOT_FOUND, "There is no such session")
        return {}

    def _set(self, params: Json, name: str, value: object) -> Json:
        session = self._session(params)
        if value not in {"model": MODELS, "mode": MODES, "verbose": (True, False)}.get(name, ()):
            raise self._refuse(
                "unadvertised", f'The option "{name}" with the value "{value}" was not offered.'
            )
        session.values[name] = value
        return {"configOptions": self._options(session)}

    def _set_option(self, params: Json, _: object) -> Json:
        options = self._set(params, params["configId"], params["value"])["configOptions"]
        partial = "partial-options" in self.faults
        return {"configOptions": [one for one in options if not partial or one["id"] == params["configId"]]}

    def _prompt(self, params: Json, request_id: object) -> None:
        from tiercel.acp.fake.player import play

        session = self._session(params)
        for kind in (block["type"] for block in params["prompt"]):
            if f"rejects-{_BLOCKS.get(kind)}" in self.faults:
                raise RpcError(INVALID_PARAMS, f"{kind} is not supported")
            if self.state.minimal and kind not in ("text", "resource_link"):
                raise self._refuse("unadvertised", f"A prompt contains {kind}, which was not offered.")
        if session.broken or ("rejects-terminal-client" in self.faults and self.state.offers("terminal")):
            raise RpcError(INTERNAL, "The session is in a bad state")
        if self._turn_in(session) and "same-session-id" not in self.faults:
            raise self._refuse("order", "It sent a prompt before the session's last turn had ended.")
        turn = Turn(self.state, session, request_id, params["prompt"])
        self.turns = [*(one for one in self.turns if not one.over), turn]
        threading.Thread(target=play, args=(turn,), daemon=True).start()

    def running(self) -> list[Turn]:
        """The turns that can still be cancelled."""
        return [turn for turn in self.turns if turn.running]

    def _turn_in(self, session: Session) -> Turn | None:
        return next((turn for turn in self.running() if turn.session is session), None)
