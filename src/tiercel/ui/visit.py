"""One test's time with the browser: what it changed, and what it saw."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urljoin, urlsplit

from msgspec import Struct

from tiercel.config.ui import Ui as Settings
from tiercel.core.errors import UsageError
from tiercel.core.waiting import parse_duration
from tiercel.project.evidence import Evidence
from tiercel.ui import trust
from tiercel.ui.connection import Wire
from tiercel.ui.console import Console
from tiercel.ui.downloads import Downloads
from tiercel.ui.errors import Crashed
from tiercel.ui.events import EventLog
from tiercel.ui.footprint import Footprint
from tiercel.ui.looks import Looks
from tiercel.ui.modals import Modals
from tiercel.ui.network import Traffic
from tiercel.ui.routes import Routes

if TYPE_CHECKING:
    from tiercel.ui.clock import ClockState
    from tiercel.ui.page import Page

__tracebackhide__ = True

Timeout = float | str | None
"""Seconds, or text such as "500ms". None is the configured default."""

PAGES = ("page",)
DOCUMENTS = ("page", "iframe")
EVERYTHING = ("page", "iframe", "worker", "service_worker")
_KEPT_STEPS = 2000
_LIKELY_MILLISECONDS = 1000


class Override(Struct, frozen=True):
    """A command that every session of the visit must have had, those of later frames and windows too."""

    method: str
    params: Wire
    reach: tuple[str, ...] = PAGES
    undo: "Override | None" = None
    """Without one, the window is not used again."""


class Step(Struct):
    title: str
    at: float
    """Seconds since the visit began."""
    seconds: float = 0.0
    error: str | None = None
    text: str | None = None
    """What was entered, unless the field is for a password."""


class Visit:
    def __init__(self, settings: Settings, fill: Callable[[str], str], evidence: Evidence) -> None:
        self.settings = settings
        self.evidence = evidence
        self.timeout = parse_duration(settings.timeout)
        self.navigation_timeout = parse_duration(settings.navigation_timeout)
        self.overrides: dict[str, Override] = {}
        self.changed_overrides: set[str] = set()
        self.endings = ExitStack()
        """Undoes what is not an override."""
        self.over = False
        self.met_crash = False
        self.sent_raw_commands = False
        self.trusts: Callable[[str], bool] | None = None
        """Judges the addresses whose certificates the browser does not know."""
        self.steps: deque[Step] = deque(maxlen=_KEPT_STEPS)
        self.passwords: set[str] = set()
        """What was entered into password fields. Nobody may have declared it as a secret."""
        self.opened: list[Page] = []
        """Popups and further tabs."""
        self.expects_address = False
        """Whether the latest popup was opened with an address, rather than blank."""
        self.choosers: list[tuple[Page, str, Wire]] = []
        self.clock: ClockState | None = None
        self.footprint = Footprint()
        self.console = Console()
        self.traffic = Traffic()
        self.routes = Routes()
        self.modals = Modals()
        self.events = EventLog()
        self.downloads = Downloads()
        self.looks = Looks()
        self._fill = fill
        self._began = time.monotonic()

    def successor(self) -> "Visit":
        """For what happens between two tests."""
        idle = Visit(self.settings, self._fill, self.evidence)
        idle.trusts = self.trusts
        idle.overrides = {
            key: one for key, one in self.overrides.items() if key not in self.changed_overrides
        }
        return idle

    def undoing(self) -> dict[str, Override] | None:
        """What takes this visit's overrides back, or None if one of them has no undo."""
        undos = {key: undo for key in self.changed_overrides if (undo := self.overrides[key].undo)}
        return undos if len(undos) == len(self.changed_overrides) else None

    def seconds(self, timeout: Timeout, default: float | None = None) -> float:
        if timeout is None:
            return self.timeout if default is None else default
        if not isinstance(timeout, str) and timeout >= _LIKELY_MILLISECONDS:
            raise UsageError(
                f'Timeouts are in seconds, so {timeout} is very long. Write "{timeout}ms" or "{timeout}s".'
            )
        return 0.0 if timeout == 0 else parse_duration(timeout)

    def address(self, url: str | Path, current: str = "") -> str:
        """A whole URL: relative to `base_url`, or without one, to the current page."""
        if isinstance(url, Path):
            return url.resolve().as_uri()
        if urlsplit(url).scheme in ("localhost", "") and url.startswith(("localhost:", "127.0.0.1")):
            return f"http://{url}"
        if urlsplit(url).scheme:
            return url
        base = self._fill(self.settings.base_url) if self.settings.base_url else current
        whole = urljoin(base, url)
        if not urlsplit(whole).scheme:
            raise UsageError(f'"{url}" is not a whole address. Start it with http://, or set [ui] base_url.')
        return whole

    @contextmanager
    def step(self, title: str) -> Iterator[Step]:
        start = time.monotonic()
        step = Step(title, round(start - self._began, 4))
        self.steps.append(step)
        try:
            yield step
        except Exception as error:
            step.error = str(error)
            self.met_crash = self.met_crash or isinstance(error, Crashed)
            raise
        finally:
            step.seconds = round(time.monotonic() - start, 4)

    def handle(self, page: "Page", session: str, method: str, params: Wire) -> None:
        self.footprint.note(method, params)
        if method.startswith("Network."):
            self.traffic.handle(page, session, method, params)
        elif method == "Fetch.requestPaused":
            self.routes.handle(page, session, params)
        elif method == "Security.certificateError" and self.trusts:
            trust.decide(page, session, params, self.trusts)
        elif method == "Page.windowOpen":
            self.expects_address = params["url"] not in ("", "about:blank")
        elif method == "Page.fileChooserOpened":
            self.choosers.append((page, session, params))
        else:
            self.console.handle(method, params)
            self.modals.handle(page, session, method, params)
