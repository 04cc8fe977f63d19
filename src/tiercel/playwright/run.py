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
        self.doubts: list[Unproven] = []
        """What makes the running test unproven, even if the test caught it."""
        self.soft_failures: list[AssertionError] = []

    def doubt(self, error: U) -> U:
        """Record the error, and return it for raising."""
        if error not in self.doubts:
            self.doubts.append(error)
        return error


RUN = Run()
