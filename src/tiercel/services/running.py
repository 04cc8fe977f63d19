"""One service's life: start, readiness, identity, crashes and the end."""

import threading
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct

from tiercel.core import environment, scratch, secrets
from tiercel.core.config.tables import Service
from tiercel.core.errors import Unproven
from tiercel.core.logs import Log
from tiercel.core.placeholders import Values, fill, names_in, to_argv
from tiercel.core.process import CannotStart, Exit, Process
from tiercel.core.verdicts import Leak
from tiercel.core.waiting import Deadline, parse_duration
from tiercel.services import probes
from tiercel.services.handle import ServiceHandle

MOST_RESTARTS = 5
_FIRST_RESTART_DELAY = 0.1


class Crash(Struct, frozen=True):
    service: str
    message: str
    """How it ended, and then its last output."""
    log_path: Path
    allowed: bool
    final: bool
    """It will not come back."""


class RunningService(ServiceHandle):
    def __init__(self, name: str, table: Service, log_path: Path, on_crash: Callable[[Crash], None]) -> None:
        super().__init__(
            name, table.port or probes.free_port(), secrets.fresh(), scratch.new_folder(), log_path
        )
        self.table = table
        self.leaks: list[Leak] = []
        self._log = Log(log_path)
        self._on_crash = on_crash
        self._home: Path | None = None
        self._process: Process | None = None
        self._mourned: Process | None = None
        self._watchdog: threading.Thread | None = None
        self._stopping = threading.Event()
        self._launching = threading.Lock()

    @property
    def pid(self) -> int | None:
        """None while it is not running."""
        return self._process.pid if self._process and self._process.poll() is None else None

    def last_output(self) -> str:
        output = self._log.tail(20)
        return f"Its last output:\n{output}" if output else "It printed nothing."

    def start(self, root: Path, values: Values, variables: Mapping[str, str]) -> None:
        """Return once it is ready and is the right one, or raise Unproven."""
        table = self.table
        if table.port and not probes.port_problem(table.port):
            raise Unproven(
                f'Service "{self.name}" needs port {table.port}, where something else is listening.'
            )
        own = {**self.fields(), **{f"{self.name}.{field}": value for field, value in self.fields().items()}}
        env = {**environment.inherited(), **variables, **self.variables()}
        if table.files:
            self._home = scratch.new_folder()
            own["home"] = str(self._home)
            env |= environment.private_home(self._home)
            environment.write_files(self._home, table.files, {**values, **own})
        self._values = {**values, **own}
        self._argv = to_argv(table.run, self._values)
        self._env = env | environment.configured(table.env, self._values)
        self._cwd = root / fill(table.cwd or ".", self._values)
        process = self._launch()
        self._watchdog = threading.Thread(
            target=self._watch, args=(process,), name="tiercel-watchdog", daemon=True
        )
        self._watchdog.start()

    def _launch(self) -> Process:
        line = probes.LineWatch(self.table.ready.log) if self.table.ready.log else None
        with self._launching:
            if self._stopping.is_set():
                raise Unproven(f'Service "{self.name}" was stopped before it started.')
            try:
                process = self._process = Process(self._argv, cwd=self._cwd, env=self._env)
            except CannotStart as error:
                raise Unproven(f'Service "{self.name}" did not start. {error}') from None
            self._log.follow(process.stdout, line.feed if line else None)
        self._await_ready(process, line)
        if identity := self.table.identity:
            probes.check_identity(self.name, self.url, identity, fill(identity.equals, self._values))
        return process

    def _await_ready(self, process: Process, line: probes.LineWatch | None) -> None:
        deadline = Deadline(parse_duration(self.table.ready.timeout))
        problem = ""
        for _ in deadline.attempts(longest_pause=0.02):
            problem = self._problem(line, deadline)
            if ended := process.poll():
                raise Unproven(self._obituary(ended, "before it was ready"))
            if not problem:
                return
        told = self.table.port or line or {"port", f"{self.name}.port", "url"} & set(names_in(self.table))
        hint = "" if told else " Tell it its port with {port} in run or env."
        raise Unproven(
            f'Service "{self.name}" was not ready within {deadline}: {problem}.{hint}\n{self.last_output()}'
        )

    def _problem(self, line: probes.LineWatch | None, deadline: Deadline) -> str:
        ready = self.table.ready
        if line and not line.seen.is_set():
            return f'no line of its output matches "{ready.log}"'
        if line and not ready.http:
            return ""
        if (problem := probes.port_problem(self.port)) or not ready.http:
            return problem
        return probes.http_problem(
            self.url, fill(ready.http, self._values), min(10, deadline.remaining + 0.5)
        )

    def _obituary(self, ended: Exit, when: str) -> str:
        self._log.drain()
        hint = (
            " It put itself in the background; run it in the foreground."
            if ended.leaks and not ended.code
            else ""
        )
        return f'Service "{self.name}" died {when}: {ended}.{hint}\n{self.last_output()}'

    def _watch(self, process: Process) -> None:
        for restarts in range(MOST_RESTARTS + 1):
            ended = process.wait()
            if self._stopping.is_set():
                return
            final = not self.table.restart or restarts == MOST_RESTARTS
            self._report(self._obituary(ended, "while in use"), final=final)
            self._mourned = process
            if final or self._stopping.wait(_FIRST_RESTART_DELAY * 2**restarts):
                return
            try:
                process = self._launch()
            except Unproven as error:
                if not self._stopping.is_set():
                    self._report(str(error), final=True)
                return

    def _report(self, message: str, *, final: bool) -> None:
        self._on_crash(
            Crash(self.name, message, self.log_path, self.table.allow_crashes and not final, final)
        )

    def settle(self) -> None:
        """If it has just died, wait until that is reported, so that it cannot pass for our own doing."""
        if self._watchdog and (process := self._process) and process.poll():
            for _ in Deadline(10).attempts():
                if self._mourned is process or not self._watchdog.is_alive():
                    return

    def ask_to_stop(self) -> None:
        with self._launching:
            self._stopping.set()
            if self._process:
                self._process.ask_to_stop()

    def stop(self) -> None:
        self.settle()
        self.ask_to_stop()
        if self._process:
            self.leaks = list(self._process.wait().leaks)
        if self._watchdog:
            self._watchdog.join()
        self.close_client()
        self._log.close()
        for folder in filter(None, (self.tmp, self._home)):
            scratch.remove(folder)
