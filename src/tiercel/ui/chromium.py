"""Finds a Chromium on this machine."""

import os
import shutil

from tiercel.core.errors import Unproven

VARIABLE = "TIERCEL_BROWSER"

# The headless shell starts in less than half the time of the full browser, but cannot show a window.
_SHELLS = ("chromium-headless-shell", "chrome-headless-shell", "headless_shell")
_BROWSERS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"),
    *("microsoft-edge", "microsoft-edge-stable", "msedge"),
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
    "$ProgramFiles/Google/Chrome/Application/chrome.exe",
    "$LOCALAPPDATA/Google/Chrome/Application/chrome.exe",
    "${ProgramFiles(x86)}/Microsoft/Edge/Application/msedge.exe",
)


def find_chromium(configured: str | None, *, headed: bool = False) -> str:
    """The browser's file. One that the user named is never replaced by another."""
    for source, name in (("[ui] browser", configured), (VARIABLE, os.environ.get(VARIABLE))):
        if name:
            if found := shutil.which(os.path.expanduser(name)):
                return found
            raise Unproven(
                f'{source} is "{name}", which is neither an executable file nor on PATH. '
                "Install that browser, or name another Chromium, Chrome or Edge."
            )
    for name in _BROWSERS if headed else (*_SHELLS, *_BROWSERS):
        if found := shutil.which(os.path.expandvars(name)):
            return found
    package = "chromium" if headed else "chromium-headless-shell"
    raise Unproven(
        f'No Chromium, Chrome or Edge was found. Install one, such as with "sudo apt install {package}", '
        f"or give its path in {VARIABLE} or as [ui] browser in tiercel.toml."
    )
