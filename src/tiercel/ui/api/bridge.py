"""The app's debug bridge, and modals."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from tiercel.core.waiting import Deadline, show_duration
from tiercel.ui.api.awaited import Awaited
from tiercel.ui.api.subject import Bound
from tiercel.ui.automation.actions import deliver
from tiercel.ui.automation.script import Handle
from tiercel.ui.errors import DialogOpen, Interrupted, UiError, UiTimeout
from tiercel.ui.js.values import pack
from tiercel.ui.state.current_test import Timeout
from tiercel.ui.state.events import Event
from tiercel.ui.state.modals import Modal, OpenModal, QueuedAnswer
from tiercel.ui.state.pending import Pending

__tracebackhide__ = True

_ASK = "(names, values) => __tiercelHooks.askBridge(names, values)"


class Bridge(Bound):
    """Reads events and state from the app's debug bridge."""

    def catch_up(self) -> bool:
        """Make the page report everything that has happened so far. False if it has no bridge."""
        with suppress(DialogOpen, Interrupted):
            page, _, world = self._subject.waiter("reach the bridge").document()
            return bool(page.finish(world.run("() => __tiercelHooks.drainBridge()")).value())
        return True

    def _no_bridge(self) -> str:
        return (
            f"the page has no window.{self._test.settings.bridge}. Load the output of "
            '"tiercel bridge" in the test build, or name the app\'s own object with [ui] bridge'
        )

    def events(self) -> list[Event]:
        """The events of this test, across navigations."""
        self.catch_up()
        return list(self._test.events.all.copy())

    def wait_event(
        self, name: str, timeout: Timeout = None, *, where: Callable[[Any], object] | None = None
    ) -> Event:
        """Wait for an event, and return the oldest one that no earlier wait took. `where` filters by its
        data."""
        test, seconds = self._test, self._test.seconds(timeout)
        with test.step(f'wait for the event "{name}"'):
            if seconds < 0.1:
                self.catch_up()
            if event := self._window.wait(lambda: test.events.take(name, where), seconds):
                return event
            has_bridge = self.catch_up()
            if event := self._window.wait(lambda: test.events.take(name, where), 0):
                return event
            names = [event.name for event in test.events.all.copy()]
            seen = f"the latest were: {', '.join(names[-20:])}" if names else "the app has emitted none"
            if name in names:
                seen += f'\n  each "{name}" was taken by an earlier wait{", or did not match" * bool(where)}'
            seen = seen if has_bridge or names else self._no_bridge()
            raise UiTimeout(f'No event "{name}" within {show_duration(seconds)}.\n  {seen}')

    def _ask_bridge(self, names: list[str], values: object, timeout: Timeout, *, is_read: bool) -> Any:
        waiter = self._subject.waiter(f"use the bridge's {names[0]}", timeout)
        for _ in Deadline(waiter.deadline.seconds).attempts(longest_pause=0.02):
            page, _, world = waiter.document()
            try:
                answer = Handle(page, world.run(_ASK, names, pack(values)), names[0]).result()
            except Interrupted:
                if is_read:
                    continue
                raise
            if "missing" not in answer:
                return answer["value"]
            has_bridge = answer["missing"] != "bridge"
            waiter.log = [f"the bridge has no {names[0]}" if has_bridge else self._no_bridge()]
        raise waiter.timeout()

    def state(self, *, timeout: Timeout = None) -> Any:
        """The snapshot of its state that the app provides through the bridge."""
        with self._test.step("read the app's state"):
            return self._ask_bridge(["state"], (), timeout, is_read=True)

    def invalidate_cache(self, *keys: str, timeout: Timeout = None) -> Any:
        """Tell the app to drop these cache keys, and wait until it has."""
        with self._test.step("invalidate the app's cache"):
            names = ["invalidateCache", "invalidate_cache", "invalidate"]
            return self._ask_bridge(names, keys, timeout, is_read=False)


class Dialogs(Bound):
    """Waits for modals and answers them, both native ones and the bridge's."""

    @contextmanager
    def modal(
        self, accept: bool = True, text: str | None = None, *, timeout: Timeout = None
    ) -> Iterator[Awaited[Modal]]:
        """Answer the modal that the `with` block opens. It fails if none opens."""
        test, queued = self._test, QueuedAnswer(text if accept and text is not None else accept)
        seconds = test.seconds(timeout)
        self._catch_up()
        test.modals.queued.append(queued)
        try:
            yield (awaited := Awaited[Modal]())
            with test.step("answer a modal") as step:
                if not (modal := self._window.wait(lambda: queued.modal, seconds, through_dialogs=True)):
                    earlier = "".join(f"\n  {it.modal} was open before the block" for it in test.modals.open)
                    raise self._none_opened(seconds, earlier)
                step.title = f"{'accept' if accept else 'dismiss'} {modal}"
                self._await_answer(queued.reply)
                awaited.resolve(modal)
        finally:
            with suppress(ValueError):
                test.modals.queued.remove(queued)

    def _catch_up(self) -> None:
        Bridge(self._subject).catch_up()
        self._test.modals.catch_up()

    def _none_opened(self, seconds: float, details: str) -> UiTimeout:
        unseen = self._test.modals.blind_spot
        return UiTimeout(
            f"No modal opened within {show_duration(seconds)}.{details}" + (unseen and f"\n  {unseen}")
        )

    def _await_answer(self, reply: Pending | None) -> None:
        assert reply
        with suppress(UiError):  # the answer may close the window, and the next step will report a crash
            deliver(self._window.page(), lambda: [reply])
        reply.value()  # the app's own handler may have thrown

    def _open_modal(self, timeout: Timeout) -> OpenModal:
        modals, seconds = self._test.modals, self._test.seconds(timeout)
        self._catch_up()

        def look() -> OpenModal | None:  # a native one blocks everything else
            return max(modals.open, key=lambda one: one.modal.native, default=None)

        if found := self._window.wait(look, seconds, through_dialogs=True):
            return found
        last = f"\n  the last one, which was already answered, was {modals.latest}" if modals.latest else ""
        raise self._none_opened(seconds, last)

    def wait_modal(self, timeout: Timeout = None) -> Modal:
        """Wait for a modal to be open, and return it without answering it."""
        with self._test.step("wait for a modal"):
            return self._open_modal(timeout).modal

    def respond(
        self, value: Any = True, *, accept: bool = True, text: str | None = None, timeout: Timeout = None
    ) -> Modal:
        """Answer the open modal, or the next. True accepts, False or None dismisses, text fills a prompt."""
        with self._test.step("answer a modal") as step:
            found = self._open_modal(timeout)
            answer = False if not accept else value if text is None else text
            step.title = f"{'dismiss' if answer is False or answer is None else 'accept'} {found.modal}"
            with self._window.page().lock:
                reply = self._test.modals.answer(found, answer)
            self._await_answer(reply)
            return found.modal
