"""Runs one layer's command: its lock, its services, its timeout, its log and its results."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from msgspec import structs

from tiercel.core import environment, evidence, gates, journal, scratch, secrets
from tiercel.core.errors import TiercelError, Unproven
from tiercel.core.evidence import Evidence
from tiercel.core.files import safe_name
from tiercel.core.logs import Log
from tiercel.core.placeholders import Values, fill, names_in, to_argv
from tiercel.core.process import Process, Stream
from tiercel.core.verdicts import LayerResult, Leak, Verdict
from tiercel.core.waiting import parse_duration, show_duration
from tiercel.runner import pytest_layer, results
from tiercel.runner.judging import judge_command
from tiercel.runner.plan import Plan
from tiercel.runner.results import Reading
from tiercel.services.group import ServiceGroup
from tiercel.services.running import Crash

_SUFFIXES = {"junit": ".xml", "tap": ".tap", "go": ".json", "jest": ".json", "tiercel": ".json"}
_TIME_FOR_TEARDOWN = 2.0
_TIME_TO_PARSE = 60


class Execution:
    def __init__(
        self, plan: Plan, name: str, arguments: Sequence[str], folder: Evidence, echo: Callable[[bytes], None]
    ) -> None:
        self._plan = plan
        self._name = name
        self._layer = plan.layers[name]
        self._arguments = arguments
        self._evidence = folder
        self._echo = echo
        variables = plan.gates.variables(plan.gates.open)
        self._private = scratch.new_folder()
        if self._layer.path:
            variables["PATH"] = f"{self._private / 'bin'}{os.pathsep}{environment.inherited()['PATH']}"
        self._services = ServiceGroup(plan.config, folder, variables=variables, on_crash=self._crashed)
        self._guard = threading.RLock()
        self._process: Process | None = None
        self._halted: tuple[Verdict, str] | None = None
        self._leaks: list[Leak] = []
        self.cancelled = False
        self.live = bool(self._layer.requires)

    def cancel(self) -> None:
        """From any thread. A second call leaves no time for teardown."""
        if self.cancelled and self._process:
            self._process.ask_to_stop(0)
        self.cancelled = True
        self._halt(Verdict.UNPROVEN, "interrupted")

    def _crashed(self, crash: Crash) -> None:
        if crash.final:
            self._halt(Verdict.FAILED, f'service "{crash.service}" died')

    def _time_out(self, seconds: float) -> None:
        if self._process:
            self._halt(Verdict.FAILED, f"timed out after {show_duration(seconds)}")
        else:
            self._halt(
                Verdict.UNPROVEN,
                f"its services were not ready within its timeout of {show_duration(seconds)}",
            )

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
        private = self._private
        with self._lock_across_runs():
            started, clock = time.time(), time.monotonic()
            seconds = parse_duration(self._layer.timeout)
            timer = _later(seconds, partial(self._time_out, seconds))
            try:
                with self._services:
                    result = self._run_command(private, timer)
            except TiercelError as error:
                verdict, reason = self._halted or (Verdict.UNPROVEN, "")
                told = str(error).partition("\n")[2] if reason else str(error)
                result = LayerResult(
                    self._name, verdict, f"{reason}\n{told}".strip(), tuple(self._services.checks())
                )
            timer.cancel()
            self.live |= (private / journal.LIVE).exists() or any(
                check.gates and check.verdict is not Verdict.SKIPPED for check in result.checks
            )
        scratch.remove(private)
        return structs.replace(
            result,
            started=started,
            seconds=time.monotonic() - clock,
            advisory=self._layer.advisory,
            evidence=tuple(self._evidence.files),
            leaks=(*self._leaks, *self._services.leaks),
        )

    @contextmanager
    def _lock_across_runs(self) -> Iterator[None]:
        """The schedule keeps one run's layers apart; this does it for two runs in one project."""
        with ExitStack() as held:
            if self._layer.lock is not None:
                from filelock import FileLock, Timeout

                lock = FileLock(
                    self._plan.config.root / evidence.STORE / "locks" / safe_name(self._layer.lock)
                )
                while not (lock.is_locked or self.cancelled):
                    with suppress(Timeout):
                        held.enter_context(lock.acquire(timeout=0.1))
            yield

    def _run_command(self, private: Path, timer: threading.Timer) -> LayerResult:
        layer, config = self._layer, self._plan.config
        results_file = private / f"results{_SUFFIXES.get(layer.results or '', '')}"
        (private / "tmp").mkdir()
        values: Values = {**self._services.values, "results": str(results_file), "tmp": str(private / "tmp")}
        for name, wrapped in layer.path.items():
            environment.write_wrapper(private / "bin", name, wrapped, values)
        inside_pytest = pytest_layer.services_inside(config, layer)
        for service in config.services_of(layer):
            if service not in inside_pytest:
                self._services[service]
        cwd = config.root / fill(layer.cwd or ".", values)
        python = environment.project_python(config.root, cwd)
        values = {**values, "python": python}
        command = layer.run or pytest_layer.command(config, layer, inside_pytest, self._arguments)
        argv, env = to_argv(command, values, self._arguments), self._environment(values, private)

        log = Log(self._evidence.path("output.log"), echo=self._echo)
        from_stdout = layer.results is not None and "results" not in names_in(layer)
        try:
            process = self._launch(argv, cwd, env, separate_stderr=from_stdout and layer.results != "libtest")
            pending = self._follow(process, log, from_stdout=from_stdout)
            ended = process.wait()
            timer.cancel()
            reading = _outcome(pending) if pending else self._read_file(results_file)
        finally:
            log.close()
        self._leaks += ended.leaks
        output = log.tail()
        if layer.pytest is not None:
            reading, leaks = pytest_layer.read(results_file, python, output)
            self._leaks += leaks
        result = judge_command(self._name, ended, reading, output, self._services.checks(), self._halted)
        return result if self.cancelled else pytest_layer.with_stacks(result, private / journal.STACKS)

    def _environment(self, values: Values, private: Path) -> dict[str, str]:
        env = environment.inherited() | self._services.environment()
        env |= environment.configured(self._layer.env, values)
        secret_names = [name for name, value in env.items() if secrets.is_secret(value)]
        return env | {
            evidence.VARIABLE: str(self._evidence.folder),
            gates.REQUIRED: ",".join(sorted(self._plan.gates.required)),
            secrets.INHERITED: ",".join(secret_names),
            journal.NOTES: str(private),
        }

    def _launch(self, argv: list[str], cwd: Path, env: dict[str, str], *, separate_stderr: bool) -> Process:
        with self._guard:
            if self._halted:
                raise Unproven("")
            self._process = Process(
                argv, cwd=cwd, env=env, stderr=Stream.PIPE if separate_stderr else Stream.STDOUT
            )
            return self._process

    def _follow(self, process: Process, log: Log, *, from_stdout: bool) -> Future[Reading] | None:
        """Results on stdout are read as they stream by: the log is masked and may have no middle."""
        result_format = self._layer.results
        if not (from_stdout and result_format):
            log.follow(process.stdout)
            return None
        if result_format != "libtest":
            log.follow(process.stderr)
        pending: Future[Reading] = Future()

        def read() -> None:
            chunks = log.tee(process.stdout)
            try:
                reading = results.read(result_format, (chunk for chunk in chunks))
                for _ in chunks:
                    pass
                pending.set_result(reading)
            except Exception as error:
                process.ask_to_stop()
                pending.set_exception(error)

        threading.Thread(target=read, name="tiercel-results", daemon=True).start()
        return pending

    def _read_file(self, path: Path) -> Reading | None:
        if self._layer.results is None:
            return None
        if not path.is_file():
            return Reading([], found=False)
        with path.open("rb") as file:
            return results.read(self._layer.results, iter(partial(file.read, 1 << 16), b""))


def _outcome(pending: Future[Reading]) -> Reading:
    try:
        return pending.result(_TIME_TO_PARSE)
    except TimeoutError:
        raise Unproven("its output never ended: a process outside the run holds it open") from None


def _later(seconds: float, action: Callable[[], object]) -> threading.Timer:
    timer = threading.Timer(seconds, action)
    timer.name, timer.daemon = "tiercel-timer", True
    timer.start()
    return timer
