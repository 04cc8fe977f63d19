"""What is kept for the trace while a test runs. Nothing here is parsed unless the test fails."""

from collections.abc import Sequence
from contextlib import suppress
from weakref import WeakKeyDictionary

from msgspec import Struct

from tiercel.core.waiting import Deadline
from tiercel.project.running import RunningTest
from tiercel.ui.backend.copies import Copy
from tiercel.ui.backend.page import Page
from tiercel.ui.errors import UiError
from tiercel.ui.state.current_test import CurrentTest

_LONGEST_HANDOVER, _LONGEST_COPY = 0.5, 3.0
_MOST_STEPS = 2000


class Records(Struct):
    """What one context has beside its `left_pages`."""

    windows: dict[int, str] = {}
    """The key of each step's window, by the step's number."""
    resources: dict[str, bytes | None] = {}
    """What was saved of styles, images and fonts, by URL."""


_records: WeakKeyDictionary[CurrentTest, Records] = WeakKeyDictionary()


def window_key(page: Page) -> str:
    """Its handle is not enough, since two contexts can be two browsers."""
    return f"{page.handle} {id(page)}"


def records(test: CurrentTest) -> Records:
    """They last as long as the test's object."""
    return _records.get(test) or _records.setdefault(test, Records())


def copy_now(pages: Sequence[Page]) -> list[Copy]:
    """Full copies of the documents of these windows, without those that do not answer in time."""
    asked = [
        (page, frame, frame.documents, world.run("() => __tiercelWorld.copyPage(true)"))
        for page in pages
        for frame in page.frames()
        if (world := frame.isolated) and not page.is_gone and not (world.copying and not world.copying.done)
    ]
    copies, deadline = [], Deadline(_LONGEST_COPY)
    for page, frame, ordinal, reply in asked:
        page.idle(lambda: reply.done or page.is_gone or page.test.modals.blocking, deadline.remaining)  # noqa: B023
        if not reply.done and frame.isolated:
            frame.isolated.copying = reply
        with suppress(UiError):
            copies += [Copy(frame, ordinal, reply.value())] if reply.done and not reply.error else []
    return copies


def hand_over(page: Page) -> None:
    """Have the window's documents send their copies, before we make them go away."""
    if not page.test.settings.trace or page.is_gone or page.test.modals.blocking:
        return
    with page.lock:
        worlds = [one.isolated for one in page.frames() if one.isolated and not one.is_blank]
    if _is_left_over(page.test):
        for world in worlds:
            world.run("() => __tiercelWorld.stopRecording()")
    else:
        asked = [world.run("() => __tiercelWorld.handOver()") for world in worlds]
        page.idle(lambda: all(one.done for one in asked), _LONGEST_HANDOVER)


def _is_left_over(test: CurrentTest) -> bool:
    """Whether the context shows only what an earlier test did, which is in no later trace."""
    finished = next((one for one in reversed(test.steps) if one.seconds), None)
    return bool(finished and RunningTest.now and vars(finished)["clock"] < RunningTest.now.began)


def running_step(test: CurrentTest) -> int:
    """The number of the step in progress, or 0."""
    return test.steps[-1].number if test.steps and not test.steps[-1].seconds else 0


def note_window(test: CurrentTest, page: Page) -> None:
    """The step in progress uses this window."""
    if step := running_step(test):
        windows = records(test).windows
        windows[step] = window_key(page)
        if len(windows) > _MOST_STEPS:
            del windows[next(iter(windows))]
