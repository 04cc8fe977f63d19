"""A pytest plugin that times the part of a run which no driver can shorten. See benchmarks/playwright.py."""

import json
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from wsgiref.handlers import BaseHandler

import psutil
import pytest

_DRIVERS = ("tiercel", "playwright", "subprocess")


def pytest_addoption(parser):
    parser.addoption("--meter", help="the file to write")
    parser.addoption("--app-fixture", action="append", help="a function that starts, resets or stops the app")


def pytest_load_initial_conftests(early_config):
    """This is early enough for a suite's `from time import sleep`."""
    early_config.pluginmanager.register(Meter())


class Meter:
    def __init__(self):
        self.seconds = {"app": 0.0, "sleeps": 0.0, "server": 0.0}
        self.depth, self.since = 0, 0.0
        self.servers = {}
        """The CPU time of each server process, when it was last read."""
        sleep, respond = time.sleep, BaseHandler.run

        def counted_sleep(seconds):
            if sys._getframe(1).f_globals["__name__"].partition(".")[0] not in _DRIVERS:
                self.slept(seconds)
            sleep(seconds)

        def counted_respond(handler, application):
            start = time.thread_time()
            respond(handler, application)
            self.seconds["server"] += time.thread_time() - start

        time.sleep, BaseHandler.run = counted_sleep, counted_respond

    def slept(self, seconds):
        if not self.depth and threading.current_thread() is threading.main_thread():
            self.seconds["sleeps"] += seconds

    def pytest_sessionstart(self):
        from playwright.sync_api import Page

        wait = Page.wait_for_timeout

        def counted_wait(page, timeout):
            self.slept(timeout / 1000)
            wait(page, timeout)

        Page.wait_for_timeout = counted_wait

    def enter(self):
        self.depth += 1
        if self.depth == 1:
            self.since = time.perf_counter()

    def leave(self):
        self.depth -= 1
        if not self.depth:
            self.seconds["app"] += time.perf_counter() - self.since

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef, request):
        if fixturedef.func.__name__ not in request.config.getoption("app_fixture"):
            return (yield)
        children = psutil.Process().children if fixturedef.scope != "function" else list
        older = set(children())
        request.addfinalizer(self.leave)  # finalizers run in reverse, so these two surround the teardown
        self.enter()
        try:
            return (yield)
        finally:
            self.leave()
            request.addfinalizer(self.enter)
            self.servers |= {one: sum(one.cpu_times()[:2]) for one in set(children()) - older}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self):
        for server, before in self.servers.items():
            with suppress(psutil.Error):
                self.servers[server] = sum(server.cpu_times()[:2])
                self.seconds["server"] += self.servers[server] - before

    def pytest_unconfigure(self, config):
        Path(config.getoption("meter")).write_text(json.dumps(self.seconds))
