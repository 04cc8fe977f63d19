"""The `cli` fixture."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from tiercel.plugin import marks

if TYPE_CHECKING:
    from tiercel.cli.session import Cli


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("tiercel").addoption(
        "--tiercel-update-snapshots",
        action="store_true",
        help="store today's output as the snapshots of cli.run",
    )


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    """By default pytest takes any test*.txt for a doctest, and would run what a snapshot shows."""
    folder = collection_path.parent
    if collection_path.suffix == ".txt" and folder.parent.name == "snapshots":
        awake: Any = config.pluginmanager.get_plugin(marks.ACTIVE)
        if awake and awake.config.programs and (folder.parent.parent / f"{folder.name}.py").is_file():
            return True
    return None


@pytest.fixture
def cli(request: pytest.FixtureRequest) -> "Cli":
    """Runs the [cli.NAME] programs of tiercel.toml with a private HOME and working folder."""
    from tiercel.plugin.cli_sessions import open_cli

    return open_cli(request)
