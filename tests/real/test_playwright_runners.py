"""The real @playwright/test and pytest-playwright, on the system's Chromium."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from devtools.peers import ROOT, debian_packages, npm_packages, python_env
from tests.real.test_partial_runs import fence
from tests.ui.peers import PLAYWRIGHT

SECRET = "k7Hq92mZp41xVb"
CHROMIUM = shutil.which("chromium")
HEAD = 'import { test, expect } from "@playwright/test";\n'
SOUND = 'test("adds", () => {});'
SNAPSHOT = 'test("prints", () => expect("a").toMatchSnapshot());'
BROKEN = '() => { throw Error("broken") }'


def suite(project, tests, config="", script=None, version="1.66.1"):
    name = "playwright-test" if version == "1.56.1" else f"playwright-test-{version}"
    (project.root / "node_modules").symlink_to(npm_packages(name, f"@playwright/test@{version}"))
    project.write(".gitignore", "node_modules")
    project.write(
        "package.json", json.dumps({"scripts": {"e2e": f"playwright test {script}"} if script else {}})
    )
    project.write("playwright.config.ts", f"export default {{ testDir: 'e2e', workers: 1, {config} }};")
    project.write("e2e/shop.spec.ts", HEAD + tests)
    fence(project)
    assert project.tiercel("init").code == 0


def files_of(project, record):
    return {Path(name).name: project.root / name for name in reversed(record["evidence"])}


def unpacked(path):
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


@pytest.mark.parametrize("version", ["1.45.3", "1.56.1", "1.66.1"])
def test_projects_retries_screenshots_and_traces_reach_checks_history_and_report(project, version):
    tests = """
        test.describe("cart", () => {
          test("pays", async ({ page }, info) => {
            await page.setContent("<input><h1>Declined</h1>");
            await page.fill("input", process.env.SHOP_TOKEN);
            await info.attach("order", { body: process.env.SHOP_TOKEN });
            await expect(page.locator("h1")).toHaveText(info.retry ? "Declined" : "Paid", { timeout: 500 });
          });
          test("prints @both", ({}, info) => expect(info.project.name).toMatchSnapshot("the receipt.txt"));
        });"""
    project.write("e2e/receipts/the-receipt.txt", "desktop")
    config = f"""retries: 1, reporter: [['html', {{ open: 'always' }}]],
        snapshotPathTemplate: 'e2e/receipts/{{arg}}{{ext}}',
        use: {{ trace: 'retain-on-failure', screenshot: 'only-on-failure',
                launchOptions: {{ executablePath: '{CHROMIUM}',
                                  ignoreDefaultArgs: ['--headless=old'], args: ['--headless=new'] }} }},
        projects: [{{ name: 'desktop' }}, {{ name: 'phone', grep: /@both/ }}]"""
    suite(project, tests, config, version=version)
    checks = project.tiercel("run", "--json", env={"SHOP_TOKEN": SECRET}, timeout=300).checks
    shutil.rmtree(project.root / "test-results")
    assert {name.removeprefix("shop.spec.ts::cart › "): one["verdict"] for name, one in checks.items()} == {
        "pays[desktop]": "passed",
        "prints @both[desktop]": "passed",
        "prints @both[phone]": "failed",
    }
    pays, _, prints = checks.values()
    [attempt] = pays["failed_attempts"]
    assert pays["flaky"]
    assert set(attempt["evidence"]) <= set(pays["evidence"])
    assert "e2e/shop.spec.ts:8" in attempt["message"]
    assert "\x1b" not in attempt["message"]
    files = files_of(project, attempt)
    assert files["test-failed-1.png"].read_bytes().startswith(b"\x89PNG")
    assert files["order.txt"].read_text() == "***"
    assert b"Declined" in unpacked(files["trace.zip"])
    assert SECRET.encode() not in unpacked(files["trace.zip"])
    pair = {name.rpartition("-")[2]: path for name, path in files_of(project, prints).items()}
    assert (pair["expected.txt"].read_text(), pair["actual.txt"].read_text()) == ("desktop", "phone")
    assert (project.root / "playwright-report/index.html").exists()
    assert "pays[desktop]" in project.tiercel("flaky").text
    assert project.tiercel("report", "-o", "report.html").code == 0
    page = (project.root / "report.html").read_text()
    assert "data:image/png;base64,iVBOR" in page
    assert "npx playwright show-trace" in page
    assert "tiercel run e2e -- --update-snapshots" in page or version == "1.45.3"


def test_a_failed_tests_video_reaches_the_report(project):
    if not shutil.which("ffmpeg"):
        debian_packages("ffmpeg")
    test = """test("pays", async ({ page }) => {
        await page.setContent("<h1>Declined</h1>");
        await expect(page.locator("h1")).toHaveText("Paid", { timeout: 500 }) });"""
    suite(
        project,
        test,
        f"use: {{ video: 'retain-on-failure', launchOptions: {{ executablePath: '{CHROMIUM}' }} }}",
    )
    downloads = json.loads((project.root / "node_modules/playwright-core/browsers.json").read_text())[
        "browsers"
    ]
    [ffmpeg] = [one for one in downloads if one["name"] == "ffmpeg"]
    for revision in {ffmpeg["revision"], *ffmpeg.get("revisionOverrides", {}).values()}:
        (folder := project.outside / f"ffmpeg-{revision}").mkdir()
        (folder / "ffmpeg-linux").symlink_to(shutil.which("ffmpeg"))
    env = {"PLAYWRIGHT_BROWSERS_PATH": str(project.outside)}
    [check] = project.tiercel("run", "--json", env=env, timeout=300).checks.values()
    shutil.rmtree(project.root / "test-results")
    assert "Declined" in check["message"]
    assert files_of(project, check)["video.webm"].read_bytes().startswith(b"\x1aE\xdf\xa3")
    assert project.tiercel("report", "-o", "report.html").code == 0
    assert "video.webm" in (project.root / "report.html").read_text()


def test_the_layer_from_init_passes_again_and_again(project):
    skipped = """test.describe("db", () => {
        test.beforeAll(() => test.skip()); test("a", () => {}); test("b", () => {}) });"""
    suite(
        project,
        f'{SOUND} {skipped} test.fixme("later", {BROKEN}); test.fail("known", {BROKEN});',
        "reporter: 'html'",
    )
    for _ in range(2):
        layer = project.tiercel("run", "--json").layers["e2e"]
        assert (layer["verdict"], layer["reason"], layer["notes"]) == ("passed", "5 tests, 4 skipped", [])


SETUP = "projects: [{ name: 'setup', grep: /adds/ }, { name: 'web', grep: /pays/, dependencies: ['setup'] }]"
FILES = {
    "unloadable.js": "module.exports = {",
    "broken.js": f"module.exports = {BROKEN}",
    "strict.js": "module.exports = class { onEnd() { return { status: 'failed' } } }",
}


@pytest.mark.parametrize(
    ("tests", "config", "script", "wanted", "said"),
    [
        (
            f'const {{ only }} = test; only("adds", () => {{}}); test("pays", {BROKEN})',
            "",
            "",
            "unproven",
            ".only",
        ),
        (f"test.fail('known', {BROKEN})", "", "", "unproven", "every test was skipped"),
        ("test.fail('known', () => {})", "", "", "failed", "expected to fail, but passed"),
        (f'test("a", {BROKEN}); {SOUND}', "", "-x || true", "failed", "did not run"),
        ('test("a", () => new Promise(() => {}))', "globalTimeout: 4000", "|| true", "failed", "Timed out"),
        (
            f'{SOUND} test("a", () => new Promise(() => process.kill(process.ppid, "SIGINT")))',
            "",
            "|| true",
            "unproven",
            "interrupted",
        ),
        (SOUND, "globalSetup: './broken.js'", "", "failed", "broken.js:1"),
        (SOUND, "globalTeardown: './broken.js'", "|| true", "failed", "broken.js:1"),
        (SOUND, "reporter: './strict.js'", "|| true", "unproven", 'status \\"failed'),
        (SOUND, "webServer: { command: 'exit 3', port: 3000 }", "", "failed", "webServer"),
        (SOUND, "", "-c unloadable.js; playwright test", "failed", "-c unloadable.js"),
        (SOUND, "", "&& playwright test --no-such-option || true", "failed", "--no-such-option"),
        ('test("a", () => expect(process.env.NODE_OPTIONS).toBeFalsy())', "", "", "passed", '"1 test"'),
        (SOUND, "", "renamed.spec; playwright test", "unproven", "found no test"),
        (SOUND, "", "&& playwright test gone --pass-with-no-tests", "unproven", "found no test"),
        ("test(", "", "", "failed", "SyntaxError"),
        (f'{SOUND} test.skip("pays", () => {{}})', SETUP, "", "unproven", "setup"),
        (f'test("adds", {BROKEN}); test("pays", () => {{}})', SETUP, "", "failed", "blocked_by"),
        (
            'test("a", ({}, info) => expect(info.repeatEachIndex).toBe(0))',
            "",
            "--repeat-each 2",
            "failed",
            "a #2",
        ),
        (
            'test("a", ({}, info) => expect(info.retry).toBe(1))',
            "retries: 1",
            "--fail-on-flaky-tests",
            "failed",
            "status",
        ),
        (SNAPSHOT, "retries: 1", "", "failed", "writing actual"),
        (SNAPSHOT, "updateSnapshots: 'missing'", "", "unproven", "Nothing was compared"),
        (SNAPSHOT, "updateSnapshots: 'all'", "", "unproven", "snapshot"),
        (SOUND, "", "--reporter=blob && playwright merge-reports blob-report", "passed", '"1 test"'),
        ("", "", "--pass-with-no-tests", "unproven", "no test ran"),
        (SOUND, "", "--grep nothing", "unproven", "no test ran"),
        (f'test("a", {BROKEN})', "", "|| playwright test --pass-with-no-tests -g none", "failed", "1 of 1"),
    ],
)
def test_no_false_pass(project, tests, config, script, wanted, said):
    for name, text in FILES.items():
        project.write(name, text)
    suite(project, tests, config, script)
    outcome = project.tiercel("run", "--json")
    assert (outcome.layers["e2e"]["verdict"], said in outcome.stdout) == (wanted, True), outcome


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--list", "did not run"),
        ("-u", "snapshots"),
        ("--last-failed", "--last-failed"),
        ("--shard 2/3", "no test ran"),
        ("$FLAGS", "FLAGS"),
    ],
)
def test_options_that_prove_less_earn_no_pass(project, flags, said):
    suite(project, SOUND)
    project.config(f"[layer.e2e]\nrun = 'npx playwright test {flags}'\nresults = 'playwright'")
    layer = project.tiercel("run", "--json", env={"FLAGS": "--grep adds"}).layers["e2e"]
    assert (layer["verdict"], said in layer["reason"]) == ("unproven", True), layer


@pytest.mark.parametrize("prefix", ["", "PLAYWRIGHT_JUNIT_OUTPUT_FILE={results}"])
def test_playwrights_junit_has_projects_and_attachments(project, prefix):
    suite(project, f'test("pays", {BROKEN})', "use: { trace: 'on' }, projects: [{ name: 'phone' }]")
    project.config(
        f"[layer.e2e]\nrun = '{prefix} npx playwright test --reporter=list,junit'\nresults = 'junit'"
    )
    check = project.tiercel("run", "--json").checks["shop.spec.ts::pays[phone]"]
    assert b"broken" in unpacked(files_of(project, check)["trace.zip"])


@pytest.mark.parametrize("plugin", [PLAYWRIGHT[1], "pytest-playwright==0.7.1"])
def test_pytest_playwrights_artifacts_reach_their_own_check(project, plugin):
    bin = python_env(
        f"with-{plugin.replace('==', '-')}", "-e", str(ROOT), PLAYWRIGHT[0], plugin, "pytest-xdist"
    )
    tests = f"""
        import os, pytest

        @pytest.fixture(scope="session")
        def browser_type_launch_args():
            return {{"executable_path": "{CHROMIUM}"}}

        def test_pays(page):
            page.set_content("<input><h1>Declined</h1>")
            page.fill("input", os.environ["SHOP_TOKEN"])
            assert page.inner_text("h1") == "Paid"

        def test_opens(page):
            pass
        """
    project.write("test_shop.py", tests)
    project.write(
        "pytest.ini", "[pytest]\naddopts = --tracing=retain-on-failure --screenshot=only-on-failure"
    )
    project.config(
        "[layer.own]\npytest = '.'\nworkers = 1\nlock = 'output'\n"
        "[layer.xml]\nrun = '{python} -m pytest --junitxml={results}'\nresults = 'junit'\nlock = 'output'"
    )
    fence(project, bin)
    env = {"SHOP_TOKEN": SECRET, "VIRTUAL_ENV": str(bin.parent)}
    outcome = project.tiercel("run", "--json", env=env, timeout=300)
    for layer in outcome.layers.values():
        pays, opens = layer["checks"]
        assert (len(pays["evidence"]), opens["evidence"]) == (2, []), outcome
        files = files_of(project, pays)
        assert files["test-failed-1.png"].is_relative_to(project.root / ".tiercel/runs")
        assert b"Declined" in unpacked(files["trace.zip"])
        assert SECRET.encode() not in unpacked(files["trace.zip"])
    assert project.run(bin / "python", "-m", "pytest", env=env, timeout=300).code == 1
    assert list(max((project.root / ".tiercel/runs").iterdir()).glob("*test_pays*/trace.zip"))
