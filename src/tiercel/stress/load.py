"""Makes the calls of a stress run: so many at once, no faster than the rate, and for no longer than asked."""

import math
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from tiercel.cli.execution import Call, execute
from tiercel.config.stress import Stress
from tiercel.core.errors import UsageError
from tiercel.core.files import MIB, read_text, shown
from tiercel.core.waiting import LONGEST_BLOCK, Deadline, parse_duration
from tiercel.process import environment, scratch
from tiercel.shell.commands import to_argv
from tiercel.shell.placeholders import Values, fill, names_in
from tiercel.shell.plain import to_type
from tiercel.stress.statistics import Statistics, cause_of

_DEFAULT_COUNT = 10
_LONGEST_INPUT = 100_000  # Linux takes 128 KiB


def read_inputs(path: Path) -> list[str]:
    """The non-empty lines of an inputs file."""
    lines = [line.strip() for line in read_text(path, limit=32 * MIB).split("\n")]
    for number, line in enumerate(lines, 1):
        if len(line.encode()) > _LONGEST_INPUT:
            raise UsageError(
                f"{shown(path)}: line {number} is longer than the limit of {_LONGEST_INPUT:,} bytes for one "
                "argument. Put such inputs in files, and list their names."
            )
    lines = list(filter(None, lines))
    if not lines:
        raise UsageError(f"{shown(path)}: has no inputs. Write one on each line.")
    return lines


class Load:
    """One stress run."""

    def __init__(self, table: Stress, root: Path, values: Values, variables: Mapping[str, str]) -> None:
        self._table = table
        self.inputs = read_inputs(root / table.inputs) if table.inputs else []
        named = set(names_in(table))
        if "input" in named and not self.inputs:
            raise UsageError("The command names {input}, but has no inputs. Add --inputs FILE.")
        self._input_is_placed = "input" in named
        # Services start now, so that their start is in no call's time.
        self._values = {name: fill(f"{{{name}}}", values) for name in named if name in values}
        if table.inputs:
            self._check_inputs(root / table.inputs)
        self._cwd = root / fill(table.cwd, values) if table.cwd else root
        self._env = {**environment.inherited(), **variables}
        if table.files:
            home = scratch.new_folder()
            environment.write_files(home, table.files, values)
            self._env |= environment.private_home(home)
        self.planned = table.count or (None if table.duration else len(self.inputs) or _DEFAULT_COUNT)
        self.stats = Statistics()
        self.seconds = 0.0
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._errors: list[Exception] = []
        self._started = 0
        self._next_start = 0.0
        self._end = math.inf

    def run(self, show_progress: Callable[[], None], every: float) -> None:
        """Make the calls. After Ctrl-C, `stats` holds those that had finished."""
        began = time.monotonic()
        if self._table.duration:
            self._end = began + parse_duration(self._table.duration)
        workers = min(self._table.concurrency, self.planned or self._table.concurrency)
        threads = [threading.Thread(target=self._work, daemon=True) for _ in range(workers)]
        try:
            for thread in threads:
                thread.start()
            pause = Deadline(every)
            while threads:
                threads[-1].join(min(pause.remaining, LONGEST_BLOCK))
                if not threads[-1].is_alive():
                    threads.pop()
                elif pause.expired:
                    self.seconds, pause = time.monotonic() - began, Deadline(every)
                    show_progress()
        finally:
            with self._lock:
                self._stopped.set()
            self.seconds = time.monotonic() - began
        if self._errors:
            raise self._errors[0]

    def _work(self) -> None:
        try:
            while number := self._take_number():
                self._call(number)
        except Exception as error:
            self._errors.append(error)
            self._stopped.set()

    def _take_number(self) -> int:
        with self._lock:
            if self._started == self.planned:
                return 0
            self._started += 1
            number = self._started
        return number if self._wait_for_turn() else 0

    def _wait_for_turn(self) -> bool:
        """A turn that nobody took is lost, so that a stall is not followed by a burst."""
        with self._lock:
            turn = max(self._next_start, time.monotonic())
            self._next_start = turn + 1 / self._table.rate if self._table.rate else 0
        return turn < self._end and not self._stopped.wait(max(0, turn - time.monotonic()))

    def _argv(self, number: int, given: str, *, strict: bool = True) -> list[str]:
        values = {**self._values, "n": str(number), "input": given}
        arguments = [given] if self.inputs and not self._input_is_placed else []
        return to_argv(self._table.run, values, arguments, strict=strict)

    def _check_inputs(self, path: Path) -> None:
        """Refuse now, and not in mid-run, an input that the command cannot keep as text."""
        from tiercel.shell.lines import RefusedLine

        try:
            self._argv(1, "any text")
        except RefusedLine:
            for given in dict.fromkeys(self.inputs):
                try:
                    self._argv(1, given)
                except RefusedLine as error:
                    raise UsageError(
                        f'{shown(path)}: has "{given[:60]}", but in run, {error.detail}'
                    ) from None

    def _call(self, number: int) -> None:
        table = self._table
        given = self.inputs[(number - 1) % len(self.inputs)] if self.inputs else ""
        values = {**self._values, "n": str(number), "input": given}
        argv = self._argv(number, given)
        own_env = environment.configured(table.env, values)
        call = Call(argv, argv, self._cwd, self._env | own_env, parse_duration(table.timeout))
        result, retries = execute(call)[0], 0
        while (result.exit_code or result.cut_short) and retries < table.retries and self._wait_for_turn():
            result, retries = execute(call)[0], retries + 1
        cause = cause_of(result, given)
        with self._lock:
            if self._stopped.is_set():
                return
            self.stats.retries += retries
            self.stats.leftovers += len(result.leaks)
            if cause:
                elsewhere = "" if self._cwd == Path.cwd() else str(self._cwd)
                replay = to_type(self._argv(number, given, strict=False), own_env, elsewhere)
                self.stats.add_failure(cause, replay, result.streams(6))
            else:
                self.stats.seconds.append(result.seconds)
