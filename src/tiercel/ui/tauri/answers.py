"""An answer to a dialog that is not one command to the page, and so can fail by itself."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePath
from threading import Thread

from tiercel.core.errors import UsageError
from tiercel.ui.backend.page import Page
from tiercel.ui.state.modals import Modal
from tiercel.ui.state.pending import Pending

__tracebackhide__ = True


class Answering(Pending):
    """Runs a job on its own thread. Its error fails the test, whether or not a step waits for it."""

    name = "the answer to a dialog"

    def __init__(self, page: Page, job: Callable[[], object]) -> None:
        self._errors = page.test.routes.errors
        self._failure: Exception | None = None
        Thread(None, self._run, "tiercel-dialog", (page, job), daemon=True).start()

    def _run(self, page: Page, job: Callable[[], object]) -> None:
        try:
            job()
        except Exception as error:
            self._failure = error
            self._errors.append(error)
        self.done = True
        page.wake()

    def value(self) -> None:
        if self._failure:
            with suppress(ValueError):
                self._errors.remove(self._failure)
            raise self._failure


def is_dismissal(answer: object) -> bool:
    """Whether this answer presses Cancel."""
    return answer is None or answer is False


def paths_in(answer: object, modal: Modal, *, several: bool = False) -> list[str]:
    """The files that an answer chooses. True takes the one that the dialog proposes."""
    given = modal.default_value if answer is True else answer
    found = given if isinstance(given, list | tuple) else [given]
    if not (found and all(one and isinstance(one, str | PurePath) for one in found)):
        raise UsageError(f"Answer {modal} with a path, as in ui.respond(path), or dismiss it.")
    if found[1:] and not several:
        raise UsageError(f"Only one path can be given to {modal}.")
    return [*map(str, found)]
