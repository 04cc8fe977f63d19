"""Keeps what was entered into password fields out of messages.

They are not declared as secrets, because a test's password may be a common word. So each is masked in what
`ui` writes until its test ends, and only a distinctive one elsewhere (`core/passwords.py`).
"""

from collections.abc import Iterable
from contextlib import ExitStack

from tiercel.core import passwords
from tiercel.core.secrets import mask
from tiercel.project import journal


class _Entered(set[str]):
    def add(self, password: str) -> None:
        super().add(password)
        passwords.add(password)
        journal.note_password(password)


def masked_until(end: ExitStack) -> set[str]:
    """An empty set for one test's passwords."""
    entered = _Entered()
    passwords.of_running_tests[id(entered)] = entered
    end.callback(passwords.of_running_tests.pop, id(entered), None)
    return entered


def without_passwords(text: str, others: Iterable[str] = ()) -> str:
    """The text with the passwords of the running tests masked, and these `others`."""
    return passwords.without(text, set(others).union(*passwords.of_running_tests.values()))


def mask_all(text: str) -> str:
    """The text without passwords or secrets."""
    return without_passwords(mask(text))
