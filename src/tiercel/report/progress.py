"""A run's progress: plain lines in a log, a live table on a terminal."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from tiercel.core.text import printable
from tiercel.core.verdicts import LayerResult, Report, Verdict
from tiercel.report.terminal import Screen, is_terminal, show_seconds

if TYPE_CHECKING:
    from rich.live import Live
    from rich.text import Text

_MOST_HELD = 1000


class PlainProgress:
    """Prints a line for each event. Errors are ignored: a closed terminal or pipe must not end the run."""

    leaves_rows = True

    def __init__(self, screen: Screen, *, verbose: bool) -> None:
        self._screen = screen
        self._verbose = verbose
        self._lock = threading.RLock()
        self._held: list[str] | None = None

    def _say(self, line: str) -> None:
        with self._lock, suppress(OSError):
            if self._held is None:
                self._screen.write(line)
            elif len(self._held) < _MOST_HELD:
                self._held.append(line)

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Hold lines back while a debugger has the terminal."""
        with self._lock:
            self._held = held = list[str]()
        try:
            yield
        finally:
            with self._lock:
                self._held = None
                for line in held:
                    self._say(line)

    def started(self, name: str) -> None:
        """Print that a layer has started."""
        self._say(f"  started   {printable(name)}")

    def printed(self, name: str, output: bytes) -> bool:
        """Show a layer's output if verbose. True asks for all of it, however long."""
        if self._verbose:
            lines = printable(output.decode("utf-8", "replace")).splitlines()
            self._say("\n".join(f"{name} | {line}" for line in lines))
        return self._verbose

    def finished(self, result: LayerResult) -> None:
        """Print a layer's row."""
        self._say(self._screen.row(result))

    def close(self) -> None:
        """Nothing to clean up: the lines stay in the log."""


class LiveProgress:
    """A table that is redrawn in place, and removed at the end."""

    leaves_rows = False

    def __init__(self, screen: Screen, names: Sequence[str]) -> None:
        self._screen = screen
        self._names = names
        self._starts: dict[str, float] = {}
        self._last_output: dict[str, bytes] = {}
        self._rows: dict[str, str] = {}
        self._live: Live | None = None
        self._lock = threading.RLock()
        self._is_aside = False

    def started(self, name: str) -> None:
        """Start a layer's clock. The first call draws the table."""
        self._starts[name] = time.monotonic()
        self._draw()

    def _draw(self) -> None:
        from rich.console import Console
        from rich.live import Live

        with self._lock, suppress(OSError):
            if self._live is None and not self._is_aside:
                console = Console(file=self._screen.stream)
                self._live = Live(
                    console=console, get_renderable=self._render, transient=True, refresh_per_second=8
                )
                self._live.start(refresh=True)

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Remove the table while a debugger has the terminal."""
        self._is_aside = True
        self.close()
        try:
            yield
        finally:
            self._is_aside = False
            self._draw()

    def printed(self, name: str, output: bytes) -> bool:
        """Keep a layer's latest output, whose last line the table shows."""
        if output.strip():
            self._last_output[name] = output[-1000:]
        return False

    def finished(self, result: LayerResult) -> None:
        """Replace a layer's clock with its result."""
        self._rows[result.name] = self._screen.row(result)

    def close(self) -> None:
        """Remove the table."""
        with self._lock, suppress(OSError):
            live, self._live = self._live, None
            if live:
                live.stop()

    def _render(self) -> "Text":
        from rich.text import Text

        return Text.from_ansi("\n".join(map(self._line, self._names)), no_wrap=True, overflow="ellipsis")

    def _line(self, name: str) -> str:
        if name in self._rows:
            return self._rows[name]
        if name not in self._starts:
            return f"  \x1b[2mwaiting   {name}\x1b[0m"
        output = printable(self._last_output.get(name, b"").decode("utf-8", "replace"))
        last = output.strip().rpartition("\n")[2]
        elapsed = show_seconds(time.monotonic() - self._starts[name])
        padded = name.ljust(self._screen.name_width)
        return f"  \x1b[36mrunning\x1b[0m   {padded} {elapsed}  \x1b[2m{last.strip()}\x1b[0m"


def progress_on(screen: Screen, names: Sequence[str], *, verbose: bool) -> PlainProgress | LiveProgress:
    """The kind of progress that suits the screen."""
    is_live = is_terminal(screen.stream) and not verbose
    return LiveProgress(screen, names) if is_live else PlainProgress(screen, verbose=verbose)


def show_outcome(screen: Screen, report: Report, *, has_rows: bool) -> None:
    """Print the failures and the verdict. `has_rows` says that the progress has left each layer's row."""
    with suppress(OSError):  # the terminal has closed, or `head` has seen enough
        troubled = any(layer.verdict is not Verdict.PASSED for layer in report.layers)
        if has_rows and troubled:
            screen.text()
        screen.details(report)
        screen.summary(report, rows=troubled or not has_rows)
