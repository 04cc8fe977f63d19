"""One tab or window, with a session for itself and one for each of its out-of-process frames and workers."""

import json
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from tiercel.core.waiting import show_duration
from tiercel.ui import sources
from tiercel.ui.connection import Reply, Wire
from tiercel.ui.errors import Crashed, DialogOpen, Interrupted, UiTimeout
from tiercel.ui.frames import Context, FrameTree

if TYPE_CHECKING:
    from tiercel.ui.browser import Browser
    from tiercel.ui.devices import Button
    from tiercel.ui.visit import Override, Visit

__tracebackhide__ = True

AUTO_ATTACH = {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": True}


class Page:
    def __init__(self, browser: "Browser", target: Wire, session: str) -> None:
        self.browser = browser
        self.connection = browser.connection
        self.id: str = target["targetId"]
        self.session = session
        self.sessions: dict[str, str] = {}
        """The type of each session's target."""
        self.frames = FrameTree(self.id)
        self.closed = False
        self.crashed = False
        self.delivered = 0
        """The token of the last input that the guard let through."""
        self.settled = 0
        """The token of the last input whose guard has said, unasked, that it arrived and was dealt with."""
        self.strays = 0
        """Counts the guarded presses that another document met, and swallowed."""
        self.marks_presses = False
        self.scripts: dict[tuple[str, str], str] = {}
        """The ids of the overrides that are scripts, by session and key."""
        self.mouse = (0.0, 0.0)
        self.buttons: list[Button] = []
        self.keys: list[str] = []
        self.composing: str | None = None
        self._asked: Wire = {}
        self.ready = self.join(session, "page")

    @property
    def visit(self) -> "Visit":
        return self.browser.visit

    def join(self, session: str, kind: str) -> Reply:
        """Set a session up. A new target waits for the last of these commands, so none of it is missed."""
        self.sessions[session] = kind
        self.browser.sessions[session] = self

        def send(method: str, **params: Any) -> Reply:
            return self.connection.send(method, params, session)

        if kind in ("page", "iframe"):
            send("Page.enable")
            self.connection.send(
                "Page.getFrameTree", {}, session, lambda got: self.frames.describe(got["frameTree"])
            )
            send("Page.setLifecycleEventsEnabled", enabled=True)
            send("Runtime.enable")
            send("Runtime.addBinding", name=sources.BINDING)
            send("Log.enable")
            if self.browser.stands_in_for_dialogs:
                send("Debugger.enable", maxScriptsCacheSize=0)
            if self.visit.trusts:
                send("Security.enable")
                send("Security.setOverrideCertificateErrors", override=True)
            for world in self.browser.worlds():
                send("Page.addScriptToEvaluateOnNewDocument", runImmediately=True, **world)
            send("Emulation.setFocusEmulationEnabled", enabled=True)
            send("Target.setAutoAttach", **AUTO_ATTACH)
        else:
            send("Runtime.enable")
        send("Network.enable")
        for key, override in self.visit.overrides.items():
            self.apply(session, key, override)
        return send("Runtime.runIfWaitingForDebugger")

    def leave(self, session: str) -> None:
        self.sessions.pop(session, None)
        self.frames.forget_contexts(session, {})
        self.closed = self.closed or session == self.session
        self.visit.modals.forget(session)
        self.connection.abandon(session, "the window was closed" if self.closed else "the frame went away")

    def apply(self, session: str, key: str, override: "Override") -> Reply | None:
        if self.sessions.get(session) not in override.reach:
            return None
        if earlier := self.scripts.pop((session, key), None):
            self.connection.send("Page.removeScriptToEvaluateOnNewDocument", {"identifier": earlier}, session)

        def note(result: Wire) -> None:
            if "identifier" in result:
                self.scripts[session, key] = result["identifier"]

        return self.connection.send(override.method, override.params, session, note)

    def undo(self, undos: Mapping[str, "Override"]) -> None:
        for session in list(self.sessions):
            for key, undo in undos.items():
                self.apply(session, key, undo)

    def send(self, method: str, params: Mapping[str, Any] | None = None, session: str | None = None) -> Reply:
        return self.connection.send(method, params, session or self.session)

    def call(self, method: str, params: Mapping[str, Any] | None = None, session: str | None = None) -> Wire:
        return self.finish(self.send(method, params, session))

    def run(self, context: Context, function: str, *values: object, **options: Any) -> Reply:
        """Call a function in a document. The values travel as arguments, never as source."""
        params = {
            "functionDeclaration": function,
            "uniqueContextId": context.unique,
            "arguments": [{"value": value} for value in values],
            "returnByValue": True,
            "awaitPromise": True,
            **options,
        }
        return self.connection.send("Runtime.callFunctionOn", params, context.session)

    def finish(self, reply: Reply, seconds: float | None = None) -> Wire:
        seconds = self.visit.navigation_timeout if seconds is None else seconds
        if not self.wait(lambda: reply.done, seconds):
            raise UiTimeout(f"The page did not answer {reply.method} within {show_duration(seconds)}.")
        if reply.error:
            self.check_alive()
        return reply.get()

    def wait(self, condition: Callable[[], object], seconds: float, *, through_dialogs: bool = False) -> bool:
        """False if time ran out. Raises as soon as the page cannot go on."""
        modals = self.visit.modals

        def ended() -> object:
            return condition() or self.is_gone or (not through_dialogs and modals.blocking)

        with self.connection.changed:
            self.connection.changed.wait_for(ended, seconds)
            if condition():
                return True
        self.check_alive()
        if not through_dialogs:
            self.check_no_dialog()
        return False

    @property
    def is_gone(self) -> bool:
        return self.closed or self.crashed or self.connection.closed is not None

    def check_alive(self) -> None:
        if self.crashed:
            raise Crashed(f"The page crashed, at {self.frames.main.url}.")
        if self.connection.closed:
            self.browser.check_process()
            raise Interrupted(self.connection.closed)
        if self.closed:
            raise Interrupted("the window was closed")

    def check_no_dialog(self) -> None:
        if dialog := self.visit.modals.blocking:
            raise DialogOpen(
                f"The page is held by {dialog}. Answer it with ui.respond(), or expect it with ui.modal()."
            )

    def handle(self, session: str, method: str, params: Wire) -> None:
        if follow := FrameTree.EVENTS.get(method):
            follow(self.frames, session, params)
        if react := self._EVENTS.get(method):
            react(self, session, params)
        self.visit.handle(self, session, method, params)

    def _crashed(self, session: str, _: Wire) -> None:
        if self.sessions.get(session) in ("page", "iframe"):
            self.crashed = True

    def _reported(self, session: str, params: Wire) -> None:
        if params["name"] != sources.BINDING:
            return
        message = json.loads(params["payload"])
        frame = self.frames.find(session, params["executionContextId"])
        match message["kind"]:
            case "world":
                self.frames.world_reported(session, params["executionContextId"])
            case "stray":
                self.strays += 1
            case "input":
                self.delivered = message["token"]
            case "settled":
                self.settled = message["token"]
            case "lasting":
                self.visit.footprint.spoil(f"the page called {message['call']}")
            case "events":
                self.visit.events.add(message["events"])
            case "modal" if frame and frame.own:
                self.visit.modals.bridge_changed(self, frame.own, message["modal"])
            case "dialog":
                self._asked = message

    def _paused(self, session: str, params: Wire) -> None:
        top = params["callFrames"][0] if params["callFrames"] else {}
        if top.get("functionName") == "tiercelDialog":
            self.visit.modals.stand_in_opened(self, session, top["callFrameId"], self._asked)
        else:  # the app's own `debugger` statement
            self.send("Debugger.resume", session=session)

    _EVENTS: ClassVar = {
        "Debugger.paused": _paused,
        "Inspector.targetCrashed": _crashed,
        "Runtime.bindingCalled": _reported,
    }
