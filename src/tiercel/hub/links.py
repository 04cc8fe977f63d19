"""The links of the install chain."""

from enum import StrEnum

from msgspec import Struct

from tiercel.core.errors import TiercelError
from tiercel.core.verdicts import Verdict


class Link(StrEnum):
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
    link: Link
    verdict: Verdict
    message: str
    seconds: float = 0.0


class Broken(TiercelError):
    """The link at hand does not hold, or the one that is named."""

    def __init__(self, message: str, link: Link | None = None) -> None:
        super().__init__(message)
        self.link = link


class NothingToDo(Exception):
    """The link at hand has nothing to do."""
