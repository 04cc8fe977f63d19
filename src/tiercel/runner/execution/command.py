"""Runs one layer's command: its lock, its services, its timeout, its log and its results."""

import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from msgspec import structs

from tiercel.core import passwords
from tiercel.core.errors import TiercelError, Unproven
from tiercel.core.files import MIB, safe_name
from tiercel.core.verdicts import LayerResult, Leak, Verdict
from tiercel.core.waiting import parse_duration, show_duration
from tiercel.hosts.place import Started
from tiercel.process import environment, scratch
from tiercel.process.logs import Echo, Log
from tiercel.process.supervised import Exit
from tiercel.project import journal
from tiercel.project.evidence import STORE, Evidence
from tiercel.project.shards import Share
from tiercel.runner.execution import prompts, pytest_layer, streams
from tiercel.runner.execution.completeness.assessment import Completeness
from tiercel.runner.execution.verdict import judge_command, without_its_host
from tiercel.runner.execution.workspace import Workspace
from tiercel.runner.plan import Plan
from tiercel.runner.results import Reading, read_file
from tiercel.services.group import ServiceGroup
from tiercel.services.handle import Crash
from tiercel.shell.commands import to_argv
from tiercel.shell.placeholders import fill

if TYPE_CHECKING:
    from tiercel.runner.execution.spares import Spares

P = TypeVar("P", bound=Started)

_TIME_FOR_TEARDOWN = 2.0
_NEARLY_FULL = 4 * MIB
_ENDED_EARLY = 'a batch file ended the shell, so later steps never ran\nChange its "exit" to "exit /b".'


class Execution:
    """One run of one layer's command, which another thread can cancel.

    `aside` is entered while a debugger has the terminal.
    """

    def __init__(
        self,
        plan: Plan,
        name: str,
        arguments: Sequence[str],
        folder: Evidence,
        echo: Echo,
        *,
        spares: "Spares | None" = None,
        aside: Callable[[], AbstractContextManager[object]] = nullcontext,
        group: Callable[..., ServiceGroup] = ServiceGroup,
    ) -> None:
        self._plan = plan
        self._spares = spares
        self._aside = aside
        self._name = name
        self._layer = plan.layers[name]
        self._arguments = arguments
        self._evidence = folder
        self._echo = echo
        self._variables = plan.gates.variables(plan.gates.open)
        self._services = group(plan.config, folder, variables=self._variables, on_crash=self._crashed)
        self._workspaces: list[Workspace] = []
        """The one where its command runs, and then those of its `hosts`."""
        self._guard = threading.RLock()
        self._process: Started | None = None
        self._halted: tuple[Verdict, str] | None = None
        self._leaks: list[Leak] = []
        self._doubt = ""
        self._typed: set[str] = set()
        self.cancelled = False
        self.live = bool(self._layer.requires)
        self.healed = self.has_patch = False
        self.debugged = False
        """Whether a test stopped for a person, who may have changed anything."""
        self.artifacts: list[str] = []
        self.share: Share | None = None
        self.reads: list[bytes] = []
        """The probe's note from each pytest process."""

    def cancel(self) -> None:
        """From any thread. A second call leaves no time for teardown."""
        if self.cancelled and self._process:
            self._process.ask_to_stop(0)
        self.cancelled = True
        self._halt(Verdict.UNPROVEN, "interrupted")

    def _crashed(self, crash: Crash) -> None:
        if crash.link_lost:
            self._halt(Verdict.UNPROVEN, crash.message)
        elif crash.final:
            self._halt(Verdict.FAILED, f'service "{crash.service}" died')

    def _time_out(self, seconds: float) -> None:
        if self._process:
            self._halt(Verdict.FAILED, f"timed out after {show_duration(seconds)}")
        else:
            reason = f"its hosts and services were not ready within its timeout of {show_duration(seconds)}"
            self._halt(Verdict.UNPROVEN, reason)

    def _halt(self, verdict: Verdict, reason: str) -> None:
        with self._guard:
            if self._halted:
                return
            self._halted = verdict, reason
            self._services.cancel()
            if self._process:
                # Ctrl-C's signal first: on that one, test runners tear down and write their results.
                self._process.ask_to_stop(_TIME_FOR_TEARDOWN + 1, interrupt=True)
                _later(_TIME_FOR_TEARDOWN, self._process.ask_to_stop)

    def run(self) -> LayerResult:
        """Start its services and its command, wait, clean up, and return the result."""
        with ExitStack() as cleanup:
            self._lock_across_runs(cleanup)
            started, clock = time.time(), time.monotonic()
            seconds = parse_duration(self._layer.timeout)
            timer = _Countdown(seconds, partial(self._time_out, seconds))
            with self._services:
                try:
                    self._set_up(cleanup)
                    cleanup.enter_context(self._evidence.open_to_others())
                    self._blank_out_if_killed(cleanup)
                    result = self._judge(*self._run_command(timer))
                except TiercelError as error:
                    verdict, reason = self._halted or (Verdict.UNPROVEN, "")
                    told = str(error).partition("\n")[2] if reason else str(error)
                    checks = tuple(self._services.checks())
                    result = LayerResult(self._name, verdict, f"{reason}\n{told}".strip(), checks)
                timer.cancel()
                logs = self._services.logs()
                if result.verdict is not Verdict.PASSED and not self.cancelled and (lost := self._why_lost()):
                    result = without_its_host(result, lost)
                if result.verdict is not Verdict.PASSED and (full := _full_disk(self._plan.config.root)):
                    result = result.noted(f"the disk of {full} is full, which may be the cause")
        if self._typed:  # pytest may have been killed, and a service may have printed one since
            passwords.blank_out({*self._evidence.folder.rglob("*.log"), *logs})
        self.live |= self._services.live or any(
            check.gates and check.verdict is not Verdict.SKIPPED for check in result.checks
        )
        return structs.replace(
            result,
            started=started,
            seconds=time.monotonic() - clock,
            advisory=self._layer.advisory,
            evidence=tuple(self._evidence.files),
            leaks=(*self._leaks, *self._services.leaks),
            notes=(*result.notes, *self._services.notes),
        )

    def _blank_out_if_killed(self, cleanup: ExitStack) -> None:
        place = self._workspaces[0].place
        if (logs := list(map(str, self._services.logs()))) and not place.host:
            note, supervisor = place.path(journal.PASSWORDS), scratch.supervisor()
            supervisor.if_killed(note, (journal.__name__, journal.blank_out_passwords.__name__, note, logs))
            cleanup.callback(supervisor.if_killed, note, None)

    def _why_lost(self) -> str:
        return self._services.why_lost(workspace.place for workspace in self._workspaces)

    def _lock_across_runs(self, cleanup: ExitStack) -> None:
        """The schedule keeps one run's layers apart; this does it for two runs in one project."""
        if self._layer.lock is not None:
            from filelock import FileLock, Timeout

            lock = FileLock(self._plan.config.root / STORE / "locks" / safe_name(self._layer.lock))
            while not (lock.is_locked or self.cancelled):
                with suppress(Timeout):
                    cleanup.enter_context(lock.acquire(timeout=0.1))

    def _set_up(self, cleanup: ExitStack) -> None:
        layer, config = self._layer, self._plan.config
        main = Workspace(self._plan, self._name, layer.host, self._evidence, cleanup)
        self._workspaces.append(main)
        for name, wrapped in layer.path.items():
            folder = Path(main.place.path("bin"))
            environment.write_wrapper(folder, name, wrapped, self._services.values)
            self._variables["PATH"] = f"{folder}{os.pathsep}{environment.inherited()['PATH']}"
        inside_pytest = pytest_layer.services_inside(config, layer)
        for service in config.services_of(layer):
            if service not in inside_pytest:
                self._services[service]
        main.prepare(self._services)
        self._completeness = Completeness(config, layer, main, self._arguments)
        if layer.hosts:
            from tiercel.runner.execution import xdist_hosts

            def prepare(host: str) -> Workspace:
                workspace = Workspace(self._plan, self._name, host, self._evidence.child(host), cleanup)
                self._workspaces.append(workspace)
                xdist_hosts.check_host(workspace)
                workspace.prepare(self._services)
                return workspace

            with ThreadPoolExecutor(len(layer.hosts), "tiercel-host") as pool:
                main.env |= xdist_hosts.gateways(layer, list(pool.map(prepare, layer.hosts)))

    def _run_command(self, timer: "_Countdown") -> tuple[Exit, Reading | None, str]:
        """How it ended, the results that it printed, and the end of its output."""
        layer, main = self._layer, self._workspaces[0]
        command = layer.run or pytest_layer.command(self._plan.config, layer, self._arguments)
        argv = to_argv(command, main.values, self._arguments, shell=main.place.shell, strict=True)
        self._log = self._evidence.path("output.log")
        with closing(Log(self._log, echo=self._echo)) as log, ExitStack() as running:
            process = None
            if not main.place.host:
                notes, asked = Path(main.place.path("")), partial(self._wait_for_a_person, timer)
                running.enter_context(prompts.offered(notes, asked=asked, lent=self._aside))
                process = self._from_a_spare(argv, notes / journal.SPARE, running)
            stderr = streams.stderr_of(layer)
            process = process or self._adopt(
                lambda: main.place.start(argv, main.cwd, main.env, stderr=stderr)
            )
            printed_results = streams.follow(layer, process, log)
            ended = process.wait()
            timer.cancel()
            reading = printed_results()
        self._leaks += ended.leaks
        return ended, reading, log.tail()

    def _wait_for_a_person(self, timer: "_Countdown") -> AbstractContextManager[None]:
        self.debugged = True
        return timer.stopped()

    def _adopt(self, start: Callable[[], P]) -> P:
        with self._guard:
            if self._halted:
                raise Unproven("")
            self._process = process = start()
        return process

    def _from_a_spare(self, argv: list[str], recipe: Path, running: ExitStack) -> "Started | None":
        """Under `--watch`, run the command in the layer's spare if it can be, and order the next."""
        main, spares = self._workspaces[0], self._spares
        if not spares or self._layer.pytest is None or self._layer.hosts:
            return None
        from tiercel.runner.execution.spares import Setting, hand_over

        setting = Setting.of(argv[0], main.cwd, main.env)
        recipe.touch()
        running.callback(spares.order, self._name, setting, recipe)
        if spare := spares.take(self._name, setting):
            running.enter_context(spare)
            return spare if hand_over(self._adopt(lambda: spare), argv, main.env) else None
        return None

    def _judge(self, ended: Exit, reading: Reading | None, output: str) -> LayerResult:
        layer, main = self._layer, self._workspaces[0]
        folders = self._copy_back()
        results_file = folders[0] / main.results
        if layer.pytest is not None:
            reading, last = pytest_layer.read(results_file, fill("{python}", main.values), output)
            self._leaks += last.leaks
            self.share = last.share
        elif layer.results and not reading:
            is_there = results_file.is_file()
            reading = read_file(layer.results, results_file) if is_there else Reading([], found=False)
        ended, reading, doubt = self._completeness.assess(ended, reading, folders[0], self._log)
        doubt = doubt or self._doubt
        if not ended.code and (folders[0] / journal.UNFINISHED).exists():
            doubt = _ENDED_EARLY
        crashes = [
            structs.replace(one, message=passwords.without(passwords.mask(one.message), self._typed))
            for one in self._services.checks()
        ]
        result = judge_command(self._name, ended, reading, output, crashes, self._halted, self.share, doubt)
        for workspace, folder in zip(self._workspaces, folders, strict=True):
            result = workspace.relocated(result)
            result = result if self.cancelled else pytest_layer.with_stacks(result, folder / journal.STACKS)
        if result.verdict is Verdict.PASSED and main.place.missing_outputs:
            raise Unproven(f'its output "{main.place.missing_outputs[0]}" is missing on host "{layer.host}"')
        return result

    def _copy_back(self) -> list[Path]:
        folders = [workspace.copy_back() for workspace in self._workspaces]
        for folder in folders:
            self.live |= (folder / journal.LIVE).exists()
            self.has_patch |= (folder / journal.PATCH).exists()
            self.reads += [note.read_bytes() for note in folder.glob("reads-*")]
            with suppress(FileNotFoundError):
                why = (folder / journal.HEALED).read_text("utf-8").partition("\n")[0]
                self.healed, self._doubt = True, self._doubt or why
            with suppress(FileNotFoundError):
                why = (folder / journal.DEBUGGED).read_text("utf-8").partition("\n")[0]
                self.debugged, self._doubt = True, self._doubt or why
            with suppress(FileNotFoundError):
                self.artifacts += (folder / journal.ARTIFACTS).read_text("utf-8").splitlines()
            self._typed.update(journal.learn_passwords(folder / journal.PASSWORDS))
        return folders


class _Countdown:
    """A layer's timeout, which stands still while a person has the terminal."""

    def __init__(self, seconds: float, action: Callable[[], object]) -> None:
        self._end, self._is_cancelled = time.monotonic() + seconds, False
        self._action = lambda: self._is_cancelled or action()
        self._timer = _later(seconds, self._action)

    def cancel(self) -> None:
        self._is_cancelled = True
        self._timer.cancel()

    @contextmanager
    def stopped(self) -> Iterator[None]:
        self._timer.cancel()
        left = self._end - time.monotonic()
        try:
            yield
        finally:
            self._end = time.monotonic() + left
            self._timer = _later(0 if self._is_cancelled else left, self._action)


def _full_disk(root: Path) -> Path | None:
    folders = (scratch.root().parent, root, root / STORE)
    return next((one for one in folders if one.exists() and shutil.disk_usage(one).free < _NEARLY_FULL), None)


def _later(seconds: float, action: Callable[[], object]) -> threading.Timer:
    timer = threading.Timer(seconds, action)
    timer.name, timer.daemon = "tiercel-timer", True
    timer.start()
    return timer
