"""Finds Firefox on this machine, and writes its profile and its command line."""

import json
import os
import shutil
from pathlib import Path

from tiercel.config.ui import Ui as Settings
from tiercel.core.errors import Unproven
from tiercel.ui.bidi.preferences import PREFERENCES

OLDEST = 153
VARIABLES = {
    "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1",  # or a release build ignores the preference for that server
    "MOZ_CRASHREPORTER_DISABLE": "1",
    "MOZ_DISABLE_AUTO_SAFE_MODE": "1",
    "MOZ_HEADLESS_WIDTH": "1920",
    "MOZ_HEADLESS_HEIGHT": "1080",
}
_PROGRAMS = (
    # Snap's launcher would give it a private /tmp, in which neither its profile nor an upload is found.
    "/snap/firefox/current/usr/lib/firefox/firefox",
    "/Applications/Firefox.app/Contents/MacOS/firefox",
    "~/Applications/Firefox.app/Contents/MacOS/firefox",
    "$ProgramFiles/Mozilla Firefox/firefox.exe",
    "${ProgramFiles(x86)}/Mozilla Firefox/firefox.exe",
    "$LOCALAPPDATA/Mozilla Firefox/firefox.exe",
)


def _is_snap_launcher(program: str) -> bool:
    """Snap's commands are links to `snap`, and Ubuntu's /usr/bin/firefox is a script that runs one."""
    with open(program, "rb") as file:
        start = file.read(4096)
    return Path(program).resolve().name == "snap" or (start[:2] == b"#!" and b"/snap/bin/firefox" in start)


def find_firefox(settings: Settings, root: Path) -> str:
    """The path of the Firefox to start. If the user named one, there is no fallback."""
    chosen = settings.program("firefox", root)
    if chosen and not _is_snap_launcher(chosen):
        return chosen
    for name in _PROGRAMS[:1] if chosen else ("firefox", "firefox-esr", *_PROGRAMS):
        found = shutil.which(os.path.expanduser(os.path.expandvars(name)))
        if found and not _is_snap_launcher(found):
            return found
    raise Unproven(
        'Firefox was not found. Install it, such as with "sudo apt install firefox-esr", '
        "or give its path in TIERCEL_FIREFOX or as [ui] programs.firefox in tiercel.toml."
    )


def check_version(version: str) -> None:
    """Earlier ones lack commands that we need."""
    if int(version.partition(".")[0]) < OLDEST:
        raise Unproven(f"Firefox {version} is too old: Tiercel needs {OLDEST} or later. Upgrade it.")


def arguments(profile: Path, settings: Settings) -> list[str]:
    """Write the preferences into the profile, and return the switches."""
    preferences = {**PREFERENCES, "browser.download.dir": str(profile)}
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items())
    (profile / "user.js").write_text("".join(lines), "utf-8")
    own = ["--no-remote", "--profile", str(profile), "--remote-debugging-port", "0"]
    own += ["--remote-allow-system-access", *(["--headless"] if settings.headless else [])]
    return [*own, *settings.args, "about:blank"]
