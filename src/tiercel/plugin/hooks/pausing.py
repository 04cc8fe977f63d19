"""What `ui.pause()` needs of pytest: the terminal, no timeout, and a browser that can be seen."""

import inspect
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import pytest

from tiercel.core.errors import Unproven
from tiercel.plugin import engines
from tiercel.plugin.hooks.hangs import HangWatch
from tiercel.plugin.project import project
from tiercel.process import platform
from tiercel.process.platform import terminal

_PAUSE = r"(?m)(^|[;:])\s*[\w.]*(ui|page)\.pause\(\)"


class Pausing:
    """Lends pytest's terminal for as long as the session lasts."""

    def __init__(self, config: pytest.Config, hangs: HangWatch) -> None:
        self._plugins, self._hangs = config.pluginmanager, hangs
        terminal.lenders.append(self._lend)
        config.add_cleanup(lambda: terminal.lenders.remove(self._lend))

    @contextmanager
    def _lend(self) -> Iterator[None]:
        capture: Any = self._plugins.get_plugin("capturemanager")
        runners: Any = self._plugins.get_plugin("tiercel-terminal")
        with self._hangs.suspended(), ExitStack() as loan:
            if capture:
                capture.suspend(in_=True)
                loan.callback(capture.resume)
            if runners and runners.take():
                loan.callback(runners.give_back)
            yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        """A browser cannot open a window later, so it starts with one if a selected test has a pause."""
        runners: Any = self._plugins.get_plugin("tiercel-terminal")
        has_terminal = os.path.exists(runners.offer) if runners else os.isatty(1)
        if has_terminal and platform.has_display(os.environ) and any(map(_has_a_pause, session.items)):
            from tiercel.ui.targets import find_browser

            with suppress(Unproven):
                own = project(session.config).config
                for engine in engines.of_run(session.config):
                    find_browser(own.ui.on(engine), own.root, headed=True)
                session.config.option.tiercel_headed = True


def _has_a_pause(item: pytest.Item) -> bool:
    with suppress(AttributeError, OSError, TypeError):
        function = inspect.unwrap(item.function)  # type: ignore[attr-defined]
        return "pause" in function.__code__.co_names and bool(re.search(_PAUSE, inspect.getsource(function)))
    return False
