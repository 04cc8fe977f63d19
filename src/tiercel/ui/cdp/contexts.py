"""One connection, which all contexts of a browser share."""

from collections.abc import Callable

from tiercel.ui.cdp.browser import CdpBrowser
from tiercel.ui.cdp.changes import Changes
from tiercel.ui.cdp.connection import Connection
from tiercel.ui.wire import Wire
from tiercel.ui.wire.transport import Transport


class Contexts:
    """Passes each event to the context that it concerns. An app that we attach to has just one."""

    def __init__(self, transport: Transport, check_process: Callable[[], None]) -> None:
        self._all: list[CdpBrowser] = []
        self._check_process = check_process
        self.connection = Connection(transport, self._handle)
        self.connection.start()

    def add(self, changes: Changes, *, launched: bool) -> CdpBrowser:
        """Follow another context."""
        self._all.append(
            added := CdpBrowser(self.connection, changes, self._check_process, launched=launched)
        )
        return added

    def _handle(self, id: str | None, method: str, params: Wire) -> None:
        if method == "Target.attachedToTarget":
            target, new = params["targetInfo"], params["sessionId"]
            if target["type"] != "browser" and not any(one.adopt(id, target, new) for one in self._all):
                self.connection.send("Runtime.runIfWaitingForDebugger", {}, new)
                self.connection.send("Target.detachFromTarget", {"sessionId": new}, id)
                self.connection.abandon(new, "it is not ours")
            return
        concerned = self._all
        if method == "Browser.downloadWillBegin":
            concerned = [one for one in concerned if _has_frame(one, params["frameId"])] or concerned
        for one in concerned:
            one.handle(id, method, params)


def _has_frame(context: CdpBrowser, id: str) -> bool:
    return any(page.frame(id) for page in context.pages.values())
