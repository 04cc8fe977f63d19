"""Gives pytest's debugger the terminal of `tiercel run`. The runner's `prompts` is what lends it."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Generator
from contextlib import ExitStack, suppress
from typing import Any

import pytest

_NO_TERMINAL = (
    "needs a terminal, and this run has none. Remove it, or run the layer in a terminal on this machine, "
    "with CI not set."
)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: Any) -> None:
    folder = os.environ.get("TIERCEL_NOTES", "")
    is_a_tests_own = os.environ.get("TIERCEL_IN_PYTEST") == folder and not hasattr(config, "workerinput")
    if is_a_tests_own or not os.path.isdir(folder):
        return
    config.pluginmanager.register(terminal := _Terminal(config, folder), "tiercel-terminal")
    if not os.path.exists(terminal.offer):
        config.option.usepdb = False  # a failure is reported as usual
        if getattr(config.option, "trace", False):
            raise pytest.UsageError(f"--trace {_NO_TERMINAL}")


class _Terminal:
    """Keeps the terminal from one prompt to the next, until the test continues."""

    def __init__(self, config: Any, folder: str) -> None:
        self._config = config
        self._folder = folder
        self._loan: ExitStack | None = None
        self.offer = os.path.join(folder, "terminal")

    def _note(self, doubt: str = "") -> None:
        with open(os.path.join(self._folder, "debugged"), "a", encoding="utf-8") as file:
            file.write(doubt and f"{doubt}\n")

    def take(self) -> bool:
        """Wait for the terminal, and put it on the standard streams. False if there is none."""
        import socket

        if self._loan:
            return True
        self._note()
        with suppress(OSError), ExitStack() as loan:
            with open(self.offer, encoding="utf-8") as file:
                port, password, keys, screen = json.load(file)
            link = loan.enter_context(socket.create_connection(("127.0.0.1", port)))
            link.sendall(password.encode())
            if not link.recv(1):
                return False
            loan.callback(_quietly, link.shutdown, socket.SHUT_RDWR)  # a forked child may have a copy
            if capture := self._config.pluginmanager.get_plugin("capturemanager"):
                capture.suspend(in_=True)
            if reconfigure := getattr(sys.stdout, "reconfigure", None):
                reconfigure(line_buffering=True)
            for number, path in enumerate((keys, screen, screen)):
                _connect(number, path, loan)
            self._loan = loan.pop_all()
            test = os.environ.get("PYTEST_CURRENT_TEST", "")
            print(f'\nLayer "{os.environ.get("TIERCEL_LAYER")}" has stopped{test and " in "}{test}')
        return bool(self._loan)

    def give_back(self) -> None:
        """End the loan, if there is one."""
        loan, self._loan = self._loan, None
        if loan:
            loan.close()

    def pytest_enter_pdb(self, pdb: Any) -> None:
        __tracebackhide__ = True
        if not self.take():
            self._note("a test called breakpoint(), and there is no terminal")
            pytest.fail(f"breakpoint() {_NO_TERMINAL}")
        plain = pdb.interaction

        def interaction(*arguments: object) -> None:
            self.take()  # a breakpoint that was set at the prompt calls no hook
            try:
                plain(*arguments)
            finally:
                if getattr(pdb, "quitting", False):  # the test may catch that, or be expected to fail
                    self._note("the debugger was quit")

        pdb.interaction = interaction

    @pytest.hookimpl(hookwrapper=True)
    def pytest_exception_interact(self) -> Generator[None, None, None]:
        if self._config.option.usepdb:  # early, so that the failure is shown above the prompt
            self.take()
        yield
        self.give_back()

    def pytest_leave_pdb(self) -> None:
        self.give_back()

    pytest_runtest_makereport = pytest_keyboard_interrupt = pytest_leave_pdb


def _connect(number: int, path: str, loan: ExitStack) -> None:
    def restore() -> None:
        if os.isatty(number):  # or else pytest captures it again already
            os.dup2(earlier, number)
        os.close(earlier)

    device = os.open(path, os.O_RDWR | getattr(os, "O_NOCTTY", 0))
    earlier = os.dup(number)
    loan.callback(restore)
    os.dup2(device, number)
    os.close(device)


def _quietly(call: Any, *arguments: object) -> None:
    with suppress(OSError):
        call(*arguments)
