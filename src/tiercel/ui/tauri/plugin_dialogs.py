"""Presents the commands of Tauri's dialog plugin as modals, and answers them as the plugin would."""

from collections.abc import Callable
from functools import partial
from typing import Any

from tiercel.core.errors import UsageError
from tiercel.ui.js import Json
from tiercel.ui.state.modals import Modal, OpenModal
from tiercel.ui.state.pending import Pending
from tiercel.ui.tauri.answers import Answering, is_dismissal, paths_in
from tiercel.ui.tauri.calls import IpcCall, encode

__tracebackhide__ = True

_PREFIX = "plugin:dialog|"
COMMANDS = tuple(_PREFIX + name for name in ("message", "ask", "confirm", "open", "save"))
_STOCK_BUTTONS = {
    "OkCancel": ["Ok", "Cancel"],
    "YesNo": ["Yes", "No"],
    "YesNoCancel": ["Yes", "No", "Cancel"],
}
_TYPES = {1: "alert", 2: "confirm", 3: "choice"}
"""By the number of buttons."""


def _labels(args: Json) -> list[str]:
    """`buttons` is a name, or else one key such as "OkCustom" with a label or a list of them."""
    if isinstance(buttons := args.get("buttons"), dict):
        [custom] = buttons.values()
        return custom if isinstance(custom, list) else [custom]
    return _STOCK_BUTTONS.get(str(buttons), [args.get("okButtonLabel") or "Ok"])


def _button(modal: Modal, labels: list[str], answer: Any) -> str:
    if modal.type != "choice" or answer is True or is_dismissal(answer):
        return labels[-1 if is_dismissal(answer) else 0]
    if answer not in labels:
        raise UsageError(f"There is no button {answer!r} in {modal}. It has: {', '.join(labels)}.")
    return str(answer)


def _listed_endings(options: Json) -> tuple[str, ...]:
    """Those of the files that an open dialog lists. Empty if it lists everything."""
    found = [str(one) for group in options.get("filters") or () for one in group.get("extensions", ())]
    return () if options.get("directory") or "*" in found else tuple(f".{one.lower()}" for one in found)


def _files(modal: Modal, options: Json, answer: Any) -> object:
    if is_dismissal(answer):
        return None
    several = bool(options.get("multiple"))
    paths, endings = paths_in(answer, modal, several=several), _listed_endings(options)
    if hidden := [one for one in paths if endings and not one.lower().endswith(endings)]:
        raise UsageError(f"A user cannot choose {hidden[0]} in {modal}. It lists only: {', '.join(endings)}.")
    return paths if several else paths[0]


def _read(name: str, args: Any) -> tuple[Modal, Callable[[Any], object]] | None:
    """The modal, and what turns its answer into the command's result. None for invalid arguments."""
    match name, args:
        case "open" | "save", {"options": dict(options)}:
            modal = Modal(name, options.get("title") or "", options.get("defaultPath") or "", native=False)
            return modal, partial(_files, modal, options if name == "open" else {})
        case "ask" | "confirm", {"message": str(message)}:
            return Modal("confirm", message, native=False), bool
        case "message", {"message": str(message)} if len(labels := _labels(args)) in _TYPES:
            modal = Modal(_TYPES[len(labels)], message, native=False)
            return modal, partial(_button, modal, labels)
    return None


def as_modal(call: IpcCall) -> OpenModal | None:
    """None if the call would open no dialog, so that the app's own refusal is the right answer."""
    if not (found := _read(call.command.removeprefix(_PREFIX), call.args)):
        return None
    modal, result_for = found

    def refuse(error: UsageError) -> None:
        call._reply(encode(result_for(False)))
        raise error

    def deliver(answer: Any) -> Pending:
        try:
            return call._reply(encode(result_for(answer)))
        except UsageError as error:  # this may be the back end's thread
            return Answering(call._page, partial(refuse, error))

    return OpenModal(modal, call, deliver, call._page)
