"""Gets a command's output into its log, and its results from stdout or from the file {results}."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

from tiercel.config.tables import Layer, ResultFormat
from tiercel.core.errors import Unproven
from tiercel.hosts.place import Started
from tiercel.process.logs import Log
from tiercel.process.supervised import Stream
from tiercel.runner import results
from tiercel.runner.results import Reading
from tiercel.shell.placeholders import names_in

_TIME_TO_PARSE = 60


def _format_on_stdout(layer: Layer) -> ResultFormat | None:
    return None if "results" in names_in(layer) or layer.results == "playwright" else layer.results


def stderr_of(layer: Layer) -> Stream:
    """Kept apart from results, but for cargo, which names each test binary there."""
    return Stream.STDOUT if _format_on_stdout(layer) in (None, "libtest") else Stream.PIPE


def follow(layer: Layer, process: Started, log: Log) -> Callable[[], Reading | None]:
    """Results on stdout are read as they stream by: the log is masked and may have no middle.

    Call what this returns once the process has ended.
    """
    result_format = _format_on_stdout(layer)
    if result_format is None:
        log.follow(process.stdout)
        return lambda: None
    if stderr_of(layer) is Stream.PIPE:
        log.follow(process.stderr)
    pending: Future[Reading] = Future()

    def read() -> None:
        chunks = log.tee(process.stdout)
        try:
            reading = results.read(result_format, (chunk for chunk in chunks))
            for _ in chunks:
                pass
            pending.set_result(reading)
        except Exception as error:
            process.ask_to_stop()
            pending.set_exception(error)

    def outcome() -> Reading:
        try:
            return pending.result(_TIME_TO_PARSE)
        except TimeoutError:
            raise Unproven("its output never ended: a process outside the run holds it open") from None

    threading.Thread(target=read, name="tiercel-results", daemon=True).start()
    return outcome
