"""A Chromium process that we start."""

import os
from contextlib import ExitStack
from pathlib import Path

from tiercel.config.ui import Ui as Settings
from tiercel.core.errors import Unproven
from tiercel.core.waiting import Deadline
from tiercel.process import environment, platform, scratch
from tiercel.process.logs import Log
from tiercel.process.supervised import CannotStart, Process
from tiercel.ui.cdp import chromium
from tiercel.ui.cdp.contexts import Contexts
from tiercel.ui.cdp.page import AUTO_ATTACH
from tiercel.ui.cdp.versions import check_version
from tiercel.ui.errors import Crashed, UiError
from tiercel.ui.wire.transport import PipeTransport, SocketTransport, Transport

__tracebackhide__ = True

_LONGEST_START = 60
_HINTS = {
    "sandbox": 'Its sandbox cannot start here. If you trust the pages, add args = ["--no-sandbox"] to [ui].',
    "$DISPLAY": "A headed browser needs a display. Run it headless, or under xvfb-run.",
    "error while loading shared libraries": "Install the library that it names.",
}
_started: set[str] = set()
"""Browsers that have started before, and so are tried first."""


class ChromiumProcess:
    """It is controlled through pipes, so it opens no port. On Windows, which cannot pass them, it uses
    one."""

    has_been_used = False

    def __init__(self, settings: Settings, root: Path, *, pipes: bool = not platform.WINDOWS) -> None:
        self.failures: list[str] = []
        """Why each browser that was tried before this one did not start."""
        programs = chromium.candidates(settings.program("chromium", root), headed=not settings.headless)
        for program in sorted(programs, key=lambda program: program not in _started):
            try:
                self._launch(program, settings, pipes)
            except Unproven as error:
                self.failures.append(str(error))
            else:
                self.program = program
                _started.add(program)
                return
        raise Unproven("\n".join(self.failures))

    def _launch(self, program: str, settings: Settings, pipes: bool) -> None:
        self._log = Log()
        self._cleanups = ExitStack()
        self._folder = scratch.new_folder()
        self._cleanups.callback(scratch.remove, self._folder)
        argv = [program, *chromium.arguments(self._folder, settings.args, headless=settings.headless)]
        try:
            transport = self._start_with_pipes(argv) if pipes else self._start_with_port(argv)
            self.contexts = Contexts(transport, self.check_alive)
            self.connection = self.contexts.connection
            self._cleanups.callback(self.connection.close)
            self.connection.send("Target.setAutoAttach", AUTO_ATTACH)
            check_version(self.connection.call("Browser.getVersion", {}, _LONGEST_START))
        except (UiError, OSError):
            self._process.poll(1)
            self.close()
            output = self._log.tail(20)
            hints = "".join(f" {hint}" for word, hint in _HINTS.items() if word in output)
            output = output or "It printed nothing."
            raise Unproven(f"The browser {program} did not start.{hints}\n{output}") from None
        except BaseException:
            self.close()
            raise

    def _start(self, argv: list[str], fds: dict[int, int]) -> None:
        # The full browser keeps crash reports under the user's config folder, whatever its profile is.
        env = {**environment.inherited(), "CHROME_CONFIG_HOME": str(self._folder)}
        self._process = Process(argv, cwd=self._folder, env=env, fds=fds, linger=0)
        self._cleanups.callback(self._log.close)
        self._cleanups.callback(self._process.stop, 0)  # it has nothing to save
        self._log.follow(self._process.stdout)

    def _start_with_pipes(self, argv: list[str]) -> Transport:
        (its_input, our_output), (our_input, its_output) = os.pipe(), os.pipe()
        transport = PipeTransport(our_input, our_output)
        try:
            self._start([*argv, "--remote-debugging-pipe"], {3: its_input, 4: its_output})
        except CannotStart:
            transport.close()
            raise
        finally:
            os.close(its_input)
            os.close(its_output)
        return transport

    def _start_with_port(self, argv: list[str]) -> Transport:
        self._start([*argv, "--remote-debugging-port=0"], {})
        note = self._folder / "DevToolsActivePort"
        for _ in Deadline(_LONGEST_START).attempts(longest_pause=0.02):
            if self._process.poll():
                break
            if note.exists() and len(lines := note.read_text("utf-8").split()) == 2:
                return SocketTransport(f"ws://127.0.0.1:{lines[0]}{lines[1]}", _LONGEST_START)
        raise ConnectionError

    def check_alive(self) -> None:
        """Raise `Crashed`, with the browser's last output, if the connection has ended."""
        if closed := self.connection.closed:
            ending = self._process.poll(0.5) or closed
            raise Crashed(f"The browser died: {ending}.\n{self._log.tail(10)}".rstrip())

    def close(self) -> None:
        """Stop the process, and delete its profile."""
        self._cleanups.close()
