"""Without a tiercel.toml, a project that uses nothing of Tiercel cannot tell that the plugin is there."""

import re

import pytest

CONFTEST = """
    import pytest

    @pytest.fixture(scope="module", params=["a", "b"])
    def services(request): return request.param

    def pytest_terminal_summary(terminalreporter, config):
        importer = config.pluginmanager.rewrite_hook
        state = [config.getini("markers"), sorted(getattr(importer, "_must_rewrite", ()))]
        state += [config.getoption("dist"), config.args]
        for name in sorted(vars(config.pluginmanager.hook)):
            if name.startswith(("pytest_runtest", "pytest_fixture", "pytest_report", "pytest_make_param")):
                hooks = getattr(config.pluginmanager.hook, name).get_hookimpls()
                state += [(name, [one.function.__module__ for one in hooks])]
        for line in state:
            terminalreporter.write_line(str(line))
"""
TESTS = '''
    """
    >>> 1 + 1
    3
    """
    import os, sys, unittest, warnings
    import pytest

    @pytest.mark.requires("gpu")
    def test_first(services): print(os.environ["A_TOKEN"])
    @pytest.mark.depends("numpy")
    @pytest.mark.parametrize("value", [os.environ["A_TOKEN"], b"\\xff", "项目", None])
    def test_ids(value): assert value is None
    @pytest.mark.advisory
    def test_advisory(record_property):
        record_property("token", os.environ["A_TOKEN"])
        assert [1, 2] == [1, 3]
    @pytest.mark.trials
    def test_warns(): warnings.warn(os.environ["A_TOKEN"])
    @pytest.mark.xfail(reason="known")
    def test_xfail(): assert 0
    def test_skips(): pytest.skip("not today")
    def test_variables(): print(sorted(os.environ), vars(sys.__stdout__).get("write"))
    class TestOld(unittest.TestCase):
        def test_error(self): raise OSError("no disk")
'''


def observed(project, *arguments):
    """All that pytest prints and writes, apart from times, addresses and the header's list of plugins."""
    env = {"A_TOKEN": "mq7Zr2Lk9Vw4Xb8Nc3Hd"}
    outcome = project.pytest("--junitxml=report.xml", "--cache-clear", *arguments, env=env)
    files = [project.root / "report.xml", *sorted((project.root / ".pytest_cache/v").rglob("*/*"))]
    text = "\n".join([outcome.text, *(path.read_text("utf-8") for path in files if path.is_file())])
    text = re.sub(r"(?m)^plugins: .*\n|^=+ | =+$", "", text)
    return outcome.code, re.sub(r'0x[0-9a-fA-F]+|in [\d.]+s|time(stamp)?="[^"]*"', "", text)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("-vv -rA --doctest-modules", 1),
        ("-s --setup-show", 1),
        ("--collect-only", 0),
        ("--markers", 0),
        ("--strict-markers", 2),
        ("-v -n1 --dist=loadfile", 1),
    ],
)
def test_collection_order_ids_outcomes_warnings_and_output_are_the_same(project, arguments, code):
    project.write("conftest.py", CONFTEST)
    project.write("test_a.py", TESTS)
    without = observed(project, "-p", "no:tiercel", *arguments.split())
    assert (without[0], "Traceback (most recent" in without[1]) == (code, False), without[1]
    assert observed(project, *arguments.split()) == without
    assert not (project.root / ".tiercel").exists()


def test_it_imports_only_its_light_modules_and_pytest_compiles_none_of_them(project):
    project.write(
        "test_a.py",
        """
        import sys
        def test_a():
            ours = {name: one for name, one in sys.modules.items() if name.startswith("tiercel.plugin.")}
            assert {name.split(".")[2] for name in ours} == {"_compat", "fixtures", "marks", "state", "ui"}
            assert {type(one.__loader__).__name__ for one in ours.values()} == {"SourceFileLoader"}
        """,
    )
    assert (outcome := project.pytest()).code == 0, outcome


def test_a_long_marker_name_in_a_conftest_is_known(project):
    project.write(
        "conftest.py",
        "import pytest\ndef pytest_itemcollected(item): item.add_marker(pytest.mark.tiercel_advisory)",
    )
    project.write("test_a.py", "def test_a(): assert 0")
    assert "1 xfailed in" in project.pytest("--strict-markers").stdout


def test_a_trials_marker_that_comes_too_late_is_no_pass(project):
    project.write(
        "conftest.py",
        "import pytest\n@pytest.fixture\ndef late(request): request.applymarker(pytest.mark.trials(3))",
    )
    project.write("test_a.py", "def test_a(late): pass")
    outcome = project.pytest()
    assert (outcome.code, "trials came too late" in outcome.stdout) == (1, True), outcome


def test_a_conftest_can_take_a_fixture_back_from_another_plugin(project):
    project.write("theirs.py", "import pytest\n@pytest.fixture\ndef cli(): return 'theirs'")
    project.write("conftest.py", "from tiercel.plugin.fixtures import cli")
    project.write("test_a.py", "def test_a(cli): assert type(cli).__name__ == 'Cli'")
    assert (outcome := project.pytest("-p", "theirs")).code == 0, outcome
