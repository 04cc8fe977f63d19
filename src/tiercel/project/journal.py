"""What the pytest plugin tells the runner: one JSON line per event, so that a kill loses nothing."""

import os
from functools import cache
from pathlib import Path
from urllib.parse import quote, unquote

from msgspec import Struct

from tiercel.core import passwords
from tiercel.core.verdicts import Check, Leak
from tiercel.project.shards import Share

FORMAT = 1
LAYER = "TIERCEL_LAYER"
"""Set for every layer: its name."""
NOTES = "TIERCEL_NOTES"
"""Set for every layer, since any of them may run pytest: a folder for the files below."""
STACKS = "stacks"
"""Where a test was when it had to be stopped."""
LIVE = "live"
"""Exists once a test has passed through an open gate, or reached something that is deployed."""
ARTIFACTS = "artifacts"
"""The names of the artifacts that were checked, one on each line."""
HEALED = "healed"
"""Exists once a selector has healed. Its first line, if any, says why that leaves the layer unproven."""
PATCH = "patch"
"""Exists once `tiercel heal` has something to show."""
DEBUGGED = "debugged"
"""Exists once a test has stopped for a person. Its first line, if any, says why the layer cannot pass."""
PASSWORDS = "passwords"
"""Those that tests have typed, one on each line, percent-encoded. A service's crash may quote one."""
UNFINISHED = "unfinished"
"""Exists while a line for cmd.exe has steps left. The line itself keeps it, beside its `{tmp}`."""
TERMINAL = "terminal"
"""From the runner, if it has a terminal: how to borrow that."""
SPARE = "spare"
"""The runner leaves it empty under `--watch`, and pytest writes into it what its spare should load."""
SPARE_FITS = b"\0"
"""The first byte that a spare prints, once it has become the layer's command."""
GATEWAYS = "TIERCEL_GATEWAYS"
"""Set for a layer with `hosts`: how xdist reaches each worker."""


def note_path(name: str) -> Path | None:
    """None outside a layer."""
    folder = os.environ.get(NOTES, "")
    return Path(folder, name) if os.path.isdir(folder) else None


class Entry(Struct, frozen=True, omit_defaults=True):
    """One line of the journal."""

    format: int = 0
    """On the first line."""
    started: str = ""
    checks: tuple[Check, ...] = ()
    """A test's verdict, and then any others that it brought."""
    leaks: tuple[Leak, ...] = ()
    not_run: int | None = None
    """On the last line: how many selected tests did not run."""
    share: Share | None = None
    """On the last line of a shard."""


def note_live() -> None:
    """Keep the enclosing layer, if any, out of the cache."""
    if note := note_path(LIVE):
        note.touch()


def note_artifact(name: str) -> None:
    """Have the enclosing layer's receipt, if any, hold this artifact's hashes."""
    if note := note_path(ARTIFACTS):
        with note.open("a", encoding="utf-8") as file:
            print(name, file=file)


@cache
def note_password(password: str) -> None:
    """Have the enclosing layer, if any, mask it too."""
    if note := note_path(PASSWORDS):
        with note.open("a", encoding="ascii") as file:
            print(quote(password, errors="replace"), file=file)


def learn_passwords(note: Path) -> list[str]:
    """Mask from now on those that a layer's tests have noted, and return them."""
    typed = list(map(unquote, note.read_text("ascii").split())) if note.exists() else []
    for password in typed:
        passwords.add(password)
    return typed


def blank_out_passwords(note: str, logs: list[str]) -> None:
    """For the supervisor, after Tiercel was killed."""
    learn_passwords(Path(note))
    passwords.blank_out(map(Path, logs))


def note_heal() -> None:
    """Have `verify` refuse the enclosing layer's receipt, if any."""
    if note := note_path(HEALED):
        note.touch()
