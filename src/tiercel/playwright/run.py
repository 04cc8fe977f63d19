"""What the layer and the pytest plugin share while a suite runs."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, TypeVar

from tiercel.core.errors import Unproven

if TYPE_CHECKING:
    from tiercel.config import Config
    from tiercel.project.evidence import Evidence
    from tiercel.services.group import ServiceGroup
    from tiercel.ui.api.facade import Ui

U = TypeVar("U", bound=Unproven)


class Run:
    """Browsers and contexts may outlive a test, so they belong to the run. The plugin sets the rest."""

    config: "Config"
    services: Callable[[], "ServiceGroup"]
    evidence: "Evidence"
    """The running test's."""

    def __init__(self) -> None:
        self.endings = ExitStack()
        """Closes what the suite left open."""
        self.contexts: list[Ui] = []
        """The open ones. Some suites never close theirs."""
        self._older: set[Ui] = set()
        self.doubts: list[Unproven] = []
        """What makes the running test unproven, even if the test caught it."""
        self.soft_failures: list[AssertionError] = []

    def doubt(self, error: U) -> U:
        """Record the error, and return it for raising."""
        if error not in self.doubts:
            self.doubts.append(error)
        return error

    def begin(self, evidence: "Evidence") -> None:
        """Start a test. The steps of earlier tests are no evidence for it."""
        self.evidence, self._older = evidence, set(self.contexts)
        for ui in self.contexts:
            ui._test.steps.clear()

    def keep_evidence(self) -> str:
        """Save the evidence of each context that the test opened or used. Returns the lines to print."""
        from tiercel.ui.driver import keep_evidence

        used = [ui for ui in self.contexts if ui._test.steps or ui not in self._older] or self.contexts[-1:]
        for ui in used:
            ui._test.evidence = self.evidence  # the context may be older than the test
        return "\n".join(map(keep_evidence, used))


RUN = Run()
