"""One test's settings and records."""

import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

from msgspec import Struct

from tiercel.config.ui import Ui as Settings
from tiercel.core.errors import Unproven, UsageError
from tiercel.core.waiting import parse_duration
from tiercel.project.evidence import Evidence
from tiercel.ui.errors import Crashed, UiError
from tiercel.ui.state.console import Console
from tiercel.ui.state.events import EventLog
from tiercel.ui.state.history import callers
from tiercel.ui.state.listeners import Listeners
from tiercel.ui.state.modals import Modals
from tiercel.ui.state.network import Traffic
from tiercel.ui.state.routes import Routes
from tiercel.ui.text.passwords import masked_until, without_passwords

__tracebackhide__ = True

Timeout = float | str | None
"""Seconds, or text such as "500ms". None is the configured default."""

KEPT_STEPS = 2000
_LIKELY_MILLISECONDS = 1000


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


class StepRecord(Struct, dict=True):
    """One action or assertion. `at` counts seconds from the start of the test."""

    title: str
    at: float
    seconds: float = 0.0
    error: str | None = None
    text: str | None = None
    """What was entered, unless the field is for a password."""
    number: int = 0
    """It rises, and no two steps of a test have the same."""


class ClockState(Struct, frozen=True):
    """In milliseconds: the page's clock showed `time` when the real one showed `at`."""

    time: float
    at: float
    flowing: bool = True
    fixed: float | None = None

    def now(self) -> "ClockState":
        """The same clock, read at this moment."""
        real = time.time() * 1000
        return ClockState(self.time + (real - self.at if self.flowing else 0), real, self.flowing, self.fixed)


class CurrentTest:
    """Everything that belongs to one context of a test and to no back end. `fill` expands placeholders."""

    open_context: Callable[[dict[str, Any]], Any]
    """Takes keys of `[ui]`, and returns the `Ui` of another context."""
    window: Any
    """Its first window."""
    ipc: Any = None
    """For a Tauri app, its `IpcWatch`."""

    def __init__(self, settings: Settings, fill: Callable[[str], str], evidence: Evidence) -> None:
        self.settings, self.evidence = settings, evidence
        self.timeout = parse_duration(settings.timeout)
        self.navigation_timeout = parse_duration(settings.navigation_timeout)
        self.load_timeout: float | None = None
        """Replaces `navigation_timeout` for navigations alone."""
        self.cleanups = ExitStack()
        self.over = self.met_crash = self.has_trusted_services = False
        self.follows_input = True
        """Whether an action waits for the navigation that it starts."""
        self.is_last = False
        """Whether the browser closes next, so that nothing needs to be reset."""
        self.trusts: Callable[[str], bool] | None = None
        """Decides whether to accept an unknown certificate at a URL."""
        self.steps: deque[StepRecord] = deque(maxlen=KEPT_STEPS)
        self.passwords = masked_until(self.cleanups)
        """What was entered into password fields. It may not have been declared as a secret."""
        self.origins: set[str] = set()
        """The origins of all documents that have loaded."""
        self.frames_found: set[str] = set()
        """The iframes that a locator has entered. Only these can be known to be gone."""
        self.clock: ClockState | None = None
        self.console = Console()
        self.traffic = Traffic()
        self.listeners = Listeners()
        self.history = self.listeners.history
        self.routes = Routes(self.history)
        self.events = EventLog(self.history)
        self.numbers = count(1)
        self.on_use: Callable[[CurrentTest], None] | None = None
        """Called whenever the test turns to this context."""
        self.modals = Modals(self.listeners)
        self.contexts: list[Any] = []
        """The `Ui` of each context that the test has opened, the first included."""
        self.label = ""
        """Starts the title of each step. The test's first context has none."""
        self.leave: Callable[[], None] | None = None
        """Closes the context early, unless it is the test's first."""
        self.left_pages: deque[Any] = deque()
        """What documents recorded for the trace before they went away."""
        self._fill, self._began = fill, time.monotonic()

    @property
    def elapsed(self) -> float:
        """Seconds since the test began."""
        return time.monotonic() - self._began

    def join(self, first: "CurrentTest") -> None:
        """Become a further context of that test, with one list of steps for all."""
        self.contexts, self.steps, self.passwords = first.contexts, first.steps, first.passwords
        self.numbers, self.on_use = first.numbers, first.on_use
        self._began, self.label = first._began, f"context {len(first.contexts) + 1}: "

    def credentials_for(self, url: str) -> tuple[str, str] | None:
        """The name and the password for HTTP authentication, if this URL may have them."""
        if not (given := self.settings.http_credentials):
            return None
        allowed = self._fill(given.origin or self.settings.base_url or "*")
        is_allowed = allowed == "*" or _origin(allowed) == _origin(url)
        return (given.username, given.password) if is_allowed else None

    def placeholder(self) -> "CurrentTest":
        """An empty one with the same settings, which absorbs what happens between two tests."""
        idle = CurrentTest(self.settings, self._fill, self.evidence)
        idle.trusts, idle.has_trusted_services = self.trusts, self.has_trusted_services
        return idle

    def seconds(self, timeout: Timeout, default: float | None = None) -> float:
        """A `timeout` argument in seconds."""
        if timeout is None:
            return self.timeout if default is None else default
        if not isinstance(timeout, str) and timeout >= _LIKELY_MILLISECONDS:
            raise UsageError(
                f'Timeouts are in seconds, so {timeout} is very long. Write "{timeout}ms" or "{timeout}s".'
            )
        return 0.0 if timeout == 0 else parse_duration(timeout)

    def address(self, url: str | Path, current: str = "") -> str:
        """An absolute URL. A relative one is resolved against `base_url`, or else against `current`."""
        if isinstance(url, Path):
            return url.resolve().as_uri()
        if urlsplit(url).scheme in ("localhost", "") and url.startswith(("localhost:", "127.0.0.1")):
            return f"http://{url}"
        if urlsplit(url).scheme:
            return url
        whole = urljoin(self._fill(self.settings.base_url) if self.settings.base_url else current, url)
        if not urlsplit(whole).scheme:
            raise UsageError(f'"{url}" is not an absolute URL. Start it with http://, or set [ui] base_url.')
        return whole

    @contextmanager
    def step(self, title: str) -> Iterator[StepRecord]:
        """Record the block as a step, with its duration and any error."""
        start = time.monotonic()
        step = StepRecord(self.label + title, round(start - self._began, 4), number=next(self.numbers))
        vars(step).update(callers=callers(), clock=start, context=weakref.ref(self))  # for a trace
        self.steps.append(step)
        try:
            try:
                yield step
            except UiError as error:  # if the engine has refused something, that is the likely cause
                if self.routes.errors and isinstance(self.routes.errors[0], Unproven):
                    raise self.routes.errors.pop(0) from error
                raise
            self.listeners.run_due()
        except BaseException as error:  # a handler may call pytest.fail()
            step.error, vars(step)["raised"] = without_passwords(str(error)), error
            self.listeners.reported(error)
            self.met_crash = self.met_crash or isinstance(error, Crashed)
            raise
        finally:
            step.title, step.text = without_passwords(step.title), step.text and without_passwords(step.text)
            step.seconds = round(time.monotonic() - start, 4)
