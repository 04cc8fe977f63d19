"""Holds a test, so that a person can look at its browser and use it."""

import os
from typing import NoReturn

from tiercel.core.errors import Unproven
from tiercel.process.platform import terminal
from tiercel.project import journal
from tiercel.ui.automation.window import Window

__tracebackhide__ = True

_BETWEEN_LOOKS = 0.05


def pause(window: Window) -> None:
    """Wait for Enter in the terminal, or for the window to close. Routes and handlers go on working."""
    page, settings = window.page(), window.test.settings
    with window.test.step("pause"), terminal.lenders[-1]():
        if not terminal.devices():
            _refuse("pause() needs a terminal, and this run has none. Remove it, or run it in a terminal.")
        if page.launched and settings.headless:
            layer = os.environ.get(journal.LAYER)
            command = f"tiercel run {layer} --" if layer else "pytest"
            _refuse(
                f'pause() needs a browser that can be seen. Run "{command} --tiercel-headed", '
                "or set headless = false in [ui]."
            )
        print("\nPaused. Press Enter to continue.", flush=True)
        while not (terminal.read_enter() or page.attend(lambda: page.is_gone, _BETWEEN_LOOKS)):
            pass


def _refuse(reason: str) -> NoReturn:
    if note := journal.note_path(journal.DEBUGGED):  # the test may catch the error
        with note.open("a", encoding="utf-8") as file:
            file.write(f"{reason}\n")
    raise Unproven(reason)
