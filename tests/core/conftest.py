from functools import cache

import pytest

from tiercel.core import secrets
from tiercel.core.masking.index import Index


@pytest.fixture(autouse=True)
def no_secrets_yet(monkeypatch):
    """Secrets are process-wide, and one that a test adds would be masked in every later test."""
    for name, empty in {"_declared": set(), "_unread": [], "_guessed_from": [], "_projects": set()}.items():
        monkeypatch.setattr(secrets, name, empty)
    monkeypatch.setattr(secrets, "_the_index", cache(Index))
