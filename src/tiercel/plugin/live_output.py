"""Masks what pytest and the tests print live, as with -s, --capture=tee-sys and --log-cli-level.

Only `write` of the real streams is replaced. They stay terminals, and capsys still sees what was printed.
"""

import os
import sys
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pytest

from tiercel.core.secrets import MASK, mask, mask_bytes, mask_name


class LiveOutput:
    """The project's code may print anything. Between its turns pytest prints ids, which keep their words."""

    def __init__(self) -> None:
        self._masker = mask_name
        self._replaced: list[tuple[object, object]] = []
        for stream in (sys.__stdout__, sys.__stderr__):
            self._wrap(stream, self._hide_text)
            self._wrap(getattr(stream, "buffer", None), self._hide_bytes)

    def _wrap(self, stream: Any, hide: Callable[[Any], Any]) -> None:
        def write(data: Any) -> Any:
            hidden = hide(data)
            # Where capfd has taken the stream's place, a test compares what is written.
            if hidden == data or not os.path.samestat(os.fstat(stream.fileno()), live):
                return plain_write(data)
            plain_write(hidden)
            return len(data)

        with suppress(AttributeError, TypeError, OSError, ValueError):  # there may be no such stream
            live, plain_write = os.fstat(stream.fileno()), stream.write
            self._replaced.append((stream, vars(stream).get("write")))
            stream.write = write

    def _hide_text(self, text: object) -> object:
        # Masking also spells out surrogates, which are no reason to change a text.
        return masked if isinstance(text, str) and MASK in (masked := self._masker(text)) else text

    def _hide_bytes(self, data: object) -> object:
        return mask_bytes(data) if isinstance(data, bytes) and self._masker is mask else data

    @contextmanager
    def _projects_turn(self) -> Iterator[None]:
        earlier, self._masker = self._masker, mask
        try:
            yield
        finally:
            self._masker = earlier

    def pytest_make_parametrize_id(self, val: object) -> str | None:
        """With no secret in the id itself, pytest's cache has none, and a report's id selects the test."""
        text = val.decode("latin-1") if isinstance(val, bytes) else val
        if not isinstance(text, str):
            return None
        usual = text.encode("unicode_escape").decode()
        return masked if (masked := mask_name(usual)) != usual else None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        with self._projects_turn():
            report = yield
        report.sections = [(title, mask(text)) for title, text in report.sections]
        if report.failed and (masked := mask(text := str(report.longrepr))) != text:
            report.longrepr = masked
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self) -> Generator[None, None, None]:
        with self._projects_turn():
            yield

    pytest_runtest_call = pytest_runtest_teardown = pytest_runtest_setup

    @pytest.hookimpl(tryfirst=True)
    def pytest_warning_recorded(self, warning_message: warnings.WarningMessage) -> None:
        if (masked := mask(text := str(warning_message.message))) != text:
            warning_message.message = masked

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        for stream, earlier in self._replaced:
            vars(stream).pop("write", None)
            vars(stream).update({"write": earlier} if earlier else {})
