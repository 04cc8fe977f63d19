"""Finds a Chromium on this machine, and builds its command line."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from tiercel.config.engines import VARIABLE, Programs, chosen_program
from tiercel.core.errors import Unproven
from tiercel.process import platform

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
    """The path of the first browser to try."""
    return candidates(chosen_program("chromium", Programs(), configured, Path()), headed=headed)[0]


def find_brand(brand: str) -> str:
    """The path of "chrome" or "edge"."""
    for name in _BROWSERS:
        if brand in name.lower() and (found := shutil.which(os.path.expandvars(name))):
            return found
    raise Unproven(f"{brand.capitalize()} was asked for, but is not installed.")


def candidates(chosen: str | None, *, headed: bool) -> list[str]:
    """The browsers' paths, best first. If the user named one, there is no fallback."""
    if chosen := chosen or chosen_program("chromium", Programs(), None, Path()):
        return [chosen]
    files: dict[str, str] = {}
    for name in _BROWSERS if headed else (*_SHELLS, *_BROWSERS):
        if found := shutil.which(os.path.expandvars(name)):
            files.setdefault(os.path.realpath(found), found)
    if files:
        return list(files.values())
    package = "chromium" if headed else "chromium-headless-shell"
    raise Unproven(
        f'No Chromium, Chrome or Edge was found. Install one, such as with "sudo apt install {package}", '
        f"or give its path in {VARIABLE} or as [ui] browser in tiercel.toml."
    )


_DISABLED_FEATURES = (
    # A document that reuses its frame loads sooner. One in the back/forward cache would outlive its test.
    *("RenderDocument", "BackForwardCache", "PaintHolding"),
    # With this, input overtakes the tasks that earlier input has queued, such as `selectionchange`.
    "DeferRendererTasksAfterInput",
    # These show prompts, change pages or make connections on their own.
    *("HttpsUpgrades", "MediaRouter", "OptimizationHints", "Translate", "AutofillServerCommunication"),
    *("PasswordLeakDetection", "NetworkTimeServiceQuerying", "GlobalMediaControls"),
)
_SWITCHES = """
    disable-background-networking disable-component-update disable-sync no-first-run no-pings
    no-default-browser-check disable-default-apps disable-extensions disable-breakpad
    disable-component-extensions-with-background-pages disable-field-trial-config no-startup-window
    disable-background-timer-throttling disable-backgrounding-occluded-windows disable-hang-monitor
    disable-renderer-backgrounding disable-ipc-flooding-protection disable-prompt-on-repost
    disable-popup-blocking disable-dev-shm-usage disable-search-engine-choice-screen
    allow-pre-commit-input enable-automation force-color-profile=srgb disable-smooth-scrolling
    password-store=basic use-mock-keychain
"""
_HEADLESS_SWITCHES = (
    *("headless", "hide-scrollbars", "mute-audio"),
    # Compositing in software is several times as fast as on an emulated GPU. WebGL still uses the latter.
    *("disable-gpu-compositing", "enable-unsafe-swiftshader"),
    # Without a screen, the page is told that it has no mouse.
    "blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4,"
    "selectionClipboardBufferAvailable=false",  # all contexts would share it, and nothing can empty it
)


def arguments(profile: Path, extra: Sequence[str], *, headless: bool) -> list[str]:
    """The switches. Chromium uses only the last `--disable-features`, so the user's is merged with ours."""
    prefix = "--disable-features="
    disabled = [*_DISABLED_FEATURES, *(one.removeprefix(prefix) for one in extra if one.startswith(prefix))]
    switches = [*_SWITCHES.split(), *(_HEADLESS_SWITCHES if headless else ()), f"user-data-dir={profile}"]
    if platform.is_root():  # it refuses to start otherwise
        switches.append("no-sandbox")
    own = [f"--{switch}" for switch in switches]
    return [*own, prefix + ",".join(disabled), *(one for one in extra if not one.startswith(prefix))]
