"""Runs a test's script in a page. A script with side effects never runs twice."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from tiercel.core.text import shorten
from tiercel.core.waiting import show_duration
from tiercel.ui.automation.waiter import Waiter
from tiercel.ui.backend.frames import World
from tiercel.ui.backend.page import Page
from tiercel.ui.errors import Interrupted, JsError, NeverRan, UiTimeout
from tiercel.ui.js.values import pack, unpack
from tiercel.ui.state.current_test import Timeout
from tiercel.ui.state.pending import Pending
from tiercel.ui.text.passwords import mask_all

__tracebackhide__ = True

_RUN = "(source, plain, values, form) => __tiercelHooks.runScript(source, plain, values, form)"
_RUN_ON_ELEMENT = "function (a, b, c, d) { return __tiercelHooks.runScript(a, b, c, d, this) }"
TREE, GRAPH = 0, -1
"""The forms of a result. A graph has its cycles and shared objects. Any other form is the id of a handle:
the value stays in the page, and the result describes it."""
_FIRST_PAUSE, _LONGEST_PAUSE = 0.002, 0.016
_LAST_ANSWER = 1.0
"""A script that starts near the deadline gets this long."""
_NEEDS_PARSING = re.compile(r"^\s*[{/]|\b(?:await|return|function)\b")


def title(source: str) -> str:
    """The start of a script, on one line."""
    return " ".join(shorten(source, 100, masker=mask_all).split())


def _arguments(source: str, values: Sequence[object]) -> tuple[str, bool, Any]:
    return source, not _NEEDS_PARSING.search(source), pack(values)


class Handle:
    """A script that `fire` has started."""

    def __init__(self, page: Page, reply: Pending, source: str) -> None:
        self._page, self._reply, self._source = page, reply, source

    @property
    def done(self) -> bool:
        """Whether the script has finished."""
        return self._reply.done

    def result(self, timeout: Timeout = None) -> Any:
        """Wait for the script's value, or raise its error."""
        page, test = self._page, self._page.test
        seconds = test.seconds(timeout, test.navigation_timeout)
        try:
            if page.wait(lambda: self._reply.done, seconds):
                return unpack(page.finish(self._reply).value())
        except Interrupted as error:
            raise type(error)(
                f"The script did not finish, and is not run twice: {error}.\n  {title(self._source)}"
            ) from None
        asking = "".join(f"\n  {one.modal} is open: answer it with ui.respond()" for one in test.modals.open)
        raise UiTimeout(
            f"The script did not finish within {show_duration(seconds)}.\n  {title(self._source)}{asking}"
        )


def _start(page: Page, world: World, source: str, values: Sequence[object], form: int = TREE) -> Handle:
    return Handle(page, world.run(_RUN, *_arguments(source, values), form, gesture=True), source)


def _read_again(page: Page, world: World, source: str, values: Sequence[object]) -> Handle | None:
    """Repeat the script only if it has no side effects. `eval` counts as one, so the source is inlined."""
    expression = source.rstrip().removesuffix(";")
    function = f"($values) => __tiercelHooks.conclude(({expression}\n), $values)"
    reply = world.run_read_only(function, pack(values))
    return Handle(page, reply, source) if reply else None


def fire(waiter: Waiter, source: str, values: Sequence[object]) -> Handle:
    """Start a script without waiting for it."""
    page, _, world = waiter.document()
    return _start(page, world, source, values)


def run(waiter: Waiter, source: str, values: Sequence[object], timeout: Timeout, form: int = TREE) -> Any:
    """Run a script, and return its value. After a navigation, it is repeated only if that is safe."""
    interruption: Interrupted | None = None
    for _ in waiter.tries():
        page, frame, world = waiter.document()
        if not interruption:
            handle = _start(page, world, source, values, form)
        elif form <= TREE and (again := _read_again(page, world, source, values)):
            handle = again
        else:
            break
        try:
            return handle.result(timeout)
        except NeverRan:
            waiter.await_successor(page, frame, world)
        except Interrupted as error:
            interruption = error
            waiter.await_successor(page, frame, world)
        except JsError as error:
            if interruption and re.match("EvalError: Possible side-effect|SyntaxError", str(error)):
                break
            raise
    raise interruption or waiter.timeout()


def until_truthy(
    waiter: Waiter, source: str, values: Sequence[object], form: int = TREE, interval: float | None = None
) -> Any:
    """Run a script until its value is truthy, and return what `run` would. `interval` is in seconds."""
    pause, deadline = interval or _FIRST_PAUSE, waiter.deadline
    with waiter.window.test.step(f"wait for {title(source)}"):
        for _ in waiter.tries():
            page, _, world = waiter.document()
            with suppress(Interrupted):
                handle = _start(page, world, source, values, form)
                if not page.wait(lambda: handle.done, max(deadline.remaining, _LAST_ANSWER)):  # noqa: B023
                    waiter.log = ["it has not finished"]
                    break
                value = handle.result()
                if value["truthy"] if form else value not in (None, False, "") and value == value:
                    return value
                waiter.log = [f"it last returned {value['shown'] if form else repr(value)}"]
                page.wait(lambda: False, min(pause, deadline.remaining))
            pause = interval or min(pause * 1.5, _LONGEST_PAUSE)
        raise waiter.timeout()


def run_on_element(waiter: Waiter, source: str, values: Sequence[object], form: int = TREE) -> Any:
    """Call a function with the query's element as its first argument."""
    place, element, _ = waiter.element()
    reply = element.run(_RUN_ON_ELEMENT, *_arguments(source, values), form)
    return Handle(place.page, reply, source).result()
