"""The GTK dialogs that an app's Rust code opens. No webview protocol sees them, so this asks the X server."""

import os
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from tiercel.core.errors import Unproven
from tiercel.core.waiting import Deadline
from tiercel.process.supervised import Process, capture, find_program
from tiercel.ui.desktop import DIALOG_TOOLS
from tiercel.ui.errors import UiError
from tiercel.ui.state.modals import Modal
from tiercel.ui.tauri.answers import is_dismissal, paths_in

__tracebackhide__ = True

_LIST = """
for window in $(xdotool search --all --onlyvisible --pid "$1" --name ''); do
    title=$(xdotool getwindowname "$window")
    echo "$window" $(xprop -id "$window" _NET_WM_WINDOW_TYPE WM_WINDOW_ROLE) "|$title"
done
"""
_DIALOG = re.compile(r"^(\d+) [^|\n]*_TYPE_DIALOG([^|\n]*)\|(.*)$", re.MULTILINE)
_LONGEST_CLOSING = 10.0
_BETWEEN_PRESSES = 1.0


class NotVisible(Exception):
    """Why the app's dialogs cannot be seen."""


def _listener(port: int) -> psutil.Process:
    for one in psutil.net_connections("tcp"):
        if one.pid and one.status == psutil.CONN_LISTEN and one.laddr and one.laddr.port == port:
            with suppress(psutil.Error):
                if "TAURI_WEBVIEW_AUTOMATION" in (process := psutil.Process(one.pid)).environ():
                    return process
    raise NotVisible("the app is not a process of this user on this machine")


class GtkDialogs:
    """Follows the dialogs of the process that listens on a port, and calls `changed` when they change."""

    def __init__(self, port: int, changed: Callable[[], None]) -> None:
        self.app = _listener(port)
        theirs = self.app.environ()
        if not theirs.get("DISPLAY") or (
            theirs.get("WAYLAND_DISPLAY") and theirs.get("GDK_BACKEND") != "x11"
        ):
            raise NotVisible("the app is not on an X display. Give it display = true, or GDK_BACKEND=x11")
        self._env: dict[str, str] = {
            name: theirs[name] for name in ("DISPLAY", "XAUTHORITY", "HOME") if name in theirs
        }
        self._env |= {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C.UTF-8"}
        if not all(find_program(name, Path("/"), self._env) for name in DIALOG_TOOLS):
            raise NotVisible('that needs xdotool, xprop and xev: run "sudo apt install xdotool x11-utils"')
        language = next(filter(None, map(theirs.get, ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))), "C")
        self._is_english = bool(re.match(r"(C|POSIX|en)(\W|_|$)", language))
        self.open: dict[str, Modal] = {}
        """By the number of the window."""
        self._changed, self._looking = changed, threading.Lock()
        self._events = Process(["xev", "-root", "-event", "substructure"], cwd=Path("/"), env=self._env)
        self._follower = threading.Thread(None, self._follow, "tiercel-dialogs", daemon=True)
        self._follower.start()

    def _follow(self) -> None:
        self.look()
        while events := os.read(self._events.stdout.fileno(), 1 << 16):
            if b"apNotify" in events:  # MapNotify or UnmapNotify
                self.look()

    def _run(self, *argv: str) -> str:
        return capture(argv, cwd=Path("/"), env=self._env, timeout=_LONGEST_CLOSING)[1]

    def look(self) -> None:
        """Bring `open` up to date. Only a dialog's title can be read."""
        with self._looking:
            found = _DIALOG.findall(self._run("sh", "-c", _LIST, "sh", str(self.app.pid)))
            self.open = {
                window: Modal("file" if "FileChooser" in role else "message", title, native=False)
                for window, role, title in found
            }
        self._changed()

    def answer(self, window: str, answer: Any) -> None:
        """Use the keyboard, and wait until the dialog has gone. One that cannot be accepted is dismissed."""
        if not (modal := self.open.get(window)):
            return
        if is_dismissal(answer):
            if not self._press_until_gone(window, "Escape"):
                raise UiError(f"Could not dismiss {modal}: it ignores the Escape key.")
            return
        try:
            self._accept(window, modal, answer)
        except Exception:
            self._press_until_gone(window, "Escape")
            raise

    def _accept(self, window: str, modal: Modal, answer: Any) -> None:
        instead = "Stub the command that opens it with ui.ipc.stub(), or dismiss it."
        if modal.type == "file":
            [path] = paths_in(answer, modal)
            if not (path.startswith("/") and path.isascii() and path.isprintable()):
                raise Unproven(f"Only an absolute path in ASCII can be typed into {modal}. {instead}")
            self._press(window, "ctrl+l", "ctrl+a", "type", "--args", "1", path, "key", "Delete")
            if not self._press_until_gone(window, "Return"):
                raise UiError(f"The path {path} was not accepted by {modal}.")
        # Return would press whichever button comes first, which may be Cancel.
        elif not (self._is_english and self._press_until_gone(window, "alt+o", "alt+y")):
            raise Unproven(f'Cannot accept {modal}: it has no standard "OK" or "Yes" button. {instead}')

    def _press(self, window: str, *keys: str) -> None:
        self._run("xdotool", "windowfocus", "--sync", window, "key", "--clearmodifiers", *keys)

    def _press_until_gone(self, window: str, *keys: str) -> bool:
        """It also counts if the dialog asks a question of its own, such as whether to overwrite a file."""
        before, deadline = set(self.open), Deadline(_LONGEST_CLOSING)
        while not deadline.expired:
            for key in keys:  # one at a time, or a later one would go to the window behind
                self._press(window, key)
                for _ in Deadline(_BETWEEN_PRESSES).attempts():
                    self.look()
                    if window not in self.open or set(self.open) - before:
                        return True
        return False

    def close(self) -> None:
        """Stop following them."""
        with self._events:
            self._events.stop(0)
            self._follower.join()
