"""The steps of an install, which reports call links."""

from enum import StrEnum

from msgspec import Struct

from tiercel.core.errors import TiercelError
from tiercel.core.verdicts import Verdict


class Link(StrEnum):
    """One install step. They run in this order."""

    INDEX = "index"
    DOWNLOAD = "download"
    INTEGRITY = "integrity"
    UNPACK = "unpack"
    MANIFEST = "manifest"
    HOOK = "onInstall"
    RELOAD = "reload"
    DETECT = "detect"
    HANDSHAKE = "handshake"
    PROMPT = "prompt"


class Result(Struct, frozen=True):
    """The outcome of one step."""

    link: Link
    verdict: Verdict
    message: str
    seconds: float = 0.0


class Broken(TiercelError):
    """The current step failed, or the one in `link`."""

    def __init__(self, message: str, link: Link | None = None) -> None:
        super().__init__(message)
        self.link = link


class NothingToDo(Exception):
    """The current step does not apply, and is skipped."""
