"""`ui.clock`: the page's time and timers, under the test's control."""

import re
import time
from contextlib import suppress
from datetime import datetime

import msgspec
from msgspec import Struct

from tiercel.core.waiting import parse_duration
from tiercel.ui import sources
from tiercel.ui.errors import Interrupted, UiError
from tiercel.ui.values import returned
from tiercel.ui.visit import DOCUMENTS, Override
from tiercel.ui.window import Window

__tracebackhide__ = True

Moment = datetime | str | float
"""A datetime, ISO 8601 text, or seconds since 1970."""
Ticks = float | str
"""Milliseconds, as the page's timers count, or text such as "5m" or "01:30"."""


class ClockState(Struct, frozen=True):
    """In milliseconds: the page's clock said `time` when ours said `at`."""

    time: float
    at: float
    flowing: bool = True
    fixed: float | None = None

    def now(self) -> "ClockState":
        real = time.time() * 1000
        return ClockState(self.time + (real - self.at if self.flowing else 0), real, self.flowing, self.fixed)


def _moment(moment: Moment) -> float:
    if isinstance(moment, str):
        moment = datetime.fromisoformat(moment)
    return round((moment.timestamp() if isinstance(moment, datetime) else moment) * 1000)


def _milliseconds(ticks: Ticks) -> float:
    if isinstance(ticks, str) and re.fullmatch(r"\d+(:\d\d){1,2}", ticks):
        return 1000.0 * sum(int(part) * 60.0**power for power, part in enumerate(reversed(ticks.split(":"))))
    amount = parse_duration(ticks) * 1000 if isinstance(ticks, str) else ticks
    if amount < 0:
        raise ValueError("The clock cannot run backwards. Use set_system_time().")
    return amount


class Clock:
    """It holds for every frame and window of the test, and across navigations. Any call installs it."""

    def __init__(self, window: Window) -> None:
        self._window = window

    def install(self, time: Moment | None = None, *, paused: bool = False) -> None:
        """Do this before the page sets its timers. Time flows on from here, unless it is `paused`."""
        self._set(flowing=not paused, **({} if time is None else {"time": _moment(time)}))

    def pause(self) -> None:
        self._set(flowing=False)

    def resume(self) -> None:
        self._set(flowing=True)

    def pause_at(self, time: Moment) -> None:
        """Jump to this moment, as `fast_forward` does, and stop there."""
        distance = _moment(time) - self._set(flowing=False).time
        if distance > 0:
            self._advance(distance, jump=True)
        self._set(time=_moment(time))

    def set_system_time(self, time: Moment) -> None:
        """Change the date, and fire no timer."""
        self._set(time=_moment(time), fixed=None)

    def set_fixed_time(self, time: Moment) -> None:
        """The date stays at this moment, while timers run as usual."""
        self._set(fixed=_moment(time))

    def run_for(self, ticks: Ticks) -> None:
        """Let this much time pass at once. Every timer fires, in order, as often as it is due."""
        self._advance(_milliseconds(ticks), jump=False)

    def fast_forward(self, ticks: Ticks) -> None:
        """Jump, as after a laptop's sleep: each due timer fires once."""
        self._advance(_milliseconds(ticks), jump=True)

    def _advance(self, ms: float, *, jump: bool) -> None:
        state = self._window.visit.clock or self._set()
        with self._window.visit.step(f"move the clock on by {ms:g} ms"):
            self._in_every_document("(ms, jump) => globalThis.__tiercelClock?.advance(ms, jump)", ms, jump)
            self._set(time=state.now().time + ms)

    def _set(self, **changes: float | None) -> ClockState:
        visit, real = self._window.visit, time.time() * 1000
        if not visit.clock and not self._window.page().browser.launched:
            visit.endings.callback(self._remove)
        state = visit.clock = msgspec.structs.replace(
            (visit.clock or ClockState(real, real)).now(), **changes
        )
        script = {
            "source": sources.script("clock.js", **msgspec.structs.asdict(state)),
            "runImmediately": True,
        }
        self._window.override("clock", Override("Page.addScriptToEvaluateOnNewDocument", script, DOCUMENTS))
        return state

    def _in_every_document(self, function: str, *values: object) -> None:
        for page in self._window.target.pages():
            for context in filter(None, (frame.own for frame in page.frames.all())):
                with suppress(Interrupted):  # its successor starts from the clock's state
                    returned(page.finish(page.run(context, function, *values)))

    def _remove(self) -> None:
        with suppress(UiError):
            self._in_every_document("() => globalThis.__tiercelClock?.remove()")
