"""Reads each test's result from what a test runner wrote, as a stream and in bounded memory."""

from collections.abc import Iterable
from functools import partial
from importlib import import_module
from pathlib import Path

from tiercel.config.tables import ResultFormat
from tiercel.runner.results.collector import Collector, Reading, Unreadable
from tiercel.runner.results.source import Source

__all__ = ["Reading", "read", "read_file"]


def read(format: ResultFormat, chunks: Iterable[bytes]) -> Reading:
    """Bad input becomes `Reading.problem`. The caller masks, and `chunks` may be left unfinished."""
    collector = Collector()
    reader = import_module(f"{__name__}.{'tiercel_json' if format == 'tiercel' else format}")
    try:
        reader.read(Source.of(chunks), collector)
    except Unreadable as error:
        collector.reject(str(error))
    return collector.reading()


def read_file(format: ResultFormat, path: Path) -> Reading:
    """As `read`, from a file."""
    with path.open("rb") as file:
        return read(format, iter(partial(file.read, 1 << 16), b""))
