"""Runs the calls of a contract check under the guard, each in a clean workspace."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec import structs

from tiercel.cli import watching
from tiercel.cli.execution import Call
from tiercel.cli.forks import ForkServer, server_argv
from tiercel.cli.launcher import Launcher
from tiercel.cli.result import Result
from tiercel.cli.workspace import Workspace
from tiercel.core.files import MIB

T = TypeVar("T")

# In HOME, where a change to them is seen.
MADE_UP_FILE, MADE_UP_FOLDER = "{home}/made-up-file", "{home}/made-up-folder"
# Wide, so that no framework shortens a flag's name. Nobody is there to close an editor.
_UNATTENDED = {"COLUMNS": "240", "EDITOR": "true", "VISUAL": "true"}
_MOST_OUTPUT = 32 * MIB
_MOST_SPENT_SERVERS = 3


class _Sandbox:
    """A workspace with the program's files in it, and perhaps a copy of its folder."""

    def __init__(self, launch: Callable[[Workspace], Launcher], *, copy: bool) -> None:
        self.space = Workspace.take()
        self._launch = launch
        self._copy = copy
        self._prepare()

    def _prepare(self) -> None:
        self.launcher = self._launch(self.space)
        self.launcher.env = _UNATTENDED | self.launcher.env
        file, folder = self.launcher.fill([MADE_UP_FILE, MADE_UP_FOLDER])
        Path(file).touch()
        Path(folder).mkdir(exist_ok=True)
        self.cwd = self.space.cwd if self._copy else self.launcher.folder
        if self._copy:
            from tiercel.cli.copies import copy_folder

            copy_folder(self.launcher.folder, self.cwd, link_dependencies=not watching.why_unguarded())
        self.state = self.space.state()

    def call(self, arguments: Sequence[str], env: Mapping[str, str] | None = None) -> Call:
        call = self.launcher.call(self.launcher.fill(arguments), self.cwd, env)
        return structs.replace(call, most_output=_MOST_OUTPUT)

    def restore(self, result: Result) -> bool:
        """Undo what a call left, and say whether that could be done."""
        if not (result.effects or result.findings.notes or self.space.has_temporary_files()):
            return True
        if self._copy or not self.space.empty():  # a copy is made again only when it is needed
            return False
        self._prepare()
        return True

    def needs_a_copy(self, result: Result) -> bool:
        written = (Path(effect.target) for effect in result.effects if effect.kind == "write")
        return not self._copy and any(path.is_relative_to(os.path.realpath(self.cwd)) for path in written)


class GuardedRunner:
    """Runs one program's calls. Each thread needs its own.

    The guard makes the real folder read-only, so a call that writes nothing there needs no copy of it.
    One that tries is made again in a copy, to see what it goes on to do.
    """

    def __init__(self, launch: Callable[[Workspace], Launcher]) -> None:
        self._launch = launch
        self._sandboxes: dict[bool, _Sandbox] = {}
        self._server: tuple[ForkServer, _Sandbox] | None = None
        self._spent_servers = 0
        self._quick = self._forked = False

    def run(
        self, arguments: Sequence[str], env: Mapping[str, str] | None = None, *, copy: bool = False
    ) -> Result:
        """Run one call. With `copy`, it starts in a writable copy of the program's folder."""
        copy = copy or bool(watching.why_unguarded())
        if self._quick and not (copy or env) and (result := self._fork(arguments)):
            self._forked = True
            return result
        if copy not in self._sandboxes:
            self._sandboxes[copy] = _Sandbox(self._launch, copy=copy)
        sandbox = self._sandboxes[copy]
        result = watching.watch(sandbox.call(arguments, env), sandbox.space, sandbox.state)
        if not sandbox.restore(result):
            self._sandboxes.pop(copy).space.release()
        return self.run(arguments, env, copy=True) if sandbox.needs_a_copy(result) else result

    def from_forks(self, job: Callable[["GuardedRunner"], T], is_trusted: Callable[[T], bool]) -> T:
        """Run a job through the fork server if possible.

        Rerun it with new processes unless its outcome is trusted.
        """
        self._quick, self._forked = True, False
        try:
            outcome = job(self)
        finally:
            self._quick = False
        return job(self) if self._forked and not is_trusted(outcome) else outcome

    def _fork(self, arguments: Sequence[str]) -> Result | None:
        if self._server is None and self._spent_servers < _MOST_SPENT_SERVERS:
            self._start_server()
        if self._server is None:
            return None
        server, sandbox = self._server
        served = server.run(sandbox.call(arguments).words)
        result = served and watching.with_findings(*served, sandbox.space, sandbox.state)
        if not (result and sandbox.restore(result)):
            self._spent_servers += 1
            self._stop_server()
        return None if not result or sandbox.needs_a_copy(result) else result

    def _start_server(self) -> None:
        sandbox = self._sandboxes.pop(False, None) or _Sandbox(self._launch, copy=False)
        if argv := sandbox.launcher.words and server_argv(sandbox.launcher.words):
            server = ForkServer(
                structs.replace(sandbox.call([]), argv=[*argv, "--help"]), sandbox.space.writable
            )
            if server.ready and not sandbox.space.has_temporary_files():
                self._server = server, sandbox
                return
            server.close()
        sandbox.space.release()
        self._spent_servers = _MOST_SPENT_SERVERS

    def _stop_server(self) -> None:
        if self._server:
            self._server[0].close()
            self._server[1].space.release()
        self._server = None

    def close(self) -> None:
        """Stop the fork server, and release the workspaces."""
        self._stop_server()
        while self._sandboxes:
            self._sandboxes.popitem()[1].space.release()
