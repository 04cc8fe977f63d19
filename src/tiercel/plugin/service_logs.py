"""A service outlives a test, so a failed test gets the part of its log that is its own."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from tiercel.core import passwords
from tiercel.project.evidence import Evidence

if TYPE_CHECKING:
    from tiercel.services.group import ServiceGroup

_LONGEST = 1 << 18


def ends(services: "ServiceGroup | None") -> dict[str, int]:
    """How long each log is now."""
    found = {}
    for service in services.running.values() if services else ():
        with suppress(OSError):
            found[service.address.log] = os.path.getsize(service.address.log)
    return found


def keep_since(began: dict[str, int], services: "ServiceGroup | None", evidence: Evidence) -> None:
    """Save what each has printed since these `ends`."""
    for service in services.running.values() if services else ():
        with suppress(OSError), open(service.address.log, "rb") as log:
            start = max(began.get(service.address.log, 0), log.seek(0, os.SEEK_END) - _LONGEST)
            log.seek(start)
            if start > began.get(service.address.log, 0):
                log.readline()  # half a password would not be recognised
            if text := log.read(_LONGEST).decode(errors="replace"):
                evidence.write_text(f"service-{service.name}-in-test.log", passwords.mask(text))
