"""Questions that a page asks: native dialogs, their stand-ins in embedded webviews, and the bridge's."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from tiercel.ui.connection import Reply, Wire
from tiercel.ui.frames import Context
from tiercel.ui.values import pack, unpack

if TYPE_CHECKING:
    from tiercel.ui.page import Page

_MESSAGE_KEYS = ("message", "text", "msg", "title")
_PRESET_KEYS = ("defaultValue", "default_value", "default", "defaultText", "value")


class Modal(Struct, frozen=True):
    type: str
    """alert, confirm, prompt or beforeunload."""
    message: str
    default_value: str = ""
    native: bool = True

    def __str__(self) -> str:
        return f"the {self.type} dialog {json.dumps(self.message, ensure_ascii=False)}"

    def result(self, answer: Any) -> Any:
        """What the page's call returns. True accepts, False or None dismisses, and text is typed in."""
        if self.type == "prompt":
            return self.default_value if answer is True else None if answer is False else answer
        return (
            answer is not None and answer is not False if self.type in ("confirm", "beforeunload") else answer
        )

    @classmethod
    def read(cls, pending: Any) -> "Modal":
        """From the `pending` of our bridge, or of one that an app already had."""
        fields = pending if isinstance(pending, dict) else {"message": pending}

        def first(keys: tuple[str, ...]) -> str:
            return next((str(fields[key]) for key in keys if fields.get(key) is not None), "")

        return cls(
            first(("type", "kind")) or "modal", first(_MESSAGE_KEYS), first(_PRESET_KEYS), native=False
        )


class OpenModal(Struct, frozen=True, eq=False):
    modal: Modal
    session: str
    context: int | None
    """The document of a bridge's modal."""
    deliver: Callable[[Any], Reply]


class Arming:
    """An answer that is ready before its question."""

    def __init__(self, answer: Any) -> None:
        self.answer = answer
        self.modal: Modal | None = None
        self.reply: Reply | None = None


class Modals:
    def __init__(self) -> None:
        self.open: list[OpenModal] = []
        self.armed: list[Arming] = []
        self.seen: list[Modal] = []

    @property
    def blocking(self) -> Modal | None:
        for one in self.open:
            if one.modal.native:
                return one.modal
        return None

    def answer(self, one: OpenModal, answer: Any) -> Reply:
        self.open = [other for other in self.open if other is not one]
        return one.deliver(one.modal.result(answer))

    def forget(self, session: str, which: Callable[[OpenModal], bool] = lambda _: True) -> None:
        self.open = [one for one in self.open if not (one.session == session and which(one))]

    def _opened(self, one: OpenModal) -> None:
        self.seen = [*self.seen[-99:], one.modal]
        if self.armed:
            arming = self.armed.pop(0)
            arming.modal, arming.reply = one.modal, self.answer(one, arming.answer)
        elif one.modal.type == "beforeunload":
            self.answer(one, True)
        else:
            self.open.append(one)

    def handle(self, page: "Page", session: str, method: str, params: Wire) -> None:
        if method == "Page.javascriptDialogOpening":

            def deliver(result: Any) -> Reply:
                accept = result is not None and result is not False
                answer = {"accept": accept, "promptText": str(result) if accept else ""}
                return page.send("Page.handleJavaScriptDialog", answer, session)

            modal = Modal(params["type"], params["message"], params.get("defaultPrompt", ""))
            self._opened(OpenModal(modal, session, None, deliver))
        elif method == "Page.javascriptDialogClosed":
            self.forget(session, lambda one: one.modal.native)
        elif method == "Runtime.executionContextDestroyed":
            self.forget(session, lambda one: one.context == params["executionContextId"])
        elif method == "Runtime.executionContextsCleared":
            self.forget(session, lambda one: not one.modal.native)

    def stand_in_opened(self, page: "Page", session: str, call_frame: str, asked: Wire) -> None:
        def deliver(result: Any) -> Reply:
            value = result if result is None or isinstance(result, bool) else str(result)
            setting = {"callFrameId": call_frame, "expression": f"dialog.answer = {json.dumps(value)}"}
            return page.connection.send("Debugger.evaluateOnCallFrame", setting, session, resume)

        def resume(_: Wire) -> None:  # sent any sooner, it would overtake the answer
            page.send("Debugger.resume", session=session)

        self._opened(
            OpenModal(Modal(asked["type"], asked["message"], asked["preset"]), session, None, deliver)
        )

    def bridge_changed(self, page: "Page", context: Context, pending: Any) -> None:
        def deliver(result: Any) -> Reply:
            return page.run(context, "(value) => __tiercelHooks.answerBridge(value)", pack(result))

        self.forget(context.session, lambda one: one.context == context.id)
        if pending is not None:
            self._opened(OpenModal(Modal.read(unpack(pending)), context.session, context.id, deliver))
