"""Keeps secrets out of the ids of parametrized tests, without changing which tests are selected.

With no secret in the id itself, pytest's cache has none, and the id that a report shows selects the test.
"""

from collections.abc import Generator

import pytest

from tiercel.core.secrets import mask_name
from tiercel.plugin import _compat


class IdMasking:
    """While pytest selects, a test has its unmasked name, so `-k` and node ids see what they usually do."""

    def __init__(self) -> None:
        self._originals: dict[str, str] = {}
        self._masked_names: dict[pytest.Item | pytest.Collector, str] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_make_parametrize_id(self, val: object) -> Generator[None, str | None, str | None]:
        usual = given = yield
        if given is None and isinstance(val, str | bytes):
            usual = (
                (val.decode("latin-1") if isinstance(val, bytes) else val).encode("unicode_escape").decode()
            )
        if not isinstance(usual, str) or (masked := mask_name(usual)) == usual:
            return given
        self._originals[masked] = usual
        return masked

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report, config = (yield), collector.config
        for node in report.result if self._originals else ():
            if (original := self._unmasked(node.nodeid)) == node.nodeid:
                continue
            if original.startswith(tuple(config.option.deselect or ())):
                config.option.deselect.append(node.nodeid)
            _compat.rename_last_failed(node, original)  # from a run in which the plugin slept
            if not any(argument.endswith(node.name) for argument in config.args):
                self._masked_names.setdefault(node, node.name)
                node.name = self._unmasked(node.name)
        return report

    def _unmasked(self, text: str) -> str:
        for masked in sorted(self._originals, key=len, reverse=True):
            text = text.replace(masked, self._originals[masked])
        return text

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_finish(self) -> Generator[None, None, None]:
        for node, name in self._masked_names.items():
            node.name = name
        return (yield)
