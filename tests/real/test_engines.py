"""All tests of `ui` on each engine, and the report's on Firefox and WebKit."""

import json
from functools import cache

import pytest

from devtools import engines
from devtools.peers import debian_packages
from tests.ui import peers

LEAST = {"chromium": 1, "firefox": 0.9, "webkit": 0.8}
REPORT = ("html_page", "html_navigation", "trace_viewer", "evidence_views")


@pytest.fixture(scope="module", autouse=True)
def installed():
    debian_packages("firefox-esr", "webkit2gtk-driver", "xvfb")
    peers.linters()  # the runs have no network


@cache
def run_on(engine):
    engines.RESULTS.mkdir(parents=True, exist_ok=True)
    (path := engines.RESULTS / f"{engine}-results.json").unlink(missing_ok=True)
    ran = engines.run_pytest("tests/ui", "-n2", f"--tiercel-browser={engine}", f"--engine-results={path}")
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return json.loads(path.read_text())


@pytest.mark.parametrize("engine", LEAST)
def test_most_pass_and_the_others_name_a_missing_feature(engine):
    found = engines.counts(results := run_on(engine))
    assert {test: one for test, one in results.items() if one["result"] in ("failed", "skipped")} == {}
    assert engines.rate(results) >= LEAST[engine], found
    assert found["passed"] > 250, found
    assert found["chromium"] < 0.12 * found.total(), "too many are marked as Chromium's own"


def test_the_manuals_table_of_features_is_current():
    table = engines.features({engine: run_on(engine) for engine in LEAST})
    assert f"{engines.MARK}\n\n{table}\n\n" in engines.PAGE.read_text(), "run: python -m devtools.engines"


@pytest.mark.parametrize("engine", ["firefox", "webkit"])
def test_the_report(engine):
    ran = engines.run_pytest(*(f"tests/report/test_{name}.py" for name in REPORT), TIERCEL_BROWSER=engine)
    assert ran.returncode == 0, ran.stdout + ran.stderr
