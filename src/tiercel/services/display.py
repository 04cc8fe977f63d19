"""A private X screen, on any place."""

import os
import re
import struct

from tiercel.core.errors import Unproven
from tiercel.core.waiting import Deadline
from tiercel.hosts.place import Place
from tiercel.process.logs import Log

DEFAULT_SIZE = "1400x900"
_ANY_ADDRESS = 0xFFFF


class Display:
    """Xvfb picks a free number, lets in only those who have our cookie, and keeps its pixels in a file."""

    def __init__(self, place: Place, size: bool | str) -> None:
        geometry = DEFAULT_SIZE if isinstance(size, bool) else size
        cookie = (b"", b"", b"MIT-MAGIC-COOKIE-1", os.urandom(16))
        entry = struct.pack(">H", _ANY_ADDRESS) + b"".join(
            struct.pack(">H", len(part)) + part for part in cookie
        )
        place.put({"screen/authority": entry})
        authority = place.path("screen/authority")
        argv = ["Xvfb", "-displayfd", "1", "-screen", "0", "x".join([*geometry.split("x"), "24"][:3])]
        argv += ["-auth", authority, "-fbdir", place.path("screen")]
        argv += ["-nolisten", "tcp", "-noreset", "-nocursor"]
        needs_xvfb = f"A display needs Xvfb on {place.host or 'this machine'} (Debian: apt-get install xvfb)."
        try:
            self._process = place.start(argv, place.path(""), place.environment())
        except Unproven as error:
            raise Unproven(f"{error} {needs_xvfb}") from None
        log = Log()
        log.follow(self._process.stdout)
        for _ in Deadline(30).attempts(longest_pause=0.02):
            if number := re.search(r"^(\d+)$", log.tail(), re.MULTILINE):
                self._variables = {"DISPLAY": f":{number[1]}", "XAUTHORITY": authority}
                self.screen = place.locate("screen/Xvfb_screen0")
                return
            if self._process.poll():
                break
        self.close()
        log.drain()
        raise Unproven(f"Xvfb did not start. {needs_xvfb}\n{log.tail(10)}")

    def apply_to(self, env: dict[str, str]) -> None:
        """Change an environment so that its windows open here, and not on the user's own desktop."""
        env.pop("WAYLAND_DISPLAY", None)
        env |= self._variables

    def close(self) -> None:
        """Stop Xvfb, and wait for it."""
        self._process.ask_to_stop()
        self._process.wait()
