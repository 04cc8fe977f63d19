"""A Chromium process that we start."""

import os
from pathlib import Path

from tiercel.config.ui import Ui as Settings
from tiercel.core.errors import Unproven
from tiercel.process import platform
from tiercel.process.platform.short_paths import short
from tiercel.process.supervised import CannotStart
from tiercel.ui.cdp import chromium, confinement
from tiercel.ui.cdp.connection import Connection
from tiercel.ui.cdp.contexts import Contexts
from tiercel.ui.cdp.page import AUTO_ATTACH
from tiercel.ui.cdp.versions import check_version
from tiercel.ui.wire.process import LONGEST_START, BrowserProcess
from tiercel.ui.wire.transport import PipeTransport, Transport

__tracebackhide__ = True

_LONGEST_EXIT = 5
_HINTS = {
    "sandbox": 'Its sandbox cannot start here. If you trust the pages, add args = ["--no-sandbox"] to [ui].',
}
_started: set[str] = set()
"""Browsers that have started before, and so are tried first."""
_homes: dict[str, Path] = {}
"""For a browser that could not see its profile in our temporary folder, the folder that it gets instead."""


class ChromiumProcess(BrowserProcess):
    """It is controlled through pipes, so it opens no port. On Windows, which cannot pass them, it uses
    one."""

    connection: Connection

    def __init__(self, settings: Settings, root: Path, *, pipes: bool = not platform.WINDOWS) -> None:
        self.failures: list[str] = []
        """Why each browser that was tried before this one did not start."""
        programs = chromium.candidates(settings.program("chromium", root), headed=not settings.headless)
        for program in sorted(programs, key=lambda program: program not in _started):
            try:
                self._launch(program, settings, pipes)
                while self._end_if_confined(program, settings):
                    self._launch(program, settings, pipes)
            except Unproven as error:
                self.failures.append(str(error))
            else:
                _started.add(program)
                return
        raise Unproven("\n".join(self.failures))

    def _end_if_confined(self, program: str, settings: Settings) -> bool:
        if any(one.startswith("--user-data-dir") for one in settings.args):
            return False
        if not (process := confinement.confined_process(self._folder, self._process.pid)):
            return False
        with confinement.removing_its_own(self._folder, process):
            self.connection.close()
            self._process.poll(_LONGEST_EXIT)
            self.close()
        if not (home := confinement.next_home(_homes.pop(program, None))):
            raise Unproven(
                f"The browser {program} can see neither our temporary folder nor a writable home folder. "
                "Set HOME to a folder that it can see, or use a browser that is not a snap."
            )
        _homes[program] = home
        return True

    def _launch(self, program: str, settings: Settings, pipes: bool) -> None:
        with self._launching(program, _HINTS, home=_homes.get(program)):
            argv = [program, *chromium.arguments(self._folder, settings.args, headless=settings.headless)]
            # The full browser keeps crash reports under the user's config folder, whatever its profile is,
            # and leaves a folder with a socket in TMPDIR.
            self._variables = {"CHROME_CONFIG_HOME": str(self._folder), "TMPDIR": short(self._folder)}
            transport = self._start_with_pipes(argv) if pipes else self._start_with_port(argv)
            self.contexts = Contexts(transport, self.check_alive)
            self.connection = self.contexts.connection
            self.connection.shared_home = _homes.get(program)
            self._cleanups.callback(self._disconnect)
            self.connection.send("Target.setAutoAttach", AUTO_ATTACH)
            check_version(self.connection.call("Browser.getVersion", {}, LONGEST_START))

    def _disconnect(self) -> None:
        self.connection.close()
        if self.connection.shared_home:  # a snap overrides TMPDIR, where only the browser can clean up
            self._process.poll(_LONGEST_EXIT)

    def _start_with_pipes(self, argv: list[str]) -> Transport:
        (its_input, our_output), (our_input, its_output) = os.pipe(), os.pipe()
        transport = PipeTransport(our_input, our_output)
        try:
            self._start([*argv, "--remote-debugging-pipe"], self._variables, {3: its_input, 4: its_output})
        except CannotStart:
            transport.close()
            raise
        finally:
            os.close(its_input)
            os.close(its_output)
        return transport

    def _start_with_port(self, argv: list[str]) -> Transport:
        self._start([*argv, "--remote-debugging-port=0"], self._variables, None)
        return self._connect(self._address)

    def _address(self) -> str | None:
        note = self._folder / "DevToolsActivePort"
        lines = note.read_text("utf-8").split() if note.exists() else []
        return f"ws://127.0.0.1:{lines[0]}{lines[1]}" if len(lines) == 2 else None
