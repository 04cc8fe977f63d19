"""Native dialogs, and their replacements in webviews whose dialogs the protocol cannot answer."""

import json
from typing import Any

from tiercel.ui.cdp.session import Session
from tiercel.ui.state.modals import Modal, OpenModal, native_answer
from tiercel.ui.wire import Wire
from tiercel.ui.wire.connection import Reply


def native(session: Session, opening: Wire) -> OpenModal:
    """A dialog that the browser has opened."""

    def deliver(result: Any) -> Reply:
        accept, text = native_answer(result)
        return session.send("Page.handleJavaScriptDialog", {"accept": accept, "promptText": text})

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
