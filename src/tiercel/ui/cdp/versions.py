"""The oldest Chromium that our page scripts and protocol commands work in."""

import re

from tiercel.core.errors import Unproven
from tiercel.ui.wire import Wire

OLDEST = 118


def check_version(version: Wire) -> None:
    """Takes the reply to `Browser.getVersion`. An app can change its user agent, so this goes by V8:
    Chromium 118 has V8 11.8."""
    found = re.match(r"(\d+)\.(\d)\b", version.get("jsVersion", ""))
    if found and (chromium := int(found[1] + found[2])) < OLDEST:
        raise Unproven(
            f"This browser or webview is too old: it is based on Chromium {chromium}, and Tiercel needs "
            f"{OLDEST} or later. Upgrade it, for example to Qt 6.7 or Electron 27."
        )
