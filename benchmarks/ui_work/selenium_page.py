"""As much of Playwright's API as suite.py uses, on Selenium at its fastest.

One browser and one tab serve all tests, and are cleared by hand. Each locator is one XPath or CSS query, and
a wait polls every 5 ms. Every path is given, so Selenium Manager never runs.
"""

import json
import os
import subprocess
from contextlib import ExitStack

import pytest
from selenium import webdriver
from selenium.common import ElementNotInteractableException, StaleElementReferenceException
from selenium.webdriver.support.wait import WebDriverWait

NOT_YET = (ElementNotInteractableException, StaleElementReferenceException)
ROLES = {"heading": "//h1", "status": "//*[@role='status']", "button": "//button"}


def firefox(_):
    options = webdriver.FirefoxOptions()
    options.binary_location = os.environ["TIERCEL_FIREFOX"]
    options.add_argument("--headless")
    for name, value in json.loads(os.environ["PREFERENCES"]).items():
        options.set_preference(name, value)
    env = {**os.environ, "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
    return webdriver.Firefox(options, webdriver.FirefoxService(os.environ["GECKODRIVER"], env=env))


def webkit(stack):
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1920x1080x24", "-nolisten", "tcp"]
    display = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    stack.callback(display.terminate)
    options = webdriver.WebKitGTKOptions()
    options.binary_location = os.environ["TIERCEL_WEBKIT"]
    options.add_argument("--automation")
    env = {**os.environ, "DISPLAY": f":{display.stdout.readline().strip()}"}
    env |= json.loads(os.environ["PREFERENCES"])
    service = webdriver.WebKitGTKService(os.environ["WEBKIT_DRIVER"], env=env)
    return webdriver.WebKitGTK(options, service)


@pytest.fixture(scope="session")
def only_page():
    with ExitStack() as stack:
        start = {"firefox": firefox, "webkit": webkit}[os.environ["TIERCEL_BROWSER"]]
        yield Page(stack.enter_context(start(stack)))


@pytest.fixture
def page(only_page):
    yield only_page
    only_page.clear()


def expect(locator):
    return locator


class Page:
    def __init__(self, driver):
        self.driver, self.goto = driver, driver.get

    def clear(self):
        self.driver.execute_script("localStorage.clear(); sessionStorage.clear()")
        self.driver.delete_all_cookies()
        self.driver.get("about:blank")

    def locator(self, selector):
        return Locator(self.driver, "css selector", selector)

    def get_by_role(self, role, name=None):
        return Locator(self.driver, "xpath", ROLES[role] + (f"[contains(., '{name}')]" if name else ""))

    def get_by_label(self, text):
        return Locator(self.driver, "xpath", f"//label[contains(., '{text}')]//input")

    def get_by_placeholder(self, text):
        return self.locator(f"[placeholder='{text}']")


class Locator:
    def __init__(self, driver, *query):
        self.driver, self.query = driver, query

    def _until(self, holds, count=1):
        def attempt(driver):
            found = driver.find_elements(*self.query)
            return len(found) == count and holds(*found) is not False

        WebDriverWait(self.driver, 5, 0.005, NOT_YET).until(attempt)

    def click(self):
        self._until(lambda element: element.click())

    def fill(self, text):
        self._until(lambda element: (element.clear(), element.send_keys(text)))

    def to_have_text(self, text):
        self._until(lambda element: element.text == text)

    def to_contain_text(self, text):
        self._until(lambda element: text in element.text)

    def to_have_count(self, count):
        self._until(lambda *_: True, count)
