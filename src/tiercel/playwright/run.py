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
        """The open ones. Each gives evidence when a test fails."""
        self.doubts: list[Unproven] = []
        """What makes the running test unproven, even if the test caught it."""
        self.soft_failures: list[AssertionError] = []

    def doubt(self, error: U) -> U:
        """Record the error, and return it for raising."""
        if error not in self.doubts:
            self.doubts.append(error)
        return error

    def keep_evidence(self) -> str:
        """Save the evidence of every open context, and return the lines to print under the failure."""
        from tiercel.ui.driver import keep_evidence

        for ui in self.contexts:
            ui._test.evidence = self.evidence  # the context may be older than the test
        return "\n".join(map(keep_evidence, self.contexts))


RUN = Run()
