"""Native dialogs, and their replacements in webviews whose dialogs the protocol cannot answer."""

import json
from typing import Any

from tiercel.ui.cdp.session import Session
from tiercel.ui.state.modals import Modal, OpenModal
from tiercel.ui.wire import Wire
from tiercel.ui.wire.connection import Reply


def native(session: Session, opening: Wire) -> OpenModal:
    """A dialog that the browser has opened."""

    def deliver(result: Any) -> Reply:
        accept = result is not None and result is not False
        answer = {"accept": accept, "promptText": str(result) if accept else ""}
        return session.send("Page.handleJavaScriptDialog", answer)

    modal = Modal(opening["type"], opening["message"], opening.get("defaultPrompt", ""))
    return OpenModal(modal, session, deliver, session.page)


def replacement(session: Session, call_frame: str, asked: Wire) -> OpenModal:
    """A dialog for which `js/main/hooks.js` has paused in the debugger."""

    def deliver(result: Any) -> Reply:
        value = result if result is None or isinstance(result, bool) else str(result)
        call = {"callFrameId": call_frame, "expression": f"dialog.answer = {json.dumps(value)}"}
        # If it were sent any sooner, the resume would overtake the answer.
        return session.send("Debugger.evaluateOnCallFrame", call, lambda _: session.send("Debugger.resume"))

    return OpenModal(Modal(asked["type"], asked["message"], asked["preset"]), session, deliver, session.page)
