"""Keeps what was entered into password fields out of messages.

They are not declared as secrets, because a test's password may be a common word. So each is masked in what
`ui` writes until its test ends, and only a distinctive one elsewhere (`core/passwords.py`).
"""

from collections.abc import Iterable
from contextlib import ExitStack
from weakref import WeakValueDictionary

from tiercel.core import passwords
from tiercel.core.masking.escapes import EscapedForms, encode
from tiercel.core.secrets import MASK, mask

_SHORTEST_INSIDE_A_WORD, _SHORTEST_UNQUOTED = 8, 4
_of_tests: WeakValueDictionary[int, set[str]] = WeakValueDictionary()


class _Entered(set[str]):
    def add(self, password: str) -> None:
        super().add(password)
        passwords.add(password)


def masked_until(end: ExitStack) -> set[str]:
    """An empty set for one test's passwords."""
    entered = _Entered()
    _of_tests[id(entered)] = entered
    end.callback(_of_tests.pop, id(entered), None)
    return entered


def _stands_out(password: str, neighbour: bytes) -> bool:
    if len(password) < _SHORTEST_UNQUOTED:
        return neighbour in b"\"'"
    return len(password) >= _SHORTEST_INSIDE_A_WORD or not neighbour.isalnum()


def without_passwords(text: str, others: Iterable[str] = ()) -> str:
    """The text with the passwords of the running tests masked, and these `others`."""
    known = set(others).union(*_of_tests.values())
    for password in sorted(filter(str.strip, known), key=len, reverse=True):
        data = encode(text)
        for start, end in reversed([*EscapedForms(password).find(data)]):
            if _stands_out(password, data[start - 1 : start]) and _stands_out(password, data[end : end + 1]):
                data = data[:start] + MASK.encode() + data[end:]
        text = data.decode(errors="replace")
    return text


def mask_all(text: str) -> str:
    """The text without passwords or secrets."""
    return without_passwords(mask(text))
