"""`ui.clock`: the page's time and timers, under the test's control."""

import re
import time
from contextlib import suppress
from datetime import datetime

from msgspec.structs import asdict, replace

from tiercel.core.waiting import parse_duration
from tiercel.ui.api.subject import Bound, Subject
from tiercel.ui.errors import Interrupted, JsError, UiError
from tiercel.ui.js import bundles
from tiercel.ui.state.current_test import ClockState

__tracebackhide__ = True

Moment = datetime | str | float
"""A datetime, ISO 8601 text, or seconds since 1970."""
Ticks = float | str
"""Milliseconds, as the page's timers count, or text such as "5m" or "01:30"."""
_LAST_DATE = 8.64e15
_ADVANCE = "(ms, jump, quiet) => globalThis.__tiercelClock?.advance(ms, jump, quiet)"


def _moment(moment: Moment) -> float:
    if isinstance(moment, str):
        moment = datetime.fromisoformat(moment)
    milliseconds = round((moment.timestamp() if isinstance(moment, datetime) else moment) * 1000)
    if abs(milliseconds) > _LAST_DATE:
        raise ValueError(f"Invalid date: {milliseconds} ms after 1970. A number counts seconds.")
    return milliseconds


def _milliseconds(ticks: Ticks) -> float:
    if isinstance(ticks, str) and re.fullmatch(r"\d+(:\d\d){1,2}", ticks):
        return 1000.0 * sum(int(part) * 60.0**power for power, part in enumerate(reversed(ticks.split(":"))))
    amount = parse_duration(ticks) * 1000 if isinstance(ticks, str) else ticks
    if amount < 0:
        raise ValueError("The clock cannot run backwards. Use set_system_time().")
    return amount


class Clock(Bound):
    """Fakes time in every frame and window of the test, across navigations. Any call installs it."""

    def __init__(self, subject: Subject, *, raises: bool = False) -> None:
        """With `raises`, what a timer throws while the test moves the clock fails that call."""
        super().__init__(subject)
        self._raises = raises

    def install(self, time: Moment | None = None, *, paused: bool = False) -> None:
        """Start the fake clock, at `time` if given. Call it before the page sets its timers."""
        self._set(flowing=not paused, **({} if time is None else {"time": _moment(time)}))

    def pause(self) -> None:
        """Stop the clock. No timer fires until it resumes or is moved forward."""
        self._set(flowing=False)

    def resume(self) -> None:
        """Let the clock run at normal speed again."""
        self._set(flowing=True)

    def pause_at(self, time: Moment) -> None:
        """Jump to this moment, as `fast_forward` does, and stop there."""
        distance = _moment(time) - self._set(flowing=False).time
        if distance > 0:
            self._advance(distance, jump=True)
        self._set(time=_moment(time))

    def set_system_time(self, time: Moment) -> None:
        """Change the date without firing any timer."""
        self._set(time=_moment(time), fixed=None)

    def set_fixed_time(self, time: Moment) -> None:
        """Freeze the date at this moment, while timers run as usual."""
        self._set(fixed=_moment(time))

    def run_for(self, ticks: Ticks) -> None:
        """Advance the clock at once. Every timer fires, in order, as often as it is due."""
        self._advance(_milliseconds(ticks), jump=False)

    def fast_forward(self, ticks: Ticks) -> None:
        """Jump ahead, as after a laptop's sleep: each due timer fires once."""
        self._advance(_milliseconds(ticks), jump=True)

    def _advance(self, ms: float, *, jump: bool) -> None:
        state = self._test.clock or self._set()
        with self._test.step(f"advance the clock by {ms:g} ms"):
            errors = self._in_every_document(_ADVANCE, ms, jump, self._raises)
            self._set(time=state.now().time + ms)
            if error := next(filter(None, errors), None):
                raise JsError(f"A timer threw {error}")

    def _set(self, **changes: float | None) -> ClockState:
        test, real = self._test, time.time() * 1000
        if not test.clock and not self._window.page().launched:
            test.cleanups.callback(self._remove)
        state = test.clock = replace((test.clock or ClockState(real, real)).now(), **changes)
        self._window.browser().add_init_script(bundles.script("clock.js", **asdict(state)), name="clock")
        return state

    def _in_every_document(self, function: str, *values: object) -> list[object]:
        results = []
        for page in self._window.target.pages():
            for world in filter(None, (frame.own for frame in page.frames())):
                with suppress(Interrupted):  # the next document starts from the clock's state
                    results.append(page.finish(world.run(function, *values)).value())
        return results

    def _remove(self) -> None:
        with suppress(UiError):
            self._in_every_document("() => globalThis.__tiercelClock?.remove()")
