"""Runs one service: starts it, waits until it is ready, reports its crashes and stops it."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path

from msgspec import structs

from tiercel.config.tables import Service
from tiercel.core import secrets
from tiercel.core.errors import Unproven
from tiercel.core.verdicts import Leak
from tiercel.core.waiting import Deadline, parse_duration
from tiercel.hosts.place import Place, Started
from tiercel.process import environment
from tiercel.process.logs import Log
from tiercel.process.supervised import CannotStart, Exit, is_dead
from tiercel.services import probes
from tiercel.services.display import Display
from tiercel.services.handle import UNMASKED_LOG, Address, Crash, ServiceHandle
from tiercel.shell.commands import to_argv
from tiercel.shell.placeholders import Values, fill, names_in

MOST_RESTARTS = 5
_FIRST_RESTART_DELAY = 0.1
_RESET_RESTARTS_AFTER = 60
"""Seconds without a crash after which earlier crashes no longer count towards the limit."""


class _ServiceLog(Log):
    def continue_in(self, path: Path) -> None:
        """Finish the file, and append to this one from now on."""
        with self._lock:
            threads, self._threads = self._threads, []  # their streams go on
            self.close()
            self._threads, self._late_size = threads, 0
            self._size = self._size if path == self.path else 0
            self.path, self._file = path, path.open("ab", buffering=0)


class RunningService(ServiceHandle):
    """A service that this process runs. It owns its place, and has an address only after `start`."""

    def __init__(
        self, name: str, table: Service, place: Place, log: Path, on_crash: Callable[[Crash], None]
    ) -> None:
        super().__init__(Address(name, "", 0, str(log)), secrets.fresh())
        self.table = table
        self.place = place
        self.leaks: list[Leak] = []
        self._log = _ServiceLog(log, unmasked=None if place.host else Path(place.path(UNMASKED_LOG)))
        self._on_crash = on_crash
        self._resources = ExitStack()
        self._resources.enter_context(closing(place))
        self._process: Started | None = None
        self._ready: Started | None = None
        self._reported: Started | None = None
        self._watchdog: threading.Thread | None = None
        self._stopping = threading.Event()
        self._launching = threading.Lock()

    @property
    def pid(self) -> int | None:
        """None while it is not ready, and 0 on another host."""
        return self._ready.pid if self._ready and self._ready.poll() is None else None

    def hand_over(self, log: Path, on_crash: Callable[[Crash], None]) -> None:
        """Send its further output and its crashes to its next user."""
        self._on_crash = on_crash
        self._log.continue_in(log)
        self.address = structs.replace(self.address, log=str(log))

    def last_output(self) -> str:
        """The end of its log, as a sentence for a message."""
        output = self._log.tail(20)
        return f"Its last output:\n{output}" if output else "It printed nothing."

    def start(self, root: Path, values: Values, variables: Callable[[Place], Mapping[str, str]]) -> None:
        """Return once it is ready and is the right one, or raise Unproven."""
        table, place = self.table, self.place
        assert table.run
        if table.port and place.listening(table.port):
            raise Unproven(
                f'Service "{self.name}" needs port {table.port}, where something else is listening.'
            )
        place.upload(table.upload)
        display = (
            self._resources.enter_context(closing(Display(place, table.display))) if table.display else None
        )
        self._own_port, port = place.open_port(table.port)
        wants_cdp = {"cdp_port", f"{self.name}.cdp_port"} & set(names_in(table))
        cdp_port = place.open_port()[1] if wants_cdp else 0
        known = {**values, "port": str(port), "tmp": place.path("tmp")}
        scheme = "https" if table.ca or table.insecure else "http"
        url = fill(table.url, known).rstrip("/") if table.url else f"{scheme}://127.0.0.1:{port}"
        ca = str(root / fill(table.ca, known)) if table.ca else ""
        facts = (self.name, url, port, self.address.log, place.path("tmp"), cdp_port, ca, table.insecure)
        super().__init__(Address(*facts, display.screen if display else None), self.secret)

        own = place.view({f"{self.name}.{field}": value for field, value in self.fields().items()})
        short = {field: own[f"{self.name}.{field}"] for field in self.fields()}
        home = {"home": place.path("home")} if table.files else {}
        self._values = {**place.view(values), **own, **short, **home}
        files = {f"home/{name.removeprefix('~/')}": text for name, text in table.files.items()}
        place.put({name: fill(text, self._values).encode() for name, text in files.items()})
        command = place.shell.replaced_by(table.run) if isinstance(table.run, str) else table.run
        self._argv = to_argv(command, self._values, shell=place.shell, strict=True)
        self._cwd = place.in_work(fill(table.cwd or ".", self._values))
        self._env = place.environment(private_home=bool(table.files))
        self._env |= {**variables(place), **self.variables(place)}
        if display:
            display.apply_to(self._env)
        self._env |= environment.configured(table.env, self._values)
        process = self._launch()
        self._watchdog = threading.Thread(
            target=self._watch, args=(process,), name="tiercel-watchdog", daemon=True
        )
        self._watchdog.start()

    def _launch(self) -> Started:
        line = probes.LineWatch(self.table.ready.log) if self.table.ready.log else None
        with self._launching:
            if self._stopping.is_set():
                raise Unproven(f'Service "{self.name}" was stopped before it started.')
            try:
                process = self.place.start(
                    self._argv, self._cwd, self._env, interactive=self.table.interactive
                )
            except CannotStart as error:
                raise Unproven(f'Service "{self.name}" did not start. {error}') from None
            self._process = process
            self._log.follow(process.stdout, line.feed if line else None)
        self._await_ready(process, line)
        probes.check_identity(self, self.table.identity, self._values)
        self._ready = process
        return process

    def _await_ready(self, process: Started, line: probes.LineWatch | None) -> None:
        deadline = Deadline(parse_duration(self.table.ready.timeout))
        problem = ""
        for _ in deadline.attempts(longest_pause=0.02):
            problem = self._problem(line, deadline)
            if ended := process.poll():
                raise Unproven(self.place.why_lost() or self._exit_message(ended, "before it was ready"))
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
        if (ready.http or not line) and not self.place.listening(self._own_port):
            return f"nothing is listening on 127.0.0.1:{self._own_port}"
        return probes.http_problem(self, fill(ready.http, self._values), deadline) if ready.http else ""

    def _exit_message(self, ended: Exit, when: str) -> str:
        self._log.drain()
        forked = ended.leaks and not ended.code
        hint = " It put itself in the background; run it in the foreground." if forked else ""
        return f'Service "{self.name}" died {when}: {ended}.{hint}\n{self.last_output()}'

    def _watch(self, process: Started) -> None:
        restarts = 0
        while True:
            started = time.monotonic()
            ended = process.wait()
            if self._stopping.is_set():
                return None
            if lost := self.place.why_lost():
                return self._on_crash(Crash(self.name, lost, self.address.log, link_lost=True))
            restarts = 0 if time.monotonic() - started > _RESET_RESTARTS_AFTER else restarts
            final = not self.table.restart or restarts == MOST_RESTARTS
            allowed = self.table.allow_crashes and not final
            self._on_crash(
                Crash(self.name, self._exit_message(ended, "while in use"), self.address.log, allowed, final)
            )
            self._reported = process
            if final or self._stopping.wait(_FIRST_RESTART_DELAY * 2**restarts):
                return None
            restarts += 1
            try:
                process = self._launch()
            except Unproven as error:
                if self._process and self._process is not process and self._process.poll():
                    process = self._process  # it died again, which is one more crash
                elif not self._stopping.is_set():
                    return self._on_crash(Crash(self.name, str(error), self.address.log))

    def settle(self) -> None:
        """If it has just died, wait until that is reported, so the crash is not taken for a stop."""
        if self._watchdog and (process := self._process) and (process.poll() or is_dead(process.pid)):
            for _ in Deadline(10).attempts():
                if self._reported is process or not self._watchdog.is_alive():
                    return

    def ask_to_stop(self) -> None:
        """Signal it to stop and prevent restarts, without waiting."""
        with self._launching:
            self._stopping.set()
            if self._process:
                self._process.ask_to_stop()

    def stop(self) -> None:
        """Stop it, record its leaks and remove its folder."""
        self.settle()
        self.ask_to_stop()
        if self._process:
            self.leaks = list(self._process.wait().leaks)
        if self._watchdog:
            self._watchdog.join()
        self.close_client()
        self._log.close()
        self._resources.close()
