"""The test that pytest is running, for code that gets no fixture, such as `launch()`."""

from collections import deque
from collections.abc import Callable
from time import monotonic
from typing import Any

from tiercel.config.engines import Engine
from tiercel.project.evidence import Evidence


class RunningTest:
    """One attempt, from its setup to the end of its teardown."""

    now: "RunningTest | None" = None

    def __init__(self, evidence: Evidence, file: str) -> None:
        self.evidence, self.file, self.began = evidence, file, monotonic()
        self.engine: Engine | None = None
        """The browser engine that pytest chose for it, if any."""
        self.error: BaseException | None = None
        """What failed it."""
        self.contexts: dict[Any, None] = {}
        """The browser contexts that it has opened or used, in order."""
        self.requests: deque[Any] = deque(maxlen=500)
        """Those that it sent with no browser context."""
        self.explain: Callable[[RunningTest], str] | None = None
        """Saves their evidence, and returns the lines that go under the failure."""
