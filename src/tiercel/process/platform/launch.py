"""What every platform's supervisor is given, and what it gives back."""

from msgspec import Struct

Attempts = list[tuple[str, str, bool]]
"""What a guarded command tried: the action, its target, and whether it was refused."""
Ending = tuple[int, list[tuple[int, str]], Attempts]
"""The exit code, the pid and command line of each process that was left running, and the attempts."""


class Launch(Struct, frozen=True):
    """A command to start. `Process` describes the fields."""

    program: str
    argv: list[str]
    cwd: str
    env: dict[str, str]
    fds: dict[int, int]
    linger: float
    tty: bool
    writable: tuple[list[str], list[str], bool] | None
