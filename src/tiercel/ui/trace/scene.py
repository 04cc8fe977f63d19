"""The windows of a context at the moment of a failure, before cleanup code changes them."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from time import monotonic
from typing import Any

from msgspec import Struct, field

from tiercel.ui.automation.queries import Query
from tiercel.ui.automation.waiter import Waiter
from tiercel.ui.automation.window import Window
from tiercel.ui.backend.page import Page
from tiercel.ui.backend.recording import records, window_key
from tiercel.ui.errors import UiError
from tiercel.ui.state.current_test import CurrentTest
from tiercel.ui.trace import source
from tiercel.ui.trace.pages import salvage

_LONGEST_SCREENSHOT = 5.0
_MOST_WINDOWS = 5
_MOST_BODIES = 20
_DEEPEST_CLEANUP = 5
_LONGEST_BODY_WAIT = 0.5


class Scene(Struct):
    """Nothing in it is masked yet."""

    error: BaseException | None
    time: float
    number: int
    """For the failure, if it was no step's. It comes before those of the cleanup."""
    used_at: float
    """When the test had last used this context."""
    query: Query
    modals: list[str]
    windows: list[tuple[str, bytes | None]] = field(default_factory=list)
    """The URL and the screenshot of each, first the one that the test had used last."""
    tree: Any = ()
    target: Any = ()
    """Rows of the accessibility tree: of the first window, and of the element that the test had used last."""


def chain(error: BaseException | None) -> Iterator[BaseException]:
    """The error, and those that it was made from or that it holds."""
    seen: list[BaseException] = [error] if error else []
    for one in seen:
        yield one
        earlier = one.__cause__ or (one.__context__ if one.__suppress_context__ else None)
        more = one.exceptions if isinstance(one, BaseExceptionGroup) else [earlier] if earlier else []
        seen += [other for other in more if not any(other is known for known in seen)]


def with_origin(error: BaseException | None, tests: Iterable[CurrentTest]) -> BaseException | None:
    """The error, together with an earlier one whose cleanup code raised it."""
    noticed = [scene.error for test in tests for scene in test.history.scenes]
    earlier = error
    for _ in range(_DEEPEST_CLEANUP):
        earlier = earlier and earlier.__context__
        if error and earlier and any(earlier is one for one in noticed):
            return BaseExceptionGroup("", [earlier, error])
    return error


def open_pages(test: CurrentTest) -> list[Page]:
    """The context's windows, first the one that the test used last."""
    found = [] if test.over else [page for page in test.window.target.pages() if not page.is_gone]
    if found[1:] and test.history.window:
        with suppress(UiError):  # it has closed
            used = test.history.window._find()
            found.sort(key=lambda page: page is not used)
    return found


def notice(test: CurrentTest) -> None:
    """Call it while an error is being handled. One that has been caught for good costs no screenshot."""
    error = sys.exception()
    if error and not isinstance(error, GeneratorExit | KeyboardInterrupt) and source.may_go_on(error):
        for one in test.contexts:
            with suppress(Exception):  # the test's cleanup matters more
                of(one._test, error, goes_on=True)


def of(test: CurrentTest, error: BaseException | None, *, goes_on: bool = False) -> Scene:
    """The scene that was kept for this error, or else the present one. The test `goes_on`, or has ended."""
    history = test.history
    kept: list[Scene] = [*history.scenes]
    for scene in kept:
        if any(one is scene.error for one in chain(error)):
            return scene
    modals = [str(one.modal) for one in test.modals.open]
    scene = Scene(error, monotonic(), next(test.numbers), history.used_at, history.query or Query(), modals)
    history.scenes.append(scene)  # first, since handlers run while we wait
    pages = open_pages(test)
    if pages:
        records(test).windows[scene.number] = window_key(pages[0])
    for page in pages[:_MOST_WINDOWS]:
        with page.lock:  # nothing is rendered while a native dialog is open
            if not goes_on and (native := [one for one in test.modals.open if one.modal.native]):
                test.modals.dismiss(native)
        picture = None
        with suppress(UiError):
            picture = page.screenshot(_LONGEST_SCREENSHOT)
        scene.windows.append((page.main.url, picture))
    if scene.windows and scene.windows[0][1]:  # or else it is stuck
        _read_tree(scene, Window(test.window.target, test, lambda: pages[0]))
        _fetch_bodies(test, pages[0])
    if goes_on:
        salvage(test, pages)
    return scene


def _read_tree(scene: Scene, window: Window) -> None:
    def glance(query: Query, probe: str) -> Any:
        with suppress(UiError):
            return Waiter(window, query, "read the page", 0).glance(probe)
        return None

    query, test = scene.query, window.test
    errors, test.routes.errors[:] = test.routes.errors.copy(), []  # a wait would raise them, here
    error, test.listeners.error = test.listeners.error, None
    try:
        scene.tree = glance(Query(query.frames), "pageAria") or glance(Query(), "pageAria") or ()
        prefixes = (Query(query.frames, query.steps[:end]) for end in range(len(query.steps), 0, -1))
        scene.target = next(filter(None, (glance(one, "aria") for one in prefixes)), ())
    finally:
        test.routes.errors[:0] = errors
        test.listeners.error = error or test.listeners.error


def _fetch_bodies(test: CurrentTest, page: Page) -> None:
    """A JSON answer may carry errors whatever its status. Only a failing test pays for looking."""
    answers = test.traffic.responses.copy()
    failed = [one for one in answers if one.status >= 400][-_MOST_BODIES:]
    data = [one for one in answers if one.ok and "json" in one.headers.get("content-type", "")]
    asked = [pending for one in failed + data[-_MOST_BODIES:] if (pending := one.request._keep_body())]
    page.idle(lambda: all(one.done for one in asked), _LONGEST_BODY_WAIT)
