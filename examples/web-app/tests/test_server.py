import threading

import httpx2
import pytest

from server import Server
from store import Store


@pytest.fixture
def store():
    return Store(":memory:")


def test_notes_belong_to_their_user(store):
    note = store.add("ada", " milk ")
    assert not store.delete("grace", note)
    assert (store.notes("ada"), store.notes("grace")) == ([{"id": note, "text": "milk"}], [])


def test_a_wrong_password_opens_no_session(store):
    assert store.user_of(store.sign_in("ada", "right")) == "ada"
    assert store.sign_in("ada", "wrong") is None


@pytest.mark.parametrize(("flag", "status"), [(None, 404), ("another", 403), ("token", 200)])
def test_the_test_sign_in_needs_its_flag(store, flag, status):
    with Server(0, store, test_token=flag) as server:
        threading.Thread(target=server.handle_request).start()
        url = f"http://127.0.0.1:{server.server_port}/api/test/sign-in"
        assert httpx2.post(url, json={"user": "ada", "token": "token"}, trust_env=False).status_code == status


def test_the_bridge_needs_its_flag(store):
    with Server(0, store) as server:
        assert "bridge" not in str(list(server.files)) + server.files["/"][1]
