"""Modals: native dialogs, and those that the app opens through its debug bridge."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from tiercel.ui.errors import DialogOpen
from tiercel.ui.js.values import pack, unpack
from tiercel.ui.state.pending import Pending

__tracebackhide__ = True

_MESSAGE_KEYS = ("message", "text", "msg", "title")
_PRESET_KEYS = ("defaultValue", "default_value", "default", "defaultText", "value")
_MOST_FOLLOW_UPS = 10


class Modal(Struct, frozen=True):
    """A dialog. `type` is "alert", "confirm", "prompt" or "beforeunload", or a type of the app's own."""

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


class OpenModal(Struct, frozen=True, eq=False):
    """A modal that is waiting for its answer. The back end uses `owner` to tell when it has gone."""

    modal: Modal
    owner: object
    deliver: Callable[[Any], Pending]


class QueuedAnswer(Struct, eq=False):
    """An answer for the next modal. The other fields are set once it has been used."""

    answer: Any
    modal: Modal | None = None
    reply: Pending | None = None


class Modals:
    """The modals of one test."""

    def __init__(self) -> None:
        self.open: list[OpenModal] = []
        self.queued: list[QueuedAnswer] = []
        self.latest: Modal | None = None

    @property
    def blocking(self) -> Modal | None:
        """The open native dialog, if any. The page runs no script until it is answered."""
        for one in self.open:
            if one.modal.native:
                return one.modal
        return None

    def check_none_blocking(self) -> None:
        """Raise `DialogOpen` if a native dialog is open."""
        if dialog := self.blocking:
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
        if self.queued:
            queued = self.queued.pop(0)
            queued.modal, queued.reply = one.modal, self.answer(one, queued.answer)
        elif one.modal.type == "beforeunload":
            self.answer(one, True)
        else:
            self.open.append(one)

    def bridge_changed(self, owner: object, pending: Any, send: Callable[[str], Pending]) -> None:
        """Record the modal that a document's bridge has now, if any. `send` takes the packed answer."""
        self.forget(lambda one: one.owner is owner)
        if pending is not None:
            self.opened(OpenModal(Modal.read(unpack(pending)), owner, lambda result: send(pack(result))))
