"""A pytest plugin for playwright-python's tests, whose test server borrows Playwright's hidden asyncio loop.

Tiercel has no such loop, so this gives the server's two `expect_` helpers a version that needs none.
"""

from concurrent.futures import Future
from contextlib import nullcontext

import pytest


class Arrival(Future):
    """What the server's thread received. The server sets it through `_loop`, as it would asyncio's."""

    _loop = property(lambda self: self)
    value = property(lambda self: self.result(timeout=2))

    def call_soon_threadsafe(self, function, *values):
        function(*values)


def expect_request(server, path):
    return nullcontext(server.request_subscribers.setdefault(path, Arrival()))


def expect_websocket(server):
    server.once_web_socket_connection((arrival := Arrival()).set_result)
    return nullcontext(arrival)


@pytest.fixture(autouse=True, scope="session")
def _loopless_server():
    from tests.server import Server

    Server.expect_request, Server.expect_websocket = expect_request, expect_websocket
