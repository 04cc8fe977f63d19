"""pytest processes that are started ahead of the next run, with their libraries loaded and a browser open.

`plugin/spare.py` is their program. It checks for itself that nothing which it has loaded has changed.
"""

import json
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from tiercel.config.engines import VARIABLES
from tiercel.process import scratch
from tiercel.process.supervised import CannotStart, Process, Stream
from tiercel.project import journal

_PROGRAM = "import sys; sys.flags.safe_path or sys.path.pop(0); import tiercel.plugin.spare as s; s.main()"
_FILE_CLOCK_LAG = 0.02


class Setting(Struct, frozen=True):
    """What a process cannot change once it has started."""

    python: str
    cwd: str
    env: dict[str, str]

    @classmethod
    def of(cls, python: str, cwd: str, env: Mapping[str, str]) -> "Setting":
        """Without what is new in each run: Tiercel's variables, and the probe's place on the path."""
        lasting = {
            name: value for name, value in env.items() if not name.startswith("TIERCEL_") or name in VARIABLES
        }
        path = lasting.pop("PYTHONPATH", "").split(os.pathsep)
        if others := [one for one in path if one != os.path.join(env[journal.NOTES], "probe")]:
            lasting["PYTHONPATH"] = os.pathsep.join(others)
        return cls(python, cwd, lasting)


class Spares:
    """Lasts for a whole `--watch`. A layer takes its spare if that still fits, and orders the next."""

    def __init__(self) -> None:
        self._orders: dict[str, tuple[Setting, bytes]] = {}
        self._started: dict[str, tuple[Setting, Process]] = {}

    def order(self, layer: str, setting: Setting, note: Path) -> None:
        """Have `refill` start a spare. In `note`, the layer's pytest has said what it loaded."""
        with suppress(OSError):
            if recipe := note.read_bytes():
                self._orders[layer] = setting, recipe

    def refill(self) -> None:
        """Start a spare for each layer that has used its own. Call it when a run has ended."""
        for layer in self._orders.keys() - self._started.keys():
            setting, recipe = self._orders[layer]
            with suppress(CannotStart):
                argv = [setting.python, "-c", _PROGRAM, str(time.time() - _FILE_CLOCK_LAG)]
                process = Process(argv, cwd=Path(setting.cwd), env=setting.env, stdin=Stream.PIPE)
                self._started[layer] = setting, process
                _tell(process, recipe)

    def take(self, layer: str, setting: Setting) -> Process | None:
        """The layer's spare, for `hand_over`, if it was started in this setting."""
        started_in, process = self._started.pop(layer, (None, None))
        if process and started_in != setting:
            _discard(process)
            return None
        return process

    def close(self) -> None:
        """End them all."""
        while self._started:
            _discard(self._started.popitem()[1][1])


def hand_over(process: Process, argv: Sequence[str], env: Mapping[str, str]) -> bool:
    """Have a spare become this command. If it has died, is stale or has printed anything, it is ended."""
    _tell(process, json.dumps([argv, {**env, scratch.VARIABLE: str(scratch.root())}]).encode())
    if process.stdout.read(1) != journal.SPARE_FITS:
        _discard(process)
        return False
    process.stdin.close()
    return True


def _tell(process: Process, line: bytes) -> None:
    with suppress(OSError), open(process.stdin.fileno(), "wb", closefd=False) as pipe:
        pipe.write(line + b"\n")


def _discard(process: Process) -> None:
    process.stop(0)
    process.stdin.close()
    process.stdout.close()
