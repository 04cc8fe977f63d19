"""Observes and stubs the commands that a Tauri app's pages invoke."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tiercel.core.errors import Unproven, UsageError
from tiercel.core.waiting import Deadline
from tiercel.ui.api.awaited import Awaited
from tiercel.ui.api.subject import Bound
from tiercel.ui.errors import CommandError, UiTimeout
from tiercel.ui.state.current_test import Timeout
from tiercel.ui.tauri.calls import IpcCall, IpcStub, encode
from tiercel.ui.tauri.watch import IpcWatch

__tracebackhide__ = True

Where = Callable[[Any], object] | None
"""Takes a call's arguments."""


def _check_name(command: object) -> None:
    if not (isinstance(command, str) and command):
        raise UsageError(f'A command is a name, such as "greet" or "plugin:fs|exists", not {command!r}.')


class Ipc(Bound):
    """The calls of all of the app's windows. A command is the name that the page gives to `invoke`."""

    @property
    def _watch(self) -> IpcWatch:
        self._window.page()
        if not isinstance(watch := self._test.ipc, IpcWatch):
            raise Unproven(
                'This target does not support Tauri\'s IPC. It needs preset = "tauri" in [ui.app].'
            )
        return watch

    def calls(self, command: str | None = None) -> list[IpcCall]:
        """The calls of this test so far, or those of one command. Unproven if any may have been missed."""
        (watch := self._watch).require_whole_record()
        return [one for one in watch.log.calls.copy() if command in (None, one.command)]

    def clear(self) -> None:
        """Start the record again from now. Stubs stay."""
        self._watch.clear()

    def stub(
        self, command: str, result: Any = None, *, error: Any = None, times: int | None = None
    ) -> IpcStub:
        """Answer the command with `result`, or reject it with `error`. The latest stub wins.

        `result` may be a function, which takes the call's arguments and runs on its own thread.
        """
        _check_name(command)
        if error is not None and result is not None:
            raise UsageError(f'The stub of "{command}" has both a result and an error. Give one.')
        if inspect.iscoroutinefunction(result):
            raise TypeError(f"A stub is an ordinary function that takes the arguments, not {result!r}.")
        if times is not None and times < 1:
            raise UsageError(f"times is {times}, so the stub would never answer.")
        encode(error if callable(result) or result is None else result)  # a bad value fails now, not later

        def answer(args: Any) -> object:
            if error is not None:
                raise CommandError(error)
            return result(args) if callable(result) else result

        watch, stub = self._watch, IpcStub(command, answer, times)
        with self._test.step(f'stub the command "{command}"'):
            watch.require_sight(watch.refresh())
            watch.log.stubs = [*watch.log.stubs, stub]
            watch.require_sight(watch.update())
        return stub

    def unstub(self, command: str) -> None:
        """Let the command reach the app again. For one of the dialog plugin's, the real dialog then opens."""
        _check_name(command)
        watch = self._watch
        watch.log.stubs = [one for one in watch.log.stubs if one.command != command]
        watch.dialogs = [one for one in watch.dialogs if one != command]
        watch.update()

    def wait(self, command: str, *, where: Where = None, timeout: Timeout = None) -> IpcCall:
        """Wait for a call to return or fail, and return the oldest one that no earlier wait took."""
        return self._wait(command, where, timeout, set(), self._watch.require_whole_record)

    @contextmanager
    def expect(
        self, command: str, *, where: Where = None, timeout: Timeout = None
    ) -> Iterator[Awaited[IpcCall]]:
        """Wait for the first matching call after the `with` block starts to return or fail."""
        watch, awaited = self._watch, Awaited[IpcCall]()
        watch.require_sight(watch.refresh())
        earlier, gaps = set(watch.log.calls.copy()), len(watch.joined_late)

        def require_whole_block() -> None:
            if watch.refresh() or len(watch.joined_late) > gaps:
                watch.require_whole_record()

        yield awaited
        awaited.resolve(self._wait(command, where, timeout, earlier, require_whole_block))

    def _wait(
        self, command: str, where: Where, timeout: Timeout, passed: set[IpcCall], require: Callable[[], None]
    ) -> IpcCall:
        _check_name(command)
        watch, deadline = self._watch, Deadline(self._test.seconds(timeout))

        def unseen() -> IpcCall | None:
            named = (one for one in watch.log.calls.copy() if one.command == command)
            return next((one for one in named if one not in passed and one not in watch.taken), None)

        with self._test.step(f'wait for the command "{command}"'):
            watch.require_sight(watch.refresh())
            # The test's function may use `ui`, so it is not called inside the wait.
            while call := self._window.wait(unseen, deadline.remaining):
                if where is None or where(call.args):
                    watch.taken.add(call)
                    return self._await_answer(call, deadline)
                passed.add(call)
                if deadline.expired:
                    break
            require()
            latest = "".join(f"\n  {one!r}" for one in list(watch.log.calls.copy())[-10:]) or " none."
            matching = "matching " * bool(where)
            raise UiTimeout(
                f'No new {matching}call of "{command}" within {deadline}. The latest were:{latest}'
            )

    def _await_answer(self, call: IpcCall, deadline: Deadline) -> IpcCall:
        if not self._window.wait(lambda: call.done or None, deadline.remaining):
            asking = "".join(
                f"\n  {one.modal} is open: answer it with ui.respond()" for one in self._test.modals.open
            )
            raise UiTimeout(f'"{call.command}" was called, but had no answer within {deadline}.{asking}')
        self._window.page()  # which raises the error of a stub's function
        return call
