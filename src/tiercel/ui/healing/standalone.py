"""Healing for a script that uses `launch()`, where no test carries the verdict."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tiercel.config import Config
from tiercel.core.errors import Unproven
from tiercel.core.secrets import mask
from tiercel.ui.healing import heals
from tiercel.ui.healing.healer import Healer
from tiercel.ui.healing.heals import Heal

_of_this_process: list[Heal] = []
"""A script may launch several times, and has one entry among the heals."""


@contextmanager
def script_healer(config: Config) -> Iterator[Healer | None]:
    """Prints each heal. If the block passes with one that is not accepted, it is unproven."""
    healed: list[Heal] = []

    def report(heal: Heal) -> None:
        healed.append(heal)
        print(mask(str(heal)), file=sys.stderr)

    yield Healer(config.healing, config.root, {}, report=report) if config.healing.enabled else None
    _of_this_process.extend(healed)
    heals.update(config.root, {sys.argv[0]: _of_this_process})
    if (doubt := heals.doubt(config.healing, healed)) and not heals.tell_layer(doubt):
        raise Unproven(doubt)
