"""The test's side of modals and of the app's debug bridge."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from tiercel.core.waiting import Deadline, show_duration
from tiercel.ui.actions import deliver
from tiercel.ui.awaited import Awaited
from tiercel.ui.connection import Reply
from tiercel.ui.errors import DialogOpen, Interrupted, UiError, UiTimeout
from tiercel.ui.events import Event
from tiercel.ui.modals import Arming, Modal, OpenModal
from tiercel.ui.scope import Scope
from tiercel.ui.script import Handle
from tiercel.ui.values import pack, returned
from tiercel.ui.visit import Timeout
from tiercel.ui.waiter import Waiter

__tracebackhide__ = True

_ASK = "(names, values) => __tiercelHooks.askBridge(names, values)"


class BridgeCalls(Scope):
    def _catch_up(self) -> bool:
        """Have the page report all that has happened. False if it has no bridge."""
        with suppress(DialogOpen, Interrupted):
            page, _, context = Waiter(self._window, self._query, "reach the bridge", None).document()
            return bool(returned(page.finish(page.run(context, "() => __tiercelHooks.drainBridge()"))))
        return True

    def _no_bridge(self) -> str:
        return (
            f"the page has no window.{self._window.visit.settings.bridge}. Load the output of "
            '"tiercel bridge" in the test build, or name the app\'s own object with [ui] bridge'
        )

    @contextmanager
    def modal(
        self, accept: bool = True, text: str | None = None, *, timeout: Timeout = None
    ) -> Iterator[Awaited[Modal]]:
        """Answer the modal that the block opens, native or the bridge's, and fail if it opens none."""
        visit, arming = self._window.visit, Arming(text if accept and text is not None else accept)
        seconds = visit.seconds(timeout)
        self._catch_up()
        awaited: Awaited[Modal] = Awaited()
        visit.modals.armed.append(arming)
        try:
            yield awaited
            with visit.step("answer a modal") as step:
                if not (modal := self._window.wait(lambda: arming.modal, seconds, through_dialogs=True)):
                    earlier = "".join(
                        f"\n  {one.modal} was open before the block" for one in visit.modals.open
                    )
                    raise UiTimeout(f"No modal opened within {show_duration(seconds)}.{earlier}")
                step.title = f"{'accept' if accept else 'dismiss'} {modal}"
                self._await_answer(arming.reply)
                awaited.resolve(modal)
        finally:
            with suppress(ValueError):
                visit.modals.armed.remove(arming)

    def _await_answer(self, reply: Reply | None) -> None:
        assert reply
        with suppress(UiError):  # the answer may close the window, and the next step will tell of a crash
            deliver(self._window.page(), lambda: [reply])
        if "exceptionDetails" in reply.result:
            returned(reply.result)

    def _open_modal(self, timeout: Timeout) -> OpenModal:
        modals, seconds = self._window.visit.modals, self._window.visit.seconds(timeout)
        self._catch_up()

        def look() -> OpenModal | None:  # a native one holds everything else up
            return max(modals.open, key=lambda one: one.modal.native, default=None)

        if found := self._window.wait(look, seconds, through_dialogs=True):
            return found
        last = "".join(f"\n  the last one, which has had its answer, was {one}" for one in modals.seen[-1:])
        raise UiTimeout(f"No modal opened within {show_duration(seconds)}.{last}")

    def wait_modal(self, timeout: Timeout = None) -> Modal:
        """The modal that is open, or the next one. It stays open."""
        with self._window.visit.step("wait for a modal"):
            return self._open_modal(timeout).modal

    def respond(
        self, value: Any = True, *, accept: bool = True, text: str | None = None, timeout: Timeout = None
    ) -> Modal:
        """Answer the open modal, or the next. True accepts, False or None dismisses, text fills a prompt."""
        visit = self._window.visit
        with visit.step("answer a modal") as step:
            found = self._open_modal(timeout)
            answer = False if not accept else value if text is None else text
            step.title = f"{'dismiss' if answer is False or answer is None else 'accept'} {found.modal}"
            with self._window.page().connection.changed:
                reply = visit.modals.answer(found, answer)
            self._await_answer(reply)
            return found.modal

    @property
    def events(self) -> list[Event]:
        """All that the app has emitted during this test, across navigations."""
        self._catch_up()
        return list(self._window.visit.events.all.copy())

    def wait_event(
        self, name: str, timeout: Timeout = None, *, where: Callable[[Any], object] | None = None
    ) -> Event:
        """The oldest event of this name that no earlier wait has taken. `where` is asked about its data."""
        visit = self._window.visit
        seconds = visit.seconds(timeout)
        with visit.step(f'wait for the event "{name}"'):
            if seconds < 0.1:
                self._catch_up()
            if event := self._window.wait(lambda: visit.events.take(name, where), seconds):
                return event
            has_bridge = self._catch_up()
            if event := self._window.wait(lambda: visit.events.take(name, where), 0):
                return event
            names = [event.name for event in visit.events.all.copy()]
            seen = f"the latest were: {', '.join(names[-20:])}" if names else "the app has emitted none"
            if name in names:
                seen += f'\n  each "{name}" was taken by an earlier wait' + (
                    ", or did not fit" if where else ""
                )
            seen = seen if has_bridge or names else self._no_bridge()
            raise UiTimeout(f'No event "{name}" within {show_duration(seconds)}.\n  {seen}')

    def _ask_bridge(
        self, names: list[str], values: tuple[object, ...], timeout: Timeout, *, is_read: bool
    ) -> Any:
        waiter = Waiter(self._window, self._query, f"use the bridge's {names[0]}", timeout)
        for _ in Deadline(waiter.deadline.seconds).attempts(longest_pause=0.02):
            page, _, context = waiter.document()
            try:
                answer = Handle(page, page.run(context, _ASK, names, pack(values)), names[0]).result()
            except Interrupted:
                if is_read:
                    continue
                raise
            if "missing" not in answer:
                return answer["value"]
            waiter.log = [
                self._no_bridge() if answer["missing"] == "bridge" else f"the bridge has no {names[0]}"
            ]
        raise waiter.timeout()

    def state(self, *, timeout: Timeout = None) -> Any:
        """The app's snapshot of its state."""
        with self._window.visit.step("read the app's state"):
            return self._ask_bridge(["state"], (), timeout, is_read=True)

    def invalidate_cache(self, *keys: str, timeout: Timeout = None) -> Any:
        """Have the app drop what it has cached, and wait until it has."""
        with self._window.visit.step("invalidate the app's cache"):
            return self._ask_bridge(
                ["invalidateCache", "invalidate_cache", "invalidate"], keys, timeout, is_read=False
            )
