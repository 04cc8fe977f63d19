"""What `init` and `doctor` make of a @playwright/test suite."""

import json

import pytest

from tiercel.setup import playwright
from tiercel.setup.detect import propose
from tiercel.setup.node_scripts import RUNNERS

BARE = "npm exec --no -- playwright test"
VITEST, JEST = RUNNERS["vitest"].flags, RUNNERS["jest"].flags
SPEC = 'import { test } from "@playwright/test";'


def layers(project, scripts, files=("playwright.config.ts",), depends=("@playwright/test",)):
    package = {"scripts": scripts, "devDependencies": dict.fromkeys(depends, "*")}
    project.write("package.json", json.dumps(package))
    for name in files:
        project.write(name, files[name] if isinstance(files, dict) else "")
    return {name: proposal.layer for name, proposal in propose(project.root).items()}


@pytest.mark.parametrize(
    ("scripts", "wanted"),
    [
        ({}, {"e2e": BARE}),
        ({"test": "playwright test --workers=2", "pretest": "tsc"}, {"unit": "npm run test --"}),
        (
            {"test": "jest", "e2e": "vite build && playwright test"},
            {"unit": f"npm run test -- {JEST}", "e2e": "npm run e2e --"},
        ),
        (
            {"test": "playwright test", "test:unit": "vitest"},
            {"unit": f"npm run test:unit -- {VITEST}", "e2e": "npm run test --"},
        ),
        (
            {
                "test": "npm run test:unit -- --run && npm run it",
                "test:unit": "vitest",
                "it": "playwright test",
            },
            {"unit": f"npm run test:unit -- {VITEST}", "e2e": "npm run it --"},
        ),
        (
            {"test": "jest && playwright test"},
            {"unit": f"npm exec --no -- jest {JEST} {{args}}", "e2e": f"{BARE} {{args}}"},
        ),
        (
            {"test": "npm run test:unit && playwright test", "test:unit": "wtr"},
            {"unit": "npm run test:unit --", "e2e": f"{BARE} {{args}}"},
        ),
        ({"test": "npm run build && playwright test", "build": "tsc"}, {"unit": "npm run test --"}),
        ({"e2e:1": "playwright test --shard=1/2"}, {"e2e": BARE}),
        ({"test": "tsc && jest && playwright test"}, {"unit": "npm run test --"}),
        ({"test": "run-s check:*", "check:web": "playwright test"}, {"unit": "npm run test --"}),
        ({"ci": "start-server-and-test dev 3000 'playwright test'"}, {"e2e": "npm run ci --"}),
        ({"a": "playwright test --project=a", "all": "playwright test"}, {"e2e": "npm run all --"}),
        (
            {"e2e": "playwright test -u", "e2e:prod": "playwright test", "r": "playwright show-report"},
            {"e2e": BARE},
        ),
        (
            {"e2e": "playwright test -j1 --ui", "pree2e": "tsc"},
            {"e2e": f"npm run pree2e && {BARE} -j1 {{args}}"},
        ),
        ({"e2e": "playwright test -j1; npx playwright show-report"}, {"e2e": f"{BARE} -j1 {{args}}"}),
        ({"e2e": "playwright test", "poste2e": "playwright show-report"}, {"e2e": f"{BARE} {{args}}"}),
    ],
)
def test_the_projects_own_script_is_kept_unless_it_waits_for_a_person(project, scripts, wanted):
    found = layers(project, scripts)
    assert {name: layer.run for name, layer in found.items()} == wanted
    assert [*found.values()][-1].results == "playwright"


def test_a_dependency_counts_only_with_tests_and_they_are_not_vitests(project):
    assert not layers(project, {}, ())
    assert list(layers(project, {}, {"e2e/a.spec.ts": SPEC}, ("@playwright/test", "vitest"))) == ["e2e"]
    assert list(layers(project, {}, ["e2e/b.test.ts"], ("@playwright/test", "vitest"))) == ["unit", "e2e"]


@pytest.mark.parametrize(
    ("scripts", "wanted"), [({}, ["tests/web"]), ({"e2e": "playwright test -c tests/web"}, [None])]
)
def test_a_config_in_a_subfolder_is_run_once(project, scripts, wanted):
    files = {f"{folder}/playwright.config.ts": "" for folder in ("tests/web", "tests/fixtures/x")}
    found = layers(project, scripts, files | {"tests/web/a.spec.ts": SPEC})
    assert [layer.cwd for layer in found.values()] == wanted


@pytest.mark.parametrize(
    ("config", "ignored", "outputs"),
    [
        ("reporter: 'html'", "", ("test-results", "playwright-report")),
        ("reporter: 'html'", "/test-results/\nplaywright-report", ()),
        ("reporter: process.env.CI ? 'html' : 'list',\n// outputDir: 'x'", "", ("test-results",)),
        ("outputDir: './out/', reporter: [['junit', {outputFile: 'j.xml'}]]", "", ("out", "j.xml")),
    ],
)
def test_what_it_always_writes_is_declared(project, config, ignored, outputs):
    found = layers(project, {}, {"playwright.config.js": config, ".gitignore": ignored})
    assert found["e2e"].outputs == outputs


def test_doctor_notices_a_missing_package_and_browser(project):
    def examined():
        env = {"PLAYWRIGHT_BROWSERS_PATH": str(project.outside)}
        return [
            (one.verdict, one.advisory, one.message)
            for one in playwright.requirements("e2e", project.root, env)
        ]

    project.write("playwright.config.ts", "devices['Desktop Firefox']")
    project.config(f"[layer.e2e]\nrun = '{BARE}'\nresults = 'playwright'")
    assert "npm install --save-dev @playwright/test" in project.tiercel("doctor").text
    project.write("node_modules/@playwright/test/package.json")
    project.write(
        "node_modules/playwright-core/browsers.json", '{"browsers": [{"name": "firefox", "revision": "2"}]}'
    )
    (project.outside / "firefox-1").mkdir()
    [(verdict, is_advice, message)] = examined()
    assert (verdict, is_advice, "npx playwright install firefox" in message) == ("failed", True, True)
    (project.outside / "firefox-2").mkdir()
    assert examined() == [("passed", False, "firefox")]
