"""Every private name and undocumented behaviour of pytest, pluggy, xdist and rerunfailures that we rely on.

Each entry says why the public API is not enough, and has a test in tests/plugin/test_compat.py.
The runner copies this module along with `probe/`, so it imports nothing of Tiercel, and must load on
Python 3.8 and pytest 6. The entries that the probe uses must also work there.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from traceback import walk_tb
from typing import Any

import pytest
from _pytest.runner import call_and_report

SUPPORTED = {
    "pytest": ("8.4.0", "9.2.0"),
    "pytest-xdist": ("3.6.1", "3.9.0"),
    "pytest-rerunfailures": ("15.0", "16.7"),
}
"""The oldest and the newest versions that the entries below are tested against."""

# pytest

XFAIL_REASON = "wasxfail"
"""The attribute that makes a skipped report an expected failure. No public call turns a report into one."""
LAST_FAILED = "cache/lastfailed"
"""The cache key of the tests that `--lf` reruns. pytest has no API to read or add to them."""


def rename_last_failed(node: pytest.Item | pytest.Collector, old_id: str) -> None:
    """Have `--lf` select this test if it failed under that id. pytest reads its cache before our hooks."""
    failed = getattr(node.config.pluginmanager.get_plugin("lfplugin"), "lastfailed", {})
    for key in [key for key in failed if str(key) == old_id]:  # since 9.2 a key is a node's `id`
        failed[node.nodeid if isinstance(key, str) else node.id] = failed.pop(key)


def is_built_in(module: str) -> bool:
    """Whether a plugin's module is part of pytest. The plugin manager does not say."""
    return module.startswith("_pytest.")


def fixtures_in(holder: object) -> dict[str, str]:
    """A module's or class's fixtures, with their attributes. pytest parses them only later."""
    values = list(getattr(holder, "__dict__", {}).items())
    return {one.name: key for key, one in values if type(one).__name__ == "FixtureFunctionDefinition"}


def config_of(plugins: pytest.PytestPluginManager) -> pytest.Config | None:
    """The config, which `pytest_addoption` is not given. pytest registers it as a plugin."""
    return plugins.get_plugin("pytestconfig")


def option_names(parser: Any) -> set[str]:
    """The options that are defined so far. Adding one twice is an error, and nothing public lists them."""
    groups = [*parser._groups, parser._anonymous]
    return {name for group in groups for option in group.options for name in option.names()}


def is_parametrized(metafunc: Any, name: str) -> bool:
    """Whether a marker or another plugin has given this argument its values. Doing so twice is an error."""
    return any(name in call.params for call in metafunc._calls)


def fixture_definitions(item: pytest.Item) -> dict[str, Sequence[pytest.FixtureDef[object]]]:
    """Those of each fixture that a test uses, nearest last. `fixturenames` does not say whose they are."""
    return getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})


def parameters(item: pytest.Item) -> dict[str, Any]:
    """A test's parameters, which its next setup reads. Only `callspec` has them outside the test."""
    return getattr(getattr(item, "callspec", None), "params", {})


def collect(node: pytest.Collector) -> pytest.CollectReport:
    """All of a node's children. The hook would let `--lf` filter them, and `collect()` skips conftest.py."""
    runner: Any = node.config.pluginmanager.get_plugin("runner")
    report: pytest.CollectReport = runner.pytest_make_collect_report(node)
    return report


def deselecting_option() -> str | None:
    """In `pytest_deselected`: which of pytest's options caused it. The hook does not say, its caller does."""
    caller: Any = sys._getframe(2)
    while caller.f_globals.get("__name__", "").startswith("pluggy"):
        caller = caller.f_back
    by_mark = "keyword" if "keyword" in caller.f_code.co_name else "markexpr"
    options = {"_pytest.mark": by_mark, "_pytest.main": "deselect", "_pytest.stepwise": "stepwise"}
    return options.get(caller.f_globals.get("__name__"))


def skip_at_test(reason: str) -> BaseException:
    """A skip that is reported at the test's line. `pytest.skip` would name our hook's."""
    return pytest.skip.Exception(reason, _use_item_location=True)


def crash_message(report: pytest.TestReport | pytest.CollectReport) -> str:
    """The first line of the exception's message. A report has no public field for it."""
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message).partition("\n")[0] if crash else ""


def add_to_failure(report: pytest.TestReport, title: str, text: str) -> None:
    """Add text below the traceback. `report.sections` would be hidden by `--show-capture=no`."""
    if add_section := getattr(report.longrepr, "addsection", None):
        add_section(title, text)
    else:
        report.longrepr = f"{report.longrepr}\n{text}"


def discount_failure(session: pytest.Session) -> None:
    """Keep the failure that is about to be logged out of the exit code and of `-x`, yet in the JUnit XML."""
    session.testsfailed -= 1


def is_shared_teardown(error: BaseException | None) -> bool:
    """Whether this came from tearing down a class, a module or the session, or a fixture of their scope.

    pytest reports that as an error of whichever test is running, and only the traceback tells them apart.
    """
    frames = [frame for frame, _ in walk_tb(error.__traceback__ if error is not None else None)]
    calls = {
        one.f_code.co_name: one for one in frames[::-1] if is_built_in(one.f_globals.get("__name__", ""))
    }
    if "finish" in calls:
        return bool(calls["finish"].f_locals["self"].scope != "function")
    if "teardown_exact" not in calls:
        return False
    if group := getattr(error, "exceptions", ()):
        return any(map(is_shared_teardown, group))
    # A plain finalizer. It is surely the test's own only if nothing wider was torn down.
    return not isinstance(calls["teardown_exact"].f_locals.get("node"), pytest.Item)


def run_phase(item: pytest.Item, when: Any, **arguments: object) -> pytest.TestReport:
    """Run a setup, call or teardown without logging it. pytest has no public way to run a test again."""
    return call_and_report(item, when, log=False, **arguments)


def forget_output(item: pytest.Item) -> None:
    """Drop the captured output, which pytest would add to every later report of the test."""
    item._report_sections.clear()


def release_fixtures(item: Any) -> None:
    """Free the fixtures' values after `run_phase`, as pytest does after its own teardown."""
    if hasattr(item, "_request"):
        item._request, item.funcargs = False, None


def renew_fixtures(item: Any) -> None:
    """Undo `release_fixtures`, so that the next setup makes new fixtures and a new `self`."""
    if not getattr(item, "_request", True):
        item._initrequest()
        if vars(item).pop("_instance", None) is not None:
            item._obj = None


def report_maker(config: pytest.Config, plugin: object) -> Callable[..., pytest.TestReport]:
    """`pytest_runtest_makereport` with only pytest's own part and this plugin's: others expect fixtures."""
    plugins = config.pluginmanager
    wanted = (plugins.get_plugin("runner"), plugins.get_plugin("skipping"), plugin)
    others = [one for one in plugins.get_plugins() if one not in wanted]
    return plugins.subset_hook_caller("pytest_runtest_makereport", others)


def logged_reports(terminal: pytest.TerminalReporter) -> Iterator[object]:
    """All reports so far, also those of xdist's workers. The public way is a hook for every test."""
    return (report for group in terminal.stats.values() for report in group)


@contextmanager
def rewriting(packages: Sequence[str]) -> Iterator[set[str]]:
    """Rewrite these packages' asserts before any session has begun. It gives the names that are marked."""
    from _pytest.assertion import install_importhook
    from _pytest.config import get_config

    config: Any = get_config()
    vars(config).update(inicfg={}, _inicfg={})  # no config file has been read; the name changed in 9.0
    hook = install_importhook(config)
    hook.mark_rewrite(*packages)
    try:
        yield hook._must_rewrite
    finally:
        sys.meta_path.remove(hook)


def is_rewritten(module: object) -> bool:
    """Whether pytest has rewritten a module's asserts. Only its loader tells."""
    return is_built_in(type(getattr(module, "__loader__", None)).__module__)


# pytest-xdist

WORKER_DIED = "???"
"""The `when` of the report for a test whose worker died. No teardown report follows."""


def distributes(config: pytest.Config) -> bool:
    """Whether this is a controller that has workers. xdist's own check cannot be imported without xdist."""
    return config.pluginmanager.has_plugin("dsession")


def keep_groups_out_of_ids(config: pytest.Config) -> None:
    """Before 3.9, a worker adds "@group" to ids under `--dist loadgroup`, and no option turns that off."""
    config.option.loadgroup = False


def open_channel(node: Any, receive: Callable[[Any], None]) -> object:
    """A channel from a worker, to put in its `workerinput`. `workeroutput` arrives only when it ends."""
    channel = node.gateway.newchannel()
    channel.setcallback(receive)
    return channel


def regroup(config: pytest.Config, group: Callable[[Sequence[str], Callable[[str], str]], Any]) -> None:
    """Change which tests share a worker. xdist picks its scheduler before collection, and for good.

    `group` gets the collected ids and the current function from an id to its group, and returns a new one.
    """
    from functools import lru_cache

    from xdist import scheduler  # type: ignore[import-untyped]

    session: Any = config.pluginmanager.get_plugin("dsession")
    chosen, group_of = session.sched, getattr(session.sched, "_split_scope", str)
    if type(chosen) in (scheduler.LoadScheduling, scheduler.WorkStealingScheduling):
        session.sched = scheduler.LoadScopeScheduling(config, session.log)
        for node in chosen.nodes:
            session.sched.add_node(node)
    if isinstance(session.sched, scheduler.LoadScopeScheduling):
        regrouped = lru_cache(lambda: group(session.sched.collection, group_of))  # not known before its use
        session.sched._split_scope = lambda test: regrouped()(test)


def skip_rsync(config: pytest.Config) -> None:
    """xdist 3 copies its own pytest to a remote worker, and refuses relative paths. No option stops that."""
    from xdist import workermanage

    session: Any = config.pluginmanager.get_plugin("dsession")
    session.nodemanager.roots = []
    workermanage.make_reltoroot = lambda _, arguments: arguments


# pytest-rerunfailures

RERUN = "rerun"
"""The `outcome` of a failed attempt that will be repeated. Its teardown may be logged before the next one."""


def count_reruns_locally() -> None:
    """Its workers connect to the controller's loopback to count crashes, which fails from another host."""
    if reruns := sys.modules.get("pytest_rerunfailures"):
        vars(reruns)["ClientStatusDB"] = lambda *_, **__: reruns.StatusDB()


def is_pytests_own(module: str) -> bool:
    """Whether a module's name is one of pytest's or pluggy's. Only a private name identifies pytest's."""
    return module.startswith(("_pytest.", "pluggy."))
