"""The `cli` fixture."""

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from tiercel.cli.session import Cli


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("tiercel").addoption(
        "--tiercel-update-snapshots",
        action="store_true",
        help="store today's output as the snapshots of cli.run",
    )


@pytest.fixture
def cli(request: pytest.FixtureRequest) -> "Cli":
    """Runs the [cli.NAME] programs of tiercel.toml with a private HOME and working folder."""
    from tiercel.plugin.cli_sessions import open_cli

    return open_cli(request)
