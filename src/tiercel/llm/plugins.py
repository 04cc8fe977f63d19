"""What a user's file needs in order to add a rule or a protocol, and the loading of such files."""

import runpy
import traceback
from collections.abc import Iterable
from pathlib import Path

from tiercel.config import Config
from tiercel.core.errors import UsageError
from tiercel.core.files import shown
from tiercel.llm.invariants import rule
from tiercel.llm.protocol import Protocol
from tiercel.llm.protocols import CHAT, MESSAGES, RESPONSES, register

__all__ = ["CHAT", "MESSAGES", "RESPONSES", "Protocol", "load", "register", "rule"]


def load(config: Config, more: Iterable[Path] = ()) -> None:
    """Run the files that `plugins` in [parity] names, and `more`."""
    for path in (*(config.root / name for name in (config.parity.plugins if config.parity else ())), *more):
        if not path.is_file():
            raise UsageError(f"{shown(path)}: there is no such plugin.")
        try:
            runpy.run_path(str(path))
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == str(path)]
            where = f" line {lines[-1]}" if lines else ""
            raise UsageError(f"{shown(path)}:{where} raised {type(error).__name__}: {error}") from None
