import pytest

from tiercel.core import http
from tiercel.llm.model import ScriptedModel


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def client(model):
    with http.client(model.url) as connected:
        yield connected
