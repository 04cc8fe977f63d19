"""Playwright as the oracle, and as a neighbour."""

import json
import os
import subprocess

from devtools.peers import ROOT, python_env
from tests.ui import peers
from tests.ui.awkward import CASES
from tests.ui.locators import LOCATORS
from tests.ui.site import Site
from tiercel.ui.cdp.chromium import find_chromium


def under_playwright(module):
    env = {**os.environ, "TIERCEL_BROWSER": find_chromium(None)}
    command = [peers.drivers() / "python", "-m", f"tests.ui.{module}"]
    return json.loads(subprocess.run(command, cwd=ROOT, env=env, stdout=subprocess.PIPE, check=True).stdout)


@peers.isolated_with(peers.drivers)
def test_playwright_has_the_same_outcomes_on_the_awkward_pages():
    """tests/ui holds Tiercel to the same outcomes."""
    theirs = under_playwright("awkward")
    agreed = {name: case.outcome for name, case in CASES.items() if not case.playwright}
    assert {name: theirs[name] for name in agreed} == agreed
    assert len(agreed) >= 30


@peers.isolated_with(peers.drivers)
def test_playwright_finds_the_same_elements():
    assert under_playwright("locators") == LOCATORS


BOTH = """
import os, pytest
from playwright import sync_api
from tiercel import expect

@pytest.fixture(scope="session")
def browser_type_launch_args():
    return {"executable_path": os.environ["TIERCEL_BROWSER"]}

def test_both_fixtures(ui, page):
    for one in (ui, page):
        one.goto(os.environ["PAGE"])
        one.get_by_role("button").click()
        assert one.evaluate("log") == [1]

def test_playwright_joins_our_browser(ui, playwright):
    ui.goto(os.environ["PAGE"])
    joined = playwright.chromium.connect_over_cdp(ui.endpoint)
    [page] = [page for context in joined.contexts for page in context.pages if page.url == ui.url]
    page.get_by_role("button").click()
    ui.role("button").click()
    assert page.evaluate("log") == [1, 1]
    joined.close()
    assert ui.js("log") == [1, 1]
"""
ORM = """
import asyncio, django
from django.conf import settings
from django.db import connection

def test_the_orm_and_asyncio_beside_the_browser(ui):
    settings.configure(DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}})
    assert ui.js("1") == connection.cursor().execute("select 1").fetchone()[0]
    assert ui.js("2") == asyncio.run(asyncio.sleep(0, 2))
"""


def both():
    return python_env("ui-both", "-e", str(ROOT), *peers.PLAYWRIGHT, peers.DJANGO) / "python"


@peers.isolated_with(both)
def test_beside_pytest_playwright_and_the_django_orm(project):
    project.write("test_1_orm.py", ORM)
    project.write("test_2_both.py", BOTH)
    with Site() as site:
        env = {
            "PAGE": site.page("<button onclick='note(1)'>Go</button>"),
            "TIERCEL_BROWSER": find_chromium(None),
        }
        outcome = project.run(both(), "-m", "pytest", env=env)
    assert "3 passed" in outcome.text, outcome
