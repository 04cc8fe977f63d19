"""The `services` and `shared` fixtures."""

from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from tiercel.services.group import ServiceGroup


class Shared(dict[str, Any]):
    def __missing__(self, key: str) -> Any:
        raise KeyError(
            f"No test has stored {key!r} yet. Name the one that does in @pytest.mark.depends(...)."
        )


@pytest.fixture(scope="session")
def services(request: pytest.FixtureRequest) -> "ServiceGroup":
    """The services of tiercel.toml, by name. Each starts on first use."""
    from tiercel.plugin.project import project

    return project(request.config).services


@pytest.fixture(scope="session")
def shared() -> Shared:
    """A dictionary in which a test leaves values for the tests that depend on it."""
    return Shared()
