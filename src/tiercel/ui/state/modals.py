"""Modals: native dialogs, and those that the app opens through its debug bridge."""

import json
import threading
from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from tiercel.ui.errors import DialogOpen, UiError
from tiercel.ui.js.values import pack, unpack
from tiercel.ui.state.listeners import Listeners, call_due
from tiercel.ui.state.pending import Pending

__tracebackhide__ = True

_MESSAGE_KEYS = ("message", "text", "msg", "title")
_PRESET_KEYS = ("defaultValue", "default_value", "default", "defaultText", "value")
_MOST_FOLLOW_UPS = 10
_MOST_IN_A_ROW = 1000


class Modal(Struct, frozen=True):
    """A dialog. `type` is "alert", "confirm", "prompt" or "beforeunload", or a type of the app's own.

    A `native` one is the browser's, and stops the page's scripts.
    """

    type: str
    message: str
    default_value: str = ""
    native: bool = True

    def __str__(self) -> str:
        return f"the {self.type} dialog {json.dumps(self.message, ensure_ascii=False)}"

    def result(self, answer: Any) -> Any:
        """What the page's call returns. True accepts, False or None dismisses, and text is typed in."""
        if self.type == "prompt":
            return self.default_value if answer is True else None if answer is False else answer
        is_accepted = answer is not None and answer is not False
        return is_accepted if self.type in ("confirm", "beforeunload") else answer

    @classmethod
    def read(cls, pending: Any) -> "Modal":
        """Convert the `pending` value of our bridge, or of an app's own."""
        fields = pending if isinstance(pending, dict) else {"message": pending}

        def first(*keys: str) -> str:
            return next((str(fields[key]) for key in keys if fields.get(key) is not None), "")

        return cls(first("type", "kind") or "modal", first(*_MESSAGE_KEYS), first(*_PRESET_KEYS), False)


def native_answer(result: Any) -> tuple[bool, str]:
    """Whether to accept a native dialog, and what to type in, so that the page's call returns `result`."""
    accept = result is not None and result is not False
    return accept, str(result) if accept else ""


class OpenModal(Struct, frozen=True, eq=False):
    """A modal that is waiting for its answer. The back end uses `owner` to tell when it has gone."""

    modal: Modal
    owner: object
    deliver: Callable[[Any], Pending]
    page: Any


class Dialog:
    """What a handler of the "dialog" event gets. The dialog stays open until it is answered."""

    def __init__(self, opened: OpenModal, modals: "Modals") -> None:
        self._opened, self._modals, modal = opened, modals, opened.modal
        self.type, self.message, self.default_value = modal.type, modal.message, modal.default_value

    def __repr__(self) -> str:
        return f"<{self._opened.modal}>"

    def accept(self, prompt_text: str | None = None) -> None:
        """Press OK. A prompt returns `prompt_text`, or else its default value."""
        self._answer(True if prompt_text is None else prompt_text)

    def dismiss(self) -> None:
        """Press Cancel."""
        self._answer(False)

    def _answer(self, answer: object) -> None:
        with self._opened.page.lock:
            if self._opened not in self._modals.open:
                raise UiError(f"Could not answer {self._opened.modal}: it is already handled.")
            self._modals.answer(self._opened, answer)


class QueuedAnswer(Struct, eq=False):
    """An answer for the next modal. The other fields are set once it has been used."""

    answer: Any
    modal: Modal | None = None
    reply: Pending | None = None


class Modals:
    """The modals of one test."""

    def __init__(self, listeners: Listeners) -> None:
        self._listeners, self._opening = listeners, threading.Lock()
        self.dismisses_unheard = False
        """Whether a native dialog that nobody listens for is dismissed, rather than left open."""
        self.open: list[OpenModal] = []
        self.queued: list[QueuedAnswer] = []
        self.latest: Modal | None = None
        self.catch_up: Callable[[], None] = lambda: None
        """Looks for modals that neither the browser nor the bridge reports."""
        self.blind_spot = ""
        """Which modals cannot be seen, if any."""

    @property
    def blocking(self) -> Modal | None:
        """The open native dialog, if any. The page runs no script until it is answered."""
        for one in self.open:
            if one.modal.native:
                return one.modal
        return None

    def check_none_blocking(self) -> None:
        """Raise `DialogOpen` if a native dialog is open, and its handlers have left it open."""
        for _ in range(_MOST_IN_A_ROW):
            with self._opening:  # or we could see a dialog before its event, or before it is dismissed
                dialog = self.blocking
            if not (dialog and call_due()):
                break
        if dialog:
            self._listeners.run_due()
            raise DialogOpen(
                f"The page is blocked by {dialog}. Answer it with ui.respond(), or expect it with ui.modal()."
            )

    def answer(self, one: OpenModal, answer: Any) -> Pending:
        """Send the answer to an open modal."""
        self.forget(lambda other: other is one)
        return one.deliver(one.modal.result(answer))

    def dismiss(self, modals: Sequence[OpenModal]) -> list[Pending]:
        """Dismiss these, and the next few that open as a result."""
        self.queued += [QueuedAnswer(False) for _ in range(_MOST_FOLLOW_UPS)]
        return [self.answer(one, False) for one in modals]

    def forget(self, is_gone: Callable[[OpenModal], bool]) -> None:
        """Drop the modals that have closed."""
        self.open = [one for one in self.open if not is_gone(one)]

    def opened(self, one: OpenModal) -> None:
        """Record a new modal, and answer it if an answer is queued."""
        self.latest = one.modal
        self._listeners.history.add("dialog", one.modal.type, one.modal.message)
        if self.queued:
            queued = self.queued.pop(0)
            queued.modal, queued.reply = one.modal, self.answer(one, queued.answer)
            return
        with self._opening:
            self.open.append(one)
            is_leaving = one.modal.type == "beforeunload"
            is_heard = self._listeners.emit("dialog", Dialog(one, self), one.page)
            if not is_heard and (is_leaving or (one.modal.native and self.dismisses_unheard)):
                self.answer(one, is_leaving)

    def bridge_changed(
        self, owner: object, pending: Any, send: Callable[[str], Pending], page: object
    ) -> None:
        """Record the modal that a document's bridge has now, if any. `send` takes the packed answer."""
        self.forget(lambda one: one.owner is owner)
        if pending is not None:
            self.opened(
                OpenModal(Modal.read(unpack(pending)), owner, lambda result: send(pack(result)), page)
            )
