"""The loop of `tiercel run --watch`: run a round, show it, and wait for a change or a key."""

import argparse
import sys
import time
from collections.abc import Collection
from contextlib import closing, suppress
from queue import Empty, SimpleQueue

from msgspec import structs

from tiercel.commands.main import on_stop_signals
from tiercel.commands.output import write_for_machines
from tiercel.core.errors import TiercelError
from tiercel.core.secrets import mask
from tiercel.core.verdicts import ExitCode, Report
from tiercel.project.evidence import new_run_folder
from tiercel.project.origin import Start
from tiercel.report import json_report
from tiercel.report.progress import progress_on, show_outcome
from tiercel.report.terminal import Screen
from tiercel.runner.layer_run import Options
from tiercel.runner.plan import Plan
from tiercel.runner.run import Run
from tiercel.runner.watch.events import FileEvents
from tiercel.runner.watch.keys import Pressed, keyboard
from tiercel.runner.watch.layers import Again
from tiercel.runner.watch.session import Session

_KEYS = " Enter: run all, f: run failed, r: restart services, q: quit."
_KEY_DELAY = 0.05
_PAUSE = 0.25
"""For each restless round after the first. An edit in this time is a person's, since no layer is running."""
_MOST_HIDDEN = 5
"""Rounds in a row whose outcome is not shown. An input may never stop changing."""
_SHORTEST_POLL = 2.0
_IDLE_SHARE = 0.02
"""Of the time, at most, goes to looking for changes that no event has announced."""
_BUSY_SHARE = 0.2
"""The same, for events about files that are not known to be inputs."""


class Watch:
    """`run` returns the exit code."""

    def __init__(self, plan: Plan, settings: Options, options: argparse.Namespace, screen: Screen) -> None:
        self._options = options
        self._screen = screen
        self._session = Session(plan, options.layers, settings, [options.junit])
        self._root = plan.config.root
        self._events: SimpleQueue[set[str]] = SimpleQueue()
        self._run: Run | None = None
        self._code = ExitCode.UNPROVEN
        self._interrupted = False
        self._hidden = 0
        self._cost = 0.0
        """How many seconds it last took to find that nothing had changed."""

    def run(self) -> int:
        """Watch until "q" or a signal."""
        on_stop_signals(self._interrupt)
        with closing(self._session), closing(FileEvents(self._root, self._hear)) as self._files:
            again: Again | None = Again.NOTHING
            while again and not self._interrupted:
                try:
                    why = self._round(again)
                except TiercelError as error:
                    why = self._give_up(error)
                again = None if self._interrupted else self._after(why)
        return ExitCode.INTERRUPTED if self._interrupted else self._code

    def _interrupt(self, *_: object) -> None:
        self._interrupted = True
        self._events.put(set())
        if self._run:
            self._run.interrupt()

    def _hear(self, paths: set[str], created: set[str]) -> None:
        self._session.hear(paths, created)
        self._events.put(paths)

    def _say(self, text: str) -> None:
        try:
            self._screen.text(mask(text))
        except OSError:  # nobody is reading any more
            self._interrupted = True

    def _round(self, again: Again) -> str:
        """Returns why another must follow, if one must."""
        if self._run:
            self._files.catch_up()  # only events tell of an ignored file that was saved just now
        plan = self._session.prepare()
        screen = Screen(self._screen.stream, list(plan.layers))
        progress = progress_on(screen, list(plan.layers), verbose=self._options.verbose)
        with closing(self._session.begin(progress, again)) as self._run, closing(progress):
            run = self._run
            json_report.begin(run.folder, plan.layers)
            if self._interrupted:
                run.interrupt()
            report = run.execute()
            why, doubt = ("", "") if run.interrupted else self._session.settle()
            progress.close()
            if why or doubt:
                report = structs.replace(report, doubts=(*report.doubts, mask(doubt or f"{why}.")))
            json_report.save(report, run.folder)
            write_for_machines(report, self._options)
            self._code = report.exit_code
            self._hidden = self._hidden + 1 if why and self._hidden < _MOST_HIDDEN else 0
            if not self._hidden:
                show_outcome(screen, report, has_rows=progress.leaves_rows)
        return why

    def _give_up(self, error: TiercelError) -> str:
        """The last round's report must not stand for these files."""
        report = Report((), (mask(str(error)),), Start(self._root, ["tiercel", *sys.argv[1:]]).origin())
        json_report.save(report, new_run_folder(self._root))
        write_for_machines(report, self._options)
        self._code = report.exit_code
        self._session.abandon_round()
        with suppress(OSError):
            self._screen.summary(report, hint="")
        return ""

    def _after(self, why: str) -> Again | None:
        """Wait until the next round is due. None means to quit."""
        self._session.rest()
        if why:
            time.sleep(_PAUSE * max(0, self._session.restless - 1))
            self._look()
            self._say(f"\nRunning again: {why}")
            return Again.NOTHING
        with keyboard() as pressed:
            self._say(f"Watching for changes.{_KEYS if pressed else ''}")
            return self._wait(pressed or str)

    def _look(self, heard: Collection[str] = ()) -> str:
        try:
            return self._session.look(heard)
        except TiercelError as error:
            return str(error)

    def _wait(self, pressed: Pressed) -> Again | None:
        looked, heard, problem = time.monotonic(), set[str](), ""
        while not self._interrupted:
            heard |= (paths := self._heard())
            if (key := pressed()) == "q":
                return None
            if key and key in "\n\rafr":
                return self._obey(key)
            is_urgent = any(map(self._session.is_an_input, paths))
            rest = self._cost / _BUSY_SHARE if heard else max(_SHORTEST_POLL, self._cost / _IDLE_SHARE)
            if is_urgent or time.monotonic() - looked >= rest:
                began = time.monotonic()
                if changes := self._look(heard):
                    self._say(f"\n{changes}")
                    return Again.NOTHING
                looked, heard = time.monotonic(), set()
                self._cost = looked - began
            if self._files.problem and not problem:
                problem = self._files.problem
                self._say(f"Changes take a few seconds to notice, since there are no file events: {problem}")
        return None

    def _heard(self) -> set[str]:
        paths: set[str] = set()
        with suppress(Empty):
            paths |= self._events.get(timeout=_KEY_DELAY)
            while True:
                paths |= self._events.get_nowait()
        return paths

    def _obey(self, key: str) -> Again:
        if key == "r":
            self._session.stop_services()
        self._look()
        self._say("\nRunning what failed" if key == "f" else "\nRunning all")
        return Again.FAILED if key == "f" else Again.ALL
