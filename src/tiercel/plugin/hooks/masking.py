"""Masks secrets in pytest's reports, in its JUnit XML, and in live output such as that of -s.

Only `write` of the real streams is replaced. They stay terminals, and capsys still sees what was printed.
"""

import io
import os
import sys
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pytest

from tiercel.core import passwords
from tiercel.core.secrets import MASK, mask, mask_bytes, mask_name
from tiercel.plugin._compat import XFAIL_REASON, crash_message

PASSWORDS = "tiercel_passwords"
"""In a worker's output: those that its tests typed."""

_JUNIT_IDS = ("classname", "name", "file", "line", "time")


def mask_report(report: pytest.TestReport | pytest.CollectReport) -> None:
    """Mask all that a report says, before another plugin prints or stores it."""
    report.sections = [(title, passwords.mask(text)) for title, text in report.sections]
    if isinstance(report.longrepr, tuple):
        report.longrepr = (*report.longrepr[:2], passwords.mask(report.longrepr[2]))
    elif report.longrepr and (masked := _masked(report.longrepr)) is not report.longrepr:
        # Of a plain text, pytest's summary shows the first line.
        report.longrepr = f"{passwords.mask(crash_message(report))}\n\n{masked}".lstrip("\n")
    if isinstance(report, pytest.TestReport):
        report.user_properties = [(name, _masked(value)) for name, value in report.user_properties]
    if reason := getattr(report, XFAIL_REASON, ""):
        setattr(report, XFAIL_REASON, _masked(reason))


def _masked(value: Any) -> Any:
    """The value itself, unless its text has a secret."""
    return masked if (masked := passwords.mask(text := str(value))) != text else value


def _mask_junit(path: Path) -> None:
    """What `record_testsuite_property` and `record_xml_attribute` add is in no report."""
    from xml.etree import ElementTree

    with suppress(OSError, ElementTree.ParseError):
        tree = ElementTree.parse(path)
        is_changed = False
        for element in (*tree.iter("property"), *tree.iter("testcase")):
            for key in element.attrib.keys() - _JUNIT_IDS:
                if MASK in (masked := mask(element.attrib[key])):
                    element.attrib[key], is_changed = masked, True
        if is_changed:
            tree.write(path, "utf-8", xml_declaration=True)


class OutputMasking:
    """The project's code may print anything. Between its turns pytest prints ids, which keep their words."""

    def __init__(self) -> None:
        self._masker = mask_name
        self._replaced: list[tuple[object, object]] = []
        # On Windows, pytest and xdist's workers open the real streams a second time.
        reopened = (one for one in (sys.stdout, sys.stderr) if type(one) is io.TextIOWrapper)
        for stream in dict.fromkeys((sys.__stdout__, sys.__stderr__, *reopened)):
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

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        with self._projects_turn():
            report = yield
        mask_report(report)
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self) -> Generator[None, None, None]:
        with self._projects_turn():
            yield

    pytest_runtest_call = pytest_runtest_teardown = pytest_runtest_setup

    @pytest.hookimpl(tryfirst=True)
    def pytest_warning_recorded(self, warning_message: warnings.WarningMessage) -> None:
        warning_message.message = _masked(warning_message.message)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        getattr(session.config, "workeroutput", {})[PASSWORDS] = list(passwords.typed)
        given = os.path.expanduser(os.path.expandvars(session.config.getoption("xmlpath", None) or ""))
        path = session.config.invocation_params.dir / given
        if path.is_file() and not hasattr(session.config, "workerinput"):  # not a pipe, nor /dev/null
            _mask_junit(path)

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        for stream, earlier in self._replaced:
            vars(stream).pop("write", None)
            vars(stream).update({"write": earlier} if earlier else {})
