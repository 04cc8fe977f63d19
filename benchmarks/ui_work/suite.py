"""The same 20 tests for each driver."""

import json
import os

import pytest

DRIVER = os.environ["DRIVER"]

if DRIVER == "tiercel":
    from tiercel import expect

    @pytest.fixture
    def page(ui):
        return ui

elif DRIVER == "selenium":
    from selenium_page import expect, only_page, page

else:
    from playwright.sync_api import expect

    @pytest.fixture(scope="session")
    def browser_type_launch_args():
        switches = json.loads(os.environ["SWITCHES"]) if DRIVER in ("tuned", "switched") else []
        return {"executable_path": os.environ["TIERCEL_BROWSER"], "args": switches}


if DRIVER == "tuned":

    @pytest.fixture(scope="session")
    def only_page(browser):
        return browser.new_page()

    @pytest.fixture
    def page(only_page):
        yield only_page
        only_page.evaluate("localStorage.clear()")
        only_page.context.clear_cookies()
        only_page.goto("about:blank")


@pytest.mark.parametrize("number", range(20))
def test_contact(page, number):
    page.goto(os.environ["APP"])
    expect(page.get_by_role("heading")).to_have_text("Contacts")
    page.get_by_label("User").fill(f"user{number}")
    page.get_by_label("Password").fill("open sesame")
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("status")).to_have_text(f"Hello, user{number}")
    page.get_by_label("Name").fill(f"Contact {number}")
    page.get_by_placeholder("Email").fill(f"{number}@example.com")
    page.get_by_role("button", name="Add").click()
    expect(page.locator("li")).to_have_count(1)
    expect(page.locator("li")).to_contain_text(f"{number}@example.com")
    page.get_by_role("button", name="Remove").click()
    expect(page.locator("li")).to_have_count(0)
