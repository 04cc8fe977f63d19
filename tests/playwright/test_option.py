"""`--tiercel-playwright` stands in for pytest-playwright: its imports, fixtures, options and test ids."""

import re
import sys

import pytest

from tests.limits import needs_browser

HELLO = """
    from playwright.sync_api import Page, expect

    def test_hello(page: Page):
        page.set_content("<h1>Hello</h1>")
        expect(page.get_by_role("heading")).to_have_text("%s", timeout=200)
"""


def test_without_the_option_nothing_changes(project):
    project.write("test_a.py", "import sys\ndef test_a(): import playwright\ndef test_b(page): pass")
    project.write("test_b.py", "import sys\ndef test_c(): assert 'tiercel.playwright' not in sys.modules")
    outcome = project.pytest()
    assert "No module named 'playwright'" in outcome.text
    assert "fixture 'page' not found" in outcome.text
    assert "1 failed, 1 passed, 1 error" in outcome.text
    assert "unrecognized arguments: --headed" in project.pytest("--headed").text


def test_the_plugin_loads_before_any_config_file_too(project):
    project.write("test_a.py", "def test_a(): pass")
    main = "import pytest; pytest.main(plugins=['tiercel'])"
    assert "1 passed" in project.run(sys.executable, "-c", main).text


def test_an_option_that_is_read_too_late_is_refused(project):
    project.write("options", "--tiercel-playwright")
    outcome = project.pytest("@options")
    assert (outcome.code, "Pass it to pytest directly" in outcome.text) == (4, True)


def test_a_failure_has_our_message_and_evidence_and_nothing_is_left(project, suite):
    outcome = suite(HELLO % "Goodbye", "--screenshot", "only-on-failure")
    assert "test_suite.py::test_hello[chromium] FAILED" in outcome.text
    assert 'its text is "Hello"' in outcome.text
    assert "Screenshot: " in outcome.text
    assert "proxy.py" not in outcome.text
    assert (project.root / "test-results/test-suite-py-test-hello-chromium/test-failed-1.png").is_file()
    assert (project.processes(), list(project.temp.glob("tiercel*/*"))) == ([], [])


def test_a_timeout_points_at_the_tests_own_line(suite):
    outcome = suite("def test_a(page):\n    page.click('#save', timeout=1)", "--tb=short")
    assert re.findall(r"(?m)^(\S+):\d+: in", outcome.text) == ["test_suite.py"]
    assert ".click: Timeout 1ms exceeded. Could not click #save" in outcome.text


@needs_browser
def test_the_option_works_from_a_config_file_and_in_workers(project):
    project.write("pytest.ini", "[pytest]\naddopts = --tiercel-playwright --browser chromium")
    project.write("conftest.py", "from playwright.sync_api import *")
    project.write("test_a.py", HELLO % "Hello")
    assert "1 passed" in project.pytest("-n1", "--tracing", "on", "--strict-markers").text


def test_fixtures_markers_and_the_base_url(project, suite, site):
    site.serve("/who", "<p>who</p>")
    project.write(
        "conftest.py",
        """
        import pytest
        from playwright.sync_api import ViewportSize

        @pytest.fixture(scope="session")
        def browser_context_args(browser_context_args):
            return {**browser_context_args, "viewport": ViewportSize(width=500, height=400)}

        @pytest.fixture(scope="module")
        def shared_page(browser):
            return browser.new_page()
        """,
    )
    outcome = suite(
        """
        import pytest

        def test_overridden(page, base_url, is_chromium, is_webkit, browser_name):
            page.goto("/who")
            assert (page.url, page.evaluate("innerWidth")) == (f"{base_url}/who", 500)
            assert (browser_name, is_chromium, is_webkit) == ("chromium", True, False)

        @pytest.mark.browser_context_args(locale="de-DE")
        def test_marked(page):
            assert page.evaluate("[navigator.language, innerWidth]") == ["de-DE", 500]

        @pytest.mark.parametrize("number", [1, 2])
        def test_shared(shared_page, number):
            assert shared_page.evaluate("window.seen = (window.seen ?? 0) + 1") == number

        @pytest.mark.only_browser("firefox")
        def test_only(page): 1 / 0

        @pytest.mark.skip_browser("chromium")
        def test_skip(page): 1 / 0
        """,
        "--base-url",
        site.url,
    )
    assert "4 passed, 2 skipped" in outcome.text, outcome
    assert "test_shared[chromium-2] PASSED" in outcome.text


@needs_browser
def test_a_call_that_we_lack_is_unproven_however_the_test_handles_it(project):
    project.config("[layer.e2e]\npytest = '--tiercel-playwright'")
    project.write(
        "test_a.py",
        """
        import pytest
        from playwright.sync_api import Page, Worker, expect
        from playwright.async_api import async_playwright

        @pytest.fixture(scope="module")
        def printed(browser): browser.new_page().pdf()

        @pytest.fixture(scope="module")
        def forgiving(browser):
            try: return browser.new_page().pdf()
            except Exception: return b""

        def test_forgiving_1(forgiving): pass
        def test_forgiving_2(forgiving): pass
        def test_private(page): page._impl_obj
        def test_plain(page): page.pdf()
        def test_keyword(page): page.goto("about:blank", teleport=True)
        def test_caught(page):
            with pytest.raises(Exception): page.pdf()
        def test_skipping(page):
            try: page.pdf()
            except Exception: pytest.skip("no PDF")
        @pytest.mark.xfail
        def test_expected(page): page.pdf()
        def test_async(): async_playwright()
        def test_fixture_1(printed): pass
        def test_fixture_2(printed): pass
        def test_probing(page: Page, worker: Worker | None = None): assert not hasattr(page, "loc")
        """,
    )
    outcome = project.tiercel("run", "--json")
    verdicts = {id.partition("::")[2]: check["verdict"] for id, check in outcome.checks.items()}
    assert verdicts.pop("test_probing[chromium]") == "passed"
    assert ([*verdicts.values()], outcome.code) == (["unproven"] * 11, 3), verdicts
    assert (
        "Playwright's Page.goto(teleport=)" in outcome.checks["test_a.py::test_keyword[chromium]"]["message"]
    )
    summary = project.pytest("--tiercel-playwright").text
    assert "11 tests unproven: Playwright calls that Tiercel does not support" in summary
    assert "8  Page.pdf" in summary


def test_each_engine_has_its_own_browser(suite):
    engines = ("--browser", "chromium", "--browser", "firefox")
    outcome = suite(HELLO % "Hello", *engines, env={"TIERCEL_FIREFOX": "absent"})
    assert "test_hello[chromium] PASSED" in outcome.text
    assert "test_hello[firefox] ERROR" in outcome.text


@pytest.mark.parametrize("order", [("-p", "tiercel"), ("-p", "playwright")])
def test_an_installed_playwright_is_replaced(project, suite, order):
    plugin = """
        import pytest, playwright
        def pytest_addoption(parser): parser.addoption("--browser", action="append", default=[])
        def pytest_runtest_setup(): 1 / 0
        @pytest.fixture(autouse=True)
        def other(): 1 / 0
    """
    project.write("site/real_plugin.py", plugin)
    project.write("site/playwright/__init__.py")
    project.write("site/playwright/sync_api.py", "1 / 0")
    project.write("site/real-1.dist-info/METADATA", "Name: real\nVersion: 1")
    project.write("site/real-1.dist-info/entry_points.txt", "[pytest11]\nplaywright = real_plugin")
    test = "from playwright.sync_api import Page\ndef test_a(browser_name): assert browser_name == 'webkit'"
    outcome = suite(test, *order, "--browser", "webkit", env={"PYTHONPATH": "site"})
    assert "test_a[webkit] PASSED" in outcome.text, outcome


def test_a_failure_shows_only_the_contexts_that_the_test_used(suite, site):
    outcome = suite(
        f"""
        pages = {{}}

        def test_leaves_them_open(browser):
            for name in ("idle", "used"):
                pages[name] = browser.new_page()
                pages[name].goto("{site.url}/" + name)

        def test_fails(browser):
            browser.new_page().goto("{site.url}/new")
            assert pages["used"].evaluate("0")
        """
    )
    assert re.findall(r"Page: \S+/(\w+)", outcome.text) == ["used", "new"]
