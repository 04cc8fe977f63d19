"""Notes whether pytest ran all that it was meant to, and keeps tests in quarantine out of its exit code.

The runner's `pytest_progress` writes the terms that this reads, and reads the notes that this writes.
"""

from __future__ import annotations

import json
import os
import re
import signal
import sys
import uuid
from collections.abc import Generator, Sequence
from contextlib import suppress
from typing import Any

import pytest

from .. import _compat

TERMS = "pytest-terms"
_INSIDE = "TIERCEL_IN_PYTEST"
"""Has the notes' folder while a layer's pytest runs, so that one which its tests start stays silent."""
_SHARED = "tiercel_shared_teardown"
"""The attribute of a report whose failure is not its test's own."""
_OUR_WORKER = "tiercel_progress"
_RUNS_NO_TEST = ("collectonly", "showfixtures", "show_fixtures_per_test", "cacheshow", "help", "markers")
_COLLECTS_LESS = (
    "ignore",
    "ignore_glob",
    "inifilename",
    "noconftest",
    "setuponly",
    "setupplan",
    "tiercel_browser",
)
_SETS_COLLECTION = r"(testpaths|python_\w+|norecursedirs)=|addopts=.|no:(python|unittest|doctest)$"
_SELECTS_NOTHING = (
    r"verbose|color|tbstyle|reportchars|capture|showlocals|durations.*|maxfail|plugins|pythonwarnings|strict.*"
    r"|basetemp|cacheclear|xmlpath|junit.*|log_.*|numprocesses|dist|(no_)?cov.*|timeout.*|reruns.*|override_ini"
)
_parser: Any = None


def pytest_addoption(parser: Any) -> None:
    global _parser
    _parser = parser


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    folder = os.environ.get("TIERCEL_NOTES", "")
    is_worker = hasattr(config, "workerinput")
    if not (config.workerinput.get(_OUR_WORKER) if is_worker else os.environ.get(_INSIDE) != folder):
        return
    try:
        with open(os.path.join(folder, TERMS), encoding="utf-8") as file:
            terms = json.load(file)
    except OSError:
        return
    os.environ[_INSIDE] = folder
    config.add_cleanup(lambda: os.environ.pop(_INSIDE, None))
    # On Windows the runner can only stop a layer with Ctrl-Break, which by default skips every teardown.
    if sys.platform == "win32" and signal.getsignal(signal.SIGBREAK) == signal.SIG_DFL:
        with suppress(ValueError):  # not the main thread
            signal.signal(signal.SIGBREAK, signal.default_int_handler)
    note = _Note(folder)
    config.pluginmanager.register(_Selection(config, terms["undeclared"], note))
    if terms["quarantine"]:
        config.pluginmanager.register(_SharedTeardowns())
    if not is_worker:
        config.pluginmanager.register(_Progress(config, set(terms["quarantine"]), note))


class _Note:
    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, f"progress-{uuid.uuid4().hex}")
        self._fields: dict[str, object] = {}

    def set(self, **fields: object) -> None:
        self._fields.update(fields)
        with open(self._path, "w", encoding="utf-8") as file:
            json.dump(self._fields, file)


class _Selection:
    """Finds out whether tests were left out by anything but the layer and the project's settings."""

    def __init__(self, config: Any, undeclared: dict[str, list[str]], note: _Note) -> None:
        self._config = config
        self._note = note
        self._options = {
            option: (variable, value)
            for variable, words in undeclared.items()
            for option, value in _options_in_force(config, words).items()
        }
        self._deselected_by_pytest = 0
        for option, (_, value) in self._options.items():
            if (
                option in (*_RUNS_NO_TEST, *_COLLECTS_LESS)
                or (option == "file_or_dir" and value == config.option.file_or_dir)
                or (isinstance(value, list) and any(re.match(_SETS_COLLECTION, str(one)) for one in value))
            ):
                self._blame(option)

    def _blame(self, option: str) -> None:
        if option in self._options:
            self._note.set(narrowed_by=self._options[option][0])

    def pytest_deselected(self, items: Sequence[Any]) -> None:
        option = _compat.deselecting_option()
        if items and option == "stepwise":
            self._note_rerun(option, ("--sw", "--stepwise"))
        elif items and option:
            self._deselected_by_pytest += len(items)
            self._blame(option)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, None, None]:
        collected = len(items)
        yield
        if len(items) + self._deselected_by_pytest < collected:  # by a plugin, for any of its options
            for option in self._options:
                if not re.fullmatch(_SELECTS_NOTHING, option):
                    self._blame(option)

    def pytest_collection_finish(self, session: Any) -> None:
        if getattr(self._config.option, "lf", False):
            failed = self._config.cache.get(_compat.LAST_FAILED, {})
            if all(item.nodeid in failed or item.nodeid.split("::")[0] in failed for item in session.items):
                self._note_rerun("lf", ("--lf", "--last-failed"))

    def _note_rerun(self, option: str, flags: tuple[str, ...]) -> None:
        """These select by the last run. On the command line, that is a retry that the layer means."""
        if option in self._options:
            self._blame(option)
        elif not any(str(word).startswith(flags) for word in self._config.invocation_params.args):
            self._note.set(narrowed_by=f"{flags[0]} in pytest's settings")


def _options_in_force(config: Any, words: list[str]) -> dict[str, Any]:
    """What these words set, unless something later has overridden it."""
    try:
        defaults, given = (vars(_parser.parse_known_args(some)) for some in ([], words))
    except pytest.UsageError:  # they were meant for another program
        return {}
    options = {}
    for option, value in given.items():
        final = getattr(config.option, option, None)
        is_among = isinstance(value, list) and isinstance(final, list) and all(one in final for one in value)
        if value and value != defaults.get(option) and (is_among or value == final):
            options[option] = value
    return options


class _SharedTeardowns:
    """Runs where the tests do, since only there a failure has its traceback."""

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.failed and call.excinfo and _compat.is_shared_teardown(call.excinfo.value):
            setattr(report, _SHARED, True)


class _Progress:
    def __init__(self, config: Any, quarantine: set[str], note: _Note) -> None:
        self._quarantine = quarantine
        self._note = note
        self._runs_tests = not any(getattr(config.option, option, None) for option in _RUNS_NO_TEST)
        self._selected: set[str] = set()
        self._ended: set[str] = set()
        self._stopped = ""
        self._excused = 0
        self._session: Any = None
        note.set(unfinished="pytest did not finish" if self._runs_tests else "")

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_OUR_WORKER] = True

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self._selected.update(ids)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: Any) -> Generator[None, None, None]:
        self._session = session
        # Before pytest 7, xdist's controller has no such attribute.
        self._selected.update(item.nodeid for item in getattr(session, "items", ()))
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_logreport(self, report: Any) -> Generator[None, None, None]:
        if report.when != "setup" or not report.passed:
            self._ended.add(report.nodeid)
        if (
            report.failed
            and not hasattr(report, _compat.XFAIL_REASON)
            and self._is_in_quarantine(report.nodeid)
        ):
            self._excused += 1
            if hasattr(report, _SHARED):  # still counted, so that it fails the layer
                self._stopped = "the teardown of a shared fixture failed, which quarantine does not excuse"
            else:  # uncounted, it neither trips -x nor hides another cause of exit 1
                _compat.discount_failure(self._session)
        yield

    def _is_in_quarantine(self, nodeid: str) -> bool:
        """By its id in pytest's JUnit XML."""
        place, bracket, parameters = nodeid.partition("[")
        path, *inner = place.split("::")
        *owners, name = [re.sub(r"\.py$", "", path.replace("/", ".")), *inner]
        test = f"{'.'.join(owners)}::{name}" if owners else name
        return bool(self._session and {test, test + bracket + parameters} & self._quarantine)

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        self._stopped = f"pytest was stopped: {str(excinfo.value) or excinfo.typename}"

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        # Counted and not compared, since plugins rewrite ids.
        left = max(0, len(self._selected) - len(self._ended)) if self._runs_tests else 0
        unfinished = f"{left} selected test{'s' * (left > 1)} did not finish" if left else self._stopped
        self._note.set(unfinished=unfinished, excused=self._excused)
