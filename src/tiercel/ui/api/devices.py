"""`ui.keyboard`, `ui.mouse` and `ui.touchscreen`: input for wherever the focus or the pointer is."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from tiercel.core.errors import UsageError
from tiercel.core.waiting import parse_duration
from tiercel.ui.api.subject import Bound
from tiercel.ui.automation.actions import deliver
from tiercel.ui.automation.queries import Query
from tiercel.ui.automation.window import Window
from tiercel.ui.backend.input import Button, Input, Sent
from tiercel.ui.backend.keys import chord, look_up
from tiercel.ui.errors import UiError
from tiercel.ui.state.current_test import StepRecord, Timeout

__tracebackhide__ = True

_LIKELY_MILLISECONDS = 10


def delay_seconds(delay: Timeout) -> float:
    """A `delay` argument in seconds."""
    if isinstance(delay, int | float) and delay >= _LIKELY_MILLISECONDS:
        raise UsageError(f'Delays are in seconds, so {delay} is very long. Write "{delay}ms" or "{delay}s".')
    return parse_duration(delay) if delay else 0


@contextmanager
def input_step(window: Window, title: str) -> Iterator[StepRecord]:
    """A step, followed by the pause that `[ui] slow_mo` asks for."""
    test = window.test
    with test.step(title) as step:
        yield step
        # `assert errors == []` may come next, and the page may have left its error for the next task.
        if any(one.event in ("console", "pageerror") for one in test.listeners.all):
            for page in window.target.pages():
                page.catch_up()
    if test.settings.slow_mo:
        time.sleep(parse_duration(test.settings.slow_mo))


class _Device(Bound):
    def _send(self, send: Callable[[Input], Sent]) -> None:
        page = self._window.page()
        self._test.modals.check_none_blocking()
        deliver(page, partial(send, page.input))

    def _step(self, title: str, send: Callable[[Input], Sent]) -> None:
        with input_step(self._window, title):
            self._send(send)


class Keyboard(_Device):
    """Sends key events to whatever has the focus. Keys have Playwright's names."""

    _loose = False

    def press(self, key: str, *, delay: Timeout = None) -> None:
        """Press and release a key or a combination, such as "Enter" or "Control+Shift+p"."""
        self._step(f"press {key}", lambda input: input.press(chord(key, self._loose), delay_seconds(delay)))

    def down(self, key: str) -> None:
        """Press a key, and hold it until `up`."""
        self._step(f"hold {key}", lambda input: input.keys_down(look_up(key, self._loose)))

    def up(self, key: str) -> None:
        """Release a key."""
        self._step(f"release {key}", lambda input: input.keys_up(look_up(key, self._loose)))

    def type(self, text: str, *, delay: Timeout = None) -> None:
        """Type text key by key. A character that a US keyboard lacks is inserted."""
        self._note_password(text)
        self._type(text, delay)

    def _type(self, text: str, delay: Timeout) -> None:
        with self._test.step(f"type {len(text)} characters"):
            for character in text:
                self._send(
                    partial(Input.type, character=character, delay=delay_seconds(delay), loose=self._loose)
                )

    def _note_password(self, text: str) -> None:
        with suppress(UiError):  # sending the input reports what is wrong with the page
            if self._subject.at(Query()).waiter("type", 0, heals=False).glance("inPassword"):
                self._test.passwords.add(text)

    def insert_text(self, text: str) -> None:
        """Insert text in one input event, with no key events."""
        self._note_password(text)
        self._step(f"insert {len(text)} characters", lambda input: input.insert(text))

    def compose(self, text: str) -> None:
        """Show this as an input method's unfinished text. `commit`, Enter or Escape ends the composition."""
        self._step("compose", lambda input: input.compose(text))

    def commit(self, text: str | None = None) -> None:
        """End the composition with this text, or by default with the composed text."""
        self._step("commit", lambda input: input.insert(input.composing or "" if text is None else text))


class LooseKeyboard(Keyboard):
    """A keyboard with exactly Playwright's keys."""

    _loose = True


class Mouse(_Device):
    """Sends mouse events. Positions are CSS pixels from the window's top left corner."""

    def move(self, x: float, y: float, *, steps: int = 1) -> None:
        """Move to a position, with this many events along the way."""
        self._step(f"move the mouse to {x:g}, {y:g}", lambda input: input.glide(x, y, steps))

    def down(self, *, button: Button = "left", click_count: int = 1) -> None:
        """Press a button, and hold it until `up`."""
        self._step(f"hold the {button} button", lambda input: input.button_down(button, click_count))

    def up(self, *, button: Button = "left", click_count: int = 1) -> None:
        """Release a button."""
        self._step(f"release the {button} button", lambda input: input.button_up(button, click_count))

    def click(
        self, x: float, y: float, *, button: Button = "left", click_count: int = 1, delay: Timeout = None
    ) -> None:
        """Click at a position, whatever is there."""
        seconds = delay_seconds(delay)
        self._step(f"click at {x:g}, {y:g}", lambda input: input.click(x, y, button, click_count, seconds))

    def dblclick(self, x: float, y: float, *, button: Button = "left", delay: Timeout = None) -> None:
        """Double-click at a position."""
        self.click(x, y, button=button, click_count=2, delay=delay)

    def wheel(self, delta_x: float, delta_y: float) -> None:
        """Scroll by this many pixels at the mouse's position."""
        self._step(f"turn the wheel by {delta_x:g}, {delta_y:g}", lambda input: input.wheel(delta_x, delta_y))


class Touchscreen(_Device):
    """Sends touch events."""

    def tap(self, x: float, y: float) -> None:
        """Tap at a position, whatever is there."""
        self._step(f"tap at {x:g}, {y:g}", lambda input: input.tap(x, y))
