import uuid

import pytest


@pytest.fixture
def api(services):
    """A client that is signed in as a new user, so no test meets another's notes."""
    server = services["server"]
    with server.client() as client:
        client.post("/api/test/sign-in", json={"user": uuid.uuid4().hex, "token": server.secret})
        yield client


@pytest.fixture
def app(ui, api):
    """The page, signed in as the same user."""
    ui.add_cookies([{"name": "session", "value": api.cookies["session"], "httpOnly": True}])
    ui.goto("/")
    ui.wait_event("connected")
    return ui
