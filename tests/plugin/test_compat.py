"""Each entry of `plugin/_compat.py` does what it says, and no other module uses a private name.

tests/real/test_environments.py runs this under the oldest and the newest versions in `SUPPORTED`.
"""

import ast
import re
import tomllib
from pathlib import Path

import pytest

from devtools.peers import ROOT
from tiercel.plugin import _compat

SOURCE = ROOT / "src" / "tiercel"
UNDOCUMENTED = {
    *("wasxfail", "reprcrash", "addsection", "callspec", "funcargs", "testsfailed", "name2fixturedefs"),
    *("lastfailed", "cache/lastfailed", "lfplugin", "subset_hook_caller", "FixtureFunctionDefinition"),
    *("dsession", "sched", "nodemanager", "gateway", "pytest_rerunfailures", "rerun", "???", "stats"),
}
"""Private names that have no underscore."""
DOCUMENTED = {"_getframe", "_current_frames"}
"""Python's own."""


def private_names(source):
    """Those in a module that imports pytest: its imports, attributes, keywords and strings."""
    nodes = list(ast.walk(ast.parse(source)))
    modules = [one.name for node in nodes if isinstance(node, ast.Import) for one in node.names]
    modules += [
        f"{node.module}.{one.name}"
        for node in nodes
        if isinstance(node, ast.ImportFrom)
        for one in node.names
    ]
    found = {name for name in modules if re.match(r"_pytest|xdist|pytest_rerunf|(pytest|pluggy)\._", name)}
    if not any(name.partition(".")[0] in ("pytest", "pluggy") for name in modules):
        return found
    names = {node.arg for node in nodes if isinstance(node, ast.keyword) and node.arg}
    names |= {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    names |= {
        node.attr for node in nodes if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self"
    }
    # A bare "_pytest" only says where pytest is installed, and `_tiercel...` is our own.
    private = {name for name in names if re.fullmatch(r"_(?!_|pytest$|tiercel)[\w.]+", name)}
    return found | (private - DOCUMENTED) | (names & UNDOCUMENTED)


def test_no_other_module_uses_a_private_name():
    others = [path for path in SOURCE.rglob("*.py") if path != SOURCE / "plugin" / "_compat.py"]
    found = {str(path.relative_to(SOURCE)): private_names(path.read_text("utf-8")) for path in others}
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "line",
    [
        "from _pytest.runner import x",
        "from xdist import scheduler",
        "item._request",
        "self._item._request",
        "getattr(item, '_fixtureinfo')",
        "skip(_use_item_location=True)",
        "report.wasxfail",
        "name == '_pytest.mark'",
    ],
)
def test_a_private_name_is_noticed(line):
    assert private_names(f"import pytest\n{line}")


def test_every_entry_has_its_reason_and_a_test():
    body = ast.parse(Path(_compat.__file__).read_text("utf-8")).body
    tests = Path(__file__).read_text("utf-8")
    for node, following in zip(body, [*body[1:], None], strict=True):
        if isinstance(node, ast.FunctionDef):
            assert (bool(ast.get_docstring(node)), f"_compat.{node.name}(" in tests) == (True, True), (
                node.name
            )
        elif isinstance(node, ast.Assign):
            name = node.targets[0].id
            assert (isinstance(following, ast.Expr), f"_compat.{name}" in tests) == (True, True), name


def test_the_oldest_pytest_is_the_one_that_we_declare():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert f"pytest>={_compat.SUPPORTED['pytest'][0].removesuffix('.0')}" in declared


def test_a_fixture_is_found_by_its_name():
    class Holder:
        other = print

        @pytest.fixture(name="public")
        def private(self): ...

    assert _compat.fixtures_in(Holder) == {"public": "private"}


@pytest.mark.parametrize("number", [3])
def test_a_tests_parameters_fixtures_and_siblings(request, tmp_path, number):
    assert _compat.parameters(request.node) == {"number": number}
    assert _compat.is_built_in(_compat.fixture_definitions(request.node)["tmp_path"][-1].func.__module__)
    assert not _compat.is_built_in(__name__)
    assert request.node.name in [child.name for child in _compat.collect(request.node.parent).result]


def test_the_config_and_its_options_are_known_before_parsing(project):
    hooks = """
        def pytest_addoption(parser, pluginmanager):
            parser.addoption("--own")
            names = _compat.option_names(parser)
            say("--own" in names, "--maxfail" in names, "--other" in names)
            say(*_compat.config_of(pluginmanager).invocation_params.args)
        @pytest.hookimpl(trylast=True)
        def pytest_generate_tests(metafunc):
            say(_compat.is_parametrized(metafunc, "n"), _compat.is_parametrized(metafunc, "tmp_path"))"""
    test = "import pytest\n@pytest.mark.parametrize('n', [1])\ndef test_a(n, tmp_path): pass"
    assert run(project, hooks, test, "-q")[1] == ["True True False", "-p no:tiercel -q", "True False"]


def run(project, hooks, tests, *arguments):
    """pytest without our plugin, and the lines that its hooks printed with `say`."""
    top = """
        import os, sys, pytest
        from tiercel.plugin import _compat
        def say(*words):
            with open(os.environ["OUTSIDE"] + "/said", "a") as file: print(*words, file=file)"""
    project.write("conftest.py", top + hooks)
    project.write("test_a.py", tests)
    (said := project.outside / "said").write_text("")
    outcome = project.pytest("-p", "no:tiercel", *arguments)
    assert outcome.code in (0, 1, 2), outcome
    return outcome, said.read_text().splitlines()


TWO = "def test_a(): assert 0, 'first\\nsecond'\ndef test_b(): pass"


def test_reports_can_be_read_and_changed(project):
    hooks = """
        def pytest_runtest_setup(item):
            if item.name == "test_b": raise _compat.skip_at_test("closed")
        @pytest.hookimpl(wrapper=True)
        def pytest_runtest_makereport(item):
            report = yield
            if report.failed and item.name == "test_a":
                say(_compat.crash_message(report))
                _compat.add_to_failure(report, "evidence", "a picture")
                _compat.discount_failure(item.session)
            elif report.failed:
                report.outcome = "skipped"
                setattr(report, _compat.XFAIL_REASON, "advice")
            return report
        def pytest_terminal_summary(terminalreporter):
            say(sum(getattr(one, "when", "") == "setup" for one in _compat.logged_reports(terminalreporter)))
    """
    outcome, said = run(project, hooks, f"{TWO}\ndef test_c(): assert 0", "-ra", "-x", "--show-capture=no")
    assert (outcome.code, said) == (0, ["AssertionError: first", "3"])
    assert re.search(r"(?s)evidence -+\na picture.*test_a.py:2: closed.*test_c - advice", outcome.stdout)


def test_what_selected_the_tests_is_known(project):
    hooks = """
        def pytest_deselected(items):
            if items: say(_compat.deselecting_option())
        def pytest_sessionstart(session): say(*session.config.cache.get(_compat.LAST_FAILED, ()))
        def pytest_itemcollected(item):
            if item.name == "test_e" and item.config.option.lf:
                _compat.rename_last_failed(item, "test_a.py::test_a")
    """
    tests = f"import pytest\n@pytest.mark.skip\ndef test_c(): 0\ndef test_d(): 0\ndef test_e(): 0\n{TWO}"
    _, said = run(project, hooks, tests, "-knot test_b", "-mnot skip", "--deselect=test_a.py::test_d", "--sw")
    assert sorted(said) == ["", "deselect", "keyword", "markexpr"]
    assert run(project, hooks, tests, "--sw")[1] == ["test_a.py::test_a", "stepwise"]
    assert "test_e PASSED" in run(project, hooks, tests, "--lf", "-v", "test_a.py")[0].stdout


def test_a_shared_teardown_is_told_from_a_tests_own(project):
    hooks = """
        def pytest_runtest_makereport(item, call):
            if call.excinfo: say(item.name, _compat.is_shared_teardown(call.excinfo.value))
    """
    tests = """
        import pytest
        def broken():
            yield
            1 / 0
        own, wide = pytest.fixture(name="own")(broken), pytest.fixture(name="wide", scope="class")(broken)
        def test_body(): 1 / 0
        def test_finalizer(request): request.addfinalizer(lambda: 1 / 0)
        class TestOwn:
            def test_own(self, own): pass
        class TestWide:
            def test_both(self, own, wide): pass
        def test_session(request): request.session.addfinalizer(lambda: 1 / 0)
    """
    expected = ["body False", "finalizer False", "own False", "both True", "session True"]
    assert run(project, hooks, tests)[1] == [f"test_{line}" for line in expected]


def test_a_test_can_be_run_again_from_scratch(project):
    hooks = """
        def pytest_runtest_protocol(item):
            for following in (item.parent, None):
                _compat.forget_output(item)
                _compat.renew_fixtures(item)
                _compat.run_phase(item, "setup")
                say(_compat.run_phase(item, "call").capstdout.strip())
                _compat.run_phase(item, "teardown", nextitem=following)
                _compat.release_fixtures(item)
            call = pytest.CallInfo.from_call(lambda: 1 / 0, "call")
            say(_compat.report_maker(item.config, None)(item=item, call=call).outcome)
            return True
        def pytest_runtest_makereport(call): assert not call.excinfo
    """
    tests = """
        import pytest
        @pytest.fixture
        def rows(): return []
        class TestA:
            def test_a(self, rows):
                print(rows, vars(self))
                rows.append(1)
                self.seen = True
    """
    outcome, said = run(project, hooks, tests)
    assert (said, "no tests ran" in outcome.stdout) == (["[] {}", "[] {}", "failed"], True)


@pytest.mark.parametrize("mode", ["load", "worksteal", "loadgroup"])
def test_a_worker_can_have_the_controller_regroup_the_tests(project, mode):
    hooks = """
        received = []
        def pytest_configure(config): _compat.keep_groups_out_of_ids(config)
        def pytest_sessionstart(session): say("controller", _compat.distributes(session.config))
        def pytest_configure_node(node): node.workerinput["to"] = _compat.open_channel(node, received.append)
        @pytest.hookimpl(tryfirst=True)
        def pytest_collection_finish(session): session.config.workerinput["to"].send("one group")
        def pytest_xdist_node_collection_finished(node):
            name = received[0]
            _compat.regroup(node.config, lambda tests, group_of: lambda test: name + tests[0])
    """
    tests = """
        import pytest
        group = pytest.mark.xdist_group
        @pytest.mark.parametrize("n", [pytest.param(n, marks=group(f"g{n}")) for n in range(8)])
        def test_a(n): pass
    """
    outcome, said = run(project, hooks, tests, "-v", "-n2", f"--dist={mode}")
    workers = re.findall(r"(?m)^\[(gw\d)\].* PASSED test_a.py::test_a\[\d\] *$", outcome.stdout)
    assert (len(workers), len(set(workers))) == (8, 1), outcome
    assert sorted(said) == ["controller False", "controller False", "controller True"]


def test_a_rerun_and_a_dead_worker_are_recognized(project):
    hooks = """
        def pytest_runtest_logreport(report):
            if "PYTEST_XDIST_WORKER" not in os.environ and not report.passed:
                say(report.nodeid[-1], report.outcome == _compat.RERUN, report.when == _compat.WORKER_DIED)
    """
    tests = (
        "import os, pytest\n@pytest.mark.flaky(reruns=1)\ndef test_a(): assert 0\ndef test_b(): os._exit(1)"
    )
    assert run(project, hooks, tests, "-n1")[1] == ["a True False", "a False False", "b False True"]


def test_a_remote_worker_gets_no_copy_and_needs_no_connection_back(project):
    hooks = """
        @pytest.hookimpl(tryfirst=True)
        def pytest_configure(config):
            if hasattr(config, "workerinput"): _compat.count_reruns_locally()
        def pytest_xdist_setupnodes(config): _compat.skip_rsync(config)
        def pytest_runtest_call(item): say(type(item.config.failures_db).__name__)
    """
    worker = f"--tx=popen//chdir={project.root}"
    outcome, said = run(
        project, hooks, "def test_a(): pass", "--dist=load", worker, "--rsyncdir=.", "test_a.py"
    )
    assert (outcome.code, said) == (0, ["StatusDB"]), outcome
    assert not [path for path in project.root.iterdir() if (path / "test_a.py").exists()]


def test_a_module_can_be_rewritten_before_any_session(project):
    project.write("library.py", "def check(one): assert one == 2")
    script = """if True:
        from tiercel.plugin import _compat
        with _compat.rewriting(["library"]) as marked:
            import library
        print(marked, _compat.is_rewritten(library), _compat.is_rewritten(_compat))
        library.check(1)
    """
    outcome = project.run("python", "-c", script)
    assert outcome.stdout == "{'library'} True False\n"
    assert "assert 1 == 2" in outcome.stderr


def test_pytests_own_modules_are_told_from_a_projects():
    modules = (pytest.raises.__module__, pytest.PytestPluginManager.__base__.__module__, "pytest_mine.plugin")
    assert [_compat.is_pytests_own(module) for module in modules] == [True, True, False]
