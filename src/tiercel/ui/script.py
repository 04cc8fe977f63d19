"""Runs a test's script in a page. Script with side effects never runs twice."""

import re
from collections.abc import Sequence
from typing import Any

from tiercel.core.waiting import show_duration
from tiercel.ui.connection import Reply
from tiercel.ui.cuts import shorten
from tiercel.ui.errors import Interrupted, JsError, NeverRan, UiTimeout
from tiercel.ui.frames import Context
from tiercel.ui.page import Page
from tiercel.ui.values import pack, returned, unpack
from tiercel.ui.visit import Timeout
from tiercel.ui.waiter import Waiter

__tracebackhide__ = True

_RUN = "(source, plain, values) => __tiercelHooks.runScript(source, plain, values)"
_RUN_ON_ELEMENT = (
    "function (source, plain, values) { return __tiercelHooks.runScript(source, plain, values, this) }"
)
_NEEDS_PARSING = re.compile(r"^\s*[{/]|\b(?:await|return|function)\b")


def title(source: str) -> str:
    return " ".join(shorten(source, 100).split())


def _arguments(source: str, values: Sequence[object]) -> tuple[str, bool, Any]:
    return source, not _NEEDS_PARSING.search(source), pack(values)


class Handle:
    """A script that is on its way."""

    def __init__(self, page: Page, reply: Reply, source: str) -> None:
        self._page, self._reply, self._source = page, reply, source

    @property
    def done(self) -> bool:
        return self._reply.done

    def result(self, timeout: Timeout = None) -> Any:
        """Wait for its value, or raise its error."""
        page, visit = self._page, self._page.visit
        seconds = visit.seconds(timeout, visit.navigation_timeout)
        try:
            if page.wait(lambda: self._reply.done, seconds):
                return unpack(returned(page.finish(self._reply)))
        except Interrupted as error:
            raise type(error)(
                f"The script did not finish, and is not run twice: {error}.\n  {title(self._source)}"
            ) from None
        asking = "".join(f"\n  {one.modal} is open: answer it with ui.respond()" for one in visit.modals.open)
        raise UiTimeout(
            f"The script did not finish within {show_duration(seconds)}.\n  {title(self._source)}{asking}"
        )


def _start(page: Page, context: Context, source: str, values: Sequence[object]) -> Handle:
    return Handle(page, page.run(context, _RUN, *_arguments(source, values), userGesture=True), source)


def _read_again(page: Page, context: Context, source: str, values: Sequence[object]) -> Handle:
    """The engine refuses all but a read, which is safe to repeat. It counts `eval` as a side effect."""
    expression = source.rstrip().removesuffix(";")
    function = f"($values) => __tiercelHooks.conclude(({expression}\n), $values)"
    return Handle(page, page.run(context, function, pack(values), throwOnSideEffect=True), source)


def fire(waiter: Waiter, source: str, values: Sequence[object]) -> Handle:
    page, _, context = waiter.document()
    return _start(page, context, source, values)


def run(waiter: Waiter, source: str, values: Sequence[object], timeout: Timeout) -> Any:
    interruption: Interrupted | None = None
    for _ in waiter.tries():
        page, frame, context = waiter.document()
        handle = (_read_again if interruption else _start)(page, context, source, values)
        try:
            return handle.result(timeout)
        except NeverRan:
            waiter.await_successor(page, frame, context)
        except Interrupted as error:
            interruption = error
            waiter.await_successor(page, frame, context)
        except JsError as error:
            if interruption and re.match("EvalError: Possible side-effect|SyntaxError", str(error)):
                break
            raise
    raise interruption or waiter.timeout()


def run_on_element(waiter: Waiter, source: str, values: Sequence[object]) -> Any:
    place, node, _ = waiter.element()
    page, session = place.page, place.context.session
    reference = {
        "objectId": page.call("DOM.resolveNode", {"backendNodeId": node}, session)["object"]["objectId"]
    }
    call = {
        "functionDeclaration": _RUN_ON_ELEMENT,
        "arguments": [{"value": value} for value in _arguments(source, values)],
        **dict.fromkeys(("returnByValue", "awaitPromise", "userGesture"), True),
    }
    reply = page.send("Runtime.callFunctionOn", {**call, **reference}, session)
    page.send("Runtime.releaseObject", reference, session)
    return Handle(page, reply, source).result()
