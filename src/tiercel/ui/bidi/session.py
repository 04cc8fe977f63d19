"""The session that all contexts of a browser share. It passes each event to the page that it concerns."""

import json
from collections import deque
from collections.abc import Callable
from typing import Any, Protocol

from tiercel.config.ui import Ui as Settings
from tiercel.ui.bidi import firefox
from tiercel.ui.bidi.connection import Connection, Reply, text
from tiercel.ui.errors import UiTimeout
from tiercel.ui.js import bundles
from tiercel.ui.wire import Wire
from tiercel.ui.wire.process import LONGEST_START
from tiercel.ui.wire.transport import Transport

__tracebackhide__ = True

SANDBOX = "tiercel"
CHANNEL = {"type": "channel", "value": {"channel": "tiercel"}}
_EVENTS = ["browsingContext", "input", "log", "network", "script.message"]
_CAPABILITIES = {"alwaysMatch": {"unhandledPromptBehavior": {"default": "ignore", "beforeUnload": "ignore"}}}
_PRIVILEGED = (
    "async (name, values) => JSON.stringify({ value: await __tiercel[name](...JSON.parse(values)) })"
)
_MOST_EARLY = 1000

Handler = Callable[[str, str, Wire], None]
"""Takes a frame's id, and an event's method and parameters."""


class Context(Protocol):
    """What the session needs from a user context."""

    def adopt(self, created: Wire) -> None:
        """Start following a new window."""


def _boots(settings: Settings) -> list[tuple[Wire, str]]:
    """For each world, what a target adds to name it, and the function that sets it up."""
    trace = settings.trace
    own = bundles.script("main/index.js", bridge=settings.bridge, trace=trace, launched=True)
    # A person may click in a headed browser, unannounced.
    isolated = bundles.script(
        "world/index.js",
        False,
        mark=-1,
        placesCaretFirst=True,
        announcesPresses=settings.headless,
        trace=trace,
    )
    return [
        ({}, f"(send) => {{{bundles.script('firefox/own.js')}\n{own}\n}}"),
        ({"sandbox": SANDBOX}, f"(send) => {{{bundles.script('firefox/isolated.js')}\n{isolated}\n}}"),
    ]


class Session:
    """`check_process` raises if the connection ended because the browser died."""

    version: str
    home: str | None
    """The tab that the browser started with, until a context takes its window."""

    def __init__(self, transport: Transport, settings: Settings, check_process: Callable[[], None]) -> None:
        self.check_process, self._settings, self._boots = check_process, settings, _boots(settings)
        self.contexts: dict[str, Context] = {}
        self.handlers: dict[str, Handler] = {}
        """By the id of a frame."""
        self.front = ""
        """The tab whose window has the focus, if that is known."""
        self._early: deque[tuple[str, str, Wire]] = deque(maxlen=_MOST_EARLY)
        """A new window's first events come before the news of the window itself."""
        self.connection = Connection(transport, self._handle)
        self.connection.start()

    def open(self) -> None:
        """Start the session, and set up what all contexts have in common."""
        connection, send = self.connection, self.connection.send
        started = connection.call("session.new", {"capabilities": _CAPABILITIES}, LONGEST_START)
        self.version = started["capabilities"]["browserVersion"]
        firefox.check_version(self.version)
        tabs, windows = self.finish(
            send("browsingContext.getTree", {"maxDepth": 0}),
            send("browsingContext.getTree", {"maxDepth": 0, "moz:scope": "chrome"}),
        )
        self.home = tabs.result["contexts"][0]["context"]
        self._chrome = {"context": windows.result["contexts"][0]["context"]}
        helpers = bundles.script("firefox/chrome.js", headless=self._settings.headless)
        self.finish(
            connection.script(self._chrome, f"() => {{{helpers}\n}}", []),
            send("session.subscribe", {"events": _EVENTS}),
            send("network.addIntercept", {"phases": ["authRequired"]}),
            send("browser.setDownloadBehavior", {"downloadBehavior": {"type": "denied"}}),
            *(
                send(
                    "script.addPreloadScript", {"functionDeclaration": boot, "arguments": [CHANNEL], **world}
                )
                for world, boot in self._boots
            ),
        )[0].value()
        self._watch_for_crashes()

    def finish(self, *replies: Reply) -> tuple[Reply, ...]:
        """Wait for commands that no page can block, and raise if one failed."""
        for reply in replies:
            if not self.connection.wait(lambda: reply.done, LONGEST_START):  # noqa: B023
                raise UiTimeout(f"The browser did not respond to {reply.name} within {LONGEST_START} s.")
            if reply.error:
                raise reply.error
        return replies

    def privileged(self, name: str, *values: object) -> Reply:
        """Call a function of `js/firefox/chrome.js`."""
        return self.connection.script(self._chrome, _PRIVILEGED, [text(name), text(json.dumps(values))])

    def ask(self, name: str, *values: object) -> Any:
        """Call one, and wait for its value."""
        return self.finish(self.privileged(name, *values))[0].value()

    def boot(self, frame: str) -> None:
        """Set up a document that has not run our scripts."""
        for world, boot in self._boots:
            self.connection.script({"context": frame, **world}, boot, [CHANNEL])

    def follow(self, frame: str, handler: Handler) -> None:
        """Pass a frame's events to the handler, starting with any that have come already."""
        self.handlers[frame] = handler
        for event in [one for one in self._early if one[0] == frame]:
            self._early.remove(event)
            handler(*event)

    def _watch_for_crashes(self) -> None:
        def report(reply: Reply) -> None:
            if not reply.error:
                for tab in reply.value():
                    self._handle(None, "crash", {"context": tab})
                self._watch_for_crashes()

        with self.connection.changed:
            self.privileged("nextCrashes").afterwards = report

    def _handle(self, _: str | None, method: str, params: Wire) -> None:
        frame = params.get("context") or params.get("source", {}).get("context")
        if method == "browsingContext.contextCreated":
            if not params.get("parent"):
                self.front = ""
                if context := self.contexts.get(params["userContext"]):
                    context.adopt(params)
                return
            frame = params["parent"]
        if handler := self.handlers.get(frame):
            handler(frame, method, params)
        else:
            self._early.append((frame, method, params))
